"""Faces in a folder per person, and pairs of them from LFW's pairs.txt or from a list."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines._errors import InputError
from pipelines.datasets import structure
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.labels import clean_label, drop_unlabelled, label_key, unify_labels
from pipelines.datasets.listed import RecordFlags, find_media_list, located
from pipelines.io.listings import Listing
from pipelines.io.locator import Locator
from pipelines.io.numerals import lone_number
from pipelines.io.sources import Sources
from pipelines.io.text import read_text
from pipelines.media.images.decoding import IMAGE_SUFFIXES

_LEFT, _RIGHT = ("left", "image1", "file1", "first"), ("right", "image2", "file2", "second")
_WHOLE = re.compile("[0-9]{1,9}")
_ANSWERS = ("same", "label", "match", "class", "target")
_MEANINGS = {
    **dict.fromkeys((1, "true", "yes", "y", "same", "match"), True),
    **dict.fromkeys((0, -1, "false", "no", "n", "different", "mismatch"), False),
}


@dataclass(frozen=True)
class FaceReader(RecordFlags):
    """`about["pairs"]` holds any listed pairs: two ids, whether they match, and their fold or None."""

    def read(self, data: Path, sources: Sources) -> Dataset:
        root = data if data.is_dir() else data.parent
        images = sources.files_in(root, IMAGE_SUFFIXES)
        texts = sources.files_in(root, [".txt"])
        lfw = [p for p in texts if p == data or (p.parent == data and p.name.lower() == "pairs.txt")]
        listings = find_media_list(data, _LEFT, (*_RIGHT, *_ANSWERS), sources)
        if lfw or listings:
            faces, locator = _Faces(root, sources), Locator(root, images)
            if listings:
                pairs = [pair for listing in listings for pair in self._listed(listing, faces, locator)]
            else:
                pairs = _lfw_pairs(sources.use(lfw[0]), faces, locator)
            dataset = Dataset(list(faces.items.values()), about={"pairs": pairs}, counts={"pairs": len(pairs)})
            dataset.notes.append(
                f"Only the {len(pairs):,} pairs of {(listings[0].path if listings else lfw[0]).name} are used."
            )
            _name_people(dataset.items, pairs)
        elif root == data:
            dataset = drop_unlabelled(Dataset(self.people(data, sources), about={"pairs": None}))
            dataset.notes += unify_labels(dataset.items)
        else:
            raise InputError(f"{data} is neither a pairs.txt nor a list with the columns left, right and same.")
        structure.assign_groups(dataset, "", chosen=False, pattern=self.group_pattern)
        if not self.group_pattern:
            dataset.grouped_by = "a person"
            for item in dataset.items:
                item.group = item.label
        _require_people(dataset, data)
        return dataset

    def people(self, folder: Path, sources: Sources) -> list[Item]:
        """A face's person is the folder that it lies in."""
        if not folder.is_dir() or not (images := sources.files_in(folder, IMAGE_SUFFIXES)):
            raise InputError(f"{folder} has no images. Give a folder for each person, with their photos in it.")
        items = self.filed_items(images, folder)
        for item, path in zip(items, images, strict=True):
            item.label, item.digest = (
                clean_label(item.id.split("/")[-2]) if "/" in item.id else None,
                sources.digest(path),
            )
        return items

    def _listed(self, listing: Listing, faces: "_Faces", locator: Locator) -> list[list[Any]]:
        answer = listing.require(self.label_column, "--label-column") if self.label_column else listing.find(_ANSWERS)
        if answer is None or listing.find(_RIGHT) is None:
            raise InputError(f"{listing.path} needs the columns left, right and same. {listing.describe_columns()}")
        pairs, fold = [], listing.find(["fold"])
        for row in listing.rows:
            number = lone_number(row.text(answer))
            if (same := _MEANINGS.get(row.text(answer).lower() if number is None else number)) is None:
                raise InputError(f"{listing.place(row)}: {row.text(answer)!r} is neither same (1) nor different (0).")
            ids = [faces.add(row.text(listing.find(side)), locator) for side in (_LEFT, _RIGHT)]
            pairs.append([*ids, same, label_key(row.text(fold)) or None])
        return pairs


class _Faces:
    def __init__(self, root: Path, sources: Sources) -> None:
        self._root, self._sources, self._ids = root, sources, dict[str, str]()
        self.items: dict[str, Item] = {}

    def add(self, name: str, locator: Locator, person: str | None = None) -> str:
        if name not in self._ids:
            item = located(Item("", person), name, locator, self._root, self._sources)
            self._ids[name] = self.items.setdefault(item.id, item).id
        return self._ids[name]


def list_faces(place: Path, sources: Sources) -> Dataset | None:
    """The faces of a list of pairs, with each pair's id and faces in `about`. None if `place` is no such list."""
    if place.is_dir() or not (listings := find_media_list(place, _LEFT, _RIGHT, sources)):
        return None
    listing, faces = listings[0], _Faces(place.parent, sources)
    if listing.find(_RIGHT) is None or not listing.rows:
        raise InputError(f"{place} needs rows under the columns left and right. {listing.describe_columns()}")
    locator, pairs = Locator(place.parent, sources.files_in(place.parent, IMAGE_SUFFIXES)), []
    for number, row in enumerate(listing.rows):
        names = [row.text(listing.find(side)) for side in (_LEFT, _RIGHT)]
        pairs.append((row.text(listing.find(["id"])) or str(number), names, [faces.add(n, locator) for n in names]))
    return Dataset(list(faces.items.values()), about={"pairs": pairs})


def _lfw_pairs(path: Path, faces: _Faces, locator: Locator) -> list[list[Any]]:
    """A line is `name i j` for a match and `name i other j` for none, after the numbers of folds and matches."""
    lines = [(n, cells) for n, line in enumerate(read_text(path).split("\n"), 1) if (cells := _pair_cells(line))]
    has_counts = lines and len(lines[0][1]) <= 2 and all(map(_WHOLE.fullmatch, lines[0][1]))
    counts = list(map(int, lines[0][1])) if has_counts else []
    lines, pairs = lines[bool(counts) :], []
    if counts and len(lines) != (expected := 2 * counts[0] * (counts[1] if counts[1:] else 1)):
        raise InputError(f"{path}, row 1: it promises {expected:,} pairs, but {len(lines):,} follow.")
    for place, (number, cells) in enumerate(lines):
        sides = [cells[:2], [cells[0], cells[2]] if len(cells) == 3 else cells[2:]]
        if len(cells) not in (3, 4) or not all(_WHOLE.fullmatch(index) for _, index in sides):
            raise InputError(f"{path}, row {number}: a pair is 'name 1 2', or 'name 1 other 2'.")
        ids = [faces.add(f"{name}/{name}_{int(index):04}", locator, name) for name, index in sides]
        pairs.append([*ids, len(cells) == 3, str(place // (2 * counts[1])) if counts[1:] else None])
    return pairs


def _pair_cells(line: str) -> list[str]:
    """A spreadsheet quotes names, and pads short rows with its delimiter."""
    delimiter = next((mark for mark in "\t;," if mark in line.strip()), None)
    return [text for cell in line.split(delimiter) if (text := cell.strip().strip('"'))]


def _name_people(items: list[Item], pairs: list[list[Any]]) -> None:
    """By their folders, if those agree with every pair. Otherwise matching pairs link a person's faces."""
    if all(item.label for item in items):
        return
    person = {item.id: Path(item.id).parent.name for item in items}
    if not all((person[left] == person[right]) == same for left, right, same, _ in pairs) or "" in person.values():
        from mlcore.evaluation import merge_groups

        ends = [(name, name) for name in person] + [
            (name, left) for left, right, same, _ in pairs if same for name in (left, right)
        ]
        groups, first = merge_groups(*zip(*ends, strict=True)), dict[int, str]()
        person = {name: first.setdefault(group, name) for name, group in zip(person, groups, strict=False)}
    for item in items:
        item.label = person[item.id]


def _require_people(dataset: Dataset, data: Path) -> None:
    labels = [item.label for item in dataset.items]
    dataset.counts["people"] = n_people = len(set(labels))
    n_repeated = len({a for a, b in zip(sorted(labels), sorted(labels)[1:], strict=False) if a == b})
    if n_repeated < 6:
        raise InputError(
            f"{data} has {n_people} person(s), {n_repeated} of them with two photos or more. At least 6 such people "
            "are needed, each in a folder of their own, so that training, validation and test each get two."
        )

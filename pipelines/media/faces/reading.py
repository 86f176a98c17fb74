"""Faces in a folder per person, and pairs of them from LFW's pairs.txt or from a list."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets import structure
from pipelines.datasets.dataset import Comparison, Dataset, Item, Link
from pipelines.datasets.labels import clean_label, drop_unlabelled, unify_labels
from pipelines.datasets.listed import RecordFlags, find_media_list, located
from pipelines.datasets.spelling import label_key
from pipelines.io.listings import Listing, Row
from pipelines.io.locator import Locator
from pipelines.io.numerals import lone_number
from pipelines.io.sources import Sources
from pipelines.media.images.decoding import IMAGE_SUFFIXES

_LEFT = ("left", "image1", "file1", "first")
_RIGHT = ("right", "image2", "file2", "second")
_WHOLE = re.compile("[0-9]{1,9}")
_ANSWERS = ("same", "label", "match", "class", "target")
_MEANINGS = {
    **dict.fromkeys((1, "true", "yes", "y", "same", "match"), True),
    **dict.fromkeys((0, -1, "false", "no", "n", "different", "mismatch"), False),
}


@dataclass(frozen=True)
class FaceReader(RecordFlags):
    """Any listed pairs become the links of the dataset."""

    def read(self, data: Path, sources: Sources) -> Dataset:
        root = data if data.is_dir() else data.parent
        images = sources.files_in(root, IMAGE_SUFFIXES)
        texts = sources.files_in(root, [".txt"])
        lfw = [p for p in texts if p == data or (p.parent == data and p.name.lower() == "pairs.txt")]
        listings = find_media_list(data, _LEFT, (*_RIGHT, *_ANSWERS), sources)
        if lfw or listings:
            faces = _Faces(root, sources)
            locator = Locator(root, images)
            if listings:
                pairs = [pair for listing in listings for pair in self._listed(listing, faces, locator)]
            else:
                pairs = _lfw_pairs(sources.use(lfw[0]), faces, locator, sources)
            dataset = Dataset(list(faces.items.values()), links=pairs, counts={"pairs": len(pairs)})
            dataset.notes.append(
                f"Only the {len(pairs):,} pairs of {(listings[0].path if listings else lfw[0]).name} are used."
            )
            _name_people(dataset.items, pairs)
        elif root == data:
            dataset = drop_unlabelled(Dataset(self.people(data, sources)))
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
        images = sources.files_in(folder, IMAGE_SUFFIXES) if folder.is_dir() else []
        if not images:
            raise InputError(f"{folder} has no images. Give a folder for each person, with their photos in it.")
        items = self.filed_items(images, folder)
        for item, path in zip(items, images, strict=True):
            if not self.label_pattern:
                item.label = clean_label(item.id.split("/")[-2]) if "/" in item.id else None
            item.digest = sources.digest(path)
        return items

    def _listed(self, listing: Listing, faces: "_Faces", locator: Locator) -> list[Link]:
        answer = listing.require(self.label_column, "--label-column") if self.label_column else listing.find(_ANSWERS)
        if answer is None or listing.find(_RIGHT) is None:
            raise InputError(f"{listing.path} needs the columns left, right and same. {listing.describe_columns()}")
        fold = listing.find(["fold"])
        pairs = []
        for row in listing.rows:
            number = lone_number(row.text(answer))
            same = _MEANINGS.get(row.text(answer).lower() if number is None else number)
            if same is None:
                raise InputError(f"{listing.place(row)}: {row.text(answer)!r} is neither same (1) nor different (0).")
            left, right = (faces.add(row.text(listing.find(names)), locator) for names in (_LEFT, _RIGHT))
            pairs.append(Link(left, right, same, label_key(row.text(fold)) or None))
        return pairs


class _Faces:
    def __init__(self, root: Path, sources: Sources) -> None:
        self._root = root
        self._sources = sources
        self._ids: dict[str, str] = {}
        self.items: dict[str, Item] = {}

    def add(self, name: str, locator: Locator, person: str | None = None) -> str:
        if name not in self._ids:
            item = located(Item("", person), name, locator, self._root, self._sources)
            self._ids[name] = self.items.setdefault(item.id, item).id
        return self._ids[name]


def list_faces(path: Path, sources: Sources) -> Dataset | None:
    """The faces of a list of pairs, with the pairs to compare. None if `path` is no such list."""
    listings = [] if path.is_dir() else find_media_list(path, _LEFT, _RIGHT, sources)
    if not listings:
        return None
    listing = listings[0]
    if listing.find(_RIGHT) is None or not listing.rows:
        raise InputError(f"{path} needs rows under the columns left and right. {listing.describe_columns()}")
    faces = _Faces(path.parent, sources)
    locator = Locator(path.parent, sources.files_in(path.parent, IMAGE_SUFFIXES))
    pairs = []
    for number, row in enumerate(listing.rows):
        names = [row.text(listing.find(_LEFT)), row.text(listing.find(_RIGHT))]
        ids = [faces.add(name, locator) for name in names]
        pairs.append(Comparison(row.text(listing.find(["id"])) or str(number), names, ids))
    return Dataset(list(faces.items.values()), comparisons=pairs)


def _lfw_pairs(path: Path, faces: _Faces, locator: Locator, sources: Sources) -> list[Link]:
    """A line is `name i j` for a match and `name i other j` for none, after the numbers of folds and matches."""
    lines = enumerate(map(_pair_cells, sources.read_text(path).split("\n")), start=1)
    rows = [Row(number, cells) for number, cells in lines if cells]
    fold_size = None
    if rows and len(rows[0].cells) <= 2 and all(map(_WHOLE.fullmatch, rows[0].cells)):
        counts = list(map(int, rows.pop(0).cells))
        expected = 2 * math.prod(counts)  # as many mismatches as matches
        if len(rows) != expected:
            raise InputError(f"{path}, row 1: it promises {expected:,} pairs, but {len(rows):,} follow.")
        if len(counts) == 2:
            fold_size = 2 * counts[1]
    pairs = []
    for index, (line, cells) in enumerate(rows):
        same = len(cells) == 3
        photos = [cells[:2], [cells[0], cells[2]] if same else cells[2:]]
        if len(cells) not in (3, 4) or not all(_WHOLE.fullmatch(number) for _, number in photos):
            raise InputError(f"{path}, row {line}: a pair is 'name 1 2', or 'name 1 other 2'.")
        left, right = (faces.add(f"{name}/{name}_{int(number):04}", locator, name) for name, number in photos)
        pairs.append(Link(left, right, same, str(index // fold_size) if fold_size else None))
    return pairs


def _pair_cells(line: str) -> list[str]:
    """A spreadsheet quotes names, and pads short rows with its delimiter."""
    delimiter = next((mark for mark in "\t;," if mark in line.strip()), None)
    cells = [cell.strip().strip('"') for cell in line.split(delimiter)]
    return [cell for cell in cells if cell]


def _name_people(items: list[Item], pairs: list[Link]) -> None:
    """By their folders, if those agree with every pair. Otherwise matching pairs link a person's faces."""
    if all(item.label for item in items):
        return
    person = {item.id: Path(item.id).parent.name for item in items}
    if not all((person[left] == person[right]) == same for left, right, same, _ in pairs) or "" in person.values():
        from mlcore.evaluation import merge_groups

        links = [(name, name) for name in person]
        links += [(name, left) for left, right, same, _ in pairs if same for name in (left, right)]
        groups = merge_groups(*zip(*links, strict=True))
        first: dict[int, str] = {}  # a person is named after their first face
        person = {name: first.setdefault(group, name) for name, group in zip(person, groups, strict=False)}
    for item in items:
        item.label = person[item.id]


def _require_people(dataset: Dataset, data: Path) -> None:
    n_photos = Counter(item.label for item in dataset.items)
    dataset.counts["people"] = n_people = len(n_photos)
    n_repeated = sum(count > 1 for count in n_photos.values())
    if n_repeated < 6:
        raise InputError(
            f"{data} has {n_people} person(s), {n_repeated} of them with two photos or more. At least 6 such people "
            "are needed, each in a folder of their own, so that training, validation and test each get two."
        )

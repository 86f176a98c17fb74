"""Faces in a folder per person, and pairs of them from LFW's pairs.txt or from a list."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item, Link
from pipelines.datasets.files import find_media_list
from pipelines.datasets.reading import Reading
from pipelines.datasets.spelling import label_key
from pipelines.datasets.structure import assign_groups
from pipelines.face_verification.library import FEWEST_PEOPLE, as_library, is_sorted_by_person, read_notes
from pipelines.io.images import IMAGE_SUFFIXES
from pipelines.io.listings import Listing, Row
from pipelines.io.locator import Locator
from pipelines.io.numerals import lone_number
from pipelines.io.sources import Sources
from pipelines.labels.classes import Classes, unify_labels
from pipelines.labels.labels import Place, drop_unlabelled
from pipelines.media.faces import Faces
from pipelines.media.faces.pairs import LEFT_COLUMNS, RIGHT_COLUMNS, NamedFaces
from pipelines.media.medium import Medium
from pipelines.options import parsers
from pipelines.options.flags import flag

_WHOLE = re.compile("[0-9]{1,9}")
_ANSWERS = ("same", "label", "match", "class", "target")
_MEANINGS = {
    **dict.fromkeys((1, "true", "yes", "y", "same", "match"), True),
    **dict.fromkeys((0, -1, "false", "no", "n", "different", "mismatch"), False),
}


@dataclass(frozen=True, kw_only=True)
class People(Classes):
    """A folder for each person, or pairs, which become the links of the dataset. Any other folder is a library."""

    folders: str = flag(
        "What the folders of --data are: people, or the albums of a library. auto goes by their names and photos.",
        parsers.choice("auto", "people", "albums"),
        default="auto",
    )

    def read(self, medium: Medium, data: Path, reading: Reading) -> Dataset:
        dataset = _read_pairs(data, reading)
        if dataset is None and not data.is_dir():
            raise InputError(f"{data} is neither a pairs.txt nor a list with the columns left, right and same.")
        if dataset is None:
            dataset = self.gather(medium, data, reading)
            if self._is_library(dataset.items, medium, data, reading):
                return as_library(dataset, reading)
            dataset = drop_unlabelled(dataset)
            dataset.notes += unify_labels(dataset.items)
        assign_groups(dataset, "", chosen=False, pattern=reading.group_pattern)
        if not reading.group_pattern:
            dataset.grouped_by = "a person"
            for item in dataset.items:
                item.group = item.label
        _require_people(dataset, data)
        return dataset

    def _is_library(self, items: list[Item], medium: Medium, data: Path, reading: Reading) -> bool:
        """If it is one, the photos get their notes."""
        assert isinstance(medium, Faces)
        if self.folders == "people" or reading.label_pattern or not reading.needs_content:
            return False
        is_asked_for = self.folders == "albums" or reading.corrections or reading.decisions
        if not is_asked_for and is_sorted_by_person(items, medium.faces):
            return False
        read_notes(items, data, reading)
        return True

    def read_new(self, medium: Medium, data: Place, reading: Reading) -> Dataset:
        dataset = self.gather(medium, data, reading)
        if isinstance(data, Path) and not any(item.label for item in dataset.items):  # one person's own folder
            for item in dataset.items:
                item.id, item.label = f"{data.name}/{item.id}", data.name
        return drop_unlabelled(dataset)


def _read_pairs(data: Path, reading: Reading) -> Dataset | None:
    root, sources = data if data.is_dir() else data.parent, reading.sources
    texts = sources.files_in(root, [".txt"])
    lfw = [path for path in texts if path == data or (path.parent == data and path.name.lower() == "pairs.txt")]
    listings = find_media_list(data, LEFT_COLUMNS, (*RIGHT_COLUMNS, *_ANSWERS), sources)
    if not (lfw or listings):
        return None
    faces, locator = NamedFaces(root, sources), Locator(root, sources.files_in(root, IMAGE_SUFFIXES))
    if listings:
        pairs = [pair for listing in listings for pair in _listed(listing, faces, locator, reading.label_column)]
    else:
        pairs = _lfw_pairs(sources.use(lfw[0]), faces, locator, sources)
    dataset = Dataset(list(faces.items.values()), links=pairs, counts={"pairs": len(pairs)})
    dataset.notes.append(
        f"Only the {len(pairs):,} pairs of {(listings[0].path if listings else lfw[0]).name} are used."
    )
    _name_people(dataset.items, pairs)
    return dataset


def _listed(listing: Listing, faces: NamedFaces, locator: Locator, label_column: str) -> list[Link]:
    answer = listing.require(label_column, "--label-column") if label_column else listing.find(_ANSWERS)
    if answer is None or listing.find(RIGHT_COLUMNS) is None:
        raise InputError(f"{listing.path} needs the columns left, right and same. {listing.describe_columns()}")
    fold = listing.find(["fold"])
    pairs = []
    for row in listing.rows:
        number = lone_number(row.text(answer))
        same = _MEANINGS.get(row.text(answer).lower() if number is None else number)
        if same is None:
            raise InputError(f"{listing.place(row)}: {row.text(answer)!r} is neither same (1) nor different (0).")
        left, right = (faces.add(row.text(listing.find(names)), locator) for names in (LEFT_COLUMNS, RIGHT_COLUMNS))
        pairs.append(Link(left, right, same, label_key(row.text(fold)) or None))
    return pairs


def _lfw_pairs(path: Path, faces: NamedFaces, locator: Locator, sources: Sources) -> list[Link]:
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
    """Name each person after their folder, if the folders agree with every pair. Otherwise follow the matches."""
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
    if n_repeated < FEWEST_PEOPLE:
        raise InputError(
            f"{data} has {n_people} person(s), {n_repeated} of them with two photos or more. At least 6 such people "
            "are needed, each in a folder of their own, so that training, validation and test each get two."
        )

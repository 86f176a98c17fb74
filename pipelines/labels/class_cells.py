"""What the cells of a column of classes mean: a class, no class, or several."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.spelling import clean_label, is_among_places, label_key
from pipelines.io.text import counted

PlaceOf = Callable[[int], str]  # from a row's index to where it is in the file


class SeveralLabels(InputError):
    """A cell holds several labels, where one is wanted."""


def read_classes(cells: Sequence[object], place: PlaceOf, *, are_whole: bool = False) -> list[str | None]:
    """Return each cell's class, or None for a gap. With `are_whole`, no cell is taken for several classes."""
    unpacked = [cell if are_whole else _only_choice(cell, place, row) for row, cell in enumerate(cells)]
    texts = ["" if cell is None else str(cell).strip() for cell in unpacked]
    meaning = {text: clean_label(text) for text in set(texts)}
    classes = set(filter(None, meaning.values()))

    if "NA" in meaning and (is_among_places(classes) or "" in meaning):  # a file has one way of writing a gap
        meaning["NA"] = "NA"
    elif "NA" in meaning and classes and all(re.fullmatch("[A-Z]{2,5}", name) for name in classes):
        raise InputError(
            f"{place(texts.index('NA'))}: beside {min(classes)}, NA may be a class or a gap. Empty those cells if "
            "they have no class, and otherwise give the class a longer name."
        )
    if not are_whole:
        _refuse_joined(classes, lambda label: place([meaning[text] for text in texts].index(label)))
    return [meaning[text] for text in texts]


def unlabel_minus_one(dataset: Dataset) -> None:
    """Follow scikit-learn, where -1 marks an item without a class. Beside 1, or 0 and 1, it is a class of its own."""
    classed = [item for item in dataset.items if isinstance(item.label, str)]
    marked = [item for item in classed if label_key(item.label) == "-1"]
    others = {label_key(label) for label in {item.label for item in classed}} - {"-1"}
    fills_the_test = all((item.split == "test") == (label_key(item.label) == "-1") for item in classed)
    is_on_a_scale = others <= {"0", "1", "+1"} or any(name.startswith("-") for name in others)
    if marked and len(others) > 1 and (fills_the_test or not is_on_a_scale):
        for item in marked:
            item.label = None
        dataset.cautions.append(f"The label -1 was taken to mean no label, on {counted(len(marked), 'item')}.")


def _only_choice(cell: object, place: PlaceOf, row: int) -> object:
    """Return the one class in a list, as JSON, pandas and Label Studio write them."""
    value = cell
    if isinstance(cell, str) and re.match(r"""\s*(\[\s*["'{\]]|\{\s*["'])""", cell):
        try:
            value = ast.literal_eval(cell.strip())
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            raise _several(place(row), cell) from None
    if isinstance(value, dict) and value.keys() == {"choices"}:
        value = value["choices"]
    if isinstance(value, list) and len(value) <= 1:
        value = next(iter(value), None)
    if isinstance(value, list | dict | set):
        raise _several(place(row), str(cell))
    return value


def _refuse_joined(classes: Collection[str], place_of: Callable[[str], str]) -> None:
    """A label is several if its parts occur in other labels too. A comma needs more proof, as names hold commas."""
    parts = {label: set(filter(None, map(label_key, re.split("[;|,]", label)))) for label in classes}
    alone = {part for own in parts.values() if len(own) == 1 for part in own}
    uses = Counter(part for own in parts.values() for part in own)
    for label in sorted(classes):
        has_a_class, all_recur = bool(parts[label] & alone), all(uses[part] > 1 for part in parts[label])
        is_joined = (has_a_class or all_recur) if re.search("[;|]", label) else (has_a_class and all_recur)
        if len(parts[label]) > 1 and is_joined:
            raise _several(place_of(label), label)


def _several(place: str, cell: str) -> SeveralLabels:
    return SeveralLabels(
        f"{place}: {cell[:60]!r} holds several labels, and an item takes one label here. Keep one, or give "
        "--label-pattern '.+' to make each combination a class."
    )

"""One class for each item: from a column, from its folder, or from its id."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import REVIEWED, Dataset, Item
from pipelines.datasets.reading import Reading
from pipelines.datasets.spelling import clean_label, label_key
from pipelines.datasets.structure import cut_out
from pipelines.io.text import abridged
from pipelines.labels.class_cells import read_classes
from pipelines.labels.corrections import for_review, set_aside_unlabelled, with_decisions
from pipelines.labels.labels import Labels, Place, drop_unlabelled
from pipelines.media.medium import Medium

FEWEST_TO_VALIDATE = 40


@dataclass(frozen=True, kw_only=True)
class Classes(Labels):
    takes_pattern = True

    noun: str = "class"
    are_reviewed: bool = True  # whether a run suggests classes for the unlabelled items, and takes --corrections
    may_be_absent: bool = False  # whether a model takes unlabelled items too, to be found by a search

    def read_new(self, medium: Medium, data: Place, reading: Reading) -> Dataset:
        dataset = self.gather(medium, data, reading)
        return dataset.without_faults() if self.may_be_absent else drop_unlabelled(dataset)

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        is_needed = not (reading.label_pattern or (self.may_be_absent and reading.trained))
        self.attach_column(catalogue, self.find_column(catalogue, reading, is_needed=is_needed), reading)

    def attach_column(self, catalogue: Catalogue, column: int | None, reading: Reading) -> None:
        catalogue.label_columns = [] if column is None else [column]
        listed = [item for item in catalogue.items if item.line >= 0] if column is not None else []
        if catalogue.sheet and listed:
            cells = catalogue.sheet.texts(column)
            if catalogue.has_whole_cells:
                classes = list(map(clean_label, cells))
            else:
                classes = read_classes(cells, catalogue.sheet.place, are_whole=bool(reading.label_pattern))
            for item in listed:
                item.label = classes[item.line]
            _cut_labels(listed, reading.label_pattern, from_ids=False)
        others = [
            item for item in catalogue.items if column is None or (item.line < 0 and item.id in catalogue.folders)
        ]
        for item in others:
            item.label = catalogue.folders.get(item.id)
        _cut_labels(others, reading.label_pattern, from_ids=True)

    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        if self.are_reviewed:
            dataset = for_review(dataset, reading)
        return settle_classes(dataset, data, self.noun)

    def settle_few(self, dataset: Dataset, data: Path, reading: Reading, why: str) -> Dataset:
        """Settle data with too few classes of its own to learn from, as `why` says. A review may have added enough."""
        dataset = with_decisions(dataset, reading)
        if has_enough_to_validate(dataset):
            return settle_classes(set_aside_unlabelled(dataset), data, self.noun)
        if dataset.decisions:
            why = f"It takes {FEWEST_TO_VALIDATE} items in a few classes, labelled one by one, to learn a metric."
        return replace(dataset, unlearnable=why)


def are_trusted(dataset: Dataset) -> list[bool]:
    """Return for each item whether its label can judge a model. One that was accepted in bulk only echoes a model."""
    seen = {one.item for one in dataset.decisions if one.one_by_one and one.accepted}
    return [bool(item.label) and (item.split != REVIEWED or item.id in seen) for item in dataset.items]


def has_enough_to_validate(dataset: Dataset) -> bool:
    sizes = Counter(item.label for item, is_so in zip(dataset.items, are_trusted(dataset), strict=True) if is_so)
    return sizes.total() >= FEWEST_TO_VALIDATE and has_enough_classes(sizes.values())


def unify_labels(items: Sequence[Item], established: Iterable[str] = ()) -> list[str]:
    """Give each label its commonest spelling, and return a note of what was merged.

    Single letters keep their case: a and A may well be two classes.
    """
    uses = Counter(item.label for item in items if item.label is not None)
    known = set(established)
    merged = {}
    leaders = {label_key(label): label for label in (*sorted(uses, key=lambda label: uses[label]), *known)}
    for label in uses.keys() - known:
        leader = leaders[label_key(label)]
        if leader != label and not (len(label) == 1 and label.isalpha()):
            merged[label] = leader
    for item in items:
        item.label = merged.get(item.label, item.label)
    pairs = [f"{label!r} as {leader!r}" for label, leader in sorted(merged.items())]
    return [f"Labels were read alike: {abridged(pairs, 8)}."] if pairs else []


def has_enough_classes(sizes: Collection[int]) -> bool:
    """Return True if `settle_classes` would accept classes of these sizes."""
    shared = sorted(size for size in sizes if size > 1)
    return len(shared) >= 2 and 2 * (len(sizes) - len(shared)) <= sum(sizes) and (len(shared) > 2 or shared[0] > 2)


def settle_classes(dataset: Dataset, source: object, kind: str = "class") -> Dataset:
    """List the unlabelled as skipped, unify the spellings, and require classes that can be learned from."""
    dataset = drop_unlabelled(dataset)
    dataset.notes += unify_labels(dataset.items)
    sizes = Counter(item.label for item in dataset.items)
    if len(sizes) < 2:
        found = f"only one {kind}, {next(iter(sizes))!r}" if sizes else "no labelled item"
        message = f"{source} has {found}. At least two are needed, each with several items."
        if dataset.skipped:
            name, reason = dataset.skipped[0]
            message += f" {name} was skipped: {reason}."
        raise InputError(message)
    single = sorted(label for label, size in sizes.items() if size == 1)
    if len(sizes) - len(single) < 2 or 2 * len(single) > len(dataset.items):
        raise InputError(
            f"{source}: {len(single):,} of its {len(sizes):,} classes have one item only, such as {single[0]!r}, so "
            "they are too small to split. Are these the labels? --label-column names others."
        )
    if sorted(sizes.values())[-2] == 2 and len(sizes) - len(single) == 2:
        small = next(label for label, size in sizes.items() if size == 2)
        raise InputError(
            f"{source}: {small!r} has two items, and is too small to split into training, validation and test."
        )
    if single:
        dataset.notes.append(
            f"{len(single):,} class(es) have one item, and are too small to split: {abridged(single, 8)}. "
            "The saved model knows them, but no test can find them."
        )
    dataset.counts["classes"] = len(sizes)
    return dataset


def _cut_labels(items: Sequence[Item], pattern: str, *, from_ids: bool) -> None:
    """Give each item the part of its label, or of its id, that the pattern matches. Empty cells stay unlabelled."""
    if not pattern:
        return
    known = [item for item in items if from_ids or item.label]
    parts = cut_out("--label-pattern", pattern, [item.id if from_ids else item.label for item in known])
    for item, part in zip(known, parts, strict=True):
        item.label = part if part == item.label else clean_label(part)

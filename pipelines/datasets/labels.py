"""Class labels: their spellings, and whether there are enough of them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.spelling import label_key
from pipelines.io.text import abridged, composed, visible

_NO_LABEL = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL"})


def clean_label(cell: object) -> str | None:
    text = "" if cell is None else " ".join(visible(composed(str(cell))).split())
    if re.fullmatch(r"-?[0-9](\.[0-9]+)?[eE][-+][0-9]{2}", text):  # as numpy's savetxt writes a class's number
        return f"{float(text):.15g}"
    return None if text in _NO_LABEL else text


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


def drop_unlabelled(dataset: Dataset) -> Dataset:
    for item in dataset.items:
        if item.label is None and not item.fault:
            item.fault = "it has no label"
    return dataset.without_faults()


def has_enough_classes(sizes: Collection[int]) -> bool:
    """Whether `settle_classes` would accept classes of these sizes."""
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

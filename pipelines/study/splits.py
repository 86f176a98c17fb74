"""Which items train, which validate and which test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mlcore.evaluation import group_folds, merge_groups
from pipelines._errors import InputError
from pipelines.datasets.dataset import GALLERY, Dataset, Item
from pipelines.datasets.structure import FEWEST_GROUPS, TIME_COLUMNS
from pipelines.study.settings import Settings

Rows: TypeAlias = list[int]
_FEWEST_ITEMS = 10
_N_FOLDS = 5
_N_INNER_FOLDS = 4
_ENOUGH_TO_VALIDATE = 450
_MOST_TO_VALIDATE = 2000
_LATER_SHARE = 0.25


@dataclass
class Fold:
    train: Rows
    test: Rows
    inner: list[tuple[Rows, Rows]]  # splits of `train` alone, on which choices are made


@dataclass
class Split:
    folds: list[Fold]
    groups: list[int]
    notes: list[str]


def make_split(
    dataset: Dataset, settings: Settings, *, stratified: bool = False, repeats: int = 1, n_folds: int = _N_FOLDS
) -> Split:
    """Split all but the gallery's items. `stratified` spreads each class over the folds."""
    rows = np.array([row for row, item in enumerate(dataset.items) if item.side != GALLERY], dtype=int)
    found = _split_all(dataset.keeping(rows.tolist()), settings, stratified, repeats, n_folds)
    groups = np.full(len(dataset.items), -1)
    groups[rows] = found.groups
    folds = [
        Fold(rows[f.train].tolist(), rows[f.test].tolist(), [(rows[a].tolist(), rows[b].tolist()) for a, b in f.inner])
        for f in found.folds
    ]
    return Split(folds, groups.tolist(), found.notes)


def item_groups(items: Sequence[Item]) -> np.ndarray:
    """An item without a group is its own, and copies of one file always stay together."""
    return merge_groups(
        [f"={item.group}" if item.group else str(row) for row, item in enumerate(items)],
        [item.digest or str(row) for row, item in enumerate(items)],
    )


def _split_all(dataset: Dataset, settings: Settings, stratified: bool, repeats: int, n_folds: int) -> Split:
    items = dataset.items
    groups, labels = item_groups(items), np.array([item.label if stratified else 0 for item in items])
    _require_enough(dataset, settings, groups)
    together = f" Items that share {dataset.grouped_by} stay on one side." if dataset.grouped_by else ""
    times = _times(dataset) if settings.split == "time" else None
    tested = np.array([item.side == "test" for item in items])
    if times is None and not tested.any():
        n_folds = min(n_folds, groups.max() + 1)
        random = np.random.RandomState(settings.seed)
        outer = [fold for _ in range(repeats) for fold in group_folds(groups, n_folds, y=labels, random_state=random)]
        again, often = (f", repeated {repeats} times", f"{repeats} times") if repeats > 1 else ("", "once")
        notes = [f"{n_folds}-fold cross-validation{again}: each item is tested {often}, by models that never saw it."]
        if any(item.side for item in items):
            notes.append("The given split has no test items, so it was not used.")
    else:
        tested = tested if times is None else _later(times)
        train, test = _keep_apart(groups, tested)
        if min(len(train), len(test)) < 2 or min(len(set(groups[train])), len(set(groups[test]))) < 2:
            raise InputError(
                f"{settings.data}: the split leaves {len(train)} items to train on and {len(test)} to test, and "
                "each side needs at least two groups that the other lacks. Try --split folds."
            )
        outer = [(train, test)]
        origin = "The given split" if times is None else "A split by time"
        notes = [f"{origin}: {len(train):,} items train and {len(test):,} test."]
        if set_aside := len(items) - len(train) - len(test):
            notes.append(f"{set_aside:,} training items were set aside, as copies or group mates of test items.")
    notes[0] += together
    folds = [
        Fold(train.tolist(), test.tolist(), inner_folds(train, groups, labels, times, settings.seed))
        for train, test in outer
    ]
    return Split(folds, groups.tolist(), notes)


def _require_enough(dataset: Dataset, settings: Settings, groups: np.ndarray) -> None:
    if len(groups) < _FEWEST_ITEMS:
        raise InputError(
            f"{settings.data}: {len(groups)} usable labelled item(s) are too few to split; at least "
            f"{_FEWEST_ITEMS} are needed.{describe_skipped(dataset)}"
        )
    if (n_groups := groups.max() + 1) < FEWEST_GROUPS:
        cause = f"by {dataset.grouped_by}" if dataset.grouped_by else "of identical files"
        raise InputError(
            f"{settings.data}: {n_groups} group(s) {cause} are too few to split; at least {FEWEST_GROUPS} are needed."
        )


def describe_skipped(dataset: Dataset) -> str:
    """A sentence for an error that skipped items may explain."""
    if not dataset.skipped:
        return ""
    name, reason = dataset.skipped[0]
    return f" {len(dataset.skipped):,} were skipped, such as {name}: {reason}."


def _times(dataset: Dataset) -> np.ndarray:
    for item in dataset.items:
        if item.time is None:
            raise InputError(
                f"--split time: {item.id} has no time. Add a column named {' or '.join(TIME_COLUMNS[:3])}."
            )
    return np.array([item.time for item in dataset.items])


def _later(times: np.ndarray) -> np.ndarray:
    """The last quarter, cut so that items of one moment stay together."""
    cut = np.quantile(times, 1 - _LATER_SHARE, method="lower")
    return times > cut if cut < times.max() else times == cut


def _keep_apart(groups: np.ndarray, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.flatnonzero(~np.isin(groups, groups[tested])), np.flatnonzero(tested)


def _back_in_time(groups: np.ndarray, times: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Validate on the last quarter, then on the last quarter of what came before, and so on."""
    rows = np.arange(len(times))
    for _ in range(_N_INNER_FOLDS):
        earlier, later = _keep_apart(groups[rows], _later(times[rows]))
        if len(earlier) < max(len(later), _FEWEST_ITEMS):
            return
        yield rows[earlier], rows[later]
        rows = rows[earlier]


def inner_folds(
    train: np.ndarray, groups: np.ndarray, labels: np.ndarray, times: np.ndarray | None, seed: int
) -> list[tuple[Rows, Rows]]:
    """Use as many inner folds as it takes to see enough validation items."""
    folds = group_folds(groups[train], min(_N_INNER_FOLDS, len(set(groups[train]))), y=labels[train], random_state=seed)
    if times is not None:
        folds = list(_back_in_time(groups[train], times[train])) or folds
    inner: list[tuple[Rows, Rows]] = []
    for fitted, validated in folds:
        if sum(len(rows) for _, rows in inner) < _ENOUGH_TO_VALIDATE:
            drawn = np.sort(np.random.default_rng(seed).permutation(validated)[:_MOST_TO_VALIDATE])
            inner.append((train[fitted].tolist(), train[drawn].tolist()))
    return inner

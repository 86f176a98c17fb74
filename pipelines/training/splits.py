"""Which items train, which validate and which test."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

import mlcore
from pipelines._errors import InputError
from pipelines.datasets.dataset import GALLERY, REVIEWED, Dataset, Item
from pipelines.datasets.examples import item_groups
from pipelines.datasets.structure import FEWEST_GROUPS, TIME_COLUMNS
from pipelines.options.settings import Settings

Rows: TypeAlias = list[int]
Place: TypeAlias = tuple[int, int]  # the number of an outer fold, and of an inner fold within it
# From groups, labels and the seed to larger groups, which the folds that we draw keep whole.
Bundle: TypeAlias = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
FEWEST_ITEMS = 10
_N_FOLDS = 5
_N_INNER_FOLDS = 4
_ENOUGH_TO_VALIDATE = 450
_MOST_TO_VALIDATE = 2000
_ENOUGH_FOR_ONE_SPLIT = 20_000  # groups, of which a fifth then test
_LATER_SHARE = 0.25
_NEVER_TESTED = 0.4  # the earliest share of items in order of time
_STRETCHES = (15, 200)  # the fewest and the most


class TooFewToSplit(InputError):
    """The labelled items are too few to hold any out."""


class InnerFold(NamedTuple):
    train: Rows
    validation: Rows


class InnerFit(NamedTuple):
    """Training rows that may serve several outer folds."""

    train: Rows
    validations: dict[Place, Rows]


@dataclass
class Fold:
    train: Rows
    test: Rows
    inner: list[InnerFold]  # splits of `train` alone, on which choices are made

    def renumbered(self, rows: np.ndarray) -> "Fold":
        inner = [InnerFold(rows[one.train].tolist(), rows[one.validation].tolist()) for one in self.inner]
        return Fold(rows[self.train].tolist(), rows[self.test].tolist(), inner)


@dataclass
class Split:
    folds: list[Fold]
    groups: list[int]
    notes: list[str]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        folds = [Fold(one["train"], one["test"], [InnerFold(*rows) for rows in one["inner"]]) for one in data["folds"]]
        return cls(folds, data["groups"], data["notes"])

    def inner_fits(self) -> list[InnerFit]:
        """Gather the inner folds that train on the same rows."""
        fits: dict[tuple[int, ...], InnerFit] = {}
        for outer, fold in enumerate(self.folds):
            for inner, (train, validation) in enumerate(fold.inner):
                fits.setdefault(tuple(train), InnerFit(train, {})).validations[outer, inner] = validation
        return list(fits.values())


def make_split(
    dataset: Dataset,
    settings: Settings,
    *,
    stratified: bool = False,
    repeats: int = 1,
    n_folds: int = _N_FOLDS,
    bundle: Bundle | None = None,
) -> Split:
    """Split all but the gallery's and the reviewed items. `stratified` spreads each class over the folds."""
    rows = np.array([row for row, item in enumerate(dataset.items) if item.split not in (GALLERY, REVIEWED)], dtype=int)
    found = _split_all(dataset.keeping(rows.tolist()), settings, stratified, repeats, n_folds, bundle)
    groups = np.full(len(dataset.items), -1)
    groups[rows] = found.groups
    return Split([fold.renumbered(rows) for fold in found.folds], groups.tolist(), found.notes)


def inner_folds(
    train: np.ndarray, groups: np.ndarray, labels: np.ndarray, times: np.ndarray | None, seed: int
) -> list[InnerFold]:
    """Use as many inner folds as it takes to see enough validation items."""
    n_folds = min(_N_INNER_FOLDS, len(set(groups[train])))
    folds = mlcore.evaluation.group_folds(groups[train], n_folds, y=labels[train], random_state=seed)
    if times is not None:
        earlier = _back_in_time(groups[train], times[train])
        folds = [fold for fold in earlier if _can_teach(labels[train[fold[0]]], labels)] or folds
    inner: list[InnerFold] = []
    for fitted, validated in folds:
        if sum(len(fold.validation) for fold in inner) >= _ENOUGH_TO_VALIDATE:
            break
        inner.append(InnerFold(train[fitted].tolist(), _at_most_enough(train[validated], seed)))
    return inner


def _next_folds(tests: Sequence[np.ndarray], number: int, seed: int) -> list[InnerFold]:
    """Validate on the folds next to this one. They validate on this one in turn, so one fit serves both."""
    after, before = (number + 1) % len(tests), (number - 1) % len(tests)
    is_one_enough = min(map(len, tests)) >= _ENOUGH_TO_VALIDATE
    inner = []
    for other in [before if number % 2 else after] if is_one_enough else [after, before]:
        rest = np.concatenate([rows for fold, rows in enumerate(tests) if fold not in (number, other)])
        inner.append(InnerFold(np.sort(rest).tolist(), _at_most_enough(tests[other], seed)))
    return inner


def _at_most_enough(validation: np.ndarray, seed: int) -> Rows:
    return np.sort(np.random.default_rng(seed).permutation(validation)[:_MOST_TO_VALIDATE]).tolist()


def _split_all(
    dataset: Dataset, settings: Settings, stratified: bool, repeats: int, n_folds: int, bundle: Bundle | None
) -> Split:
    items = dataset.items
    groups = item_groups(items) if items else np.empty(0, int)
    _require_enough(dataset, settings, groups)
    labels = np.array([item.label if stratified else 0 for item in items])
    times = _times(items) if settings.split == "time" or dataset.time_memory else None
    given_test = np.array([item.split == "test" for item in items])
    bundles = bundle(groups, labels, settings.seed) if bundle and times is None else groups
    if times is not None and dataset.time_memory:
        outer, notes = _step_forward(groups, labels, times, settings)
        groups = _stretches(times, dataset.time_memory)
    elif times is not None:
        outer, notes = _hold_out(groups, _later(times), "A split by time", settings)
    elif given_test.any():
        outer, notes = _hold_out(groups, given_test, "The given split", settings)
    else:
        groups = bundles
        outer, notes = _cross_validate(groups, labels, min(n_folds, groups.max() + 1), repeats, settings.seed)
        if groups.max() + 1 >= _ENOUGH_FOR_ONE_SPLIT and settings.split != "folds":
            is_tested = np.isin(np.arange(len(items)), outer[0][1])
            outer, notes = _hold_out(groups, is_tested, "One random split, as the items are many", settings)
        if any(item.split for item in items):
            notes.append("The given split has no test items, so it was not used.")
    if dataset.grouped_by:
        notes[0] += f" Items that share {dataset.grouped_by} stay on one side."
    if times is None and (count := len(outer) // repeats) >= _N_FOLDS:
        rounds = [[test for _, test in outer[first : first + count]] for first in range(0, len(outer), count)]
        inner = [_next_folds(tests, number, settings.seed) for tests in rounds for number in range(count)]
    else:
        inner = [inner_folds(train, bundles, labels, times, settings.seed) for train, _ in outer]
    folds = [Fold(train.tolist(), test.tolist(), own) for (train, test), own in zip(outer, inner, strict=True)]
    return Split(folds, groups.tolist(), notes)


def _cross_validate(
    groups: np.ndarray, labels: np.ndarray, n_folds: int, repeats: int, seed: int
) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[str]]:
    random = np.random.RandomState(seed)
    folds = []
    for _ in range(repeats):
        folds += mlcore.evaluation.group_folds(groups, n_folds, y=labels, random_state=random)
    if repeats > 1:
        how = f"{n_folds}-fold cross-validation, repeated {repeats} times: each item is tested {repeats} times"
    else:
        how = f"{n_folds}-fold cross-validation: each item is tested once"
    return folds, [f"{how}, by models that never saw it."]


def _hold_out(
    groups: np.ndarray, tested: np.ndarray, origin: str, settings: Settings
) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[str]]:
    train, test = _keep_apart(groups, tested)
    if min(len(set(groups[train])), len(set(groups[test]))) < 2:
        raise InputError(
            f"{settings.data}: the split leaves {len(train)} items to train on and {len(test)} to test, and "
            "each side needs at least two groups that the other lacks. Try --split folds."
        )
    notes = [f"{origin}: {len(train):,} items train and {len(test):,} test."]
    n_set_aside = len(groups) - len(train) - len(test)
    if n_set_aside:
        notes.append(f"{n_set_aside:,} training items were set aside, as copies or group mates of test items.")
    return [(train, test)], notes


def _step_forward(
    groups: np.ndarray, labels: np.ndarray, times: np.ndarray, settings: Settings
) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[str]]:
    """Test on five periods in turn, each after training on all that came before it."""
    starts = np.unique(np.quantile(times, np.linspace(_NEVER_TESTED, 1, _N_FOLDS + 1)[:-1], method="higher"))
    periods = np.searchsorted(starts, times, side="right")
    folds = []
    for period in range(1, len(starts) + 1):
        train, test = _keep_apart(groups, periods == period)
        train = train[periods[train] < period]
        if len(set(groups[train])) >= FEWEST_ITEMS and _can_teach(labels[train], labels):
            folds.append((train, test))

    in_order = labels[np.argsort(times, kind="stable")]
    are_in_blocks = 0 < np.count_nonzero(in_order[1:] != in_order[:-1]) < len(set(labels))
    n_tested = sum(len(test) for _, test in folds)
    n_of_known_classes = sum(np.isin(labels[test], labels[train]).sum() for train, test in folds)
    if are_in_blocks or len(folds) < max(len(starts) - 1, 1) or 2 * n_of_known_classes < n_tested:
        raise InputError(
            f"{settings.data}: the classes come one after another in time, so no test can tell a class from its "
            "time. If time has no bearing on the items, give --split folds."
        )
    return folds, [f"{len(folds)} periods are tested in turn, each by models that saw only earlier items."]


def _can_teach(labels: np.ndarray, all_labels: np.ndarray) -> bool:
    """Where there are classes, it takes two to learn from."""
    return len(set(labels)) >= min(len(set(all_labels)), 2)


def _stretches(times: np.ndarray, memory: int) -> np.ndarray:
    """Number the stretches of time that are long enough to count as independent, for the intervals."""
    count = int(np.clip(len(times) // (2 * memory), *_STRETCHES))
    return np.searchsorted(np.sort(times), times) * count // len(times)


def _require_enough(dataset: Dataset, settings: Settings, groups: np.ndarray) -> None:
    if len(groups) < FEWEST_ITEMS:
        message = (
            f"{settings.data}: {len(groups)} usable labelled item(s) are too few to split; at least "
            f"{FEWEST_ITEMS} are needed."
        )
        if dataset.skipped:
            name, reason = dataset.skipped[0]
            message += f" {len(dataset.skipped):,} were skipped, such as {name}: {reason}."
        raise TooFewToSplit(message)
    n_groups = groups.max() + 1
    if n_groups < FEWEST_GROUPS:
        cause = f"by {dataset.grouped_by}" if dataset.grouped_by else "of copies"
        raise TooFewToSplit(
            f"{settings.data}: {n_groups} group(s) {cause} are too few to split; at least {FEWEST_GROUPS} are needed."
        )


def _times(items: Sequence[Item]) -> np.ndarray:
    undated = [item.id for item in items if item.time is None]
    if undated:
        raise InputError(f"--split time: {undated[0]} has no time. Add a column named {' or '.join(TIME_COLUMNS[:3])}.")
    return np.array([item.time for item in items])


def _later(times: np.ndarray) -> np.ndarray:
    """Return the last quarter, cut so that items of one moment stay together."""
    cut = np.quantile(times, 1 - _LATER_SHARE, method="lower")
    return times > cut if cut < times.max() else times == cut


def _keep_apart(groups: np.ndarray, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.flatnonzero(~np.isin(groups, groups[tested])), np.flatnonzero(tested)


def _back_in_time(groups: np.ndarray, times: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Validate on the last quarter, then on the last quarter of what came before, and so on."""
    rows = np.arange(len(times))
    for _ in range(_N_INNER_FOLDS):
        earlier, later = _keep_apart(groups[rows], _later(times[rows]))
        if len(earlier) < max(len(later), FEWEST_ITEMS):
            return
        yield rows[earlier], rows[later]
        rows = rows[earlier]

"""Items that are no independent cases: those of one customer, those of one video, and neighbours in time.

A model that is tested on one such item after training on another only recognises it, and its figures flatter.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.structure import FEWEST_GROUPS
from pipelines.io.listings import column_key

ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid)$|[a-z]I[Dd]$|^(?i:id)[\W_]|^Unnamed: 0$")
_OWNER = re.compile(
    "(customer|cust|client|user|account|patient|subject|participant|donor|individual|person|member|employee|student|"
    "household|device|machine|session|speaker|author|sender|thread|conversation|video|clip|sequence|email)"
    "(no|nr|num|number|key|code|ref|name)?"
)
_FEWEST_OWNERS = 10  # a column with fewer values, such as a device's kind, is a category
_FEWEST_ITEMS = 40
_LEAST_AGREEMENT = 0.2
_LEAST_DEVIATIONS = 4  # of the agreement that chance would give
_SHORT_GROUP = 0.1  # of all the time
_FEWEST_IN_A_SERIES = 3


def names_an_owner(name: str, cells: Sequence[str]) -> bool:
    """Return True if the column says whose each row is, as customer_id or speaker does."""
    if ID_NAME.search(name):
        return True
    return bool(_OWNER.fullmatch(column_key(name))) and len(set(cells)) >= _FEWEST_OWNERS


def choose_group_column(candidates: Mapping[str, Sequence[str]], items: Sequence[Item]) -> str:
    """Of the columns whose values repeat, return the one whose rows agree most in their labels, or "" for none."""
    if not candidates:
        return ""
    labelled = [row for row, item in enumerate(items) if item.label is not None]
    labels = _comparable([items[row] for row in labelled])
    agreements = {}
    for name, cells in candidates.items():
        groups = np.array([cells[row] for row in labelled], dtype=str)
        order = np.argsort(groups, kind="stable")
        are_mates = (groups[order[1:]] == groups[order[:-1]]) & (groups[order[1:]] != "")
        n_groups = len(set(groups) - {""})
        is_the_label = labels.ndim == 1 and len(set(zip(groups, labels, strict=True))) == len(set(labels))
        if are_mates.any() and n_groups >= FEWEST_GROUPS and not is_the_label:
            agreements[name] = _agreement(labels, order[:-1][are_mates], order[1:][are_mates]) * are_mates.mean()
    return max(agreements, key=agreements.__getitem__, default="")


def share_their_labels(items: Sequence[Item], groups: np.ndarray, least: float) -> bool:
    """Return True if the labels within the numbered groups agree by at least that much."""
    rows = np.flatnonzero([item.label is not None for item in items])
    order = np.argsort(groups[rows], kind="stable")
    are_mates = groups[rows][order[1:]] == groups[rows][order[:-1]]
    labels = _comparable([items[row] for row in rows.tolist()])
    return _agreement(labels, order[:-1][are_mates], order[1:][are_mates]) >= least


def carried_down(cells: Sequence[str]) -> list[str]:
    """Fill a group column that names each group only on its first row, as merged cells do once they are exported."""
    named = [cell for cell in cells if cell]
    if not cells[0] or len(set(named)) < len(named) or len(named) > 0.75 * len(cells):
        return list(cells)
    filled = [cells[0]]
    for cell in cells[1:]:
        filled.append(cell or filled[-1])
    return filled


def group_numbered_files(dataset: Dataset) -> None:
    """Keep together the files whose names differ by a last number alone, as a video's frames do."""
    series = [re.sub(r"\d+(\.\w+)?$", "", item.id) for item in dataset.items]
    by_class = defaultdict(set)
    for item, name in zip(dataset.items, series, strict=True):
        if item.label is not None:
            by_class[item.label if isinstance(item.label, str) else ""].add(name)
    # A class whose files all have one such name is only numbered.
    n_series = [len(names) for names in by_class.values()]
    has_several = len(set().union(*by_class.values())) >= FEWEST_GROUPS and np.median(n_series) >= _FEWEST_IN_A_SERIES
    if has_several and len(series) >= _FEWEST_IN_A_SERIES * len(set(series)):
        for item, name in zip(dataset.items, series, strict=True):
            item.group = name
        dataset.grouped_by = "a name but for its last number"


def order_in_time(dataset: Dataset, times: np.ndarray, column: str, *, must_keep_groups: bool) -> bool:
    """If neighbours in time share their labels, have the dataset tested on later items, and return True."""
    items = dataset.items
    rows = np.flatnonzero([item.label is not None and not item.fault for item in items] & ~np.isnan(times))
    if len(rows) < _FEWEST_ITEMS or any(item.split == "test" for item in items):
        return False
    rows = np.random.default_rng(0).permutation(rows)  # the order of one day's rows may follow their labels
    rows = rows[np.argsort(times[rows], kind="stable")]
    memory = _memory([items[row] for row in rows])
    if not memory or len(set(times[rows])) < _FEWEST_OWNERS:
        return False

    if not _has_short_groups([items[row] for row in rows]):  # testing on later items would leave none to train on
        if must_keep_groups:
            return False
        dataset.grouped_by = ""
        for item in items:
            item.group = ""
    for item, time in zip(items, np.nan_to_num(times, nan=np.nanmin(times)).tolist(), strict=True):
        item.time = time
    dataset.time_memory = memory
    dataset.cautions.append(
        f"Neighbours in {column} share their labels, so each test is on later items than the model was trained on. "
        "If the order means nothing, give --split folds."
    )
    return True


def _memory(items: Sequence[Item]) -> int:
    """Return how many items apart two must be for their labels to be unrelated, or 0 if even neighbours' labels are."""
    labels = _comparable(items)
    groups = np.array([item.group or f"#{row}" for row, item in enumerate(items)])

    def agree_at(lag: int, least: float) -> bool:
        first = np.flatnonzero(groups[:-lag] != groups[lag:])  # a group is kept together in any case
        by_chance = _LEAST_DEVIATIONS / np.sqrt(max(len(first), 1)) if lag == 1 else 0
        return _agreement(labels, first, first + lag) >= max(least, by_chance)

    if not agree_at(1, _LEAST_AGREEMENT):
        return 0
    lag = 2
    while lag < len(items) / 4 and agree_at(lag, _LEAST_AGREEMENT / 2):
        lag += 1 + lag // 4
    return lag


def _has_short_groups(items: Sequence[Item]) -> bool:
    """Return True if most of the items, which are in order, come soon after the first of their group."""
    first: dict[str, int] = {}
    waits = [place - first.setdefault(item.group, place) if item.group else 0 for place, item in enumerate(items)]
    return bool(np.median(waits) <= _SHORT_GROUP * len(items))


def label_array(items: Sequence[Item]) -> np.ndarray:
    """Return (items, targets) for numbers, and otherwise a text for each item. Its tags count as one class."""
    labels = [item.label for item in items]
    are_tags = bool(labels) and isinstance(labels[0], list) and isinstance(labels[0][0], str)
    return np.array(["\n".join(sorted(tags)) for tags in labels] if are_tags else labels)


def _comparable(items: Sequence[Item]) -> np.ndarray:
    """Return a code for each class, or else the ranks of each target: (items,) or (items, targets)."""
    labels = label_array(items)
    if labels.ndim == 1:
        return np.unique(labels, return_inverse=True)[1]
    ranks = [np.searchsorted(np.sort(target), target) for target in labels.T]
    return np.column_stack(ranks).astype(float)


def _agreement(labels: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """1 if the pairs' labels are equal, and 0 if they differ as much as those of any two items."""
    if not len(first):
        return 0.0
    if labels.ndim == 1:
        observed = np.mean(labels[first] != labels[second])
        usual = 1 - sum((count / len(labels)) ** 2 for count in Counter(labels.tolist()).values())
    else:
        observed = np.mean((labels[first] - labels[second]) ** 2)
        usual = 2 * labels.var(axis=0).mean()
    return float(1 - observed / usual) if usual else 0.0

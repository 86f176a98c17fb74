"""What stays on one side of a split: a person; or where people are few, a recording or a stretch of time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.spelling import label_key
from pipelines.datasets.structure import FEWEST_GROUPS

BY_RECORDING = "a recording"
_FEWEST_RECORDINGS = 3  # of most activities, so that training, validation and test can each have one
_FEWEST_ITEMS = 10
_N_PARTS = 5
Duration = Callable[[Item], float]


def group_few_people(dataset: Dataset, duration: Duration | None, window: float, *, by_time: bool) -> None:
    """Group the recordings where too few people are known to hold some out. `duration` lets them be cut."""
    n_people = len({item.group for item in dataset.items}) if dataset.grouped_by else 0
    whom = "this person" if n_people == 1 else "these people"
    scope = f"The figures hold for {whom} alone, and say nothing of anyone else."
    if not n_people:
        scope = "No subjects are known, so one person may be on both sides of a split. " + scope
    present = [item for item in dataset.items if item.digest]
    if duration is None or (_has_enough_recordings(present) and not by_time):
        for item in dataset.items:
            item.group = item.path
        dataset.grouped_by = BY_RECORDING
        dataset.cautions.append(scope)
        return
    dataset.items = [part for item in dataset.items for part in _parts(item, duration, window)]
    dataset.grouped_by, dataset.extras["in_stretches"] = "", True
    dataset.cautions.append(
        f"{scope} Each recording or segment was cut into up to {_N_PARTS} stretches of time, some of which test what "
        "the others trained. A new day's recording will do worse."
    )


def _has_enough_recordings(items: Sequence[Item]) -> bool:
    paths = defaultdict(set)
    for item in items:
        if item.label:
            paths[label_key(item.label)].add(item.path)
    are_repeated = 2 * sum(len(own) >= _FEWEST_RECORDINGS for own in paths.values()) > len(paths)
    return are_repeated and len(items) >= _FEWEST_ITEMS and len({item.path for item in items}) >= FEWEST_GROUPS


def _parts(item: Item, duration: Duration, window: float) -> list[Item]:
    """Cut the recording into parts of at least two windows. No window lies in two parts."""
    start, end = item.content or (0, duration(item))
    count = int(min((end - start) / (2 * window), _N_PARTS))
    if count < 2:
        return [replace(item, group="", time=item.time or 0.0)]
    edges = np.linspace(start, end, count + 1).round(3).tolist()
    return [
        replace(
            item,
            id=f"{item.id}@{edges[part]:g}s",
            content=edges[part : part + 2],
            group="",
            time=(part + 1) / count if item.time is None else item.time,
        )
        for part in range(count)
    ]

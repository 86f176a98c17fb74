"""Items whose features and labels are equal: copies of one record, or what few columns give by chance."""

import json

import numpy as np
import scipy

import mlcore
from pipelines.datasets.dataset import GALLERY
from pipelines.datasets.examples import Examples

# Columns that vary together repeat more often than independent ones, so chance need not explain most repeats.
_LEAST_SHARE_BY_CHANCE = 0.1


def mark_repeats(examples: Examples, *, are_natural: bool = False) -> None:
    """Make equal items copies, which keeps them on one side of every split; or note that they are natural.

    Natural repeats will come again in new data, so a test without them would be too hard.
    """
    if examples.features.windows is not None:  # a recording has many vectors, and its copies are found as files
        return
    dataset, keys = examples.dataset, repeat_keys(examples)
    if len(set(keys)) == len(keys):
        return
    if are_natural or _repeat_by_chance(examples):
        dataset.natural_repeats = True
        return
    originals = [item.original or str(row) for row, item in enumerate(dataset.items)]
    sets = mlcore.evaluation.merge_groups(originals, keys)
    sizes = np.bincount(sets)
    for item, number in zip(dataset.items, sets, strict=True):
        if sizes[number] > 1:
            item.copy_of = f"set {number}"


def repeat_keys(examples: Examples) -> list[str]:
    """Return keys that are equal for items with equal features and labels."""
    labels = (json.dumps(item.label, sort_keys=True) for item in examples.items)
    return [f"{features} {label}" for features, label in zip(examples.row_hashes, labels, strict=True)]


def _repeat_by_chance(examples: Examples) -> bool:
    """Return True if the columns have so few values that independent items would repeat about as often."""
    if scipy.sparse.issparse(examples.vectors):
        return False
    rows = np.flatnonzero([item.split != GALLERY for item in examples.items])
    observed = _chance_of_equal(examples.row_hashes[rows])
    expected = 1.0
    for column in examples.vectors.T:
        expected *= _chance_of_equal(column[rows])
        if expected < _LEAST_SHARE_BY_CHANCE * observed or not observed:
            return False
    return True


def _chance_of_equal(values: np.ndarray) -> float:
    """Return the chance that two different items, drawn at random, are equal."""
    counts = np.unique(values, return_counts=True)[1].astype(float)
    return float((counts * (counts - 1)).sum() / max(len(values) * (len(values) - 1), 1))

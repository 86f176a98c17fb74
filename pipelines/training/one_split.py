"""The one split under which a network is tuned, in place of five folds."""

import numpy as np

from pipelines.datasets.examples import Examples
from pipelines.training.splits import Fold, InnerFold, Split

_SHARE_VALIDATING, _ENOUGH_VALIDATING = 0.13, 150
_FEWEST_CLASSES = 3  # on each side


def one_split(split: Split, examples: Examples) -> Split:
    """Keep the first fold, and a small part of it for validation, since the network learns nothing from that."""
    fold, notes = split.folds[0], split.notes
    if len(split.folds) > 1:
        notes = [f"One split, for tuning: {len(fold.train):,} items train and {len(fold.test):,} test.", *notes[1:]]
    inner, codes = fold.inner[0], examples.codes
    if len(inner.train) + len(inner.validation) < len(fold.train) or examples.dataset.time_memory:  # in order of time
        return Split([Fold(fold.train, fold.test, [inner])], split.groups, notes)

    # If the test is on classes that training lacks, so is validation.
    train, groups = np.array(fold.train), np.array(split.groups)
    by_class = np.isin(codes[fold.test], codes[train]).mean() < 0.5 and len(set(codes[train])) >= 2 * _FEWEST_CLASSES
    units, candidates = (codes, train) if by_class else (groups, np.array(inner.validation))
    names, sizes = np.unique(units[candidates], return_counts=True)
    order = np.random.default_rng(examples.seed).permutation(len(names))
    wanted = max(_SHARE_VALIDATING * len(train), min(_ENOUGH_VALIDATING, len(inner.validation)))
    count = max(int(np.searchsorted(sizes[order].cumsum(), wanted)) + 1, _FEWEST_CLASSES)
    validation = candidates[np.isin(units[candidates], names[order[:count]])]
    rest = train[~np.isin(groups[train], groups[validation])]
    return Split([Fold(fold.train, fold.test, [InnerFold(rest.tolist(), validation.tolist())])], split.groups, notes)

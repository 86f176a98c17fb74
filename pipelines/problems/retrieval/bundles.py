"""Keeping some items of a small class together, so that held-out items have others of their class to find."""

import numpy as np

_GROUPS_TO_SPREAD = 10  # two for each of five folds
_FEWEST_BUNDLES = 10


def bundle_small_classes(groups: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Join a small class's groups in twos, with any odd one in the last. Return each item's bundle."""
    random = np.random.default_rng(seed)
    bundle_of = np.arange(groups.max() + 1)
    is_free = np.ones(len(bundle_of), bool)
    codes = np.unique(labels, return_inverse=True)[1]
    memberships = np.unique(np.column_stack([codes, groups]), axis=0)
    for members in np.split(memberships[:, 1], np.flatnonzero(np.diff(memberships[:, 0])) + 1):
        free = random.permutation(members[is_free[members]])
        if len(members) < _GROUPS_TO_SPREAD and len(free) > 1:
            for bundle in np.array_split(free, len(free) // 2):
                bundle_of[bundle] = bundle[0]
            is_free[free] = False
    bundles = np.unique(bundle_of[groups], return_inverse=True)[1]
    return bundles if bundles.max() + 1 >= _FEWEST_BUNDLES else groups

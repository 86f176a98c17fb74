"""The adjusted Rand index, shared out among rows so that a bootstrap over them gives its interval."""

import numpy as np


def adjusted_rand(counts: np.ndarray) -> np.ndarray:
    """From the pairs that are together in both, in the truth only, in the clusters only, and in neither."""
    both, missed, wrong, neither = np.moveaxis(counts.astype(np.float64), -1, 0)
    scale = (both + missed) * (missed + neither) + (both + wrong) * (wrong + neither)
    return np.divide(2 * (both * neither - missed * wrong), scale, out=np.ones_like(scale), where=scale > 0)


def pair_counts(truth: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """For each row, the four counts of its pairs with the others."""
    table = np.zeros((truth.max() + 1, clusters.max() + 1))
    np.add.at(table, (truth, clusters), 1)
    both, alike, together = table[truth, clusters], table.sum(axis=1)[truth], table.sum(axis=0)[clusters]
    return np.column_stack([both - 1, alike - both, together - both, len(truth) - alike - together + both])


def row_scores(total: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Jackknife pseudo-values: their mean is the index of `total`, and they spread as each row's `own` pairs move
    it.
    """
    without = adjusted_rand(total - own)
    return adjusted_rand(total) - (len(own) - 1) * (without - without.mean())

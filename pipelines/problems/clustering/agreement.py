"""The adjusted Rand index, shared out among rows so that a bootstrap over them gives its interval."""

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.problems.clustering.clusterer import Clusterer

FEWEST_TO_SCORE_ALONE = 20


def adjusted_rand(counts: np.ndarray) -> np.ndarray:
    """Compute the index from the counts of pairs together in both, in the truth, in the clusters, and in neither."""
    both, missed, wrong, neither = np.moveaxis(counts.astype(np.float64), -1, 0)
    scale = (both + missed) * (missed + neither) + (both + wrong) * (wrong + neither)
    return np.divide(2 * (both * neither - missed * wrong), scale, out=np.ones_like(scale), where=scale > 0)


def pair_counts(truth: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return those four counts for each row's pairs with the others."""
    table = np.zeros((truth.max() + 1, clusters.max() + 1))
    np.add.at(table, (truth, clusters), 1)
    both, alike, together = table[truth, clusters], table.sum(axis=1)[truth], table.sum(axis=0)[clusters]
    return np.column_stack([both - 1, alike - both, together - both, len(truth) - alike - together + both])


def row_scores(total: np.ndarray, by_row: np.ndarray) -> np.ndarray:
    """Jackknife pseudo-values: their mean is the index of `total`, and they spread as each row's pairs move it."""
    without = adjusted_rand(total - by_row)
    return adjusted_rand(total) - (len(by_row) - 1) * (without - without.mean())


def count_by_labels(clusterer: Clusterer, held_out: Subset) -> tuple[np.ndarray, np.ndarray]:
    """Return the counts of all pairs, and of each row's.

    A handful of held-out rows have too few pairs among themselves, so they are paired with the training rows too.
    """
    examples, gallery, n_rows = held_out.examples, clusterer.gallery, len(held_out)
    rows = held_out.rows
    if n_rows < FEWEST_TO_SCORE_ALONE:
        rows = np.concatenate([rows, gallery.rows[gallery.labels >= 0]])
    truth, clusters = examples.codes[rows], clusterer.assign(examples.vectors[rows])
    by_row = pair_counts(truth, clusters)[:n_rows]
    counted_twice = pair_counts(truth[:n_rows], clusters[:n_rows]).sum(axis=0) / 2
    return by_row.sum(axis=0) - counted_twice, by_row


def count_by_links(clusterer: Clusterer, held_out: Subset) -> tuple[np.ndarray, np.ndarray]:
    """Count the same among the listed pairs that begin with a held-out row."""
    examples, links = held_out.examples, held_out.examples.pairs
    assert links is not None
    # A validation row's pair with a test row is the test's business.
    partners = np.concatenate([held_out.rows, clusterer.gallery.rows])
    usable = np.isin(links.indices[:, 0], held_out.rows) & np.isin(links.indices[:, 1], partners)
    left, right = links.indices[usable].T
    by_row = np.zeros((len(examples.items), 4))
    if usable.any():
        apart = clusterer.assign(examples.vectors[left]) != clusterer.assign(examples.vectors[right])
        column = np.where(np.asarray(links.similar)[usable], 0, 2) + apart
        np.add.at(by_row, (left, column), 1)
    return by_row.sum(axis=0), by_row[held_out.rows]

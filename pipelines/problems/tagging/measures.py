"""The measures of image annotation."""

from __future__ import annotations

import numpy as np
import scipy

N_RANKS = 10
TAGS_A_PHOTO = 5


def tagging_measures(
    suggested: np.ndarray, hits: np.ndarray, truth: scipy.sparse.csr_array, rows: np.ndarray
) -> dict[str, float]:
    """Score the tags `suggested` for the test photos `rows`; `truth` holds every photo's tags.

    Per-word figures give each photo five tags, and average over the words that both test and training
    photos carry. Under cross-validation, where all photos are tested, these are the words on two or more.
    """
    n_true = np.maximum(truth[rows].sum(axis=1), 1)
    found = hits.cumsum(axis=1)
    figures = {f"precision@{k}": float(found[:, k - 1].mean() / k) for k in range(1, N_RANKS + 1)}
    figures |= {f"recall@{k}": float((found[:, k - 1] / n_true).mean()) for k in range(1, N_RANKS + 1)}

    in_test, in_all = truth[rows].sum(axis=0), truth.sum(axis=0)
    words = in_all >= 2 if len(rows) == truth.shape[0] else (in_test > 0) & (in_all > in_test)
    given, right = suggested[:, :TAGS_A_PHOTO], hits[:, :TAGS_A_PHOTO]
    n_given = np.bincount(given[given >= 0], minlength=len(words))[words]
    n_right = np.bincount(given[right], minlength=len(words))[words]
    n_words = max(int(words.sum()), 1)
    return figures | {
        "word_precision": float((n_right / np.maximum(n_given, 1)).sum() / n_words),
        "word_recall": float((n_right / in_test[words]).sum() / n_words),
        "words_recalled": float((n_right > 0).sum() / n_words),
    }

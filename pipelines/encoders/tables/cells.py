"""A row that has free text: its values, and then for each text the counts of its words and pairs of words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy

from pipelines.datasets.features import Features, Matrix

TERMS_A_TEXT = 2**20  # columns, into which the terms are hashed, so that a model holds none of the words themselves


def with_texts(features: Features, texts: Sequence[Sequence[str]]) -> Features:
    """`texts` holds the cells of each column of free text."""
    from sklearn.feature_extraction.text import HashingVectorizer

    from pipelines.encoders.text.terms import analyser

    def terms(text: str) -> list[str]:
        words = list(analyser("none")(text))
        return [*words, *map(" ".join, pairwise(words))]

    hasher = HashingVectorizer(analyzer=terms, n_features=TERMS_A_TEXT, alternate_sign=False, norm=None)
    parts = [scipy.sparse.csr_array(part) for part in (features.vectors, *map(hasher.transform, texts))]
    return replace(features, vectors=scipy.sparse.hstack(parts, format="csr"), blocks=[part.shape[1] for part in parts])


def named_values(vectors: Matrix, width: int) -> np.ndarray:
    """Return the values of the table's own columns, of which there are `width`."""
    return vectors[:, :width].toarray() if scipy.sparse.issparse(vectors) else vectors

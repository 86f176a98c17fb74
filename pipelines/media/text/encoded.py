"""An encoded text's features: its embedding in the first columns of a sparse row, and its word counts after them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy

from mlcore import toolkit
from pipelines._progress import Track
from pipelines.datasets.features import Features, Matrix, Recipe
from pipelines.media.counts import count_features
from pipelines.media.text.encoder import Text, encode_texts


@toolkit.storable("EncodedPart")
@dataclass(frozen=True, eq=False)
class EncodedPart:
    """Takes the embedding, at unit length. The user's own embeddings come dense, and without words."""

    width: int

    def apply(self, vectors: Matrix) -> np.ndarray:
        dense = vectors[:, : self.width].toarray() if scipy.sparse.issparse(vectors) else vectors
        return toolkit.unit_rows(dense.astype(np.float32, copy=False))

    def counts(self, vectors: Matrix) -> scipy.sparse.csr_array | None:
        return vectors[:, self.width :] if scipy.sparse.issparse(vectors) else None


def encoded_features(texts: Sequence[Text], recipe: Recipe, cache: Path, track: Track) -> Features:
    from pipelines.media.text.terms import analyser

    terms = analyser(recipe["language"])
    # The empty term, which sorts first and is dropped, keeps a text that has none but the commonest words.
    counted = count_features((Counter(["", *terms(text.words)]) for text in texts), "")
    records = encode_texts(texts, recipe, cache, track)
    embeddings = scipy.sparse.csr_array(np.array([record.arrays["vector"] for record in records]))
    width = embeddings.shape[1]
    return Features(
        rows=counted.rows,
        vectors=scipy.sparse.hstack([embeddings, counted.vectors[:, 1:]], format="csr", dtype=np.float32),
        blocks=[width, len(counted.names) - 1],
        failures={},
        names=[*(f"#{column}" for column in range(width)), *counted.names[1:]],
        notes={row: record.data["note"] for row, record in enumerate(records) if record.data["note"]},
    )

"""Putting each domain's rows on the unit sphere around their own mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.examples import Subset
from pipelines.datasets.schema import Columns
from pipelines.domain_adaptation.reading import source_columns, source_rows
from pipelines.encoders.tables.encoding import Encoding

_ZEROS_OF_COUNTS = 0.2


@toolkit.storable("DomainScaling")
@dataclass(frozen=True, eq=False)
class DomainScaling:
    encoding: Encoding
    roots: bool  # for counts and intensities: the square roots of a row's shares
    mean: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, domain: Subset, columns: Columns) -> Self:
        values = domain.vectors[:, : len(columns.names) or None]  # the narrower domain's are padded
        blocks = domain.examples.features.blocks
        encoding = Encoding.fit(values, columns)
        X = encoding.apply(values)
        are_numbers = len(blocks) == 1 and (encoding.levels < 0).all()
        roots = bool(are_numbers and X.min() >= 0 and (X == 0).mean() >= _ZEROS_OF_COUNTS)
        weights = np.ones(X.shape[1]) if roots else _standardising_weights(X, blocks)
        return cls(encoding, roots, np.zeros(X.shape[1]), weights).centred_on(values)

    def centred_on(self, values: np.ndarray) -> Self:
        return replace(self, mean=self._uncentred(values).mean(axis=0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return toolkit.unit_rows((self._uncentred(values) - self.mean) * self.weights)

    def _uncentred(self, values: np.ndarray) -> np.ndarray:
        X = self.encoding.apply(values)
        return toolkit.unit_rows(np.sqrt(np.maximum(X, 0))) if self.roots else X


def fit_source_scaling(train: Subset) -> DomainScaling:
    """The whole source trains in every fold."""
    examples = train.examples
    columns = source_columns(examples.dataset) or examples.dataset.schema.features
    return DomainScaling.fit(examples.subset(source_rows(examples)), columns)


def _standardising_weights(X: np.ndarray, blocks: list[int]) -> np.ndarray:
    spreads = X.std(axis=0)
    if len(blocks) > 1:  # an image's descriptors count alike
        spreads = np.sqrt(np.repeat(np.add.reduceat(spreads**2, np.cumsum([0, *blocks[:-1]])), blocks))
    return 1 / np.where(spreads > 1e-12 * np.abs(X).max(axis=0), spreads, np.inf)

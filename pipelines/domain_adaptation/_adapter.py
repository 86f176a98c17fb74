"""Both domains' labelled items under one similarity. Every method gets this same scaling and predictor."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mlcore._parallel import row_blocks
from mlcore._storable import storable
from mlcore.distances.euclidean import unit_rows
from pipelines.study.encoding import Encoding
from pipelines.study.space import Space

N_BEST = 5
_ZEROS_OF_COUNTS = 0.2


@storable("Footing")
@dataclass
class Footing:
    """Puts a domain's rows on the unit sphere around their own mean."""

    encoding: Encoding
    roots: bool  # for counts and intensities: the square roots of a row's shares
    mean: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, encoding: Encoding, blocks: list[int]) -> Self:
        X = encoding.apply(values)
        roots = (
            len(blocks) == 1 and X.min() >= 0 and (X == 0).mean() >= _ZEROS_OF_COUNTS and (encoding.levels < 0).all()
        )
        spreads = X.std(axis=0)
        if len(blocks) > 1:  # an image's descriptors count alike
            spreads = np.sqrt(np.repeat(np.add.reduceat(spreads**2, np.cumsum([0, *blocks[:-1]])), blocks))
        weights = (
            np.ones(X.shape[1]) if roots else 1 / np.where(spreads > 1e-12 * np.abs(X).max(axis=0), spreads, np.inf)
        )
        return cls(encoding, bool(roots), np.zeros(X.shape[1]), weights).centred_on(values)

    def centred_on(self, values: np.ndarray) -> Self:
        return replace(self, mean=self._raw(values).mean(axis=0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return unit_rows((self._raw(values) - self.mean) * self.weights)

    def _raw(self, values: np.ndarray) -> np.ndarray:
        X = self.encoding.apply(values)
        return unit_rows(np.sqrt(np.maximum(X, 0))) if self.roots else X


@storable("Adapter")
@dataclass
class Adapter:
    footing: Footing  # the target's
    space: Space  # its metric may be an asymmetric transform
    source: np.ndarray
    source_codes: np.ndarray
    target: np.ndarray
    target_codes: np.ndarray

    def class_scores(self, values: np.ndarray, n_classes: int) -> np.ndarray:
        """A class's best few similarities, weighted by rank and averaged over the domains that have it; else NaN."""
        queries, asymmetric = self.footing.apply(values), not hasattr(self.space.metric, "transform")
        within = Space(None if asymmetric else self.space.metric, cosine=True)
        totals, counts = np.zeros((len(queries), n_classes)), np.zeros(n_classes)
        for gallery, codes in ((self.source, self.source_codes), (self.target, self.target_codes)):
            if not len(codes):
                continue
            across = asymmetric and self.space.metric is not None and gallery is self.source
            points = gallery if across else within.embed(gallery)
            counts[np.unique(codes)] += 1
            for rows in row_blocks(len(queries), 2**22 // len(codes)):
                scores = (
                    self.space.metric._scores(queries[rows], points)
                    if across
                    else within.embed(queries[rows]) @ points.T
                )
                for code in np.unique(codes):
                    best = -np.sort(-scores[:, codes == code], axis=1)[:, :N_BEST]
                    totals[rows, code] += np.average(best, axis=1, weights=1 / np.arange(1, best.shape[1] + 1))
        return totals / np.where(counts > 0, counts, np.nan)

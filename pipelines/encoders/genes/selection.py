"""From expression values to a few standardised genes, by what the training samples show."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines.encoders.genes.counts import FEWEST_READS, DepthScaling

_LARGEST_LOGARITHM = 50
_FEWEST_GENES_TO_STANDARDISE = 200
_VALUES_INSPECTED = 10**5


@toolkit.storable("Normalisation")
@dataclass(frozen=True, eq=False)
class Normalisation:
    """Fills gaps, takes logarithms where needed, and gives every sample one depth, or one mean and deviation."""

    fills: np.ndarray
    offset: float | None  # in log2(value + offset), which keeps the noise near zero from dominating
    per_sample: bool
    depth: DepthScaling | None = None  # for read counts

    @classmethod
    def fit(cls, values: np.ndarray, log: str, *, per_sample: bool) -> Self:
        fills, gaps = np.median(values, axis=0), np.isnan(values)
        partly_missing = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0))
        fills[partly_missing] = np.nanmedian(values[:, partly_missing], axis=0)

        positive = values[values > 0]
        low = middle = high = 1.0
        if len(positive):
            low, middle, high = np.quantile(
                positive[:: math.ceil(len(positive) / _VALUES_INSPECTED)], [0.25, 0.5, 0.99]
            )
        looks_raw = high > _LARGEST_LOGARITHM and high > 5 * middle and positive.size > (values < 0).sum() * 1.5
        offset = float(low) if log == "yes" or (log == "auto" and looks_raw) else None
        return cls(np.nan_to_num(fills), offset, per_sample and values.shape[1] >= _FEWEST_GENES_TO_STANDARDISE)

    @classmethod
    def fit_counts(cls, counts: np.ndarray, log: str) -> Self:
        depth = DepthScaling.fit(counts)
        return cls(depth.expected, None if log == "no" else float(FEWEST_READS), per_sample=False, depth=depth)

    def apply(self, values: np.ndarray) -> np.ndarray:
        if self.depth is not None:
            values = self.depth.apply(values)
        values = np.where(np.isnan(values), self.fills, values)
        if self.offset is not None:
            values = np.log2(np.maximum(values, 0) + self.offset)
        if self.per_sample:
            values = (values - values.mean(axis=1, keepdims=True)) / (values.std(axis=1, keepdims=True) + 1e-12)
        return values if self.depth is None else np.where(self.depth.kept, values, 0)


@toolkit.storable("GeneSelection")
@dataclass(frozen=True, eq=False)
class GeneSelection:
    genes: np.ndarray
    means: np.ndarray
    spreads: np.ndarray

    @classmethod
    def fit(cls, normalised: np.ndarray, genes: np.ndarray) -> Self:
        spreads = normalised[:, genes].std(axis=0)
        return cls(genes, normalised[:, genes].mean(axis=0), np.where(spreads > 1e-12, spreads, np.inf))

    def apply(self, normalised: np.ndarray) -> np.ndarray:
        return (normalised[:, self.genes] - self.means) / self.spreads


def rank_genes(normalised: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The classes take turns to name their best gene, by its t against the others.

    The median deviation is added to each gene's own, as in SAM, so that none wins by a chance lack of noise.
    """
    members = (np.unique(codes)[:, None] == codes).astype(float)  # (classes, samples)
    sizes = members.sum(axis=1, keepdims=True)
    centred = normalised - normalised.mean(axis=0)
    means = members @ centred / sizes
    within = np.sqrt(np.maximum(np.einsum("ij,ij->j", centred, centred) - (sizes * means**2).sum(axis=0), 0))
    measured = normalised.any(axis=0)  # genes with too few reads are 0 throughout
    typical = np.median(within[measured]) if measured.any() else 0.0
    merits = np.abs(means) / (within + typical + 1e-300)
    if len(merits) == 2:  # both classes would name the same genes
        merits = merits[:1]
    turns = np.argsort(-merits, axis=1).T.ravel()
    return turns[np.sort(np.unique(turns, return_index=True)[1])]

"""Samples as the genes that tell their classes apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.datasets.features import GIVEN, Features
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.genes.counts import looks_like_counts
from pipelines.encoders.genes.selection import GeneSelection, Normalisation, rank_genes
from pipelines.encoders.heads import Transformer
from pipelines.encoders.tables import TableEncoder
from pipelines.options.setup import Choice, Setup

GENES = Choice("n_genes")


@dataclass(frozen=True)
class GeneEncoder(Encoder):
    """Its head normalises the samples and selects genes. `log` and `counts` are each yes, no or auto."""

    log: str
    counts: str

    def are_counts(self, values: np.ndarray) -> bool:
        return looks_like_counts(values) if self.counts == "auto" else self.counts == "yes"

    def encode(self, rows: Sequence[np.ndarray]) -> Features:
        return TableEncoder().encode(rows)

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        normalisation, normalised, ranked = train.shared(self._normalise_and_rank)
        return [normalisation, GeneSelection.fit(normalised, ranked[: setup.get(GENES)])]

    def _normalise_and_rank(self, train: Subset) -> tuple[Normalisation, np.ndarray, np.ndarray]:
        if train.examples.recipe == GIVEN:
            normalisation = Normalisation.fit(train.vectors, "no", per_sample=False)
        elif self.are_counts(train.vectors):
            normalisation = Normalisation.fit_counts(train.vectors, self.log)
        else:
            normalisation = Normalisation.fit(train.vectors, self.log, per_sample=True)
        normalised = normalisation.apply(train.vectors)
        return normalisation, normalised, rank_genes(normalised, train.codes)

"""A table's values as a full matrix of numbers, from what its training rows show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import Transformer
from pipelines.encoders.tables.encoding import Encoding
from pipelines.encoders.tables.widening import fit_widening, needs_widening
from pipelines.options.setup import Setup


@dataclass(frozen=True, kw_only=True)
class TableEncoder(Encoder):
    """Takes rows of numbers, with a code for each category. Its head fills the gaps and spreads the categories."""

    may_see_labels: bool = True

    def encode(self, rows: Sequence[np.ndarray]) -> Features:
        values = np.asarray(rows)
        return Features(list(range(len(values))), values, [values.shape[1]], {})

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        return self.fit_and_apply_head(train, setup)[0]

    def fit_and_apply_head(self, train: Subset, setup: Setup) -> tuple[list[Transformer], Matrix]:
        columns, values = train.examples.dataset.schema.features, train.vectors
        steps: list[Transformer] = []
        if needs_widening(columns):
            widening, values = fit_widening(train, may_see_labels=self.may_see_labels)
            steps.append(widening)
        encoding = Encoding.fit(values, columns)
        return [*steps, encoding], encoding.apply(values)

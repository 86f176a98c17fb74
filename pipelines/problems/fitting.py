"""From a candidate and training items to a space. Every problem fits its metrics through this."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import Transformer
from pipelines.model.space import Space
from pipelines.problems.supervision import Supervision
from pipelines.training.candidates import Candidate

Supervise: TypeAlias = Callable[[Subset, Matrix], Supervision]  # from training items and their preprocessed rows


class Fitted(NamedTuple):
    space: Space
    X: Matrix  # the training rows after the space's steps

    def points(self) -> np.ndarray:
        return self.space.project(self.X)


def fit_space(
    candidate: Candidate, train: Subset, encoder: Encoder, supervise: Supervise, *, dtype: type = np.float64
) -> Fitted:
    """Fit the encoder's head, and then learn a metric or rescale as a baseline does.

    Candidates share their preprocessing and supervision, and those that differ only in their predictor one metric.
    """
    setup = candidate.setup.features_key

    def preprocess() -> tuple[list[Transformer], Matrix]:
        steps, X = encoder.fit_and_apply_head(train, candidate.setup)
        return steps, X.astype(dtype, copy=False)

    with train.sharing():
        steps, X = train.once(("preprocessed", setup), preprocess)
    metric = None
    if candidate.learner:
        with train.sharing():
            supervision = train.once(("supervision", setup), lambda: supervise(train, X))
        estimator = candidate.estimator(train.examples.seed)
        metric = train.once(("metric", setup, candidate.fit_key), lambda: supervision.fit(estimator))
    elif candidate.unlearned and candidate.unlearned.rescale:
        rescaling = candidate.unlearned.rescale(X, train.codes)
        steps, X = [*steps, rescaling], rescaling.apply(X)
    return Fitted(Space(steps, metric, candidate.cosine), X)


def without_copies(train: Subset) -> Subset:
    """Keep one of each set of copies. An item that its copy predicts perfectly misleads a leave-one-out choice."""
    first_rows: dict[tuple[str, str], int] = {}
    for row, item in zip(train.rows, train.items, strict=True):
        first_rows.setdefault((item.original or f"#{row}", str(item.label)), row)
    return train if len(first_rows) == len(train) else train.examples.subset(list(first_rows.values()))

"""The saved ranking model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mlcore._storable import storable
from pipelines.datasets.dataset import Item
from pipelines.media.extraction import Features
from pipelines.study.answers import Answer
from pipelines.study.encoding import Encoding
from pipelines.study.nearest import nearest_answers
from pipelines.study.space import Space
from pipelines.study.stored import TableModel


@storable("Ranker")
@dataclass
class Ranker:
    encoding: Encoding
    space: Space
    points: np.ndarray
    codes: np.ndarray

    def embed(self, values: np.ndarray) -> np.ndarray:
        return self.space.embed(self.encoding.apply(values))


class RankingModel(TableModel[Ranker]):
    """Ranks its gallery for each new row. The score is the negated distance."""

    application = "ranking"
    _default_top_k, _own_columns = 10, ("label",)

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        ranker, points = self._predictor, self._predictor.embed(features.vectors)
        return nearest_answers(
            ranker.space, ranker.points, points, self._about["ids"], self._labels(ranker.codes), top_k
        )

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        self._grow(items, self._predictor.embed(features.vectors))

"""The saved classifier of samples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlcore._storable import storable
from pipelines.datasets.dataset import Item
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.media.expression.reading import read_samples
from pipelines.media.extraction import Features
from pipelines.microarray_classification._genes import Levelling, Selection
from pipelines.study.answers import Answer
from pipelines.study.space import Space
from pipelines.study.stored import TableModel
from pipelines.study.voting import ranked_classes, vote


@storable("SampleClassifier")
@dataclass
class SampleClassifier:
    levelling: Levelling
    selection: Selection
    space: Space
    points: np.ndarray
    codes: np.ndarray
    n_voters: int

    def embed(self, levelled: np.ndarray) -> np.ndarray:
        return self.space.embed(self.selection.apply(levelled))

    def shares(self, levelled: np.ndarray, n_classes: int) -> np.ndarray:
        return vote(self.space.scores(self.embed(levelled), self.points), self.codes, n_classes, self.n_voters).shares


class GeneModel(TableModel[SampleClassifier]):
    """Names each sample's class. The score is that class's share of the neighbours' vote."""

    application = "microarray_classification"
    _default_top_k, _label_flags = 1, ("label_column", "labels")

    def _sheet(self, place: Path, reading: Mapping[str, str], labels: Sequence[str]) -> Sheet:
        genes = self._about["columns"]["names"]
        return read_samples(place, Sources(), reading.get("labels", "") if labels else None, labels, genes)[-1]

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        classifier, classes = self._predictor, self._about["classes"]
        for shares in classifier.shares(classifier.levelling.apply(features.vectors), len(classes)):
            yield [Answer(classes[code], shares[code]) for code in ranked_classes(shares, top_k)]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        self._grow(items, self._predictor.embed(self._predictor.levelling.apply(features.vectors)))

"""The saved regression model."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipelines._errors import InputError
from pipelines.features.extractor import Features
from pipelines.kernel_regression._smoother import Smoother
from pipelines.readers.dataset import Item
from pipelines.study.answers import Answer
from pipelines.study.stored import TableModel


class RegressionModel(TableModel[Smoother]):
    """Predicts each target of a row, with an interval."""

    application = "kernel_regression"
    _own_columns, _label_kind = ("target", "lower", "upper"), "numbers"

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        for estimates, widths in zip(*self._predictor.predict(features.vectors), strict=True):
            yield [
                Answer(estimate, None, (name, estimate - width, estimate + width), rank=1)
                for name, estimate, width in zip(self._about["labels"], estimates, widths, strict=True)
            ]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        targets = np.array([item.label for item in items])
        if targets.shape[1] != len(self._about["labels"]):
            raise InputError(f"The new rows need a value for each of {', '.join(self._about['labels'])}.")
        self._predictor.keep_and_add(self._admit(items), features.vectors, targets)

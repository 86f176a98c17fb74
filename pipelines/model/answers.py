"""The table that a model answers with."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipelines.datasets.dataset import Item
from pipelines.model.calibration import UNMEASURED, ChanceCurve

if TYPE_CHECKING:
    import pandas as pd


class Answer(NamedTuple):
    prediction: str | float
    score: float | None
    extras: tuple[str | float, ...] = ()  # under the predictor's own columns
    note: str = ""
    rank: int | None = None  # by default, its position among the item's answers
    is_measured: bool = True  # False for a label that no held-out item could have, so that its score was never checked


@dataclass
class Answers:
    items: Sequence[Item]
    ranked: Mapping[int, Sequence[Answer]]  # by the item's index
    failures: Mapping[int, str]
    columns: Sequence[str]
    chances: ChanceCurve | None = None  # for a column of probabilities

    def table(self, min_score: float = -math.inf) -> "pd.DataFrame":
        import pandas as pd

        rows: list[tuple[object, ...]] = []
        shown: list[Answer] = []
        for index, item in enumerate(self.items):
            answers = self.ranked.get(index, ())
            kept = [answer for answer in answers if answer.score is None or answer.score >= min_score]
            for position, answer in enumerate(kept, start=1):
                note = "; ".join(filter(None, (answer.note, item.note)))
                rows.append((item.id, answer.rank or position, answer.prediction, answer.score, *answer.extras, note))
            shown += kept or [Answer("", None)]
            if not kept:
                reason = f"no answer scores {min_score:g}" if answers else "it shares nothing with the model's items"
                blanks = [None] * (3 + len(self.columns))
                rows.append((item.id, *blanks, self.failures.get(index, reason)))
        # Column by column, as converting a finished table takes longer than finding one query's answers.
        names = ["item", "rank", "prediction", "score", *self.columns, "note"]
        cells = {name: [row[index] for row in rows] for index, name in enumerate(names)}
        scores = np.array(cells["score"], float)
        table = pd.DataFrame(cells | {"rank": pd.array(cells["rank"], "Int64"), "score": scores})
        if self.chances:
            table.insert(len(names) - 1, "probability", self.probabilities(shown))
        return table

    def probabilities(self, answers: Sequence[Answer]) -> np.ndarray:
        assert self.chances is not None
        scores = [answer.score for answer in answers]
        return np.where([answer.is_measured for answer in answers], self.chances(scores), UNMEASURED(scores))

"""The table that a model answers with."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pipelines.datasets.dataset import Item

if TYPE_CHECKING:
    import pandas as pd


class Answer(NamedTuple):
    prediction: Any
    score: float | None
    extras: tuple[Any, ...] = ()  # under the model's own columns
    note: str = ""
    rank: int | None = None  # by default, its place among the item's answers


def answer_table(
    items: Sequence[Item],
    answers: Mapping[int, Sequence[Answer]],
    failures: Mapping[int, str],
    own_columns: Sequence[str],
    least: float,
) -> "pd.DataFrame":
    import pandas as pd

    rows: list[tuple[Any, ...]] = []
    for row, item in enumerate(items):
        good = [answer for answer in answers.get(row, ()) if answer.score is None or answer.score >= least]
        for place, (prediction, score, extras, note, rank) in enumerate(good, start=1):
            rows.append(
                (item.id, rank or place, prediction, score, *extras, "; ".join(filter(None, (note, item.note))))
            )
        if not good:
            reason = f"no answer scores {least:g}" if answers.get(row) else "it shares nothing with the model's items"
            rows.append((item.id, *[None] * (3 + len(own_columns)), failures.get(row, reason)))
    table = pd.DataFrame(rows, columns=["item", "rank", "prediction", "score", *own_columns, "note"])
    return table.astype({"rank": "Int64", "score": "float64"})

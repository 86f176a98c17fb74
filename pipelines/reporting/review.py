"""The lists under review/."""

import csv
import io
from collections.abc import Collection

from pipelines.reporting.export import as_cell, predictions_csv
from pipelines.training.review.findings import Findings

SUGGESTIONS, SUSPECTS, FACE_LIST = "suggestions.csv", "suspects.csv", "faces.csv"


def review_lists(findings: Findings | None) -> dict[str, str]:
    import pandas as pd

    if findings is None:
        return {}
    ids = findings.labelled.ids
    suspects = pd.DataFrame(
        [(ids[one.row], one.label, one.suspicion, one.suggested) for one in findings.suspects],
        columns=["item", "label", "suspicion", "suggested"],
    )
    tables = {SUGGESTIONS: findings.suggestions.table(), SUSPECTS: suspects}
    return {name: predictions_csv(table).decode() for name, table in tables.items()}


def marked_as_new(suggestions: str, new: Collection[str]) -> str:
    """Say in the note of each of these items' suggestions that it is new."""
    header, *rows = csv.reader(io.StringIO(suggestions, newline=""))
    cells = set(map(as_cell, new))
    for row in rows:
        if row[0] in cells:
            row[-1] = "; ".join(filter(None, ("new", row[-1])))
    table = io.StringIO()
    csv.writer(table, lineterminator="\r\n" if "\r" in suggestions else "\n").writerows([header, *rows])
    return table.getvalue()

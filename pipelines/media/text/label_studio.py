"""Label Studio's full JSON export, in which a task's text and its choices lie several levels down."""

import json
from typing import Any

from pipelines.io.listings import Listing, Row


def as_plain_list(listing: Listing) -> Listing:
    """Return a row for each task, with its id, its data and its labels. Any other list is returned as it is."""
    data, annotations = listing.find(["data"]), listing.find(["annotations"])
    if annotations is None or not all(isinstance(row.cell(data), dict) for row in listing.rows):
        return listing
    names = [name for name in dict.fromkeys(name for row in listing.rows for name in row.cell(data)) if name != "id"]
    names = [name for name in names if name != "label"]
    rows = [
        Row(
            row.line, [row.cell(listing.find(["id"])), *map(row.cell(data).get, names), _choices(row.cell(annotations))]
        )
        for row in listing.rows
    ]
    return Listing(listing.path, ["id", *names, "label"], rows)


def _choices(annotations: Any) -> str:
    """Return the choices of the last annotation that was not skipped, as a JSON list."""
    done = [one for one in _dicts_in(annotations) if not one.get("was_cancelled")]
    values = _dicts_in([result.get("value") for one in done[-1:] for result in _dicts_in(one.get("result"))])
    choices = [str(choice) for value in values if isinstance(value.get("choices"), list) for choice in value["choices"]]
    return json.dumps(choices, ensure_ascii=False)


def _dicts_in(entries: object) -> list[dict[str, Any]]:
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []

"""The items that a model is asked about, however they are given: as paths, a DataFrame, texts or an array."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.reading import Reading
from pipelines.datasets.schema import Schema
from pipelines.labels.labels import Place, open_items
from pipelines.media.medium import Medium
from pipelines.options import parsers

if TYPE_CHECKING:
    import pandas as pd

PathLike: TypeAlias = str | os.PathLike[str]
Items: TypeAlias = "PathLike | Iterable[PathLike] | pd.DataFrame | np.ndarray | None"


class MissingPath(InputError):
    """A path that the user gave leads to nothing."""


def read_new_items(medium: Medium, items: Items, reading: Reading) -> Dataset:
    import pandas as pd

    schema, typed = reading.trained or Schema(), medium.typed_queries(reading)
    if typed and items is not None:
        raise InputError("Give either --items or --query.")
    if typed:
        return typed
    if isinstance(items, pd.DataFrame):
        return read_frame(medium, items, reading, read_unlabelled)
    if is_numeric_array(items):
        return read_unlabelled(medium, _as_frame(np.asarray(items), schema.features.names), reading)
    is_single = isinstance(items, str | os.PathLike)
    given = [items] if isinstance(items, str | os.PathLike) else list(() if items is None else items)
    if not given:
        raise InputError("Name the items to answer for, with --items.")
    if medium.takes_texts and _are_texts(given):
        return read_unlabelled(medium, pd.DataFrame({schema.text_column or "text": given}), reading)
    parts = [read_unlabelled(medium, existing(str(path)), reading) for path in given]
    return parts[0] if is_single else _joined([str(path) for path in given], parts)


def read_unlabelled(medium: Medium, place: Place, reading: Reading) -> Dataset:
    return medium.finish(open_items(medium, place, reading), reading)


def read_frame(
    medium: Medium, frame: "pd.DataFrame", reading: Reading, read: Callable[[Medium, Place, Reading], Dataset]
) -> Dataset:
    """Call `read` with the DataFrame, or for a medium that reads only files with a list that holds the same."""
    if medium.takes_frames(reading):
        return read(medium, frame, reading)
    rows = json.loads(frame.to_json(orient="records", date_format="iso", default_handler=str))
    given_names = {}
    for row in rows:
        for column, cell in row.items():
            if isinstance(cell, str) and Path(cell).suffix and _exists(cell):  # a list's paths count from the list
                row[column] = str(parsers.absolute(cell))
                given_names[Path(row[column]).as_posix()] = cell
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "DataFrame.jsonl")
        path.write_text("\n".join(map(json.dumps, rows)))
        try:
            dataset = read(medium, path, reading)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "The DataFrame")) from None
    for item in dataset.items:
        file, mark, segment = (item.id, "", "") if item.id in given_names else item.id.rpartition("#")
        item.id = given_names[file] + mark + segment if file in given_names else item.id
    return dataset


def is_numeric_array(given: object) -> bool:
    return isinstance(given, np.ndarray) and given.dtype.kind in "fiub"


def existing(given: PathLike) -> Path:
    path = parsers.absolute(os.fspath(given))
    if not _exists(path):
        raise MissingPath(f"{path!s:.300} does not exist.")
    return path


def _exists(name: PathLike) -> bool:
    """Path's own methods raise for a text that is too long to be a name, or that starts with a tilde."""
    return os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111


def _are_texts(given: list[PathLike]) -> bool:
    """Strings that name no file. A lone word, or one that ends as a file's name does, is likelier a mistyped path."""
    texts = [one for one in given if isinstance(one, str) and not _exists(one)]
    is_prose = (len(text.split()) > 1 or not text.isascii() for text in texts if not _has_extension(text))
    return len(texts) == len(given) and any(is_prose)


def _has_extension(text: str) -> bool:
    return text.lower().endswith((".csv", ".tsv", ".json", ".jsonl", ".txt", ".gz"))


def _as_frame(values: np.ndarray, names: list[str]) -> "pd.DataFrame":
    import pandas as pd

    if not names:
        raise InputError("This model reads files, not an array. Give the path of the new items.")
    rows = np.atleast_2d(values)
    if rows.shape[1:] != (len(names),):
        raise InputError(f"The array has the shape {values.shape}, and the model's rows have {len(names)} columns.")
    return pd.DataFrame(rows, columns=names)


def _joined(paths: list[str], parts: list[Dataset]) -> Dataset:
    """Items are named by the paths as they were given, since two may share a file name."""
    items = [
        replace(item, id=path if item.path == str(parsers.absolute(path)) else f"{path}/{item.id}")
        for path, part in zip(paths, parts, strict=True)
        for item in part.items
    ]
    values = [part.values for part in parts if part.values is not None]
    extras: dict[str, Any] = parts[0].extras | {"comparisons": []}
    return replace(parts[0], items=items, values=np.vstack(values) if values else None, extras=extras)

"""The items that a model is asked about, however they are given: as paths, a DataFrame, texts or an array."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.media.medium import Medium, Reading
from pipelines.options import parsers

if TYPE_CHECKING:
    import pandas as pd

PathLike: TypeAlias = str | os.PathLike[str]
Items: TypeAlias = "PathLike | Iterable[PathLike] | pd.DataFrame | np.ndarray | None"


def read_new_items(medium: Medium, items: Items, reading: Reading) -> Dataset:
    import pandas as pd

    typed = medium.typed_queries(reading)
    if typed and items is not None:
        raise InputError("Give either --items or --query.")
    if typed:
        return typed
    if isinstance(items, pd.DataFrame):
        return medium.read_frame(items, reading)
    if is_numeric_array(items):
        return medium.read_frame(_as_frame(np.asarray(items), reading.schema.features.names), reading)
    is_single = isinstance(items, str | os.PathLike)
    given = [items] if isinstance(items, str | os.PathLike) else list(() if items is None else items)
    if not given:
        raise InputError("Name the items to answer for, with --items.")
    if medium.takes_texts and _are_texts(given):
        return medium.read_frame(pd.DataFrame({reading.schema.text_column or "text": given}), reading)
    parts = [medium.read_queries(existing(str(path)), reading) for path in given]
    return parts[0] if is_single else _joined([str(path) for path in given], parts)


def is_numeric_array(given: object) -> bool:
    return isinstance(given, np.ndarray) and given.dtype.kind in "fiub"


def existing(given: PathLike) -> Path:
    path = parsers.absolute(os.fspath(given))
    if not _exists(path):
        raise InputError(f"{path!s:.300} does not exist.")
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
    return replace(parts[0], items=items, values=np.vstack(values) if values else None, comparisons=[])

"""The user's own embeddings, in place of extraction."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.dataset import QUERY_PREFIX, Item
from pipelines.datasets.features import Features
from pipelines.io.embeddings import read_embeddings
from pipelines.io.locator import Locator


def given_features(path: Path, items: Sequence[Item], encoding: str, *, may_lack_all: bool = False) -> Features:
    """Match vectors to items by id; a file's name will do where it is unambiguous."""
    ids, vectors = read_embeddings(path, encoding)
    root = Path("/items")
    row_of = {root / item.id.lstrip("/"): row for row, item in enumerate(items)}
    locator = Locator(root, row_of)
    exact = {item.id: row for row, item in enumerate(items)}
    # A query's vector may go by the query's own id, unless a document has that too.
    queries = {name.removeprefix(QUERY_PREFIX): row for name, row in exact.items() if name.startswith(QUERY_PREFIX)}
    matched: dict[int, int] = {}
    for position, name in enumerate(ids):
        if name in exact:
            matched[exact[name]] = position
            continue
        if name in queries:
            matched.setdefault(queries[name], position)
            continue
        try:
            matched.setdefault(row_of[locator.find(name)], position)
        except (UnreadableItem, KeyError):
            continue  # the file may cover more items than these
    if not (matched or may_lack_all):
        raise InputError(f"{path}: none of its ids, such as {ids[0]!r}, names an item, such as {items[0].id!r}.")
    rows = sorted(matched)
    failures = {row: f"it has no vector in {path.name}" for row in range(len(items)) if row not in matched}
    return _features(rows, vectors[[matched[row] for row in rows]], failures)


def array_features(given: ArrayLike) -> Features:
    """Take vectors that are in memory: a row for each item, or one vector."""
    try:
        with np.errstate(over="ignore"):
            vectors = np.atleast_2d(np.asarray(given, dtype=np.float32))
    except (TypeError, ValueError) as error:
        raise InputError(f"The embeddings must be a path, or numbers in rows of one length ({error}).") from None
    if vectors.ndim != 2 or not vectors.size:
        raise InputError(f"The embeddings must have a row for each item; got the shape {vectors.shape}.")
    is_finite = np.isfinite(vectors).all(axis=1)
    failures = dict.fromkeys(np.flatnonzero(~is_finite).tolist(), "its vector has a missing or infinite value")
    return _features(np.flatnonzero(is_finite).tolist(), vectors[is_finite], failures)


def _features(rows: list[int], vectors: np.ndarray, failures: dict[int, str]) -> Features:
    notes = {rows[index]: "its vector is all zeros" for index in np.flatnonzero(~vectors.any(axis=1))}
    return Features(rows, vectors, [vectors.shape[1]], failures, notes=notes)

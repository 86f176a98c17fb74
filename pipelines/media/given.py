"""The user's own embeddings, in place of extraction."""

from collections.abc import Sequence
from pathlib import Path

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Features
from pipelines.io.embeddings import read_embeddings
from pipelines.io.locator import Locator


def given_features(path: Path, items: Sequence[Item], encoding: str) -> Features:
    """Match vectors to items by id; a file's name will do where it is unambiguous."""
    ids, vectors = read_embeddings(path, encoding)
    root = Path("/items")
    row_of = {root / item.id.lstrip("/"): row for row, item in enumerate(items)}
    locator = Locator(root, row_of)
    exact = {item.id: row for row, item in enumerate(items)}
    matched: dict[int, int] = {}
    for position, name in enumerate(ids):
        if name in exact:
            matched[exact[name]] = position
            continue
        try:
            matched.setdefault(row_of[locator.find(name)], position)
        except (UnreadableItem, KeyError):
            continue  # the file may cover more items than these
    if not matched:
        raise InputError(f"{path}: none of its ids, such as {ids[0]!r}, names an item, such as {items[0].id!r}.")
    rows = sorted(matched)
    failures = {row: f"it has no vector in {path.name}" for row in range(len(items)) if row not in matched}
    return Features(rows, vectors[[matched[row] for row in rows]], [vectors.shape[1]], failures)

"""Must-link and cannot-link pairs of a table's rows."""

import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.labels import label_key
from pipelines.io.listings import column_key, read_listing
from pipelines.io.sources import Sources

_LEFT, _RIGHT = ("left", "first", "id1", "item1", "a", "i", "from"), ("right", "second", "id2", "item2", "b", "j", "to")
_KINDS = ("link", "same", "similar", "constraint", "type", "kind", "label", "relation", "must link")
_NEVER_DATA = (*_LEFT[:4], *_RIGHT[:4], "link", "constraint", "type", "kind", "label", "relation")
_MEANINGS = {
    True: "must|mustlink|ml|same|similar|yes|true|1|1.0",
    False: "cannot|cannotlink|cl|different|dissimilar|no|false|0|0.0|-1|-1.0",
}
_FILE_NAMES = re.compile(r"pairs|constraints|links|mustlink|cannotlink")


def is_link_file(path: Path) -> bool:
    return bool(_FILE_NAMES.match(column_key(path.name)))


def read_links(paths: Sequence[Path], dataset: Dataset, sources: Sources) -> list[list[Any]]:
    """Return two ids and whether they must link. Pairs that name no row are listed as skipped."""
    known = {label_key(item.id): item.id for item in dataset.items} | {item.id: item.id for item in dataset.items}
    links: dict[tuple[str, ...], tuple[list[Any], str]] = {}
    unknown = []
    for place, names, must in (link for path in paths for link in _rows(sources.use(path), known)):
        ids = [known.get(name) or known.get(label_key(name), "") for name in names]
        if not all(ids):
            unknown.append((place, f"no row has the id {names[ids.index('')]!r}"))
        elif ids[0] != ids[1] or not must:
            earlier, where = links.setdefault(tuple(sorted(ids)), ([*ids, must], place))
            if ids[0] == ids[1] or earlier[2] != must:
                cause = "a row cannot be kept from itself" if ids[0] == ids[1] else f"it contradicts {where}"
                raise InputError(f"{place}: {cause}.")
    if len(unknown) > len(links) or not links:
        cause = f"{unknown[0][0]}: {unknown[0][1]}" if unknown else f"{paths[0]} holds no pair"
        raise InputError(
            f"{cause}. Pairs name rows by the table's ids, such as {dataset.items[0].id!r}; without ids, by "
            "number from 0."
        )
    dataset.skipped += [(place.rpartition("/")[2], reason) for place, reason in unknown]
    return [link for link, _ in links.values()]


def _rows(path: Path, ids: Container[str]) -> Iterator[tuple[str, list[str], bool]]:
    listing = read_listing(path, _NEVER_DATA)
    left, right, kind = map(listing.find, (_LEFT, _RIGHT, _KINDS)) if listing.columns else (0, 1, 2)
    if left is None or right is None:
        left, right = 0, 1
    by_name = next((word for word in ("must", "cannot") if word in path.name.lower()), "")
    rows = listing.rows
    if rows and not listing.columns and label_key(rows[0].text(0)) not in ids:
        words = set(map(column_key, rows[0].cells))
        rows = rows[1:] if words <= {*_LEFT, *_RIGHT, *map(column_key, _KINDS), ""} else rows  # a header, as "a,b,same"
    for row in rows:
        text = re.sub(r"(?<=[a-z])[-_ ]", "", row.text(kind).lower()) or by_name
        meanings = [must for must, words in _MEANINGS.items() if text in words.split("|")]
        if not meanings:
            raise InputError(
                f"{listing.place(row)}: a pair is two ids and must or cannot, under the columns left, right and "
                f"link; got {row.text(kind)!r}."
            )
        yield listing.place(row), [row.text(left), row.text(right)], meanings[0]

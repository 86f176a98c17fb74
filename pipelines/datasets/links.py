"""Must-link and cannot-link pairs of a table's rows."""

import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Link
from pipelines.datasets.spelling import label_key
from pipelines.io.listings import column_key, read_listing
from pipelines.io.sources import Sources

_LEFT = ("left", "first", "id1", "item1", "a", "i", "from")
_RIGHT = ("right", "second", "id2", "item2", "b", "j", "to")
_KINDS = ("link", "same", "similar", "constraint", "type", "kind", "label", "relation", "must link")
_NEVER_DATA = (*_LEFT[:4], *_RIGHT[:4], "link", "constraint", "type", "kind", "label", "relation")
_MEANINGS = {
    **dict.fromkeys(("must", "mustlink", "ml", "same", "similar", "yes", "true", "1", "1.0"), True),
    **dict.fromkeys(("cannot", "cannotlink", "cl", "different", "dissimilar", "no", "false"), False),
    **dict.fromkeys(("0", "0.0", "-1", "-1.0"), False),
}
_FILE_NAMES = re.compile(r"pairs|constraints|links|mustlink|cannotlink")


def is_link_file(path: Path) -> bool:
    return bool(_FILE_NAMES.match(column_key(path.name)))


def read_links(paths: Sequence[Path], dataset: Dataset, sources: Sources) -> list[Link]:
    """Pairs that name no row are listed as skipped."""
    known = {label_key(item.id): item.id for item in dataset.items} | {item.id: item.id for item in dataset.items}
    links: dict[tuple[str, ...], tuple[Link, str]] = {}
    unknown = []
    for path in paths:
        for location, names, must in _rows(sources.use(path), known, sources):
            ids = [known.get(name) or known.get(label_key(name), "") for name in names]
            if not all(ids):
                unknown.append((location, f"no row has the id {names[ids.index('')]!r}"))
            elif ids[0] != ids[1]:
                earlier, earlier_location = links.setdefault(tuple(sorted(ids)), (Link(ids[0], ids[1], must), location))
                if earlier.same != must:
                    raise InputError(f"{location}: it contradicts {earlier_location}.")
            elif not must:
                raise InputError(f"{location}: a row cannot be kept from itself.")
    if len(unknown) > len(links) or not links:
        cause = f"{unknown[0][0]}: {unknown[0][1]}" if unknown else f"{paths[0]} holds no pair"
        raise InputError(
            f"{cause}. Pairs name rows by the table's ids, such as {dataset.items[0].id!r}; without ids, by "
            "number from 0."
        )
    dataset.skipped += [(location.rpartition("/")[2], reason) for location, reason in unknown]
    return [link for link, _ in links.values()]


def _rows(path: Path, ids: Container[str], sources: Sources) -> Iterator[tuple[str, list[str], bool]]:
    listing = read_listing(path, _NEVER_DATA, sources)
    left, right, kind = map(listing.find, (_LEFT, _RIGHT, _KINDS)) if listing.columns else (0, 1, 2)
    if left is None or right is None:
        left, right = 0, 1
    by_name = next((word for word in ("must", "cannot") if word in path.name.lower()), "")
    rows = listing.rows
    if rows and not listing.columns and label_key(rows[0].text(0)) not in ids:
        words = set(map(column_key, rows[0].cells))
        if words <= {*_LEFT, *_RIGHT, *map(column_key, _KINDS), ""}:  # a header, as "a,b,same"
            rows = rows[1:]
    for row in rows:
        text = re.sub(r"(?<=[a-z])[-_ ]", "", row.text(kind).lower()) or by_name
        if text not in _MEANINGS:
            raise InputError(
                f"{listing.place(row)}: a pair is two ids and must or cannot, under the columns left, right and "
                f"link; got {row.text(kind)!r}."
            )
        yield listing.place(row), [row.text(left), row.text(right)], _MEANINGS[text]

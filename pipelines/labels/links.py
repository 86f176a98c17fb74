"""Pairs of items that must or cannot be linked, beside or in place of classes."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import GALLERY, Dataset, Link
from pipelines.datasets.reading import Reading
from pipelines.datasets.spelling import label_key
from pipelines.io.listings import column_key, read_listing
from pipelines.io.sheets.files import table_files
from pipelines.io.sources import Sources
from pipelines.labels.class_cells import unlabel_minus_one
from pipelines.labels.classes import Classes, settle_classes
from pipelines.media.medium import Medium
from pipelines.options import parsers
from pipelines.options.flags import flag

_LEFT = ("left", "first", "id1", "item1", "a", "i", "from")
_RIGHT = ("right", "second", "id2", "item2", "b", "j", "to")
_KINDS = ("link", "same", "similar", "constraint", "type", "kind", "label", "relation", "must link")
_NEVER_DATA = (*_LEFT[:4], *_RIGHT[:4], "link", "constraint", "type", "kind", "label", "relation")
_MEANINGS = {
    **dict.fromkeys(("must", "mustlink", "ml", "same", "similar", "yes", "true", "1", "1.0"), True),
    **dict.fromkeys(("cannot", "cannotlink", "cl", "different", "dissimilar", "no", "false"), False),
    **dict.fromkeys(("0", "0.0", "-1", "-1.0"), False),
}
_FEWEST_PAIRS = 20
_FILE_NAMES = re.compile(r"pairs|constraints|links|mustlink|cannotlink")


@dataclass(frozen=True, kw_only=True)
class Links(Classes):
    """A few pairs, a few classes, or both. Items of which nothing is known are used, but never tested."""

    may_be_absent: bool = True
    pairs: str = flag(
        "Must-link and cannot-link pairs (left, right, link). Default: a pairs file in the folder, else labels.",
        parsers.path,
    )

    def read(self, medium: Medium, data: Path, reading: Reading) -> Dataset:
        beside = [path for path in table_files(data, reading.sources) if is_link_file(path)] if data.is_dir() else []
        paths = [Path(self.pairs)] if self.pairs else beside
        dataset = self.gather(medium, data, replace(reading, set_aside=paths)).without_faults()
        unlabel_minus_one(dataset)
        if paths:
            dataset.links = read_links(paths, dataset, reading.sources)
        tested = [row for row, item in enumerate(dataset.items) if item.label is not None]
        if tested or not dataset.links:
            classed = settle_classes(dataset.keeping(tested), data)
            dataset.notes, dataset.counts = classed.notes, classed.counts
        else:
            dataset.links = _rarer_row_first(dataset.links, paths[0])
            first_ids = {link.left for link in dataset.links}
            tested = [row for row, item in enumerate(dataset.items) if item.id in first_ids]
        for row in set(range(len(dataset.items))) - set(tested):
            dataset.items[row].split = GALLERY
        dataset.counts["unlabelled"] = sum(item.label is None for item in dataset.items)
        if dataset.links:
            dataset.counts["pairs"] = len(dataset.links)
        return dataset

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        sheet, column = catalogue.sheet, self.find_column(catalogue, reading, is_needed=False)
        if sheet and column is None and not (reading.set_aside or reading.trained or reading.label_pattern):
            raise InputError(
                f"{sheet.source} has no column named label, and there is no file of pairs. Name some labels with "
                f"--label-column, or must-link and cannot-link pairs with --pairs. {sheet.describe_columns()}"
            )
        self.attach_column(catalogue, column, reading)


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


def _rarer_row_first(links: list[Link], source: Path) -> list[Link]:
    """Put first the row that is in fewer pairs. A pair is tested with its first row, so training loses least."""
    if len(links) < _FEWEST_PAIRS or len({link.same for link in links}) < 2:
        raise InputError(
            f"{source}: without labels, at least {_FEWEST_PAIRS} pairs are needed, and of both kinds, to measure "
            f"anything; it has {len(links)}, {sum(link.same for link in links)} of them must-links."
        )
    uses = Counter(name for link in links for name in (link.left, link.right))
    return [Link(link.right, link.left, link.same) if uses[link.right] < uses[link.left] else link for link in links]

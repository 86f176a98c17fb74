"""A table with pairs, labels or both. Rows of which nothing is known are clustered, but never tested."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.dataset import GALLERY, Dataset, Link
from pipelines.datasets.label_cells import unlabel_minus_one
from pipelines.datasets.labels import settle_classes
from pipelines.datasets.links import is_link_file, read_links
from pipelines.datasets.listed import make_ids_distinct
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.grids import LABEL_COLUMNS
from pipelines.io.sources import Sources
from pipelines.media.tables.reading import TableReader

_FEWEST_PAIRS = 20


def read_linked_table(data: Path, pairs: str, reader: TableReader, sources: Sources) -> Dataset:
    files = table_files(data, sources)
    link_files = [Path(pairs)] if pairs else [path for path in files if data.is_dir() and is_link_file(path)]
    tables = choose_tables(data, [path for path in files if path not in link_files])
    sheets = [open_sheet(path, sources, reader.named_columns) for path in tables]
    labelled = bool(reader.label_column or reader.label_pattern) or sheets[0].find(LABEL_COLUMNS) is not None
    if not (labelled or link_files):
        raise InputError(
            f"{sheets[0].source} has no column named label, and there is no file of pairs. Name some labels with "
            f"--label-column, or must-link and cannot-link pairs with --pairs. {sheets[0].describe_columns()}"
        )
    dataset = replace(reader, labels="classes" if labelled else "none").tabulate(sheets).without_faults()
    make_ids_distinct(dataset.items, data)
    unlabel_minus_one(dataset)
    if link_files:
        dataset.links = read_links(link_files, dataset, sources)

    tested = [row for row, item in enumerate(dataset.items) if item.label is not None]
    if tested or not dataset.links:
        classed = settle_classes(dataset.keeping(tested), data)
        dataset.notes, dataset.counts = classed.notes, classed.counts
    else:
        dataset.links = _rarer_row_first(dataset.links, link_files[0])
        first_ids = {link.left for link in dataset.links}
        tested = [row for row, item in enumerate(dataset.items) if item.id in first_ids]
    for row in set(range(len(dataset.items))) - set(tested):
        dataset.items[row].split = GALLERY
    dataset.counts["unlabelled"] = sum(item.label is None for item in dataset.items)
    if dataset.links:
        dataset.counts["pairs"] = len(dataset.links)
    return dataset


def _rarer_row_first(links: list[Link], source: Path) -> list[Link]:
    """A pair is tested with its first row. Holding out the one that is in fewer pairs costs training least."""
    if len(links) < _FEWEST_PAIRS or len({link.same for link in links}) < 2:
        raise InputError(
            f"{source}: without labels, at least {_FEWEST_PAIRS} pairs are needed, and of both kinds, to measure "
            f"anything; it has {len(links)}, {sum(link.same for link in links)} of them must-links."
        )
    uses = Counter(name for link in links for name in (link.left, link.right))
    return [Link(link.right, link.left, link.same) if uses[link.right] < uses[link.left] else link for link in links]

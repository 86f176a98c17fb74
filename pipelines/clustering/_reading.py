"""A table with pairs, labels or both. Rows of which nothing is known are clustered, but never tested."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipelines._errors import InputError
from pipelines.datasets.dataset import GALLERY, Dataset
from pipelines.datasets.labels import settle_classes
from pipelines.datasets.links import is_link_file, read_links
from pipelines.datasets.listed import make_ids_distinct
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.grids import LABEL_COLUMNS
from pipelines.io.sources import Sources
from pipelines.media.tables.reading import TableReader

_FEWEST_PAIRS = 20


def read_guided_table(data: Path, pairs: str, reader: TableReader, sources: Sources) -> Dataset:
    files = table_files(data, sources)
    link_files = [Path(pairs)] if pairs else [path for path in files if data.is_dir() and is_link_file(path)]
    sheets = [
        open_sheet(path, sources) for path in choose_tables(data, [path for path in files if path not in link_files])
    ]
    labelled = bool(reader.label_column) or sheets[0].find(LABEL_COLUMNS) is not None
    if not (labelled or link_files):
        raise InputError(
            f"{sheets[0].source} has no column named label, and there is no file of pairs. Name some labels with "
            f"--label-column, or must-link and cannot-link pairs with --pairs. {sheets[0].describe_columns()}"
        )
    dataset = replace(reader, labels="classes" if labelled else "none").tabulate(sheets).without_faults()
    make_ids_distinct(dataset.items, data)
    dataset.about["links"] = links = read_links(link_files, dataset, sources) if link_files else None
    tested = [row for row, item in enumerate(dataset.items) if item.label is not None]
    if tested or not links:
        classed = settle_classes(dataset.keeping(tested), data)
        dataset.notes, dataset.counts = classed.notes, classed.counts
    else:
        tested = _owners(dataset, links, link_files[0])
    for row in set(range(len(dataset.items))) - set(tested):
        dataset.items[row].side = GALLERY
    dataset.counts |= {"unlabelled": sum(item.label is None for item in dataset.items)} | (
        {"pairs": len(links)} if links else {}
    )
    return dataset


def _owners(dataset: Dataset, links: list[list[Any]], source: Path) -> list[int]:
    """A pair is tested with whichever of its rows is in fewer pairs, since holding that one out costs training
    least.
    """
    if len(links) < _FEWEST_PAIRS or len({must for _, _, must in links}) < 2:
        raise InputError(
            f"{source}: without labels, at least {_FEWEST_PAIRS} pairs are needed, and of both kinds, to measure "
            f"anything; it has {len(links)}, {sum(link[2] for link in links)} of them must-links."
        )
    uses = Counter(name for link in links for name in link[:2])
    for link in links:
        link[:2] = sorted(link[:2], key=uses.__getitem__)
    owners = {link[0] for link in links}
    return [row for row, item in enumerate(dataset.items) if item.id in owners]

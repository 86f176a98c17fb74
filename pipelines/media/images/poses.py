"""Images with their poses: a table with a column of files, and a column of numbers for each joint."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.labels import drop_unlabelled
from pipelines.datasets.listed import located, make_ids_distinct
from pipelines.datasets.structure import TIME_COLUMNS
from pipelines.io.locator import Locator
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.media.images.decoding import IMAGE_SUFFIXES
from pipelines.media.images.tag_lists import IMAGE_COLUMNS
from pipelines.media.tables.columns import identifies
from pipelines.media.tables.reading import TableReader, some

_NOT_JOINTS = ("id", "split", *TIME_COLUMNS, "subject", "subject id", "patient", "patient id", "group id")


def read_poses(data: Path, reader: TableReader, sources: Sources) -> Dataset:
    """Without `--label-column`, every column of numbers is a target."""
    root = data if data.is_dir() else data.parent
    sheets = [
        open_sheet(path, sources, reader.named_columns) for path in choose_tables(data, table_files(data, sources))
    ]
    first = sheets[0]
    files = first.find([reader.id_column] if reader.id_column else (*IMAGE_COLUMNS, "id"))
    if files is None:
        raise InputError(
            f"{first.source} has no column named image. Name the one that holds the files with --id-column. "
            f"{first.describe_columns()}"
        )
    joints = reader.label_column or ",".join(_joints(first, reader, files))
    dataset = replace(
        reader, id_column=first.names[files], label_column=joints, labels="numbers", needs_features=False
    ).tabulate(sheets)
    locator = Locator(root, sources.files_in(root, IMAGE_SUFFIXES))
    items = [located(item, item.id, locator, root, sources) for item in dataset.items]
    make_ids_distinct(items, data)
    note = f"A pose has {len(dataset.schema.label_columns)} number(s): {some(dataset.schema.label_columns)}."
    return drop_unlabelled(
        Dataset(
            items,
            notes=[note],
            grouped_by=dataset.grouped_by,
            schema=dataset.schema,
        )
    )


def _joints(sheet: Sheet, reader: TableReader, files: int) -> list[str]:
    taken = {files, *(sheet.find([name]) for name in (*_NOT_JOINTS, reader.group_column, *reader.ignore_columns))}
    numbers = Numbers(sheet, reader.decimal)
    names = []
    for column, name in enumerate(sheet.names):
        if column in taken or identifies(sheet, column):
            continue
        values, invalid = numbers.read(column)
        if np.isfinite(values).sum() > len(invalid):  # stray text is then named by its row
            names.append(name)
    if not names:
        raise InputError(f"{sheet.source} has no column of numbers to take as the pose. {sheet.describe_columns()}")
    return names

"""Images with their poses: a table with a column of files, and a column of numbers for each joint."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.dependence import group_numbered_files, order_in_time
from pipelines.datasets.labels import drop_unlabelled
from pipelines.datasets.listed import located, make_ids_distinct
from pipelines.datasets.structure import TIME_COLUMNS
from pipelines.io.locator import Locator
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.io.text import some
from pipelines.media.images.decoding import IMAGE_SUFFIXES
from pipelines.media.images.tag_lists import IMAGE_COLUMNS
from pipelines.media.tables.identity import identifies, owner_columns
from pipelines.media.tables.reading import TableReader

_NOT_JOINTS = ("id", "split", *TIME_COLUMNS, "subject", "subject id", "patient", "patient id", "group id", "frame")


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
    dataset = replace(dataset, items=items, notes=[note], values=None)
    if not (dataset.grouped_by or dataset.time_memory):
        _keep_frames_apart(dataset, reader.split)
    return drop_unlabelled(dataset)


def _keep_frames_apart(dataset: Dataset, split: str) -> None:
    """Frames of one video show nearly one pose. The files' names tell the videos apart, or else the frames' order."""
    group_numbered_files(dataset)
    if dataset.grouped_by or split != "auto":
        return
    padded = [re.sub(r"\d+", lambda number: number[0].zfill(12), item.id) for item in dataset.items]
    places = np.argsort(np.argsort(padded)).astype(float)
    order_in_time(dataset, places, "the order of the files' names", must_keep_groups=False)


def _joints(sheet: Sheet, reader: TableReader, files: int) -> list[str]:
    taken = {files, *(sheet.find([name]) for name in (*_NOT_JOINTS, reader.group_column, *reader.ignore_columns))}
    taken.update(owner_columns(sheet, range(len(sheet.names))))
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

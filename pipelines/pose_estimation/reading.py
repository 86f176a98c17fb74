"""Images with their poses: a table with a column of files, and a column of numbers for each joint."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.dependence import order_in_time
from pipelines.datasets.features import Recipe
from pipelines.datasets.files import catalogue_of_list
from pipelines.datasets.reading import Reading
from pipelines.datasets.structure import TIME_COLUMNS
from pipelines.encoders.images.recipes import LAYOUT
from pipelines.io.images import IMAGE_SUFFIXES
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sheets.stacking import stacked
from pipelines.io.text import some
from pipelines.labels.numbers import Quantities
from pipelines.media.images import Images
from pipelines.media.images.listing import IMAGE_COLUMNS
from pipelines.media.tables.identity import identifies, owner_columns
from pipelines.media.tables.reading import GROUP_COLUMNS
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings

_NOT_JOINTS = ("id", "split", *TIME_COLUMNS, *GROUP_COLUMNS, "frame")


@dataclass(frozen=True, kw_only=True)
class PosedImages(Images):
    usual_groups = GROUP_COLUMNS

    id_column: str = flag("The column that names the images' files. Default: detected.")

    def open(self, path: Path, reading: Reading) -> Catalogue:
        if not reading.labelled:
            return super().open(path, reading)
        chosen = reading.trained.id_column if reading.trained else self.id_column
        tables = choose_tables(path, table_files(path, reading.sources))
        sheet = stacked([open_sheet(table, reading.sources, [chosen, *reading.label_names]) for table in tables])
        files = sheet.name_of([chosen] if chosen else IMAGE_COLUMNS)
        if not files:
            raise InputError(
                f"{sheet.source} has no column named {chosen or 'image'}. Name the one that holds the files with "
                f"--id-column. {sheet.describe_columns()}"
            )
        images = reading.sources.files_in(path if path.is_dir() else path.parent, IMAGE_SUFFIXES)
        catalogue = catalogue_of_list(path, sheet, [files], images, reading)
        catalogue.dataset.schema.id_column = files
        return catalogue

    def finish(self, catalogue: Catalogue, reading: Reading) -> Dataset:
        """Keep a video's frames together. The files' names tell the videos apart, or else give the frames' order."""
        dataset = super().finish(catalogue, reading)
        if reading.split == "auto" and not (dataset.grouped_by or dataset.time_memory):
            padded = [re.sub(r"\d+", lambda number: number[0].zfill(12), item.id) for item in dataset.items]
            places = np.argsort(np.argsort(padded)).astype(float)
            order_in_time(dataset, places, "the order of the files' names", must_keep_groups=False)
        return dataset

    def recipe(self, settings: Settings) -> Recipe:
        """Pretrained networks are taught to overlook pose, so they are used only when asked for."""
        return super().recipe(settings) if settings.features == "pretrained" or settings.backbone else LAYOUT


@dataclass(frozen=True, kw_only=True)
class Poses(Quantities):
    """Without `--label-column`, every column of numbers is a target."""

    expects_angles = True

    ignore_columns: list[str] = flag("Columns to keep out of the pose, separated by commas.", parsers.names)

    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        joints = dataset.schema.label_columns
        dataset.notes.insert(0, f"A pose has {len(joints)} number(s): {some(joints)}.")
        return super().settle(dataset, data, reading)

    def usual_columns(self, catalogue: Catalogue, sheet: Sheet, reading: Reading) -> list[int]:
        taken = {sheet.find([name]) for name in (*_NOT_JOINTS, reading.group_column)}
        taken |= {sheet.require(name, "--ignore-columns") for name in self.ignore_columns}
        taken |= {catalogue.id_column, *owner_columns(sheet, range(len(sheet.names)))}
        numbers, joints = Numbers(sheet, self.decimal), []
        for column in range(len(sheet.names)):
            if column not in taken and not identifies(sheet, column):
                values, invalid = numbers.read(column)
                if np.isfinite(values).sum() > len(invalid):  # stray text is then named by its row
                    joints.append(column)
        if not joints:
            raise InputError(f"{sheet.source} has no column of numbers to take as the pose. {sheet.describe_columns()}")
        return joints

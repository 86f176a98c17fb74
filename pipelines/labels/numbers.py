"""One or more numbers to predict for each item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.reading import Reading
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.labels.angles import find_angles
from pipelines.labels.labels import Labels, drop_unlabelled
from pipelines.options import parsers
from pipelines.options.flags import Command, flag


@dataclass(frozen=True, kw_only=True)
class Quantities(Labels):
    """`--label-column` may name several columns, separated by commas."""

    expects_angles: ClassVar[bool] = False

    columns: Sequence[str] = ("target", "class", "label")
    angle_columns: list[str] = flag(
        "The targets that are angles, separated by commas, or none. Default: those whose names say so.", parsers.names
    )
    decimal: str = flag("The decimal mark, point or comma. Default: detected.", commands=(Command.RUN, Command.ADD))

    def column_names(self, reading: Reading) -> list[str]:
        return [*super().column_names(reading), *parsers.names("", reading.label_column)]

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        sheet = catalogue.sheet
        if sheet is None:
            raise InputError(f"{catalogue.source} has no list, so its items have no numbers to learn from.")
        catalogue.label_columns = self.find_columns(catalogue, sheet, reading)
        numbers = Numbers(sheet, self.decimal)
        targets = np.column_stack([_targets(sheet, numbers, column) for column in catalogue.label_columns])
        is_whole = ~np.isnan(targets).any(axis=1)
        for item in catalogue.items:
            item.label = targets[item.line].tolist() if item.line >= 0 and is_whole[item.line] else None

    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        dataset = drop_unlabelled(dataset)
        if len({tuple(item.label) for item in dataset.items}) < 2:
            raise InputError(f"{data}: {', '.join(dataset.schema.label_columns)} is empty or never varies.")
        find_angles(dataset, self.angle_columns, expects_angles=self.expects_angles)
        return dataset

    def find_columns(self, catalogue: Catalogue, sheet: Sheet, reading: Reading) -> list[int]:
        chosen = reading.label_column
        named = [chosen] if sheet.find([chosen]) is not None else parsers.names("", chosen)
        if names := named or (reading.trained.label_columns if reading.trained else []):
            return [sheet.require(name, "--label-column") for name in names]
        return self.usual_columns(catalogue, sheet, reading)

    def usual_columns(self, catalogue: Catalogue, sheet: Sheet, reading: Reading) -> list[int]:
        """Return the targets where the user has named none."""
        parts = [sheet.names.index(name) for name in sheet.annotations if name.startswith(("label ", "target "))]
        if parts and sheet.find(self.columns) is None:  # an archive's matrix y
            return sorted(parts)
        column = self.find_column(replace(catalogue, folders={}), reading)
        assert column is not None
        return [column]


def _targets(sheet: Sheet, numbers: Numbers, column: int) -> np.ndarray:
    values, invalid = numbers.read(column)
    if invalid:
        cell = str(sheet.columns[column][invalid[0]])
        raise InputError(f"{sheet.place(invalid[0])}: the target {sheet.names[column]} must be a number; got {cell!r}.")
    return values

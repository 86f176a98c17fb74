"""What every kind of label offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.reading import Reading
from pipelines.datasets.schema import Schema
from pipelines.media.medium import Medium
from pipelines.options.flags import Options

if TYPE_CHECKING:
    import pandas as pd

Place: TypeAlias = "Path | pd.DataFrame"


@dataclass(frozen=True, kw_only=True)
class Labels(Options, ABC):
    """A kind of label, which is read for any medium. Its fields are the flags that say how to read it."""

    takes_pattern: ClassVar[bool] = False  # whether --label-pattern applies

    columns: Sequence[str] = ("label", "class", "target")  # the first that the data has holds the labels

    def read(self, medium: Medium, data: Path, reading: Reading) -> Dataset:
        """Read the items to train on, and refuse labels that cannot be learned from."""
        return self.settle(self.gather(medium, data, reading), data, reading)

    def read_new(self, medium: Medium, data: Place, reading: Reading) -> Dataset:
        """Read labelled items for a saved model to add, or to be scored on."""
        return drop_unlabelled(self.gather(medium, data, reading))

    def gather(self, medium: Medium, data: Place, reading: Reading) -> Dataset:
        """List the medium's items, and give them their labels."""
        reading = replace(reading, labelled=True, label_names=self.column_names(reading))
        catalogue = open_items(medium, data, reading)
        self.attach(catalogue, reading)
        if catalogue.sheet:
            catalogue.dataset.schema.label_columns = [catalogue.sheet.names[one] for one in catalogue.label_columns]
        return medium.finish(catalogue, reading)

    @abstractmethod
    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        """Give each item its label, or None, and note the catalogue's `label_columns`."""

    @abstractmethod
    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        """Apply any corrections, set the unlabelled items aside, and check that the rest are enough."""

    def column_names(self, reading: Reading) -> list[str]:
        """Return the names that the column of labels may have, the likeliest first."""
        if reading.label_column:
            return [reading.label_column]
        trained = reading.trained or Schema()
        return [*trained.label_columns, *(name for name in self.columns if name not in trained.features.names)]

    def find_column(self, catalogue: Catalogue, reading: Reading, *, is_needed: bool = True) -> int | None:
        """Return the column of labels. There need be none where the items lie in folders."""
        sheet = catalogue.sheet
        if reading.label_column:
            if sheet is None:
                raise InputError(
                    f"{catalogue.source} has folders and no list, so --label-column has no column to name."
                )
            return sheet.require(reading.label_column, "--label-column")
        column = sheet.find(reading.label_names) if sheet else None
        if sheet and column is None and is_needed and not catalogue.folders:
            *first, last = list(dict.fromkeys(reading.label_names))[:3]
            names = " or ".join(filter(None, (", ".join(first), last)))
            raise InputError(
                f"{sheet.source} has no column named {names}. Name the one to learn from with --label-column. "
                f"{sheet.describe_columns()}"
            )
        return column


def open_items(medium: Medium, data: Place, reading: Reading) -> Catalogue:
    return medium.open(data, reading) if isinstance(data, Path) else medium.open_frame(data, reading)


def drop_unlabelled(dataset: Dataset) -> Dataset:
    for item in dataset.items:
        if item.label is None and not item.fault:
            item.fault = "it has no label"
    return dataset.without_faults()

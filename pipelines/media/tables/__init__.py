"""Tables: a row an item, with columns of numbers and categories."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.angles import ANGLE_COLUMNS_HELP, find_angles
from pipelines.datasets.corrections import for_review
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.labels import drop_unlabelled, settle_classes
from pipelines.datasets.listed import make_ids_distinct
from pipelines.datasets.qrels import find_qrels, judge_queries
from pipelines.datasets.schema import Columns
from pipelines.io.sheets.arrays import sheet_of_frame
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.media.medium import Medium, Reading, unknown_recipe, without_backbone
from pipelines.media.tables.encoding import Encoding
from pipelines.media.tables.linked import read_linked_table
from pipelines.media.tables.reading import TableReader, stacked
from pipelines.media.transformers import Transformer
from pipelines.options import parsers
from pipelines.options.flags import EVERY_COMMAND, flag
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup

if TYPE_CHECKING:
    import pandas as pd

TABLE: Recipe = {"medium": "table", "name": "table", "version": 1}
_VALUES_SHOWN = 24


@dataclass(frozen=True, kw_only=True)
class Tables(Medium):
    """Rows with a class each. New rows are read by the names of the columns that were trained on."""

    items = "rows"
    label_kind: ClassVar[str] = "classes"

    id_column: str = flag("The column that names the rows. Default: detected.")
    ignore_columns: list[str] = flag("Columns to keep out of the features, separated by commas.", parsers.names)
    category_columns: list[str] = flag(
        "Columns whose values are categories, although they look like numbers.", parsers.names
    )
    keep_columns: list[str] = flag(
        "Columns that are features, although they look like ids, running numbers or times.", parsers.names
    )
    decimal: str = flag("The decimal mark, point or comma. Default: detected.", commands=EVERY_COMMAND)

    def reader(self, settings: Settings, labels: str = "", *, numbers_only: bool = False) -> TableReader:
        return TableReader(
            *settings.columns,
            id_column=self.id_column,
            ignore_columns=self.ignore_columns,
            category_columns=self.category_columns,
            keep_columns=self.keep_columns,
            decimal=self.decimal,
            labels=labels or self.label_kind,
            numbers_only=numbers_only,
            needs_features=not settings.embeddings,
        )

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        dataset = self.reader(settings).read(settings.data_path, sources)
        make_ids_distinct(dataset.items, settings.data)
        return _with_ranges(settle_classes(for_review(dataset, settings.corrections, sources), settings.data))

    def read_queries(self, path: Path, reading: Reading) -> Dataset:
        return self._match(self.open(path, reading, []), reading, [])

    def read_frame(self, frame: "pd.DataFrame", reading: Reading) -> Dataset:
        return self._match(sheet_of_frame(frame, "The DataFrame"), reading, [])

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        label_columns = reading.label_column.split(",") if reading.label_column else reading.schema.label_columns
        dataset = self._match(self.open(path, reading, label_columns), reading, label_columns, reading.label_pattern)
        make_ids_distinct(dataset.items, path)
        return drop_unlabelled(dataset) if label_columns or reading.label_pattern else dataset

    def open(self, path: Path, reading: Reading, label_columns: list[str]) -> Sheet:
        """The new rows. Where a folder has a train and a test table, only the latter's rows need answers."""
        tables = choose_tables(path, table_files(path, reading.sources))
        wanted = [*label_columns, *reading.schema.features.names]
        return stacked([open_sheet(table, reading.sources, wanted) for table in tables[0 if label_columns else -1 :]])

    def _match(self, sheet: Sheet, reading: Reading, label_columns: list[str], pattern: str = "") -> Dataset:
        reader = TableReader(
            group_column=reading.group_column,
            label_pattern=pattern,
            id_column=reading.schema.id_column,
            decimal=self.decimal,
            labels=self.label_kind,
        )
        return reader.match(sheet, Columns() if reading.has_embeddings else reading.schema.features, label_columns)

    def recipe(self, settings: Settings) -> Recipe:
        return without_backbone(TABLE, settings, "tables")

    def extract(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> Features:
        if recipe != TABLE or dataset.values is None:
            raise unknown_recipe(recipe)
        return Features(list(range(len(dataset.items))), dataset.values, [dataset.values.shape[1]], {})

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [Encoding.fit(train.vectors, train.examples.dataset.schema.features)]

    def show(self, examples: Examples, row: int) -> str:
        label = examples.items[row].label
        if isinstance(label, str):
            return f"class {label}"
        return ", ".join(f"{value:.4g}" for value in examples.vectors[row, :4]) + ", ..."

    def summary(self, examples: Examples, row: int) -> str:
        features, values = examples.dataset.schema.features, examples.vectors[row, :_VALUES_SHOWN]
        known = np.flatnonzero(~np.isnan(values)).tolist() if features.names else []
        return "; ".join(features.written(column, values[column]) for column in known)


@dataclass(frozen=True, kw_only=True)
class TablesWithTargets(Tables):
    """Rows with one or more numbers to predict."""

    label_kind = "numbers"
    has_classes = False

    angle_columns: list[str] = flag(ANGLE_COLUMNS_HELP, parsers.names)

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        dataset = drop_unlabelled(self.reader(settings).read(settings.data_path, sources))
        if len({tuple(item.label) for item in dataset.items}) < 2:
            raise InputError(f"{settings.data}: {', '.join(dataset.schema.label_columns)} is empty or never varies.")
        find_angles(dataset, self.angle_columns, expects_angles=False)
        return _with_ranges(dataset)


@dataclass(frozen=True, kw_only=True)
class JudgedTables(Tables):
    """Rows with judgements of which are relevant to which, or else with classes."""

    qrels: str = flag(
        "Judgements (query, item, relevance) by the table's ids. Default: a qrels file in the folder, else labels.",
        parsers.path,
    )

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        data = settings.data_path
        qrels = find_qrels(data, self.qrels, sources)
        if not qrels:
            return super().read(settings, sources)
        paths = choose_tables(data, [path for path in table_files(data, sources) if path not in qrels])
        dataset = self.reader(settings, "none").tabulate([open_sheet(path, sources) for path in paths])
        make_ids_distinct(dataset.items, data)
        judge_queries(dataset, dataset.items, dataset.items, qrels, sources)
        return _with_ranges(dataset)


@dataclass(frozen=True, kw_only=True)
class LinkedTables(Tables):
    """Rows of which a few are linked in pairs, or labelled."""

    pairs: str = flag(
        "Must-link and cannot-link pairs (left, right, link). Default: a pairs file in the folder, else labels.",
        parsers.path,
    )

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        return _with_ranges(read_linked_table(settings.data_path, self.pairs, self.reader(settings), sources))


def _with_ranges(dataset: Dataset) -> Dataset:
    assert dataset.values is not None
    dataset.schema.features = dataset.schema.features.with_ranges_of(dataset.values)
    return dataset

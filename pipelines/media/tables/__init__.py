"""Tables: a row an item, with columns of numbers and categories."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from pipelines._progress import Track
from pipelines.datasets.catalogue import Catalogue, make_ids_distinct
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Features, Recipe
from pipelines.datasets.reading import Reading
from pipelines.encoders.encoder import Encoder, unknown_recipe
from pipelines.encoders.tables import TableEncoder
from pipelines.encoders.tables.cells import named_values, with_texts
from pipelines.io.sheets.arrays import sheet_of_frame
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.stacking import stacked
from pipelines.media.medium import Medium, without_backbone
from pipelines.media.tables.reading import TableReader
from pipelines.options import parsers
from pipelines.options.flags import EVERY_COMMAND, flag
from pipelines.options.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

TABLE: Recipe = {"medium": "table", "name": "table", "version": 1}
_VALUES_SHOWN = 24
_CELLS_SHOWN = 100


@dataclass(frozen=True, kw_only=True)
class Tables(Medium):
    """New rows are read by the names of the columns that were trained on."""

    items = "rows"
    numbers_only: ClassVar[bool] = False
    reads_text: ClassVar[bool] = True

    scores_by_label: bool = True  # whether texts and rare categories are scored by what they say of the training labels

    id_column: str = flag("The column that names the rows. Default: detected.")
    ignore_columns: list[str] = flag("Columns to keep out of the features, separated by commas.", parsers.names)
    category_columns: list[str] = flag(
        "Columns whose values are categories, although they look like numbers.", parsers.names
    )
    keep_columns: list[str] = flag(
        "Columns that are features, although they look like ids, running numbers or times.", parsers.names
    )
    decimal: str = flag("The decimal mark, point or comma. Default: detected.", commands=EVERY_COMMAND)

    def open(self, path: Path, reading: Reading) -> Catalogue:
        """Where a folder has a train and a test table, only the test table's rows need answers."""
        files = [file for file in table_files(path, reading.sources) if file not in reading.set_aside]
        features = reading.trained.features.names if reading.trained else []
        wanted = [reading.label_column, reading.group_column, self.id_column]
        wanted += [*reading.trained.label_columns, *features] if reading.trained else []
        tables = choose_tables(path, files)[0 if reading.labelled else -1 :]
        return self.reader(reading).list_rows(stacked([open_sheet(one, reading.sources, wanted) for one in tables]))

    def takes_frames(self, reading: Reading) -> bool:
        return True

    def open_frame(self, frame: "pd.DataFrame", reading: Reading) -> Catalogue:
        return self.reader(reading).list_rows(sheet_of_frame(frame, "The DataFrame"))

    def finish(self, catalogue: Catalogue, reading: Reading) -> Dataset:
        assert catalogue.sheet is not None
        reader = self.reader(reading)
        dataset = (reader.match if reading.trained else reader.tabulate)(catalogue, catalogue.sheet)
        if reading.labelled:
            make_ids_distinct(dataset.items, catalogue.source)
        return dataset

    def prepare_training(self, dataset: Dataset, data: Path, reading: Reading) -> None:
        assert dataset.values is not None
        dataset.schema.features = dataset.schema.features.with_ranges_of(dataset.values)

    def reader(self, reading: Reading) -> TableReader:
        columns = (self.id_column, self.ignore_columns, self.category_columns, self.keep_columns)
        return TableReader(reading, *columns, self.decimal, self.numbers_only, self.reads_text)

    def encoder(self, recipe: Recipe) -> Encoder:
        if recipe not in (TABLE, GIVEN):
            raise unknown_recipe(recipe)
        return TableEncoder(may_see_labels=self.scores_by_label)

    def extract(self, dataset: Dataset, recipe: Recipe, encoder: Encoder, cache: Path, track: Track) -> Features:
        features, names = encoder.encode(cast(Any, dataset.values)), dataset.items[0].content or ()
        return (
            with_texts(features, [[item.content[name] for item in dataset.items] for name in names])
            if names
            else features
        )

    def recipe(self, settings: Settings) -> Recipe:
        return without_backbone(TABLE, settings, "tables")

    def show(self, examples: Examples, row: int) -> str:
        label = examples.items[row].label
        if isinstance(label, str):
            return f"class {label}"
        return ", ".join(f"{value:.4g}" for value in named_values(examples.vectors[[row]], 4)[0, :4]) + ", ..."

    def cells(self, examples: Examples, row: int) -> dict[str, str]:
        features, texts = examples.dataset.schema.features, examples.items[row].content or {}
        values = named_values(examples.vectors[[row]], len(features.names))[0, :_CELLS_SHOWN]
        return {name: features.cell(name, value) for name, value in zip(features.names, values, strict=False)} | texts

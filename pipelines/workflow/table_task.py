"""The flags of the applications that read tables, and the readers that the flags make."""

from typing import Any

from pipelines.media.tables.reading import TableReader
from pipelines.study.settings import Settings, parse_list
from pipelines.workflow.base import Flag
from pipelines.workflow.root import PipelineTask

TABLE_OPTIONS = ("id_column", "ignore_columns", "category_columns", "decimal")


class TableTask(PipelineTask):
    id_column = Flag("The column that names the rows. Default: detected.")
    ignore_columns = Flag("Columns to keep out of the features, separated by commas.")
    category_columns = Flag("Columns whose values are categories, although they look like numbers.")
    decimal = Flag("The decimal mark, point or comma. Default: detected.")

    def options(self) -> dict[str, Any]:
        return {
            "id_column": self.id_column,
            "ignore_columns": parse_list(self.ignore_columns),
            "category_columns": parse_list(self.category_columns or ""),
            "decimal": self.decimal,
        }


def table_reader(settings: Settings, **more: Any) -> TableReader:
    options = {name: settings.options[name] for name in TABLE_OPTIONS}
    return TableReader(**{**settings.reading, **options, "needs_features": not settings.embeddings, **more})

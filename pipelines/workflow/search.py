"""The task that searches a saved model's items."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import luigi

from pipelines._errors import InputError
from pipelines.io.atomic import write_atomically
from pipelines.io.sources import Sources
from pipelines.io.text import counted, printable, visible
from pipelines.model.model import search
from pipelines.options import parsers
from pipelines.reporting.export import check_csv_destination, predictions_csv
from pipelines.workflow.base import TextParameter
from pipelines.workflow.model_task import ModelTask


class Search(ModelTask):
    """Find a saved model's items by some words, or by an item that they should be like."""

    task_namespace = "pipelines"  # so that a user's own Search keeps its name
    query = TextParameter("Words to search for, in a model of texts, or of images whose network knows words.")
    like = TextParameter("The id of one of the model's items, or the file of a new one.")
    where = TextParameter("""Keep the items whose own columns have these values, as JSON: {"year": 2024}.""")
    top_k = TextParameter("How many items to find.", "10")
    csv = TextParameter("Where to write them. Default: they are only printed.")

    def output(self) -> list[luigi.LocalTarget]:
        return [luigi.LocalTarget(parsers.absolute(self.csv))] if self.csv else []

    def work(self, sources: Sources) -> None:
        if not self.model or bool(self.query) == bool(self.like):
            raise InputError("Search needs --model, the model folder of a run, and either --query or --like.")
        where = parsers.json_object("--where", self.where, example='{"year": 2024}')
        destinations = [Path(target.path) for target in self.output()]
        for path in destinations:
            check_csv_destination(path)
        model = self.open_model(self.model, sources)
        query, like, embeddings = self.query or None, self.like or None, self.embeddings or None
        found = search(model, query, like, self.top_k, where, embeddings, {}, sources)
        with sources.own_changes(*destinations):
            for path in destinations:
                write_atomically(path, predictions_csv(found))
        if destinations:
            print(f"Found {counted(len(found), 'item')}: {destinations[0]}")
        else:
            print("\n".join(map(_line, found.to_dict("records"))) or "Nothing was found.")


def _line(found: Mapping[Any, Any]) -> str:
    page = f", page {found['page']}" if found.get("page") else ""
    line = f"{found['rank']:>3}  {found['score']:7.3f}  {printable(found['item'])}{page}"
    words = " ".join(visible(found.get("text", "")).split())
    return "\n".join([line, *textwrap.wrap(words, 100, initial_indent=" " * 5, subsequent_indent=" " * 5)])

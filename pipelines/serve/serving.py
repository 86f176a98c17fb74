"""The model that answers, and the items that may be shown."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import GIVEN, Features
from pipelines.datasets.reading import Reading
from pipelines.labels.decision_store import DecisionStore
from pipelines.model.model import Model, reader_of, search, searchable_of, was_added_to, with_contents
from pipelines.reporting.application import Application
from pipelines.serve.shelf import Shelf
from pipelines.training.review.pool import Pool
from pipelines.training.steps import Refitted

if TYPE_CHECKING:
    import pandas as pd


class Run(NamedTuple):
    application: Application
    pool: Pool
    folder: Path  # review/
    store: DecisionStore
    last_action: str  # that the run has taken in
    new: set[str]  # the items that came with it


class Serving:
    def __init__(self, model: Model, run: Run | None = None) -> None:
        self.model, self.run, self._saved = model, run, model
        self.model_lock = threading.Lock()  # a network's tokenizer serves one thread at a time
        reader, examples = reader_of(model), run.pool.examples if run else None
        medium, store = reader.kind.medium, None
        if examples and examples.recipe != GIVEN:
            store = medium.feature_store(examples.recipe, reader.cache, reader.schema.encoding)
        self.shelf = Shelf(searchable_of(model), medium, examples, store)

    def search(
        self, words: str | None, like: str | None, top_k: int, among: Iterable[str] | None = None
    ) -> "pd.DataFrame":
        if like is not None:
            self.shelf.require(like)  # or the model would take it for a path
        with self.model_lock:
            return search(self.model, words, like, top_k, None, None, {}, among=among)

    def describe_names(self, labels: list[str]) -> np.ndarray:
        with self.model_lock:
            return reader_of(self.model).describe_names(labels)

    def describe_queries(self, queries: Dataset) -> Features:
        with self.model_lock:
            return reader_of(self.model).extract(queries, None, Reading())

    def refitted(self, refitted: Refitted) -> Model:
        return with_contents(self.model, refitted.description.method, refitted.contents)

    def swap_in(self, refitted: Model | None) -> None:
        """A model that items were added to goes on answering as it was saved, since a refit would lack them."""
        self.model = refitted if refitted and not was_added_to(self._saved) else self._saved

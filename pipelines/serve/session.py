"""One run being served: its model, its items, and the review that changes them."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import CLASSES, JUDGEMENTS, TAGS, Dataset, Decision
from pipelines.datasets.features import GIVEN, Features
from pipelines.datasets.reading import Reading
from pipelines.labels.decision_store import DecisionStore
from pipelines.labels.decisions import data_key
from pipelines.model.model import Model, reader_of, search, searchable_of, was_added_to, with_contents
from pipelines.model.searching import Searchable
from pipelines.reporting.application import Application
from pipelines.serve.asking import choose
from pipelines.serve.background import Repeater
from pipelines.serve.ledger import Ledger
from pipelines.serve.refitting import Refitter, points_of
from pipelines.serve.shelf import Shelf, UnknownItem
from pipelines.serve.suggester import MOST_CORRECTING, Fit, Suggester
from pipelines.training.review.pool import Guesses, Pool

if TYPE_CHECKING:
    import pandas as pd

_N_SUGGESTED = {CLASSES: 3, TAGS: 5}


class NotReviewable(InputError):
    """What is served takes no decisions, or none of this kind."""


class Run(NamedTuple):
    application: Application
    pool: Pool
    store: DecisionStore
    last_action: str  # that the run has taken in
    new: set[str]  # the items that came with it


class Session:
    """Without a `run`, it only answers with the model."""

    def __init__(self, model: Model, run: Run | None = None) -> None:
        self.model, self.run, self._saved = model, run, model
        self.notices: list[str] = []
        self.model_lock = threading.Lock()  # a network's tokenizer serves one thread at a time
        reader = reader_of(model)
        medium, has_files = reader.kind.medium, run and model.features != GIVEN
        store = medium.feature_store(model.features, reader.cache, reader.schema.encoding) if has_files else None
        self.shelf = Shelf(searchable_of(model), medium, run.pool.examples if run else None, store)
        self.review = Review(self, run) if run and run.pool.examples.dataset.decides else None

    def search(
        self, words: str | None, like: str | None, top_k: int, among: Iterable[str] | None = None
    ) -> "pd.DataFrame":
        if like is not None:
            self.shelf.require(like)  # or the model would take it for a path
        with self.model_lock:
            return search(self.model, words, like, top_k, None, None, {}, among=among)

    def require_review(self, *kinds: str) -> "Review":
        if self.run is None:
            raise NotReviewable("A model by itself is served read-only. Serve the --out of its run to review it.")
        if self.review is None:
            raise NotReviewable(f"This {self.model.application} run has no labels that a review can decide.")
        if kinds and self.review.decides not in kinds:
            raise NotReviewable(f"This review decides {self.review.decides}, so that has no use here.")
        return self.review

    def swap_in(self, refitted: Model | None) -> None:
        """A model that items were added to goes on answering as it was saved, since a refit would lack them."""
        self.model = refitted if refitted and not was_added_to(self._saved) else self._saved

    def close(self) -> None:
        if self.review:
            self.review.refits.stop()


class Review:
    """Any thread may call it."""

    def __init__(self, session: Session, run: Run) -> None:
        application, examples = run.application, run.pool.examples
        self.decides, self.run, self._session = examples.dataset.decides, run, session
        self._lock = threading.RLock()
        data = data_key(application.settings.data_path)
        self._ledger = Ledger(examples.dataset, run.store, run.last_action, application.name, data)
        self.ids = [name for name in session.shelf.ids if name in self._ledger.items]
        self._drawn: set[str] = set()
        self._refitter = Refitter(application, examples, run.pool.lesson, self._describe_names, self._describe_queries)
        self.refits = Repeater(self.refit)
        labels = {item.id: item.labels for item in examples.items} if self.decides != JUDGEMENTS else {}
        disputed = {name: [(own[0][2], own[0][1])] for name, own in run.pool.suspects.items() if own[0][2]}
        guesses = run.pool.guesses and (disputed if self.decides == CLASSES else {}) | run.pool.guesses
        self.suggester = self._first = self._suggester_of(searchable_of(session.model), guesses, labels, 0)
        self._fitted_version = 0

    @contextmanager
    def ledger(self) -> Iterator[Ledger]:
        """Lend the ledger, up to date. Any change to it leads to a refit."""
        with self._lock:
            self._ledger.follow()
            try:
                yield self._ledger
            finally:
                if self._ledger.version != self._fitted_version:
                    self._fitted_version = self._ledger.version
                    self.refits.request()

    def decide(self, decisions: Sequence[Decision], *, in_bulk: bool = False) -> list[Decision]:
        with self.ledger() as ledger:
            for name in {decision.item for decision in decisions}:
                if self._session.shelf.require(name) not in ledger.items:
                    raise UnknownItem(f"{name} was added to the model after its run. Put it into --data to review it.")
            checked = [] if in_bulk else list(self._drawn.intersection(one.item for one in decisions))
            checked = [name for name in checked if name not in ledger.decided]
            guesses = {name: own[0][0] for name, own in self.suggestions(checked).items() if own}
            return ledger.decide(decisions, "bulk" if in_bulk else "decide", guesses)

    def suggestions(self, names: Sequence[str], count: int = 0) -> Guesses:
        if self.decides == JUDGEMENTS:
            return {}
        with self.ledger() as ledger:
            names = [name for name in names if name in self.suggester.row_of]
            rows = np.array([self.suggester.row_of[name] for name in names], int)
            labels, chances = self.suggester.best(ledger, rows, count or _N_SUGGESTED[self.decides])
        return {
            name: [(label, chance) for label, chance in zip(*own, strict=True) if chance]
            for name, *own in zip(names, labels.tolist(), chances.tolist(), strict=True)
        }

    def next(self, n: int, skipped: Iterable[str] = ()) -> dict[str, bool]:
        with self.ledger() as ledger:
            offered = choose(ledger, self.suggester, n, set(skipped), self.run.application.settings.seed)
            self._drawn.update(name for name, is_drawn in offered.items() if is_drawn)
        return offered

    def refit(self) -> None:
        """Fit on the labels as they are now, and swap the result in. Decisions may go on meanwhile."""
        with self.ledger() as ledger:
            items = {name: ledger.corrected(name) for name in self.ids}
            decisions, labels, version = ledger.decisions(), dict(ledger.labels), ledger.version
        taught = self._refitter.refit(items, decisions)
        model, suggester = None, self._first
        if taught:
            description, contents, _ = taught.refitted
            model = with_contents(self._session.model, description.method, contents)
            # An item that has a class keeps its earlier suggestions, for when that is undone.
            earlier = {name: own for name, own in self.suggester.fit.guesses.items() if self.decides == CLASSES}
            guesses = taught.guesses and earlier | taught.guesses
            suggester = self._suggester_of(searchable_of(model), guesses, labels, version)
        with self._lock:
            self.suggester = suggester
            self._session.swap_in(model)

    def _suggester_of(
        self, searchable: Searchable, guesses: Guesses | None, labels: dict[str, list[str]], version: int
    ) -> Suggester:
        """Until validation has chosen a method, the correction alone names classes better than a plain vote does."""
        points = np.zeros((len(self.ids), 1)) if self.decides == JUDGEMENTS else points_of(searchable, self.ids)
        is_a_plain_vote = self.decides == CLASSES and not self._refitter.lesson
        if guesses is None or (is_a_plain_vote and sum(map(bool, labels.values())) < MOST_CORRECTING):
            return Suggester(self.ids, Fit(points, {}, None, version))
        return Suggester(self.ids, Fit(points, guesses, labels, version))

    def _describe_names(self, labels: list[str]) -> np.ndarray:
        with self._session.model_lock:
            return reader_of(self._session.model).describe_names(labels)

    def _describe_queries(self, queries: Dataset) -> Features:
        with self._session.model_lock:
            return reader_of(self._session.model).extract(queries, None, Reading())

"""A review under way: its decisions, and for classes and tags the suggestions that follow from them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from pipelines.datasets.dataset import CLASSES, TAGS, Decision
from pipelines.labels.decisions import data_key
from pipelines.model.model import searchable_of
from pipelines.model.searching import Searchable
from pipelines.serve.asking import choose
from pipelines.serve.background import Repeater
from pipelines.serve.ledger import Ledger
from pipelines.serve.refitting import Refitter, points_of
from pipelines.serve.serving import Run, Serving
from pipelines.serve.shelf import UnknownItem
from pipelines.serve.suggester import MOST_CORRECTING, Fit, Suggester
from pipelines.training.review.pool import Guesses

_N_SUGGESTED = {CLASSES: 3, TAGS: 5}


class Review(ABC):
    """Any thread may call it."""

    def __init__(self, serving: Serving, run: Run) -> None:
        application, dataset = run.application, run.pool.examples.dataset
        self.decides, self.run, self._serving = dataset.decides, run, serving
        self._lock = threading.RLock()
        data = data_key(application.settings.data_path)
        self._ledger = Ledger(dataset, run.store, run.last_action, application.name, data)
        self.ids = [name for name in serving.shelf.ids if name in self._ledger.items]
        self.refits, self.n_refits = Repeater(self.refit), 0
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
                if self._serving.shelf.require(name) not in ledger.items:
                    raise UnknownItem(f"{name} was added to the model after its run. Put it into --data to review it.")
            guesses = {} if in_bulk else self._guesses_to_check(ledger, decisions)
            return ledger.decide(decisions, "bulk" if in_bulk else "decide", guesses)

    @abstractmethod
    def refit(self) -> None:
        """Fit on the decisions as they are now, and swap the result in. More may come meanwhile."""

    def _guesses_to_check(self, ledger: Ledger, decisions: Sequence[Decision]) -> dict[str, str]:
        return {}


class MarkReview(Review):
    """Of a search's results."""

    def refit(self) -> None:
        with self.ledger() as ledger:
            items, decisions = {name: ledger.items[name] for name in self.ids}, ledger.decisions()
        taught = self._refitter.refit(items, decisions)
        self._serving.swap_in(taught and self._serving.refitted(taught.refitted))

    @cached_property
    def _refitter(self) -> Refitter:
        return Refitter(self.run.application, self.run.pool, self._serving)


class LabelReview(Review):
    """Of classes or tags."""

    def __init__(self, serving: Serving, run: Run) -> None:
        super().__init__(serving, run)
        self._drawn: set[str] = set()
        self._refitter = Refitter(run.application, run.pool, serving)
        labels = {item.id: item.labels for item in run.pool.examples.items}
        disputed = {name: [(own[0][2], own[0][1])] for name, own in run.pool.suspects.items() if own[0][2]}
        guesses = run.pool.guesses and (disputed if self.decides == CLASSES else {}) | run.pool.guesses
        self.suggester = self._first = self._suggester_of(searchable_of(serving.model), guesses, labels, 0)

    def suggestions(self, names: Sequence[str], count: int = 0) -> Guesses:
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
            offered = choose(
                ledger, self.suggester, self._first.points, n, set(skipped), self.run.application.settings.seed
            )
            self._drawn.update(name for name, is_drawn in offered.items() if is_drawn)
        return offered

    def refit(self) -> None:
        with self.ledger() as ledger:
            items = {name: ledger.corrected(name) for name in self.ids}
            decisions, labels, version = ledger.decisions(), dict(ledger.labels), ledger.version
        taught = self._refitter.refit(items, decisions)
        model, suggester = None, self._first
        if taught:
            model = self._serving.refitted(taught.refitted)
            # An item that has a class keeps its earlier suggestions, for when that is undone.
            earlier = {name: own for name, own in self.suggester.fit.guesses.items() if self.decides == CLASSES}
            guesses = taught.guesses and earlier | taught.guesses
            suggester = self._suggester_of(searchable_of(model), guesses, labels, version)
        with self._lock:
            self.suggester, self.n_refits = suggester, self.n_refits + 1
            self._serving.swap_in(model)

    def _suggester_of(
        self, searchable: Searchable, guesses: Guesses | None, labels: dict[str, list[str]], version: int
    ) -> Suggester:
        """Until validation has chosen a method, the correction alone names classes better than a plain vote does."""
        points = points_of(searchable, self.ids)
        is_a_plain_vote = self.decides == CLASSES and not self._refitter.lesson
        if guesses is None or (is_a_plain_vote and sum(map(bool, labels.values())) < MOST_CORRECTING):
            return Suggester(self.ids, Fit(points, {}, None, version))
        return Suggester(self.ids, Fit(points, guesses, labels, version))

    def _guesses_to_check(self, ledger: Ledger, decisions: Sequence[Decision]) -> dict[str, str]:
        drawn = [name for name in self._drawn.intersection(one.item for one in decisions) if name not in ledger.decided]
        return {name: own[0][0] for name, own in self.suggestions(drawn).items() if own}

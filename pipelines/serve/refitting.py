"""Fitting the run's model again, on the labels as they are now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from pipelines.datasets.counts import Vocabulary, unit_length
from pipelines.datasets.dataset import CLASSES, JUDGEMENTS, REVIEWED, Dataset, Decision, Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import Features
from pipelines.datasets.words import Words
from pipelines.labels.classes import has_enough_to_validate
from pipelines.labels.classes_or_tags import NONE
from pipelines.labels.marks import with_marked_queries
from pipelines.model.searching import Searchable
from pipelines.reporting.application import Application
from pipelines.serve.serving import Serving
from pipelines.training.reading import Unlabelled
from pipelines.training.review.findings import review, review_chosen
from pipelines.training.review.lessons import learn_lesson, n_to_validate
from pipelines.training.review.pool import Guesses, Pool, guesses_of, joined, part_of
from pipelines.training.steps import Refitted
from pipelines.training.unmeasured import fit_by_lesson

_GROWTH = 1.5  # of the labels, at which the methods are compared again
_DIRECTIONS_OF_WORDS = 200


class Taught(NamedTuple):
    refitted: Refitted
    guesses: Guesses | None


class Refitter:
    def __init__(self, application: Application, pool: Pool, serving: Serving) -> None:
        examples = pool.examples
        schema = examples.dataset.schema
        schema = replace(schema, label_kind="") if schema.label_kind == NONE else schema
        self._plan = application.for_labels(schema.label_kind)
        self._all = replace(examples, dataset=replace(examples.dataset, schema=schema))
        self.lesson, self._serving = pool.lesson, serving

    def refit(self, items: Mapping[str, Item], decisions: list[Decision]) -> Taught | None:
        """`items` holds those that the model has, as they are now. Return None if they are too few to fit on."""
        is_judged = self._all.dataset.decides == JUDGEMENTS
        found = self._with_queries(items, decisions) if is_judged else self._divided(items, decisions)
        if found is None:
            return None
        examples, unlabelled = found
        n_labelled = n_to_validate(examples)
        if n_labelled >= _GROWTH * (self.lesson.n_labelled if self.lesson else 0):
            self.lesson = learn_lesson(self._plan, examples) or self.lesson
        lesson = None if examples.dataset.unlearnable else self.lesson
        refitted = fit_by_lesson(self._plan, examples, unlabelled, lesson)
        if not refitted.contents.chances:
            return Taught(refitted, None)
        if not lesson:
            return Taught(refitted, guesses_of(review(examples, unlabelled, refitted.contents)))
        experiment = lesson.experiment(self._plan, examples)
        findings = review_chosen(
            self._plan, experiment, lesson.evaluation, unlabelled, refitted.contents, with_suspects=False
        )
        return Taught(refitted, guesses_of(findings))

    def _divided(self, items: Mapping[str, Item], decisions: list[Decision]) -> tuple[Examples, Unlabelled] | None:
        everything = self._with_names({label for item in items.values() for label in item.labels})
        rows = {item.id: row for row, item in enumerate(everything.items) if item.id in items}
        labelled, others = ([name for name in rows if bool(items[name].label) is has] for has in (True, False))
        examples, rest = (
            part_of(everything, [rows[name] for name in names], [replace(items[name]) for name in names])
            for names in (labelled, others)
        )
        dataset = replace(examples.dataset, decisions=decisions)
        if dataset.decides == CLASSES and has_enough_to_validate(dataset):
            dataset = replace(dataset, unlearnable="", unlabelled=Dataset([]))
        if dataset.unlabelled is None or not (labelled or examples.words):
            return None
        return replace(examples, dataset=dataset), Unlabelled(rest.dataset, rest.features)

    def _with_names(self, labels: set[str]) -> Examples:
        words = self._all.words
        if words and (new := sorted(labels.difference(words.names))):
            vectors = np.vstack([words.vectors, self._serving.describe_names(new)])
            self._all = replace(self._all, words=Words([*words.names, *new], vectors, words.everyday, words.unlabelled))
        return self._all

    def _with_queries(self, items: Mapping[str, Item], marks: list[Decision]) -> tuple[Examples, Unlabelled] | None:
        kept = {
            row: item
            for row, item in enumerate(self._all.items)
            if item.id in items or (isinstance(item.label, dict) and item.split != REVIEWED)
        }
        known = part_of(self._all, list(kept), list(kept.values()))
        dataset = with_marked_queries(replace(known.dataset, decisions=marks))
        queries = dataset.keeping(range(len(kept), len(dataset.items)))
        if not queries.items:
            return None
        features = Vocabulary(known.features.names).renumber(self._serving.describe_queries(queries))
        known = replace(known, dataset=dataset.keeping(range(len(kept))))
        examples = joined(known, Examples(queries.keeping(features.rows), features))
        return examples, Unlabelled(Dataset([]), Features([], None, [], {}))


def points_of(searchable: Searchable, ids: Sequence[str]) -> np.ndarray:
    """Return a point for each item, also for a model that compares the words themselves."""
    gallery = searchable.predictor.gallery
    entries = np.array([searchable.entries[name][0] for name in ids], int)
    points = (
        gallery.points[entries] if gallery.points.shape[1] or gallery.counts is None else gallery.counts[entries].sqrt()
    )
    if not scipy.sparse.issparse(points):
        return points
    from sklearn.utils.extmath import randomized_svd

    left, sizes, _ = randomized_svd(unit_length(points), min(_DIRECTIONS_OF_WORDS, *points.shape), random_state=0)
    return left * sizes

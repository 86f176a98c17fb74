"""All that the live review needs of a run besides its model: every item with its features, and the suggestions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import scipy

from pipelines.datasets.counts import with_width
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import Features
from pipelines.datasets.words import Words
from pipelines.io.records import Record
from pipelines.training.experiment import Evaluation
from pipelines.training.plan import Plan
from pipelines.training.reading import Unlabelled
from pipelines.training.review.findings import Findings
from pipelines.training.review.lessons import Lesson

Guesses: TypeAlias = dict[str, list[tuple[str, float]]]  # by id: labels with their probabilities, best first


@dataclass(frozen=True)
class Pool:
    examples: Examples  # labelled or not
    guesses: Guesses | None  # None where the model suggests no labels
    suspects: dict[str, list[tuple[str, float, str]]]  # by id: a label, its suspicion, and a likelier label
    lesson: Lesson | None

    @classmethod
    def of(cls, labelled: Examples, unlabelled: Unlabelled, findings: Findings | None, lesson: Lesson | None) -> Self:
        suspects: dict[str, list[tuple[str, float, str]]] = {}
        for one in findings.suspects if findings else ():
            suspects.setdefault(labelled.ids[one.row], []).append((one.label, one.suspicion, one.suggested))
        examples = joined(labelled, unlabelled.usable(labelled)) if unlabelled.features.rows else labelled
        return cls(
            examples, guesses_of(findings) if findings else None, suspects, lesson if examples.dataset.decides else None
        )

    def to_record(self) -> Record:
        examples, lesson = self.examples, self.lesson
        features: dict[str, Any] = vars(examples.features) | {"failures": {}, "notes": {}}
        arrays = {name: features.pop(name) for name in ("vectors", "windows")}
        data = {"dataset": examples.dataset.to_record().data, "features": features, "recipe": examples.recipe}
        data |= {"guesses": self.guesses, "suspects": self.suspects}
        if examples.words:
            data["words"], arrays = examples.words.names, arrays | _under("words/", examples.words.to_record())
        if lesson:
            record = lesson.evaluation.to_record()
            data["lesson"], arrays = [record.data, *lesson[1:]], arrays | _under("lesson/", record)
        return Record(data, {name: array for name, array in arrays.items() if array is not None})

    @classmethod
    def from_record(cls, record: Record, plan: Plan) -> Self:
        data, arrays = record
        features = Features(**data["features"], vectors=arrays["vectors"], windows=arrays.get("windows"))
        dataset = Dataset.from_record(Record(data["dataset"], {}))
        words = Words(data["words"], **_from_under("words/", record)) if "words" in data else None
        lesson = None
        if "lesson" in data:
            evaluation, *rest = data["lesson"]
            own = Record(evaluation, _from_under("lesson/", record))
            lesson = Lesson(Evaluation.from_record(own, plan.problem.results_type), *rest)
        examples = Examples(dataset, features, data["recipe"], plan.settings.seed, words)
        return cls(examples, data["guesses"], data["suspects"], lesson)


def guesses_of(findings: Findings) -> Guesses:
    answers = findings.suggestions
    flat = [answer for own in answers.ranked.values() for answer in own]
    chances = iter(answers.probabilities(flat).tolist())
    return {
        answers.items[row].id: [(str(answer.prediction), next(chances)) for answer in own]
        for row, own in answers.ranked.items()
    }


def joined(first: Examples, second: Examples) -> Examples:
    """Return the items of both. The second may count more words than the first."""
    vectors, items = second.vectors, [*first.items, *second.items]
    if first.items and scipy.sparse.issparse(vectors):
        vectors = scipy.sparse.vstack([with_width(first.vectors, vectors.shape[1]), vectors], format="csr")
    elif first.items:
        vectors = np.vstack([first.vectors, vectors])
    like = first.features if first.items else second.features
    features = Features(list(range(len(items))), vectors, like.blocks, {}, second.features.names)
    return replace(first, dataset=replace(first.dataset, items=items, values=None), features=features)


def part_of(examples: Examples, rows: Sequence[int], items: Sequence[Item]) -> Examples:
    """Return some rows, with `items` in place of their own."""
    vectors = examples.vectors[np.array(rows, int)]
    features = replace(examples.features, rows=list(range(len(rows))), vectors=vectors)
    return replace(examples, dataset=replace(examples.dataset, items=list(items)), features=features)


def _under(prefix: str, record: Record) -> dict[str, np.ndarray]:
    return {prefix + name: array for name, array in record.arrays.items()}


def _from_under(prefix: str, record: Record) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in record.arrays.items() if name.startswith(prefix)}

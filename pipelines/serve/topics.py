"""The topics among the texts that had no label when the run was made."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipelines.datasets.dataset import CLASSES
from pipelines.labels.classes_or_tags import NONE
from pipelines.serve.session import Session
from pipelines.training.review.pool import part_of

_lock = threading.Lock()


class Topic(NamedTuple):
    name: str
    words: list[str]
    members: list[str]  # the most typical first


def has_topics(session: Session) -> bool:
    review = session.review
    if not (review and review.decides == CLASSES and NONE in review.run.application.variants):
        return False
    return any(not item.label for item in review.run.pool.examples.items)


def topics_of(session: Session) -> list[Topic]:
    with _lock:
        return _find_topics(session) if has_topics(session) else []


@lru_cache(maxsize=1)
def _find_topics(session: Session) -> list[Topic]:
    """Group them as a run on these texts alone would."""
    assert session.run is not None
    plan, examples = session.run.application.for_labels(NONE), session.run.pool.examples
    rows = [row for row, item in enumerate(examples.items) if not item.label and item.id in session.shelf]
    texts, none = (part_of(examples, own, [examples.items[row] for row in own]) for own in (rows, []))
    candidate = plan.candidates(texts.dataset, texts.recipe)[-1]
    finder = plan.problem.fit_unmeasured(candidate, none, texts, plan.medium.encoder(texts.recipe))
    shares = finder.class_scores(texts.vectors)
    order = np.argsort(-shares.max(axis=1), kind="stable")
    codes = shares.argmax(axis=1)[order]
    described = plan.problem.explain_unmeasured(finder, none, plan.medium.items).topics
    return [
        Topic(topic["name"], topic["words"], texts.ids[order[codes == code]].tolist())
        for code, topic in enumerate(described)
    ]

"""Labels for the items that have none."""

from collections import defaultdict
from collections.abc import Sequence

from pipelines.datasets.dataset import Dataset, Decision
from pipelines.datasets.features import Features
from pipelines.labels.corrections import Key
from pipelines.model.answers import Answer, Answers
from pipelines.model.predictor import Predictor


def suggest(
    predictor: Predictor, unlabelled: Dataset, features: Features, decisions: Sequence[Decision], key: Key, count: int
) -> Answers:
    """Up to `count` for each item, and none that was rejected."""
    rejected = defaultdict(set)
    for decision in decisions:
        if not decision.accepted:
            rejected[decision.item].add(key(decision.label))
    most_rejected = max((len(rejected[item.id]) for item in unlabelled.items), default=0)
    ranked = _ranked_labels(predictor, unlabelled, features, count + most_rejected) if features.rows else []
    offered, failures = {}, dict(features.failures)
    for row, answers in zip(features.rows, ranked, strict=True):
        unwanted = rejected[unlabelled.items[row].id]
        offered[row] = [answer for answer in answers if key(str(answer.prediction)) not in unwanted][:count]
        if answers and not offered[row]:
            failures[row] = "every label was rejected"
    return Answers(unlabelled.items, offered, failures, predictor.columns)


def _ranked_labels(predictor: Predictor, unlabelled: Dataset, features: Features, count: int) -> list[list[Answer]]:
    """A predictor that answers with items has the nearest ones vote, and fills its own columns for the item itself."""
    queries = unlabelled.keeping(features.rows)
    if predictor.answers_with_labels:
        return list(predictor.rank(queries, features, count))
    ranked = []
    for item, best in zip(queries.items, predictor.best_labels(features.vectors, count), strict=True):
        answers, fields = [], item.content if isinstance(item.content, dict) else {}
        for code, score in best:
            cells = fields | {"label": predictor.gallery.classes[code], "path": item.id}
            answers.append(Answer(cells["label"], score, tuple(cells.get(name, "") for name in predictor.columns)))
        ranked.append(answers)
    return ranked

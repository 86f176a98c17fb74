"""Labels for the items that have none, and tags for those that lack some."""

from collections.abc import Sequence
from dataclasses import replace

from pipelines.datasets.dataset import REVIEWED, Dataset, Item
from pipelines.datasets.features import Features
from pipelines.labels.decisions import Key
from pipelines.labels.tag_names import tag_key
from pipelines.model.answers import Answer, Answers
from pipelines.model.predictor import Predictor

_WORTH_A_LOOK = 0.1


def suggest(predictor: Predictor, unlabelled: Dataset, features: Features, key: Key, count: int) -> Answers:
    """Return up to `count` labels for each item, and none that was rejected."""
    most_rejected = max((len(item.rejected) for item in unlabelled.items), default=0)
    ranked = _ranked_labels(predictor, unlabelled, features, count + most_rejected) if features.rows else []
    offered, failures = {}, dict(features.failures)
    for row, answers in zip(features.rows, ranked, strict=True):
        offered[row] = _not_rejected(answers, unlabelled.items[row], key)[:count]
        if answers and not offered[row]:
            failures[row] = "every label was rejected"
    return Answers(unlabelled.items, offered, failures, predictor.columns)


def with_missing_tags(suggestions: Answers, predictor: Predictor, tagged: Sequence[Item], count: int) -> Answers:
    """Add the tags that the tagged items lack. The rows of the predictor's gallery number those items."""
    items, ranked = list(suggestions.items), dict(suggestions.ranked)
    most_rejected = max((len(item.rejected) for item in tagged), default=0)
    for row, answers in zip(predictor.gallery.rows, predictor.rank_missing(count + most_rejected), strict=True):
        offered = _not_rejected(answers, tagged[row], tag_key)[:count] if row >= 0 else []
        if offered and tagged[row].split != REVIEWED:  # whoever tagged it has seen it, so long shots are of no use
            chances = suggestions.probabilities(offered)
            offered = [answer for answer, chance in zip(offered, chances, strict=True) if chance >= _WORTH_A_LOOK]
        if offered:
            ranked[len(items)] = offered
            items.append(tagged[row])
    return replace(suggestions, items=items, ranked=ranked)


def _not_rejected(answers: Sequence[Answer], item: Item, key: Key) -> list[Answer]:
    unwanted = set(map(key, item.rejected))
    return [answer for answer in answers if key(str(answer.prediction)) not in unwanted]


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

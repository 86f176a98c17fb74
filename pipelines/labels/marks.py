"""Results that the user has marked right or wrong in a search, as judged queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pipelines.datasets.dataset import GALLERY, JUDGEMENTS, QUERY_PREFIX, REVIEWED, Dataset, Decision, Item
from pipelines.datasets.reading import Reading
from pipelines.datasets.spelling import label_key
from pipelines.io.keys import content_key
from pipelines.labels.classes import FEWEST_TO_VALIDATE
from pipelines.labels.corrections import find_decisions
from pipelines.media.text.passages import SPANS

WHOLE = "whole"  # the part of a result that is no passage


def with_marks(dataset: Dataset, reading: Reading) -> Dataset:
    """Note the marks on a collection's documents."""
    marks = [one for one in find_decisions(dataset, reading, JUDGEMENTS) if one.part]
    return replace(dataset, decides=JUDGEMENTS, decisions=marks)


def query_id(words: str) -> str:
    return QUERY_PREFIX + content_key(label_key(words))[:12]


def with_marked_queries(dataset: Dataset) -> Dataset:
    """Add a query for each search that has a right result, once there are enough to learn from.

    They never count in a figure, since only results that the model found could be marked.
    """
    if dataset.decides != JUDGEMENTS or not dataset.decisions:
        return dataset
    passages, right = defaultdict(list), defaultdict(list)
    for item in dataset.items:
        passages[item.id].append(item)
    for mark in dataset.decisions:
        if mark.accepted and mark.item in passages:
            right[query_id(mark.label)].append(mark)
    was_judged = dataset.schema.judged
    dataset = replace(dataset, counts=dataset.counts | {"marked": len(dataset.decisions)})
    if len(right) < (1 if was_judged else FEWEST_TO_VALIDATE):
        return dataset

    by_passage = SPANS in dataset.extras or not was_judged
    queries = []
    for name, marks in right.items():
        keys = [key for mark in marks for key in (_touched(passages[mark.item], mark) if by_passage else [mark.item])]
        grades, words = dict.fromkeys(keys, 1.0), marks[0].label
        queries.append(Item(name, grades, digest=name, group=marks[0].item, split=REVIEWED, content=words))
    documents = dataset.items if was_judged else [replace(item, split=GALLERY, group="") for item in dataset.items]
    return replace(
        dataset,
        items=[*documents, *queries],
        schema=replace(dataset.schema, judged=True),
        unlearnable="",
        extras=({SPANS: {}} if by_passage else {}) | dataset.extras,
    )


def span_of(part: str) -> tuple[int, int] | None:
    start, _, end = part.partition("-")
    return (int(start), int(end)) if start.isdecimal() and end.isdecimal() and len(part) < 30 else None


def _touched(passages: Sequence[Item], mark: Decision) -> list[str]:
    """Return the keys of the passages that hold the middle of what was marked."""
    span = span_of(mark.part)
    return [one.key for one in passages if not (span and one.span) or one.span[0] <= sum(span) / 2 < one.span[1]]

"""Cutting a long document into overlapping passages."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from pipelines.datasets.dataset import GALLERY, Dataset, Item
from pipelines.io.documents import PAGE_BREAK
from pipelines.io.text import composed

PASSAGE_WORDS, _OVERLAP = 180, 30
SPANS = "spans"  # among a dataset's extras: for each query and document, the [start, end] of its judged answers

# Scripts without spaces count a word for each character or few, and so does any endless string.
_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]|[\u0e00-\u0eff]{1,4}|[^\s\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,40}"
)
_STEM = 5  # letters, by which words match when a passage is picked from a found document


def passage_spans(text: str) -> Iterator[tuple[int, int, int]]:
    """Yield each passage's start, its end, and its page from 1. None runs over the end of a page."""
    offset = 0
    for number, page in enumerate(text.split(PAGE_BREAK), start=1):
        words = [word.span() for word in _WORD.finditer(page)]
        # Passages of one length, so that none is a scrap.
        n_passages = max(-(-(len(words) - _OVERLAP) // (PASSAGE_WORDS - _OVERLAP)), 1) if words else 0
        for index in range(n_passages):
            first, last = ((len(words) - _OVERLAP) * own // n_passages for own in (index, index + 1))
            yield offset + words[first][0], offset + words[last + _OVERLAP - 1][1], number
        offset += len(page) + len(PAGE_BREAK)


def in_passages(dataset: Dataset) -> Dataset:
    """Make an item of each passage, under its document's id. Judgements of spans go to the passages that they touch."""
    passages = {
        item.id: _passages_of(item)
        for item in dataset.items
        if not item.fault and (item.split == GALLERY or not dataset.schema.judged)
    }
    items = []
    for item in dataset.items:
        if item.id not in passages and item.label and SPANS in dataset.extras:
            item = replace(item, label=_grades_of_passages(item, passages, dataset.extras[SPANS].get(item.id, {})))
        items += passages.get(item.id, [item])
    counts = {"documents": len(passages), "passages": sum(map(len, passages.values()))}
    return replace(dataset, items=items, counts=dataset.counts | counts)


def best_passage(text: str, query: str) -> tuple[int, int, int]:
    """Return the span of the passage that has most of the query's words, the rarer counting for more."""
    spans = list(passage_spans(text)) or [(0, 0, 1)]
    shared = [_stems(text[start:end]) & _stems(query) for start, end, _ in spans]
    uses = Counter(stem for own in shared for stem in own)
    merits = [sum(uses[stem] ** -0.5 for stem in own) for own in shared]
    return spans[merits.index(max(merits))]


def _stems(text: str) -> set[str]:
    return {word.strip(".,;:!?()\"'")[:_STEM] for word in _WORD.findall(composed(text).casefold())}


def _passages_of(document: Item) -> list[Item]:
    spans = list(passage_spans(document.content))
    return [
        replace(
            document,
            content=document.content[start:end],
            span=[start, end, page],
            digest=f"{document.digest} {start}" if len(spans) > 1 else document.digest,
            note=document.note if start == spans[0][0] else "",
        )
        for start, end, page in spans
    ]


def _grades_of_passages(
    query: Item, passages: dict[str, list[Item]], spans: dict[str, list[list[int]]]
) -> dict[str, float]:
    """A document that is judged without a span is relevant as a whole."""
    return {
        passage.key: grade
        for name, grade in query.label.items()
        for passage in passages.get(name, ())
        if name not in spans or any(start < passage.span[1] and passage.span[0] < end for start, end in spans[name])
    }

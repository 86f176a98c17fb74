"""The texts that a model keeps, so that a search can show the passages that it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelines.datasets.dataset import Item
from pipelines.io.text import suffix_of
from pipelines.media.text.passages import PASSAGE_WORDS, best_passage
from pipelines.model.gallery import Gallery, text_array
from pipelines.problems.retrieval.searcher import Searcher

_TEXT, _START, _PAGE = "text", "start", "page"  # among the gallery's extras. The page is 0 but in a PDF


@dataclass(frozen=True, eq=False, kw_only=True)
class QuotingSearcher(Searcher):
    """Its entries are passages, or whole documents of which a search picks the best passage."""

    def entries(self, items: Sequence[Item]) -> Gallery:
        entries = super().entries(items)
        return with_texts(entries, items) if _TEXT in self.gallery.extras else entries

    def about_found(self, entries: np.ndarray, words: str) -> dict[str, object]:
        import pandas as pd

        if _TEXT not in self.gallery.extras:
            return {}
        texts, offsets, pages = (self.gallery.extras[name][entries] for name in (_TEXT, _START, _PAGE))
        starts, ends, own_pages = np.array([best_passage(text, words) for text in texts], int).reshape(-1, 3).T
        found = {
            "start": offsets + starts,
            "end": offsets + ends,
            "text": [text[start:end] for text, start, end in zip(texts, starts, ends, strict=True)],
        }
        if self.gallery.extras[_PAGE].any():
            found["page"] = pd.array(np.where(pages > 0, pages + own_pages - 1, None), "Int64")
        return found


def are_worth_quoting(items: Sequence[Item]) -> bool:
    """Return True for passages, and for documents of which some are PDFs or too long to read at a glance."""
    return any(item.span or _is_pdf(item) or len((item.content or "").split()) > 2 * PASSAGE_WORDS for item in items)


def with_texts(entries: Gallery, items: Sequence[Item]) -> Gallery:
    starts, _, pages = np.array([item.span or (0, 0, 1) for item in items], int).reshape(-1, 3).T
    kept = {
        _TEXT: text_array([item.content for item in items]),
        _START: starts,
        _PAGE: pages * list(map(_is_pdf, items)),
    }
    return replace(entries, extras=entries.extras | kept)


def _is_pdf(item: Item) -> bool:
    return suffix_of(Path(item.path)) == ".pdf"

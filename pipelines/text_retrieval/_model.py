"""The saved search engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.labels import drop_unlabelled
from pipelines.datasets.listed import make_ids_distinct
from pipelines.io.sources import Sources
from pipelines.media.counts import frequencies, renumber, with_width
from pipelines.media.extraction import Features
from pipelines.media.given import GIVEN
from pipelines.media.text.reading import DocumentReader
from pipelines.study.answers import Answer
from pipelines.study.retrieval import best_answers
from pipelines.study.stored import StoredModel
from pipelines.text_retrieval._searcher import Searcher

LONGEST_FREE_TEXT = 12  # different terms; an item with more is a document
_QUERY_ID = "query"


class TextModel(StoredModel[Searcher]):
    """Finds gallery documents for documents, or for free text: `predict(query="...")`."""

    application = "text_retrieval"
    _default_top_k, _own_columns, _item_flags = 10, ("label",), ("query", "text_column")

    def _find_all(self, places: Any, reading: Mapping[str, str]) -> Dataset:
        if "query" not in reading:
            return super()._find_all(places, reading)
        if places is not None:
            raise InputError("Give either --items or --query.")
        if self.features == GIVEN:
            raise InputError("This model was built on your own embeddings, so it cannot read --query.")
        return Dataset([Item(_QUERY_ID, content=reading["query"])])

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        return Dataset(self._reader(reading).documents(place, Sources(), labelled=False))

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        has_classes = bool(self._about["classes"])
        dataset = Dataset(self._reader(reading).documents(data, Sources(), labelled=has_classes))
        make_ids_distinct(dataset.items, data)
        return drop_unlabelled(dataset) if has_classes else dataset

    def _reader(self, reading: Mapping[str, str]) -> DocumentReader:
        label, text = (reading.get(flag, "") for flag in ("label_column", "text_column"))
        return DocumentReader(label, text_column=text or self._about["text_column"], needs_text=self.features != GIVEN)

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        searcher, counts = self._predictor, renumber(features, self._about["names"])[0]
        free_text, shares_words = np.zeros(len(items), bool), np.ones(len(items), bool)
        if searcher.counts is not None:
            asked = np.array([item.id == _QUERY_ID for item in items])
            free_text = asked | (np.diff(counts.indptr) <= LONGEST_FREE_TEXT) | (not self._about["classes"])
            shares_words = with_width(counts, searcher.counts.shape[1]) @ frequencies(searcher.counts) > 0

        def scores(some: slice) -> np.ndarray:
            found, rows = np.full((some.stop - some.start, len(labels)), np.nan), np.arange(len(items))[some]
            for kind in (False, True):
                if (own := (free_text[rows] == kind) & shares_words[rows]).any():
                    found[own] = searcher.scores(counts[rows[own]], free_text=kind)
            return found

        labels = self._labels(searcher.codes)
        return best_answers(scores, len(items), self._about["ids"], labels, top_k)

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        searcher, kept = self._predictor, self._admit(items)
        counts, self._about["names"] = renumber(features, self._about["names"])
        added = searcher.over(counts, self._class_codes(items))
        grown = replace(searcher, codes=np.concatenate([searcher.codes[kept], added.codes]))
        if searcher.counts is not None:
            grown.counts = sparse.vstack([with_width(searcher.counts[kept], counts.shape[1]), counts], format="csr")
        if searcher.points is not None and added.points is not None:
            grown.points = np.vstack([searcher.points[kept], added.points])
        self._predictor = grown

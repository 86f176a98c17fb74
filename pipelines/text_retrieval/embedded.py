"""Searching documents by a pretrained embedding: the encoder's, or the user's own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.text.sentences import EncodedPart
from pipelines.media.text import is_embedded
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.options.setup import Choice
from pipelines.problems.classification.classifiers import N_VOTERS
from pipelines.problems.fitting import Supervise, fit_space
from pipelines.problems.retrieval import commonest
from pipelines.problems.retrieval.relevance import gallery_and_queries, searched_rows
from pipelines.text_retrieval.passage_searcher import PassageSearcher
from pipelines.text_retrieval.searchers import EncodedSearcher
from pipelines.training.candidates import Candidate, Unlearned

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression

BM25_PERCENT = Choice("bm25_percent", 0, 100, shapes_features=False)  # its weight in a fusion with cosines
FUSION_PERCENTS = [50, 35, 20, 10]
_WEAK_PENALTY = 100  # C; the columns of unit vectors are small, and the usual 1 underfits them


@dataclass(frozen=True, eq=False)
class _ClassChances:
    """A linear probe. Documents are alike if it gives them alike probabilities. It is never saved."""

    classifier: LogisticRegression

    @classmethod
    def fit(cls, X: np.ndarray, codes: np.ndarray) -> _ClassChances:
        from sklearn.linear_model import LogisticRegression

        return cls(LogisticRegression(C=_WEAK_PENALTY, max_iter=300).fit(X, codes))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.classifier.predict_proba(X))


FROZEN = Unlearned("Frozen embedding", setups={BM25_PERCENT: [0]})
BM25_ALONE = Unlearned("BM25", setups={BM25_PERCENT: [100]})
FUSION = Unlearned("Fusion", setups={BM25_PERCENT: FUSION_PERCENTS})
EVEN_FUSION = Unlearned("Fusion", setups={BM25_PERCENT: [50]})
LINEAR_PROBE = Unlearned("Linear probe", "reference", rescale=_ClassChances.fit, setups={BM25_PERCENT: [0]})


def fit_encoded(candidate: Candidate, train: Subset, encoder: Encoder, supervise: Supervise) -> EncodedSearcher:
    if is_embedded(train.examples):
        fitted = fit_space(candidate, train.shared(gallery_and_queries), encoder, supervise, dtype=np.float32).space
    else:
        fitted = Space([EncodedPart(0)])
    documents = train.shared(searched_rows)
    searcher = (PassageSearcher if "passages" in train.examples.recipe else EncodedSearcher)(
        space=Space(fitted.steps, fitted.metric, cosine=True),
        gallery=Gallery.of(documents),
        lexical_weight=candidate.setup.get(BM25_PERCENT, 0) / 100,
    )
    return searcher.over(searcher.gallery, documents.vectors)


def classified_rightly(searcher: EncodedSearcher, test: Subset) -> np.ndarray:
    """Return 1 where the nearest training documents, or the probe, name the right class. NaN if they lack it."""
    gallery, last_step = searcher.gallery, searcher.space.steps[-1]
    if isinstance(last_step, _ClassChances):
        predicted = last_step.classifier.classes_[searcher.space.preprocess(test.vectors).argmax(axis=1)]
    else:
        scores = (searcher.scores(test.vectors[block]) for block in searcher.blocks(len(test)))
        voters = np.vstack([np.argsort(-own, axis=1, kind="stable")[:, :N_VOTERS].copy() for own in scores])
        predicted = commonest(gallery.labels[voters])
    return np.where(np.isin(test.codes, gallery.labels), predicted == test.codes, np.nan)

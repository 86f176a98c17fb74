"""Searching documents by a pretrained embedding: the encoder's, or the user's own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.evaluation.candidates import Candidate, Unlearned
from pipelines.media.medium import Medium
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.encoded_searcher import EncodedSearcher
from pipelines.model.space import Space
from pipelines.problems.fitting import Supervise, fit_space
from pipelines.problems.retrieval import N_VOTERS, commonest
from pipelines.problems.retrieval.relevance import gallery_and_queries, searched_rows

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression

FUSION_PERCENTS = [10, 20, 35, 50]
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


FROZEN = Unlearned("Frozen embedding", setups={"bm25_percent": [0]})
BM25_ALONE = Unlearned("BM25", setups={"bm25_percent": [100]})
FUSION = Unlearned("Fusion", setups={"bm25_percent": FUSION_PERCENTS})
LINEAR_PROBE = Unlearned("Linear probe", "reference", rescale=_ClassChances.fit, setups={"bm25_percent": [0]})


def fit_encoded(candidate: Candidate, train: Subset, medium: Medium, supervise: Supervise) -> EncodedSearcher:
    fitted = fit_space(candidate, train.shared(gallery_and_queries), medium, supervise, dtype=np.float32).space
    documents = train.shared(searched_rows)
    searcher = EncodedSearcher(
        space=Space(fitted.steps, fitted.metric, cosine=True),
        gallery=Gallery.of(documents),
        lexical_weight=(candidate.setup.bm25_percent or 0) / 100,
    )
    return searcher.over(searcher.gallery, documents.vectors)


def classified_rightly(searcher: EncodedSearcher, test: Subset) -> np.ndarray:
    """By the vote of the nearest training documents, or the probe's own answer. NaN for a class unknown to those."""
    gallery, last_step = searcher.gallery, searcher.space.steps[-1]
    if isinstance(last_step, _ClassChances):
        predicted = last_step.classifier.classes_[searcher.space.preprocess(test.vectors).argmax(axis=1)]
    else:
        scores = (searcher.scores(test.vectors[block]) for block in searcher.blocks(len(test)))
        voters = np.vstack([np.argsort(-own, axis=1, kind="stable")[:, :N_VOTERS].copy() for own in scores])
        predicted = commonest(gallery.labels[voters])
    return np.where(np.isin(test.codes, gallery.labels), predicted == test.codes, np.nan)

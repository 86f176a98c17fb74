"""How searchers are fitted and scored."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from pipelines.media.extraction import Track
from pipelines.reporting.verdict import figure
from pipelines.study.candidates import Candidate
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import CannotFit, Outcome, mean_of
from pipelines.study.fitting import fit_quietly
from pipelines.study.novelty import hidden_classes
from pipelines.study.retrieval import RetrievalExperiment
from pipelines.study.space import Space, fit_metric
from pipelines.study.splits import Split
from pipelines.text_retrieval._free_text import N_QUERIES, WEIGHTS, best_weight, topic_queries, try_weights
from pipelines.text_retrieval._model import TextModel
from pipelines.text_retrieval._searcher import Searcher, Weighting

LSA_DIMENSIONS = 200
Fitted = tuple[Searcher, np.ndarray]  # with the gallery's rows


class TextExperiment(RetrievalExperiment):
    @property
    def has_words(self) -> bool:
        return sparse.issparse(self.vectors)

    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Fitted]:
        gallery, seed = self.gallery_of(rows), self.settings.seed
        queries = np.setdiff1d(rows, gallery)
        counts, weighting = self.vectors[gallery], Weighting.fit(self.vectors[gallery])

        @cache
        def directions() -> np.ndarray:
            matrix = weighting.tf_idf(counts).astype(np.float32)
            return randomized_svd(matrix, min(LSA_DIMENSIONS, *matrix.shape), n_iter=4, random_state=seed)[2].T

        def learn(estimator: Any, own: Weighting) -> Any:
            vectors = own.apply(self.vectors[np.concatenate([gallery, queries])])
            if not self.judged:
                return fit_metric(estimator, vectors, self.codes[gallery])
            scores = vectors[len(gallery) :] @ vectors[: len(gallery)].T
            judgements = self.judgements(queries, gallery, scores.toarray() if sparse.issparse(scores) else scores)
            return fit_metric(estimator, vectors, judgements)

        def fit(candidate: Candidate) -> Fitted:
            own, metric = weighting, None
            if self.has_words and candidate.method not in ("TF-IDF cosine", "BM25", "KernelITML"):
                own = replace(weighting, directions=directions()[:, : candidate.setup.get("n_directions")])
            if candidate.role == "learned":
                metric = learn(candidate.estimator(seed), own)
            by_words = candidate.method in ("TF-IDF cosine", "BM25")
            searcher = Searcher(candidate.method, None if by_words else own, Space(metric, cosine=True))
            return searcher.over(counts, self.codes[gallery]), gallery

        return fit

    def answer(self, fitted: Fitted, rows: np.ndarray, *, validating: bool) -> Outcome:
        (searcher, gallery), seed = fitted, self.settings.seed
        if not self.has_words:
            return self._search(fitted, rows)
        random = np.random.default_rng(seed)
        some = rows if self.judged else random.permutation(rows)[:N_QUERIES]
        queries = self.vectors[some] if self.judged else topic_queries(self.vectors[some], random)
        weights = WEIGHTS if validating else [searcher.lexical_weight]
        tried = try_weights(searcher, queries, self.relevance(some, gallery), weights, seed)
        if validating and self.judged:
            return tried | {"score": tried["topical"][:, best_weight(tried)]}
        return tried | self._search(fitted, rows) | {"lexical_weight": np.array([searcher.lexical_weight])}

    def calibrate(self, fitted: Fitted, validation: Outcome) -> Fitted:
        return (
            (replace(fitted[0], lexical_weight=WEIGHTS[best_weight(validation)]), fitted[1])
            if self.has_words
            else fitted
        )

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        own = {"free_text_MAP": "topical", "known_item_MRR": "known_item", "lexical_weight": "lexical_weight"}
        return super().measures(outcome, rows) | {
            k: mean_of(outcome[v].ravel()) for k, v in own.items() if v in outcome
        }

    def follow_up(self, evaluation: Evaluation, split: Split, track: Track) -> dict[str, Any]:
        """Hide classes from all that is fitted, and search among them."""
        if self.judged:
            return {}
        train, test, scores = np.array(split.folds[0].train), np.array(split.folds[0].test), defaultdict(list)
        parts = list(hidden_classes(self.codes[train], 2 if len(self.classes) > 3 else 3, self.settings.seed))
        for hidden in track(parts, "Hiding classes") if parts else ():
            unseen, asked = np.isin(self.codes[train], hidden), test[np.isin(self.codes[test], hidden)]
            gallery, fit = train[unseen] if len(hidden) > 1 else train, self.trainer(train[~unseen])
            for method in evaluation.outcomes if len(asked) else ():
                try:
                    searcher = fit_quietly(fit, evaluation.chosen(method), set())[0]
                except CannotFit:
                    return {}
                searcher = searcher.over(self.vectors[gallery], self.codes[gallery])
                scores[method].append(self._search((searcher, gallery), asked)["score"])
        unseen_map = {method: mean_of(np.concatenate(own)) for method, own in scores.items()}
        for method, value in unseen_map.items():
            evaluation.metrics["results"][method]["unseen_class_MAP"] = value
        return {"cautions": _cautions(unseen_map, evaluation.metrics)} if unseen_map else {}

    def final_model(self, evaluation: Evaluation) -> TextModel:
        searcher, gallery = self.refit(evaluation)
        return TextModel.of(self, evaluation.deployed.method, searcher, gallery)

    def _search(self, fitted: Fitted, rows: np.ndarray) -> Outcome:
        searcher, gallery = fitted
        return self.search(lambda some: searcher.scores(self.vectors[rows[some]], free_text=self.judged), rows, gallery)


def _cautions(unseen: dict[str, float], metrics: dict[str, Any]) -> list[str]:
    method, best = metrics["method"], max(unseen, key=lambda name: (metrics["roles"][name] == "baseline", unseen[name]))
    if unseen[method] >= unseen[best]:
        return []
    return [
        f"The learning does not carry over to classes unseen in training: there {method} scores "
        f"{figure(unseen[method])} MAP against {figure(unseen[best])} for {best}."
    ]

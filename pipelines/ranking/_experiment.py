"""How rankers are fitted and scored."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pipelines.media.tables.columns import Columns
from pipelines.ranking._model import Ranker, RankingModel
from pipelines.study.candidates import Candidate
from pipelines.study.encoding import Encoding
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Outcome
from pipelines.study.retrieval import RetrievalExperiment
from pipelines.study.space import fit_space


class RankingExperiment(RetrievalExperiment):
    def gallery_of(self, rows: np.ndarray) -> np.ndarray:
        """A query that is judged for another query is searched too."""
        return np.union1d(self.documents, self._grades.indices).astype(int) if self.judged else rows

    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], tuple[Ranker, np.ndarray]]:
        gallery, queries = self.gallery_of(rows), rows[[bool(self.dataset.items[row].label) for row in rows]]
        used = np.concatenate([gallery, queries]) if self.judged else rows
        encoding = Encoding.fit(self.vectors[used], Columns(**self.dataset.about["columns"]))
        X = encoding.apply(self.vectors[used])

        def fit(candidate: Candidate) -> tuple[Ranker, np.ndarray]:
            supervision: Any = self.codes[rows]
            if self.judged and candidate.role == "learned":
                plain = fit_space(Candidate("Standardised", "baseline"), 0, X, None)
                scores = plain.scores(plain.embed(X[len(gallery) :]), plain.embed(X[: len(gallery)]))
                scores[queries[:, None] == gallery] = -np.inf
                supervision = self.judgements(queries, gallery, None if candidate.method == "MLR" else scores)
            space = fit_space(candidate, self.settings.seed, X, supervision)
            return Ranker(encoding, space, space.embed(X[: len(gallery)]), self.codes[gallery]), gallery

        return fit

    def answer(self, fitted: tuple[Ranker, np.ndarray], rows: np.ndarray, *, validating: bool) -> Outcome:
        ranker, gallery = fitted
        points = ranker.embed(self.vectors[rows])
        return self.search(lambda some: ranker.space.scores(points[some], ranker.points), rows, gallery)

    def final_model(self, evaluation: Evaluation) -> RankingModel:
        ranker, gallery = self.refit(evaluation)
        return RankingModel.of(self, evaluation.deployed.method, ranker, gallery)

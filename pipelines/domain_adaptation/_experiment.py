"""How the ways of using two domains are fitted and scored."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pipelines.domain_adaptation._adapter import Adapter, Footing
from pipelines.domain_adaptation._domains import SOURCE, TARGET
from pipelines.domain_adaptation._model import AdaptationModel
from pipelines.media.extraction import Track
from pipelines.media.tables.columns import Columns
from pipelines.reporting.verdict import figure
from pipelines.study.candidates import Candidate, has_embedding
from pipelines.study.encoding import Encoding
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import CannotFit, Experiment, Outcome, mean_of
from pipelines.study.fitting import fit_once, fit_quietly
from pipelines.study.novelty import hidden_classes
from pipelines.study.space import Space, fit_metric
from pipelines.study.splits import Split
from pipelines.study.voting import accuracies, class_outcome

_MOST_FOLDS_HIDDEN = 3


class AdaptationExperiment(Experiment):
    @cached_property
    def in_source(self) -> np.ndarray:
        return np.array([name.startswith(SOURCE) for name in self.ids])

    @cached_property
    def source(self) -> tuple[Footing, np.ndarray]:
        footing = self._footing(np.flatnonzero(self.in_source), "source_columns")
        return footing, footing.apply(self.vectors[self.in_source])

    def trainer(self, rows: np.ndarray, hidden: Any = ()) -> Callable[[Candidate], Adapter]:
        """The `hidden` classes' target rows count as unlabelled."""
        rows = rows[~self.in_source[rows]]
        seen = np.union1d(rows, np.flatnonzero(~self.in_source & (self.codes < 0)))
        rows = rows[(self.codes[rows] >= 0) & ~np.isin(self.codes[rows], hidden)]
        footing = (
            self.source[0].centred_on(self.vectors[seen])
            if self.dataset.about["aligned"]
            else self._footing(seen, "columns")
        )
        both = Adapter(
            footing,
            Space(),
            self.source[1],
            self.codes[self.in_source],
            footing.apply(self.vectors[rows]),
            self.codes[rows],
        )

        @fit_once
        def learn(candidate: Candidate) -> Adapter:
            estimator = candidate.estimator(self.settings.seed)
            # Rows of a class without target labels would be told to be unlike every target row.
            shared = np.isin(both.source_codes, both.target_codes)
            source, codes = both.source[shared], both.source_codes[shared]
            if has_embedding(estimator):
                fit_metric(estimator, np.vstack([source, both.target]), np.concatenate([codes, both.target_codes]))
            else:
                if estimator.prior == "auto" and not self.dataset.about["aligned"]:
                    estimator.set_params(prior="zero")
                estimator.fit(source, codes, X_target=both.target, y_target=both.target_codes)
            return replace(both, space=Space(estimator))

        def fit(candidate: Candidate) -> Adapter:
            if candidate.method == "Source only":
                return replace(both, target=both.target[:0], target_codes=both.target_codes[:0])
            if candidate.method == "Target only":
                return replace(both, source=both.source[:0], source_codes=both.source_codes[:0])
            return (
                both if candidate.method == "Pooled" else learn(replace(candidate, method=candidate.method.split()[0]))
            )

        return fit

    def answer(self, fitted: Adapter, rows: np.ndarray, *, validating: bool) -> Outcome:
        return class_outcome(fitted.class_scores(self.vectors[rows], len(self.classes)), self.codes[rows])

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        return accuracies(outcome, self.codes[rows])

    def follow_up(self, evaluation: Evaluation, split: Split, track: Track) -> dict[str, Any]:
        """Hide half the classes' target labels, and classify their target items: among those classes, and among all."""
        right: dict[str, list[np.ndarray]] = defaultdict(list)
        chance, folds = [], split.folds[:_MOST_FOLDS_HIDDEN]
        for place, fold in enumerate(track(folds, "Hiding target labels")):
            train, test = np.array(fold.train), np.array(fold.test)
            shared = np.intersect1d(self.codes[train], self.codes[self.in_source])
            for hidden in hidden_classes(shared, 2, self.settings.seed + place):
                asked, fit = test[np.isin(self.codes[test], hidden)], self.trainer(train, hidden)
                for method in evaluation.outcomes if len(asked) and len(hidden) > 1 else ():
                    try:
                        adapter = fit_quietly(fit, evaluation.chosen(method), set())
                    except CannotFit:
                        return {}
                    scores = adapter.class_scores(self.vectors[asked], len(self.classes))
                    among = np.where(np.isin(np.arange(len(self.classes)), hidden), scores, np.nan)
                    right[method].append(
                        np.column_stack([class_outcome(s, self.codes[asked])["score"] for s in (among, scores)])
                    )
                chance += [1 / len(hidden)] * len(asked) * (len(hidden) > 1)
        results = evaluation.metrics["results"]
        for method, parts in right.items():
            own = results[method]
            own["unlabelled_class_accuracy"], own["unlabelled_class_accuracy_among_all"] = mean_of(
                np.concatenate(parts)
            )
        return (
            {"unlabelled_class_chance": float(np.mean(chance)), "cautions": self._cautions(evaluation)} if right else {}
        )

    def final_model(self, evaluation: Evaluation) -> AdaptationModel:
        adapter = self.refit(evaluation)
        labelled = np.flatnonzero(~self.in_source & (self.codes >= 0))[: len(adapter.target)]
        model = AdaptationModel.of(self, evaluation.deployed.method, adapter, labelled)
        model._about["ids"] = [name.removeprefix(TARGET) for name in model._about["ids"]]
        return model

    def _footing(self, rows: np.ndarray, columns_key: str) -> Footing:
        columns = Columns(**self.dataset.about[columns_key])
        values = self.vectors[rows, : len(columns.names) or None]
        return Footing.fit(values, Encoding.fit(values, columns), self.features.blocks)

    def _cautions(self, evaluation: Evaluation) -> list[str]:
        if not len(lacking := np.setdiff1d(self.codes[self.in_source], self.codes[~self.in_source])):
            return []
        expected = evaluation.metrics["results"][evaluation.deployed.method]["unlabelled_class_accuracy_among_all"]
        return [
            f"{len(lacking)} class(es) have no target label, so these figures leave them out. When other classes' "
            f"labels were hidden, the saved method's accuracy on them was {figure(expected)}."
        ]

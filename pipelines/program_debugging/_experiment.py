"""How matchers of runs are fitted and scored."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mlcore.estimators.validation import row_hashes
from pipelines.media.extraction import Track
from pipelines.program_debugging._matcher import Matcher
from pipelines.program_debugging._model import BugModel
from pipelines.study.candidates import Candidate
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Experiment, Outcome, mean_of
from pipelines.study.fitting import fit_once
from pipelines.study.novelty import study_novelty
from pipelines.study.space import fit_space
from pipelines.study.splits import Split
from pipelines.study.voting import class_outcome

N_RANKS = 10
_BUGS_KEPT = 3
Fitted = tuple[Matcher, np.ndarray]  # with the gallery's rows


class BugExperiment(Experiment):
    @cached_property
    def _traces(self) -> np.ndarray:
        return row_hashes(sparse.csr_array(self.vectors))

    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Fitted]:
        unlearned = cache(lambda tf_idf: Matcher.unlearned(self.vectors[rows], self.codes[rows], tf_idf=tf_idf))

        @fit_once
        def learn(candidate: Candidate, tf_idf: bool) -> Matcher:
            matcher = unlearned(tf_idf)
            if candidate.role != "learned":
                return matcher
            return matcher.under(fit_space(candidate, self.settings.seed, matcher.gallery[0], matcher.codes))

        return lambda one: (replace(learn(one, bool(one.setup["tf_idf"])), n_voters=one.setup["n_voters"]), rows)

    def answer(self, fitted: Fitted, rows: np.ndarray, *, validating: bool) -> Outcome:
        matcher, gallery = fitted
        votes = matcher.votes(self.vectors[rows], len(self.classes))
        outcome = class_outcome(votes.shares, self.codes[rows])
        outcome["score"][np.isinf(outcome["rank"])] = np.nan  # a new bug has no right answer among the known
        best = np.argsort(-votes.shares, axis=1, kind="stable")[:, :_BUGS_KEPT]
        nearest = np.take_along_axis(votes.nearest, best, axis=1)
        return outcome | {
            "nearest": np.where(nearest >= 0, gallery[nearest], -1),
            "repeat": np.isin(self._traces[rows], self._traces[gallery]),
        }

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        known, repeat = np.isfinite(outcome["rank"]), outcome["repeat"]
        ranks = outcome["rank"][known]
        figures = {f"top-{k} accuracy": mean_of(1.0 * (ranks <= k)) for k in range(1, N_RANKS + 1)}
        kinds = {"exact repeats": known & repeat, "new traces": known & ~repeat}
        return (
            figures
            | {"MRR": mean_of(1 / ranks)}
            | {f"top-1 accuracy, {kind}": mean_of(outcome["score"][own]) for kind, own in kinds.items() if own.any()}
        )

    def follow_up(self, evaluation: Evaluation, split: Split, track: Track) -> dict[str, Any]:
        def remoteness(fitted: Fitted, rows: np.ndarray) -> np.ndarray:
            return fitted[0].remoteness(fitted[0].votes(self.vectors[rows], len(self.classes)))

        rate, outcome = self.settings.options["new_bug_rate"], evaluation.outcomes[evaluation.deployed.method]
        known = np.isfinite(outcome["rank"])
        counts = {
            "exact_repeats": known & outcome["repeat"],
            "new_traces": known & ~outcome["repeat"],
            "new_bugs": ~known,
        }
        return {
            "new_bug": study_novelty(self, evaluation.deployed, split, remoteness, rate, track),
            "counts": evaluation.metrics["counts"] | {kind: int(own.sum()) for kind, own in counts.items()},
        }

    def final_model(self, evaluation: Evaluation) -> BugModel:
        model = BugModel.of(self, evaluation.deployed.method, self.refit(evaluation)[0])
        model._about["new_bug_calibration"] = (evaluation.metrics["new_bug"] or {}).get("calibration")
        return model

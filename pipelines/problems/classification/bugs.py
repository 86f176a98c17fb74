"""Triage of failing runs: ranking the known bugs, and telling a new one."""

from dataclasses import dataclass, replace

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.evaluation.candidates import Candidate
from pipelines.evaluation.experiment import Evaluation, Experiment
from pipelines.evaluation.results import Job, Measure, mean_score
from pipelines.media.medium import Medium
from pipelines.media.traces.weighting import EventWeighting
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.bug_matcher import BugMatcher
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.problems.classification import N_VOTERS
from pipelines.problems.classification.classifying import Classifying
from pipelines.problems.classification.measures import ClassResults, rank_classes
from pipelines.problems.classification.novelty import measure_novelty
from pipelines.problems.fitting import fit_space
from pipelines.problems.supervision import ClassLabels

N_RANKS = 10
_BUGS_KEPT = 3


@dataclass(frozen=True, kw_only=True)
class TriageResults(ClassResults):
    nearest: np.ndarray  # for the likeliest bugs, the row of each one's nearest run, or -1
    repeat: np.ndarray  # whether a training run has the very same trace

    @property
    def kinds(self) -> dict[str, np.ndarray]:
        """The runs of known bugs, by whether a lookup would find them."""
        known = np.isfinite(self.rank)
        return {"exact repeats": known & self.repeat, "new traces": known & ~self.repeat}


@dataclass(frozen=True, kw_only=True)
class Triage(Classifying[BugMatcher, TriageResults]):
    measure = Measure(
        "top-1 accuracy",
        "Top-1 accuracy is the share of first answers that are right, from 0 to 1",
        balanced="balanced_accuracy",
    )
    job = Job(
        measure="top-1 accuracy",
        achieved="The saved model puts the right bug first for {value} of runs",
        trivial="Majority",
        guessed="always naming the commonest bug, for {value}",
    )

    new_bug_rate: float = flag(
        "The share of failing runs that you expect to come from new bugs.", parsers.number(0.001, 0.999), default="0.2"
    )

    @property
    def results_type(self) -> type[TriageResults]:
        return TriageResults

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> BugMatcher:
        fitted = fit_space(candidate, train, medium, ClassLabels.of)
        points, rare = fitted.points(), fitted.space.step(EventWeighting).rare(train.vectors)
        common_variance = fitted.X.var(axis=0).sum()
        variance = common_variance + rare.power(2).sum() / len(train) - (rare.mean(axis=0) ** 2).sum()
        gain = float(np.sqrt(common_variance / (points.var(axis=0).sum() or 1))) if candidate.learner else 1.0
        return BugMatcher(
            space=fitted.space,
            gallery=replace(Gallery.of(train, gain * points), counts=rare),
            n_voters=candidate.setup.n_voters or N_VOTERS,
            gain=gain,
            typical_distance=float(np.sqrt(2 * variance) or 1),
        )

    def evaluate(self, predictor: BugMatcher, test: Subset) -> TriageResults:
        votes, known_rows = predictor.votes(test.vectors), predictor.gallery.rows
        likeliest = np.argsort(-votes.shares, axis=1, kind="stable")[:, :_BUGS_KEPT]
        nearest = np.take_along_axis(votes.nearest, likeliest, axis=1)
        traces = test.examples.row_hashes
        return TriageResults(
            **rank_classes(votes.shares, test.rows, test.codes).of_known_classes().arrays(),
            nearest=np.where(nearest >= 0, known_rows[nearest], -1),
            repeat=np.isin(traces[test.rows], traces[known_rows]),
        )

    def measures(self, results: TriageResults, examples: Examples) -> dict[str, float]:
        ranks = results.rank[np.isfinite(results.rank)]
        figures = {f"top-{k} accuracy": mean_score((ranks <= k).astype(float)) for k in range(1, N_RANKS + 1)}
        figures["MRR"] = mean_score(1 / ranks)
        for kind, runs in results.kinds.items():
            if runs.any():
                figures[f"top-1 accuracy, {kind}"] = mean_score(results.score[runs])
        return figures

    def follow_up(self, evaluation: Evaluation[TriageResults], experiment: Experiment) -> None:
        metrics, deployed = evaluation.metrics, evaluation.deployed(experiment)
        results = evaluation.results[deployed.method]
        metrics["new_bug"] = measure_novelty(self.fit, deployed, experiment, self.new_bug_rate)
        metrics["counts"] |= {kind.replace(" ", "_"): int(runs.sum()) for kind, runs in results.kinds.items()}
        metrics["counts"]["new_bugs"] = int(np.isinf(results.rank).sum())

    def fit_deployed(self, evaluation: Evaluation[TriageResults], experiment: Experiment) -> BugMatcher:
        matcher, novelty = super().fit_deployed(evaluation, experiment), evaluation.metrics["new_bug"]
        return replace(matcher, calibration=novelty["calibration"]) if novelty else matcher

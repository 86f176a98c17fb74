"""What triage studies besides accuracy: new bugs, and runs that repeat a known trace."""

from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.problems.classification.classifiers import FitClassifier
from pipelines.problems.classification.measures import ClassResults
from pipelines.problems.classification.novelty import NewClasses
from pipelines.problems.classification.study import Study
from pipelines.program_debugging.matcher import BugMatcher
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.results import mean_score

N_RANKS = 10
_BUGS_KEPT = 3


@dataclass(frozen=True, kw_only=True)
class NewBugs(NewClasses):
    key = "new_bug"

    new_bug_rate: float = flag(
        "The share of failing runs that you expect to come from new bugs.", parsers.number(0.001, 0.999), default="0.2"
    )

    @property
    def rate(self) -> float:
        return self.new_bug_rate


@dataclass(frozen=True, kw_only=True)
class Repeats(Study):
    """Observes whether a training run has the very same trace, and the nearest run of each of the likeliest bugs."""

    def observe(self, classifier: BugMatcher, test: Subset, results: ClassResults) -> dict[str, np.ndarray]:
        votes, known_rows, traces = classifier.votes(test.vectors), classifier.gallery.rows, test.examples.row_hashes
        likeliest = np.argsort(-votes.shares, axis=1, kind="stable")[:, :_BUGS_KEPT]
        nearest = np.take_along_axis(votes.nearest, likeliest, axis=1)
        return {
            "nearest": np.where(nearest >= 0, known_rows[nearest], -1),
            "repeat": np.isin(traces[test.rows], traces[known_rows]),
        }

    def measures(self, results: ClassResults) -> dict[str, float]:
        kinds = _kinds(results).items()
        return {f"top-1 accuracy, {kind}": mean_score(results.score[runs]) for kind, runs in kinds if runs.any()}

    def follow_up(self, fit: FitClassifier, evaluation: Evaluation[ClassResults], experiment: Experiment) -> None:
        counts, results = evaluation.metrics["counts"], evaluation.results[evaluation.metrics["deployed"]]
        counts |= {kind.replace(" ", "_"): int(runs.sum()) for kind, runs in _kinds(results).items()}
        counts["new_bugs"] = int(np.isinf(results.rank).sum())


def _kinds(results: ClassResults) -> dict[str, np.ndarray]:
    """Mark the runs of known bugs by whether a lookup would find them."""
    is_known, is_repeat = np.isfinite(results.rank), results.observed["repeat"]
    return {"exact repeats": is_known & is_repeat, "new traces": is_known & ~is_repeat}

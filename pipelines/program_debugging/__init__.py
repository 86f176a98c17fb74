"""Given a failing run, rank the known bugs, show the nearest earlier runs, and say if it looks like a new bug."""

from pipelines.encoders.traces import BY_RARITY
from pipelines.labels.classes import Classes
from pipelines.media.traces import Traces
from pipelines.problems.classification import Classification
from pipelines.problems.classification.classifiers import VOTERS
from pipelines.problems.classification.study import Ranks
from pipelines.program_debugging.matcher import fit_matcher
from pipelines.program_debugging.report import bug_report
from pipelines.program_debugging.studies import N_RANKS, NewBugs, Repeats
from pipelines.training.candidates import Methods, Unlearned
from pipelines.training.results import Goal, Measure
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["Predict", "ProgramDebugging", "Score", "Search"]


class ProgramDebugging(PipelineTask):
    """ITML on call counts, call edges and stack frames, against Euclidean distance and TF-IDF cosine."""

    application = Application(
        name="program_debugging",
        title="Program debugging",
        medium=Traces(),
        labels=Classes(columns=("label", "bug", "class", "target", "bucket")),
        problem=Classification(
            measure=Measure(
                "top-1 accuracy",
                "Top-1 accuracy is the share of first answers that are right, from 0 to 1",
                balanced="balanced_accuracy",
            ),
            goal=Goal(
                measure="top-1 accuracy",
                achieved="The saved model puts the right bug first for {value} of runs",
                trivial="Majority",
                guessed="always naming the commonest bug, for {value}",
            ),
            fit_classifier=fit_matcher,
            studies=(Ranks(n_ranks=N_RANKS), NewBugs(), Repeats()),
            ignores_unseen_classes=True,
        ),
        methods=Methods(
            learned={"ITML": {"scale": "uniform", "n_neighbors": [20, 3], "tol": 1e-2}},
            unlearned=[
                Unlearned("Euclidean", setups={BY_RARITY: [0]}),
                Unlearned("TF-IDF cosine", setups={BY_RARITY: [1]}),
            ],
            setups={BY_RARITY: [0, 1], VOTERS: [1, 5, 15]},
        ),
        report=bug_report,
    )


run_if_named(ProgramDebugging)

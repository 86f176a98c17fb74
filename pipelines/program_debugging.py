"""Given a failing run, rank the known bugs, show the nearest earlier runs, and say if it looks like a new bug."""

from pipelines.evaluation.candidates import Methods, Unlearned
from pipelines.media.traces import Traces
from pipelines.problems.classification.bugs import Triage
from pipelines.reporting.sections.bugs import bug_report
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, serve

__all__ = ["Predict", "ProgramDebugging", "Score"]


class ProgramDebugging(PipelineTask):
    """ITML on call counts, call edges and stack frames, against Euclidean distance and TF-IDF cosine."""

    application = Application(
        name="program_debugging",
        title="Program debugging",
        medium=Traces(),
        problem=Triage(),
        methods=Methods(
            learned={"ITML": {"scale": "uniform", "n_neighbors": [20, 3], "tol": 1e-2}},
            unlearned=[
                Unlearned("Euclidean", setups={"tf_idf": [0]}),
                Unlearned("TF-IDF cosine", setups={"tf_idf": [1]}),
            ],
            setups={"tf_idf": [0, 1], "n_voters": [1, 5, 15]},
        ),
        report=bug_report,
    )


serve(ProgramDebugging)

"""The tasks that cache the saved model, the review and the report."""

import tempfile
from pathlib import Path
from typing import Any

from pipelines.io.records import Record, as_array
from pipelines.model.folder import read_model, write_model
from pipelines.model.stored import Contents, from_files, to_files
from pipelines.reporting.parts import Bullets, Section
from pipelines.reporting.report import Report
from pipelines.reporting.review import ReviewFiles, review_files
from pipelines.training.reading import Unlabelled, describe_unlabelled
from pipelines.training.review.findings import review
from pipelines.training.steps import Refitted, add_later_findings, fit_unlearned, refit
from pipelines.workflow.stage import Job, Stage
from pipelines.workflow.stages import (
    AfterSplit,
    Describe,
    Evaluate,
    ExtractShare,
    Fit,
    MakeSplit,
    TryCandidates,
    described_in,
    described_record,
)


class DescribeUnlabelled(Stage):
    folder = "unlabelled"

    @staticmethod
    def depends_on(job: Job) -> object:
        return None

    def requires(self) -> Stage:
        return Describe.of(self.job)

    def compute(self) -> Record:
        job, vocabulary = self.job, Describe.of(self.job).load().data["features"]["names"]
        return described_record(
            *describe_unlabelled(job.application, job.dataset(), job.recipe, vocabulary, self.track)
        )

    def unlabelled(self) -> Unlabelled:
        return Unlabelled(*described_in(self.load()))


class Refit(AfterSplit):
    """The files of the model: what validation chose, fitted on all the items."""

    def requires(self) -> list[Stage]:
        return [*super().requires(), Evaluate.of(self.job), DescribeUnlabelled.of(self.job)]

    def compute(self) -> Record:
        job, evaluation = self.job, Evaluate.of(self.job).evaluation()
        refitted = refit(job.application, self.experiment(), evaluation, DescribeUnlabelled.of(job).unlabelled())
        return Record({"learned_nothing": refitted.learned_nothing}, _model_arrays(refitted, job))

    def contents(self) -> Contents:
        with tempfile.TemporaryDirectory() as folder:
            write_model(Path(folder), {name: content.tobytes() for name, content in self.load().arrays.items()})
            return from_files(*read_model(Path(folder)))[1]


class Review(AfterSplit):
    """The texts under review/, where the labels are classes or tags."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return [Stage.depends_on(job), job.settings.data]  # the page keeps its decisions by the data's path

    def requires(self) -> list[Stage]:
        return [*super().requires(), *(stage.of(self.job) for stage in (Evaluate, DescribeUnlabelled, Refit))]

    def compute(self) -> Record:
        job, evaluation = self.job, Evaluate.of(self.job).evaluation()
        if evaluation.chances is None:
            return Record({"files": ReviewFiles({}, {}), "counts": {}}, {})
        predictor, unlabelled = Refit.of(job).contents().predictor, DescribeUnlabelled.of(job).unlabelled()
        findings = review(self.experiment(), evaluation, predictor, unlabelled)
        files = review_files(findings, job.application, evaluation.metrics, has_media=job.feature_store is not None)
        counts = {"suggested_for": len(findings.unlabelled.items), "suspects": len(findings.suspects)}
        return Record({"files": files, "counts": counts}, {})

    def files(self) -> ReviewFiles:
        return ReviewFiles(*self.load().data["files"])


class WriteReport(AfterSplit):
    """The text of report.html and of metrics.json."""

    folder = "report"

    def requires(self) -> list[Stage]:
        return [*super().requires(), *(stage.of(self.job) for stage in (Evaluate, DescribeUnlabelled, Refit, Review))]

    def later_requires(self) -> list[Stage]:
        return [Fit.of(self.job)]

    def compute(self) -> Record:
        job, application, evaluation = self.job, self.job.application, Evaluate.of(self.job).evaluation()
        add_later_findings(
            evaluation.metrics,
            DescribeUnlabelled.of(job).unlabelled(),
            Review.of(job).load().data["counts"],
            learned_nothing=Refit.of(job).load().data["learned_nothing"],
        )
        spaces, experiment = Fit.of(job).results().spaces, self.experiment()
        report = Report(
            job.problem,
            application.medium,
            experiment,
            evaluation,
            spaces,
            job.feature_store,
            application.runs_on_sample,
        )
        return Record(application.report_texts(report), {})


class UnlearnedRun(Stage):
    """For data that has no labels to learn from. Its data are the report's files, and its arrays the model's."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return [Stage.depends_on(job), job.settings.data]  # which the report names

    def requires(self) -> Stage:
        return Describe.of(self.job)

    def compute(self) -> Record:
        refitted, metrics = fit_unlearned(self.job.application, Describe.of(self.job).examples())
        sections = [Section("Notes", parts=[Bullets(metrics["notes"])])] if metrics["notes"] else []
        return Record(self.job.application.texts_of(metrics, sections, {}), _model_arrays(refitted, self.job))


def _model_arrays(refitted: Refitted, job: Job) -> dict[str, Any]:
    files = to_files(refitted.description, refitted.contents, library=job.settings.data_folder)
    return {name: as_array(content) for name, content in files.items()}


STAGES = (
    *(ExtractShare, Describe, MakeSplit, TryCandidates, Fit, Evaluate),
    *(DescribeUnlabelled, Refit, Review, WriteReport, UnlearnedRun),
)

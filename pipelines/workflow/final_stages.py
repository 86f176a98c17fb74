"""The tasks that cache the saved model, the review and the report."""

import tempfile
from pathlib import Path
from typing import Any

from pipelines.io.records import Record, as_array
from pipelines.model.folder import read_model, write_model
from pipelines.model.stored import Contents, from_files, to_files
from pipelines.reporting.report import Report
from pipelines.reporting.review import ReviewFiles, review_files
from pipelines.reporting.unmeasured import unmeasured_report
from pipelines.training.review.findings import review
from pipelines.training.review.strangers import find_strangers
from pipelines.training.review.suspects import find_suspects
from pipelines.training.steps import Refitted, add_later_findings, refit
from pipelines.training.unmeasured import fit_unmeasured
from pipelines.workflow.stage import Job, Stage
from pipelines.workflow.stages import (
    AfterSplit,
    Describe,
    DescribeUnlabelled,
    DescribeWords,
    Evaluate,
    ExtractShare,
    Fit,
    MakeSplit,
    TryCandidates,
)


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
            return Record({"files": ReviewFiles(), "summary": None}, {})
        experiment, unlabelled = self.experiment(), DescribeUnlabelled.of(job).unlabelled()
        setup = evaluation.deployed(experiment).setup
        suspects = find_suspects(experiment, setup)
        contents = Refit.of(job).contents()
        strangers = (
            {}
            if contents.predictor.says_unknown
            else find_strangers(experiment, job.application.medium, unlabelled, setup)
        )
        findings = review(experiment.examples, unlabelled, contents, suspects, strangers)
        files = review_files(findings, job.application, evaluation.metrics, has_media=job.feature_store is not None)
        return Record({"files": files, "summary": findings.summary}, {})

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
            Review.of(job).load().data["summary"],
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


class UnmeasuredRun(Stage):
    """The report, the review and the model, where there are too few labels to measure anything."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return [Stage.depends_on(job), job.settings.data]  # which the report names

    def requires(self) -> list[Stage]:
        return [stage.of(self.job) for stage in (Describe, DescribeUnlabelled, DescribeWords)]

    def compute(self) -> Record:
        job, application = self.job, self.job.application
        examples, unlabelled = DescribeWords.of(job).examples(), DescribeUnlabelled.of(job).unlabelled()
        refitted, metrics = fit_unmeasured(application, examples, unlabelled)
        findings = review(examples, unlabelled, refitted.contents, [], {}) if refitted.contents.chances else None
        add_later_findings(metrics, unlabelled, findings.summary if findings else None)
        sections = unmeasured_report(metrics, findings, application.medium, job.feature_store)
        files = (
            review_files(findings, application, metrics, has_media=job.feature_store is not None)
            if findings
            else ReviewFiles()
        )
        texts = application.texts_of(metrics, sections, {})
        return Record({"report": texts, "files": files}, _model_arrays(refitted, job))


def _model_arrays(refitted: Refitted, job: Job) -> dict[str, Any]:
    files = to_files(refitted.description, refitted.contents, library=job.settings.data_folder)
    return {name: as_array(content) for name, content in files.items()}


STAGES = (
    *(ExtractShare, Describe, DescribeUnlabelled, DescribeWords, MakeSplit, TryCandidates, Fit, Evaluate),
    *(Refit, Review, WriteReport, UnmeasuredRun),
)

"""The tasks that cache the saved model, the review and the report."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipelines.io.records import Record, as_array
from pipelines.model.folder import read_model, write_model
from pipelines.model.stored import Contents, from_files, to_files
from pipelines.reporting.report import Report
from pipelines.reporting.review import review_lists
from pipelines.training.review.findings import review_chosen
from pipelines.training.review.lessons import Lesson
from pipelines.training.review.pool import Pool
from pipelines.training.steps import Refitted, add_later_findings, refit
from pipelines.workflow.review_folder import POOL, review_record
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
    Tune,
)


class Refit(AfterSplit):
    """The files of the model: what validation chose, fitted on all the items."""

    def requires(self) -> list[Stage]:
        return [*super().requires(), Evaluate.of(self.job), DescribeUnlabelled.of(self.job)]

    def compute(self) -> Record:
        job, evaluation = self.job, Evaluate.of(self.job).evaluation()
        experiment, unlabelled = self.deployed(evaluation)
        refitted = refit(job.application, experiment, evaluation, unlabelled)
        if "tuned" in experiment.examples.recipe:
            weights = Tune.of(job).load().arrays["weights"].tobytes()
            refitted = refitted._replace(description=replace(refitted.description, tuned_weights=weights))
        return Record({"learned_nothing": refitted.learned_nothing}, _model_arrays(refitted, job))

    def contents(self) -> Contents:
        with tempfile.TemporaryDirectory() as folder:
            write_model(Path(folder), {name: content.tobytes() for name, content in self.load().arrays.items()})
            return from_files(*read_model(Path(folder)))[1]


class Review(AfterSplit):
    """The files under review/."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return [Stage.depends_on(job), job.settings.data]  # from which the items' paths count

    def requires(self) -> list[Stage]:
        return [*super().requires(), *(stage.of(self.job) for stage in (Evaluate, DescribeUnlabelled, Refit))]

    def compute(self) -> Record:
        job, evaluation = self.job, Evaluate.of(self.job).evaluation()
        (experiment, unlabelled), findings = self.deployed(evaluation), None
        if evaluation.chances:
            findings = review_chosen(job.application, experiment, evaluation, unlabelled, Refit.of(job).contents())
        pool = Pool.of(experiment.examples, unlabelled, findings, Lesson.of(evaluation, experiment.examples))
        data, arrays = review_record(review_lists(findings), pool, job.settings.data_folder)
        return Record(data | {"summary": findings and findings.summary}, arrays)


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
        refitted, metrics, sections, lists, pool = application.unmeasured(
            application, examples, unlabelled, job.feature_store
        )
        files = review_record(lists, pool, job.settings.data_folder)
        data = {"report": application.texts_of(metrics, sections, {}), "review": files.data}
        return Record(data, _model_arrays(refitted, job) | files.arrays)

    def parts(self) -> tuple[Record, Record, Record]:
        """Return the records that `WriteReport`, `Refit` and `Review` would hold."""
        data, arrays = self.load()
        pool = {POOL: arrays.pop(POOL)}
        return Record(data["report"], {}), Record(None, arrays), Record(data["review"], pool)


def _model_arrays(refitted: Refitted, job: Job) -> dict[str, Any]:
    files = to_files(refitted.description, refitted.contents, library=job.settings.data_folder)
    return {name: as_array(content) for name, content in files.items()}


STAGES = (
    *(ExtractShare, Describe, DescribeUnlabelled, DescribeWords, MakeSplit, Tune, TryCandidates, Fit, Evaluate),
    *(Refit, Review, WriteReport, UnmeasuredRun),
)

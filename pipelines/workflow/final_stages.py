"""The data's path after evaluation: the saved model, the review and the report."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features as ItemFeatures
from pipelines.evaluation.fitting import CannotFit, fitting
from pipelines.evaluation.metrics import Metrics
from pipelines.io.records import Record, as_array
from pipelines.io.text import printable
from pipelines.media.counts import in_vocabulary
from pipelines.media.medium import extract_features
from pipelines.model.folder import read_model, write_model
from pipelines.model.seen import fingerprints
from pipelines.model.stored import Contents, Description, from_files, to_files
from pipelines.reporting import report
from pipelines.reporting.review import ReviewFiles, review_files
from pipelines.reporting.sections import plain_report
from pipelines.reporting.sections.suggestions import suggestions_section
from pipelines.review.findings import review
from pipelines.workflow.stage import Job, Stage
from pipelines.workflow.stages import AfterSplit, Evaluate, ExtractShare, Features, Fit, Search, Split
from pipelines.workflow.unlearned import UnlearnedRun


class Unlabelled(Stage):
    """The features of the items that have no label, in the columns of those that have."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return None

    def requires(self) -> Stage:
        return Features.of(self.job)

    def compute(self) -> Record:
        job, dataset = self.job, self.job.dataset()
        asked = replace(dataset.unlabelled or Dataset([]), encoding=dataset.encoding)
        found = extract_features(
            job.application.medium,
            asked,
            job.recipe,
            cache=job.settings.cache,
            embeddings=Path(job.settings.embeddings),
            track=self.track,
            may_lack_vectors=True,
        )
        if found.rows:
            found = in_vocabulary(found, Features.of(job).load().data["names"])
        data = {
            "dataset": asked.to_record().data,
            "rows": found.rows,
            "failures": list(found.failures.items()),
            "names": found.names,
        }
        return Record(data, {"vectors": found.vectors} if found.rows else {})

    def described(self) -> tuple[Dataset, ItemFeatures]:
        data, arrays = self.load()
        found = ItemFeatures(data["rows"], arrays.get("vectors"), [], dict(data["failures"]), data["names"])
        return Dataset.from_record(Record(data["dataset"], {})), found


class Refit(AfterSplit):
    """The files of the model: what validation chose, fitted on all the items."""

    def requires(self) -> list[Stage]:
        return [*super().requires(), Evaluate.of(self.job), Unlabelled.of(self.job)]

    def compute(self) -> Record:
        experiment, evaluation = self.experiment(), Evaluate.of(self.job).evaluation()
        deployed, examples = evaluation.deployed(experiment), experiment.examples
        try:
            with fitting(deployed) as fit:
                predictor = self.job.problem.fit_deployed(evaluation, experiment)
        except CannotFit:  # on all the items, although it could in each fold
            evaluation.metrics["deployed"] = evaluation.metrics["baseline"]
            deployed, fit.learned_nothing = evaluation.deployed(experiment), True
            predictor = self.job.problem.fit_deployed(evaluation, experiment)
        unlabelled, features = Unlabelled.of(self.job).described()
        if features.rows and experiment.medium.preview_type and not predictor.answers_with_labels:
            predictor = predictor.add(unlabelled.keeping(features.rows).items, features.vectors)  # to be found
        seen = fingerprints(examples.dataset, examples.features)
        files = to_files(
            Description(experiment.application, deployed.method, examples.recipe, examples.vectors.shape[1]),
            Contents(predictor, examples.dataset.schema, examples.features.names, evaluation.chances, seen),
            library=self.job.settings.data_folder,
        )
        contents = {name: as_array(content) for name, content in files.items()}
        return Record({"learned_nothing": fit.learned_nothing}, contents)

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
        return [*super().requires(), Evaluate.of(self.job), Unlabelled.of(self.job), Refit.of(self.job)]

    def compute(self) -> Record:
        job, experiment, evaluation = self.job, self.experiment(), Evaluate.of(self.job).evaluation()
        if evaluation.chances is None:
            return Record({"files": ReviewFiles({}, {}), "counts": {}}, {})
        predictor, setup = Refit.of(job).contents().predictor, evaluation.deployed(experiment).setup
        findings = review(experiment, predictor, evaluation.chances, setup, *Unlabelled.of(job).described())
        files = review_files(findings, experiment, evaluation.metrics, has_media=job.feature_store is not None)
        counts = {"suggested_for": len(findings.unlabelled.items), "suspects": len(findings.suspects)}
        return Record({"files": files, "counts": counts}, {})

    def files(self) -> ReviewFiles:
        return ReviewFiles(*self.load().data["files"])


class Report(AfterSplit):
    """The text of report.html and of metrics.json."""

    def requires(self) -> list[Stage]:
        later = (Evaluate, Unlabelled, Refit, Review)
        return [*super().requires(), *(stage.of(self.job) for stage in later)]

    def later_requires(self) -> list[Stage]:
        return [Fit.of(self.job)]

    def compute(self) -> Record:
        from pipelines.reporting.page import Heading, render_page

        job, application = self.job, self.job.application
        evaluation, spaces = Evaluate.of(job).evaluation(), Fit.of(job).results().spaces
        self._add_later_findings(evaluation.metrics)
        of_sample = job.settings.data_path.is_relative_to(application.sample)
        has_learned = evaluation.metrics["method"] != evaluation.metrics["baseline"]
        sections = (application.report if has_learned else plain_report)(
            report.Report(job.problem, self.experiment(), evaluation, spaces, job.feature_store, of_sample)
        )
        if "suggestions" in evaluation.metrics:
            sections.insert(1, suggestions_section(evaluation.metrics, application.medium.items))
        heading = Heading(application.name, application.title, application.purpose)
        source = "the bundled sample" if of_sample else printable(job.settings.data_path.name)
        page = render_page(heading, job.problem.measure, source, evaluation.metrics, sections)
        metrics = json.dumps(evaluation.metrics, indent=1, allow_nan=False) + "\n"
        return Record({"report.html": page, "metrics.json": metrics}, {})

    def _add_later_findings(self, metrics: Metrics) -> None:
        if Refit.of(self.job).load().data["learned_nothing"]:
            metrics["cautions"].append(
                f"Fitted on all the items, {metrics['deployed']} learned nothing, so the saved model is "
                "in effect the unlearned distance."
            )
        unlabelled, features = Unlabelled.of(self.job).described()
        for row, reason in sorted(features.failures.items()):
            metrics["skipped"].append({"item": unlabelled.items[row].id, "reason": reason})
        metrics["counts"] |= {"skipped": len(metrics["skipped"]), **Review.of(self.job).load().data["counts"]}


STAGES = (ExtractShare, Features, Split, Search, Fit, Evaluate, Unlabelled, Refit, Review, Report, UnlearnedRun)

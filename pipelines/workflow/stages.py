"""Features, split, fit, evaluate, refit and report. Numerical code is imported by the task that runs it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines._errors import InputError
from pipelines.features.given import GIVEN, given_features
from pipelines.readers.dataset import Dataset
from pipelines.readers.text import printable
from pipelines.storage.records import Record, as_array
from pipelines.study.experiment import CannotFit, Experiment
from pipelines.workflow.stage import Job, Stage

if TYPE_CHECKING:
    from pipelines.study import splits


class ExtractShare(Stage):
    """One worker's share of the files, into the cache of single items."""

    @staticmethod
    def depends_on(job: Job) -> Any:
        return job.workers

    def compute(self) -> Record:
        share = self.job.dataset().items[self.part :: self.job.workers]
        return Record(len(self.job.feature_store.fill(share, self.track)), {})


class Features(Stage):
    """The matrix of features, and the items that have a row in it."""

    @staticmethod
    def depends_on(job: Job) -> Any:
        return None

    def requires(self) -> list[Stage]:
        shared_out = self.job.workers > 1 and self.job.recipe != GIVEN
        return [ExtractShare.of(self.job, part) for part in range(self.job.workers)] if shared_out else []

    def compute(self) -> Record:
        dataset = self.job.dataset()
        if self.job.recipe == GIVEN:
            features = given_features(Path(self.job.settings.embeddings), dataset.items)
        else:
            features = self.job.feature_store.features(dataset.items, self.track)
        dataset.skipped += [(dataset.items[row].id, reason) for row, reason in features.failures.items()]
        dataset.items = [dataset.items[row] for row in features.rows]
        return Record({"dataset": dataset.to_json(), "blocks": features.blocks}, {"vectors": features.vectors})


class Split(Stage):
    """The outer folds, and the inner ones of each."""

    @staticmethod
    def depends_on(job: Job) -> Any:
        return [job.settings.split, job.settings.seed]

    def requires(self) -> Stage:
        return Features.of(self.job)

    def compute(self) -> Record:
        from pipelines.study.splits import make_split

        dataset = Dataset.from_json(self.requires().load().data["dataset"])
        return Record(asdict(make_split(dataset, self.job.settings)), {})


class Fit(Stage):
    """Tune and fit every method on one fold's training items, and answer its test items."""

    def requires(self) -> list[Stage]:
        return [Features.of(self.job), Split.of(self.job)]

    def compute(self) -> Record:
        from pipelines.study.fitting import fit_fold

        folds, application = _split(self.job).folds, self.job.application
        return fit_fold(
            _experiment(self.job),
            application.candidates(self.job.settings),
            folds[self.part],
            sign=1 if application.higher_is_better else -1,
            track=self.track,
            label=f"Fitting fold {self.part + 1} of {len(folds)}",
        )


class Evaluate(Stage):
    """The figures. It asks for the fits once the split has said how many there are."""

    def requires(self) -> list[Stage]:
        return [Features.of(self.job), Split.of(self.job)]

    def run(self) -> Iterator[list[Stage]]:
        yield [fit for job in (self.job, *self._swept_jobs().values()) for fit in self._fits(job)]
        super().run()

    def compute(self) -> Record:
        evaluation = self._evaluate(self.job)
        if sweep := self.job.application.sweep(self.job.settings):
            swept = {value: self._evaluate(job).metrics["results"] for value, job in self._swept_jobs().items()}
            curves = {
                method: [results[method][self.job.application.measure] for results in swept.values()]
                for method in evaluation.outcomes
                if all(method in results for results in swept.values())
            }
            evaluation.metrics["curve"] = {"option": sweep[0], "values": list(swept), "results": curves}
        return evaluation.to_record()

    def _swept_jobs(self) -> dict[float, Job]:
        settings = self.job.settings
        option, values = self.job.application.sweep(settings) or ("", ())
        varied = {value: replace(settings, options={**settings.options, option: [value]}) for value in values}
        return {value: replace(self.job, settings=one) for value, one in varied.items()}

    def _fits(self, job: Job) -> list[Stage]:
        return [Fit.of(job, part) for part in range(len(Split.of(job).load().data["folds"]))]

    def _evaluate(self, job: Job) -> Any:
        from pipelines.study.evaluation import evaluate

        application = job.application
        return evaluate(
            _experiment(job),
            application.candidates(job.settings),
            _split(job),
            [fit.load() for fit in self._fits(job)],
            measure=application.measure,
            sign=1 if application.higher_is_better else -1,
        )


class Refit(Stage):
    """The files of the model: what validation chose, fitted on all the items."""

    def requires(self) -> list[Stage]:
        return [Features.of(self.job), Evaluate.of(self.job)]

    def compute(self) -> Record:
        from pipelines.study.evaluation import Evaluation
        from pipelines.study.fitting import fit_quietly

        chosen = Evaluation.from_record(Evaluate.of(self.job).load()).deployed
        try:
            files = fit_quietly(_experiment(self.job).final_model, chosen, set())._files()
        except CannotFit as error:
            raise InputError(f"{self.job.settings.data}: {chosen.method} cannot be fitted. {error}") from None
        return Record(list(files), {name: as_array(content) for name, content in files.items()})


class Report(Stage):
    """The text of report.html and of metrics.json."""

    def requires(self) -> list[Stage]:
        return [Features.of(self.job), Evaluate.of(self.job)]

    def compute(self) -> Record:
        from pipelines.reporting.page import render_page
        from pipelines.study.evaluation import Evaluation

        application, data = self.job.application, Path(self.job.settings.data)
        evaluation = Evaluation.from_record(Evaluate.of(self.job).load())
        sections = application.sections(_experiment(self.job), evaluation, self.job.feature_store.preview)
        source = "the bundled sample" if data == application.sample else printable(data.name)
        page = render_page(application.title, source, evaluation.metrics, sections)
        metrics = json.dumps(evaluation.metrics, indent=1, allow_nan=False) + "\n"
        return Record({"report.html": page, "metrics.json": metrics}, {})


def _experiment(job: Job) -> Experiment:
    data, arrays = Features.of(job).load()
    dataset = Dataset.from_json(data["dataset"])
    return job.application.experiment_type()(job.settings, dataset, arrays["vectors"], data["blocks"], job.recipe)


def _split(job: Job) -> "splits.Split":
    from pipelines.study import splits

    data = Split.of(job).load().data
    return splits.Split(**{**data, "folds": [splits.Fold(**fold) for fold in data["folds"]]})

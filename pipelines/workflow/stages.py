"""Features, split, fit, evaluate, refit and report. Numerical code is imported by the task that runs it."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.io.records import Record, as_array
from pipelines.io.text import printable
from pipelines.media import extraction as extractor
from pipelines.media.describe import describe
from pipelines.study.experiment import CannotFit, Experiment
from pipelines.workflow.stage import Job, Stage

if TYPE_CHECKING:
    from pipelines.study import splits

_NOTES_KEPT = 20


class ExtractShare(Stage):
    """One worker's share of the files, into the cache of single items."""

    @staticmethod
    def depends_on(job: Job) -> Any:
        return job.workers

    def compute(self) -> Record:
        share, store = self.job.dataset().items[self.part :: self.job.workers], self.job.feature_store
        return Record(len(store.fill(share, self.track)) if store else 0, {})


class Features(Stage):
    """The matrix of features, and the items that have a row in it."""

    @staticmethod
    def depends_on(job: Job) -> Any:
        return None

    def requires(self) -> list[Stage]:
        shared_out = self.job.workers > 1 and self.job.feature_store is not None
        return [ExtractShare.of(self.job, part) for part in range(self.job.workers)] if shared_out else []

    def compute(self) -> Record:
        dataset, settings = self.job.dataset(), self.job.settings
        found = describe(dataset, self.job.recipe, Path(settings.cache), Path(settings.embeddings), self.track)
        dataset.skipped += [(dataset.items[row].id, reason) for row, reason in sorted(found.failures.items())]
        if not found.rows:
            name, reason = dataset.skipped[0]
            raise InputError(f"{settings.data}: none of its items can be used, such as {name}: {reason}.")
        noted = [f"{item.id}: {item.note}." for item in dataset.items if item.note]
        dataset.notes += noted[:_NOTES_KEPT] + [f"Likewise for {len(noted) - _NOTES_KEPT:,} more."] * (
            len(noted) > _NOTES_KEPT
        )
        data = {"dataset": dataset.keeping(found.rows).to_record().data, "blocks": found.blocks, "names": found.names}
        return Record(data, {"vectors": found.vectors} | ({} if found.windows is None else {"windows": found.windows}))


class Split(Stage):
    """The outer folds, and the inner ones of each."""

    @staticmethod
    def depends_on(job: Job) -> Any:
        options = [job.settings.options[name] for name in job.application.splitting_options]
        return [job.settings.split, job.settings.seed, options]

    def requires(self) -> Stage:
        return Features.of(self.job)

    def compute(self) -> Record:
        return Record(asdict(self.job.application.split(self.job.settings, _described(self.job)[0])), {})


class Search(Stage):
    """A cluster's piece of a fold's parameter search: some of the candidates, on one inner fold."""

    @staticmethod
    def depends_on(job: Job) -> Any:
        return [Stage.depends_on(job), job.workers]

    @staticmethod
    def pieces(job: Job) -> list[tuple[int, int, list[int]]]:
        """Each part's fold, inner fold and candidates. Candidates are divided only to keep workers busy."""
        from pipelines.study.fitting import share_out

        folds = Split.of(job).load().data["folds"]
        inner = [(outer, place) for outer, fold in enumerate(folds) for place in range(len(fold["inner"]))]
        candidates = job.application.candidates(job.settings, _described(job)[0])
        shares = share_out(candidates, -(-2 * job.workers // len(inner)))
        return [(outer, place, share) for outer, place in inner for share in shares]

    def requires(self) -> list[Stage]:
        return [Features.of(self.job), Split.of(self.job)]

    def compute(self) -> Record:
        from pipelines.study.fitting import validate

        (outer, inner, share), experiment = self.pieces(self.job)[self.part], _experiment(self.job)
        candidates = self.job.application.candidates(self.job.settings, experiment.dataset)
        return validate(experiment, candidates, share, _split(self.job).folds[outer].inner[inner])


class Fit(Stage):
    """Tune and fit every method on one fold's training items, and answer its test items."""

    def requires(self) -> list[Stage]:
        return [Features.of(self.job), Split.of(self.job)]

    def later_requires(self) -> list[Stage]:
        pieces = Search.pieces(self.job) if self.job.on_cluster else []
        return [Search.of(self.job, part) for part, (outer, _, _) in enumerate(pieces) if outer == self.part]

    def compute(self) -> Record:
        from pipelines.study.fitting import fit_fold

        folds, application, experiment = _split(self.job).folds, self.job.application, _experiment(self.job)
        return fit_fold(
            experiment,
            application.candidates(self.job.settings, experiment.dataset),
            folds[self.part],
            searched=[piece.load() for piece in self.later_requires()],
            sign=1 if application.higher_is_better else -1,
            track=self.track,
            label=f"Fitting fold {self.part + 1} of {len(folds)}",
        )


class Evaluate(Stage):
    """The figures. It asks for the fits once the split has said how many there are."""

    def requires(self) -> list[Stage]:
        return [Features.of(self.job), Split.of(self.job)]

    def later_requires(self) -> list[Stage]:
        return [fit for job in (self.job, *self._swept_jobs().values()) for fit in self._fits(job)]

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
        evaluation.metrics |= _experiment(self.job).follow_up(evaluation, _split(self.job), self.track)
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

        application, experiment = job.application, _experiment(job)
        return evaluate(
            experiment,
            application.candidates(job.settings, experiment.dataset),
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

        evaluation = Evaluation.from_record(Evaluate.of(self.job).load())
        chosen, experiment = evaluation.deployed, _experiment(self.job)
        try:
            files = fit_quietly(lambda _: experiment.final_model(evaluation), chosen, set())._files()
        except CannotFit as error:
            raise InputError(f"{self.job.settings.data}: {chosen.method} cannot be fitted. {error}") from None
        return Record(list(files), {name: as_array(content) for name, content in files.items()})


class Report(Stage):
    """The text of report.html and of metrics.json."""

    def requires(self) -> list[Stage]:
        return [Features.of(self.job), Split.of(self.job), Evaluate.of(self.job)]

    def compute(self) -> Record:
        from pipelines.reporting.page import render_page
        from pipelines.study.evaluation import Evaluation

        application, data = self.job.application, Path(self.job.settings.data)
        evaluation = Evaluation.from_record(Evaluate.of(self.job).load())
        report = application.part(application.report)
        sections = report(_experiment(self.job), evaluation, _split(self.job), self.job.feature_store).sections()
        source = "the bundled sample" if data.is_relative_to(application.sample) else printable(data.name)
        page = render_page(application, source, evaluation.metrics, sections)
        metrics = json.dumps(evaluation.metrics, indent=1, allow_nan=False) + "\n"
        return Record({"report.html": page, "metrics.json": metrics}, {})


def _described(job: Job) -> tuple[Dataset, extractor.Features]:
    data, arrays = Features.of(job).load()
    dataset = Dataset.from_record(Record(data["dataset"], {}))
    rows = list(range(len(dataset.items)))
    return dataset, extractor.Features(
        rows, arrays["vectors"], data["blocks"], {}, data["names"], {}, arrays.get("windows")
    )


def _experiment(job: Job) -> Experiment:
    return job.application.part(job.application.experiment)(job.settings, *_described(job), job.recipe)


def _split(job: Job) -> "splits.Split":
    from pipelines.study import splits

    data = Split.of(job).load().data
    return splits.Split(**{**data, "folds": [splits.Fold(**fold) for fold in data["folds"]]})

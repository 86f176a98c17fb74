"""The data's path after reading: features, split, fit and evaluate."""

import math
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets import features
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples
from pipelines.evaluation import splits
from pipelines.evaluation.experiment import Evaluation, Experiment
from pipelines.evaluation.gain import evaluate
from pipelines.evaluation.problem import AnyProblem
from pipelines.evaluation.search import FEW_ITEMS, FoldResults, Trials, fit_fold, share_out, try_candidates
from pipelines.io.records import Record
from pipelines.io.text import counted
from pipelines.media.medium import extract_features
from pipelines.media.repeats import mark_repeats
from pipelines.media.text.encoder import CUT_NOTE
from pipelines.reporting.verdict import judge
from pipelines.workflow.stage import Job, Stage

_NOTES_KEPT = 20


class ExtractShare(Stage):
    """One worker's share of the files, into the cache of single items."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return job.workers

    def compute(self) -> Record:
        store, dataset = self.job.feature_store, self.job.dataset()
        share = [*dataset.items, *(dataset.unlabelled or Dataset([])).items][self.part :: self.job.workers]
        return Record(len(store.fill(share, self.track)) if store else 0, {})


class Features(Stage):
    """The matrix of features, and the items that have a row in it."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return None

    def requires(self) -> list[Stage]:
        if self.job.workers == 1 or self.job.feature_store is None:
            return []
        return [ExtractShare.of(self.job, part) for part in range(self.job.workers)]

    def compute(self) -> Record:
        dataset, settings = self.job.dataset(), self.job.settings
        found = extract_features(
            self.job.application.medium,
            dataset,
            self.job.recipe,
            cache=settings.cache,
            embeddings=Path(settings.embeddings),
            track=self.track,
        )
        dataset.skipped += [(dataset.items[row].id, reason) for row, reason in sorted(found.failures.items())]
        if not found.rows:
            name, reason = dataset.skipped[0]
            raise InputError(f"{settings.data}: none of its items can be used, such as {name}: {reason}.")
        notes = [f"{item.id}: {item.note}." for item in dataset.items if item.note]
        dataset.notes += notes[:_NOTES_KEPT]
        if len(notes) > _NOTES_KEPT:
            dataset.notes.append(f"Likewise for {len(notes) - _NOTES_KEPT:,} more.")
        if n_cut := sum(item.note.startswith(CUT_NOTE) for item in dataset.items):
            dataset.cautions.append(f"The encoder read only the beginning of {counted(n_cut, 'long text')}.")
        arrays = {"vectors": found.vectors}
        if found.windows is not None:
            arrays["windows"] = found.windows
        usable = dataset.keeping(found.rows)
        usable.unlabelled = dataset.unlabelled and Dataset([])  # they have a stage of their own
        mark_repeats(Examples(usable, found), are_natural=self.job.application.medium.repeats_are_natural)
        return Record({"dataset": usable.to_record().data, "blocks": found.blocks, "names": found.names}, arrays)

    def examples(self) -> Examples:
        data, arrays = self.load()
        dataset = Dataset.from_record(Record(data["dataset"], {}))
        rows = list(range(len(dataset.items)))
        found = features.Features(rows, arrays["vectors"], data["blocks"], {}, data["names"], {}, arrays.get("windows"))
        return Examples(dataset, found, self.job.recipe, self.job.settings.seed)


class Split(Stage):
    """The outer folds, and the inner ones of each."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return [job.settings.split, job.settings.seed, job.problem.values()]

    def requires(self) -> Stage:
        return Features.of(self.job)

    def compute(self) -> Record:
        dataset = Features.of(self.job).examples().dataset
        return Record(asdict(self.job.problem.split(dataset, self.job.settings)), {})

    def split(self) -> splits.Split:
        return splits.Split.from_json(self.load().data)


class AfterSplit(Stage):
    def requires(self) -> list[Stage]:
        return [Features.of(self.job), Split.of(self.job)]

    def experiment(self) -> Experiment:
        job, examples = self.job, Features.of(self.job).examples()
        return Experiment(
            application=job.application.name,
            settings=job.settings,
            medium=job.application.medium,
            examples=examples,
            split=Split.of(job).split(),
            candidates=job.candidates(examples.dataset),
            track=self.track,
        )

    def store(self) -> None:
        """On small matrices, the threads of numpy's and of scipy's BLAS spend their time waiting for each other."""
        is_small = len(Split.of(self.job).load().data["groups"]) <= FEW_ITEMS
        with toolkit.own_threads() if is_small else nullcontext():
            super().store()


class _Piece(NamedTuple):
    fold: int
    inner_fold: int
    candidates: list[int]


class Search(AfterSplit):
    """A cluster's piece of a fold's parameter search: some of the candidates, on one inner fold."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return [Stage.depends_on(job), job.workers]

    @staticmethod
    def pieces(experiment: Experiment, workers: int) -> list[_Piece]:
        """One for each part. Candidates are divided only to keep workers busy."""
        folds = experiment.split.folds
        inner_folds = [(outer, inner) for outer, fold in enumerate(folds) for inner in range(len(fold.inner))]
        shares = share_out(experiment.candidates, math.ceil(2 * workers / len(inner_folds)))
        return [_Piece(outer, inner, share) for outer, inner in inner_folds for share in shares]

    def compute(self) -> Record:
        experiment = self.experiment()
        piece = self.pieces(experiment, self.job.workers)[self.part]
        inner = experiment.split.folds[piece.fold].inner[piece.inner_fold]
        return try_candidates(self.job.problem, experiment, piece.candidates, inner).to_record()


class Fit(AfterSplit):
    """Tune and fit every method on one fold's training items, and answer its test items."""

    def later_requires(self) -> list[Stage]:
        if not self.job.on_cluster:
            return []
        pieces = Search.pieces(self.experiment(), self.job.workers)
        return [Search.of(self.job, part) for part, piece in enumerate(pieces) if piece.fold == self.part]

    def compute(self) -> Record:
        problem = self.job.problem
        searched = [Trials.from_record(piece.load(), problem.results_type) for piece in self.later_requires()]
        return fit_fold(problem, self.experiment(), self.part, searched).to_record()

    def results(self) -> FoldResults[Any]:
        return FoldResults.from_record(self.load(), self.job.problem.results_type)


class Evaluate(AfterSplit):
    """The figures. It asks for the fits once the split has said how many there are."""

    def later_requires(self) -> list[Stage]:
        _, swept = self.job.problem.sweep()
        return [fit for problem in (self.job.problem, *swept.values()) for fit in self._fits(problem)]

    def compute(self) -> Record:
        experiment = self.experiment()

        def evaluated(problem: AnyProblem) -> Evaluation[Any]:
            return evaluate(problem, experiment, [fit.results() for fit in self._fits(problem)])

        evaluation = evaluated(self.job.problem)
        flag, swept = self.job.problem.sweep()
        if swept:
            points = [evaluated(problem).metrics["results"] for problem in swept.values()]
            methods = [method for method in evaluation.results if all(method in point for point in points)]
            measure = self.job.problem.measure.name
            evaluation.metrics["curve"] = {
                "option": flag,
                "values": list(swept),
                "results": {method: [point[method][measure] for point in points] for method in methods},
            }
        self.job.problem.follow_up(evaluation, experiment)
        evaluation.metrics["verdict"] = judge(evaluation.metrics).kind
        return evaluation.to_record()

    def evaluation(self) -> Evaluation[Any]:
        return Evaluation.from_record(self.load(), self.job.problem.results_type)

    def _fits(self, problem: AnyProblem) -> list[Fit]:
        job = replace(self.job, application=replace(self.job.application, problem=problem))
        return [Fit.of(job, part) for part in range(len(Split.of(self.job).load().data["folds"]))]

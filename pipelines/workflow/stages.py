"""The tasks that cache the features, the split, the fits and the evaluation."""

import math
from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import Features
from pipelines.datasets.words import Words
from pipelines.encoders.images.tuned import with_tuned
from pipelines.io.records import Record, as_array, write_record
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.problem import AnyProblem
from pipelines.training.reading import Unlabelled, describe_items, describe_unlabelled, describe_words, with_words
from pipelines.training.search import FoldResults, fit_fold
from pipelines.training.splits import InnerFit, Split
from pipelines.training.steps import as_deployed, evaluate
from pipelines.training.trials import FEW_ITEMS, share_out, trials_in, trials_record, try_candidates
from pipelines.training.tuning import tune
from pipelines.training.unmeasured import split_if_possible
from pipelines.workflow.stage import Job, Stage


class ExtractShare(Stage):
    """One worker's share of the files, into the cache of single items."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return job.workers

    def compute(self) -> Record:
        job, dataset = self.job, self.job.dataset()
        share = [*dataset.items, *(dataset.unlabelled or Dataset([])).items][self.part :: job.workers]
        job.application.medium.fill_store(replace(dataset, items=share), job.recipe, job.settings.cache, self.track)
        return Record(len(share), {})


class Describe(Stage):
    """The matrix of features, and the items that have a row in it."""

    folder = "features"

    @staticmethod
    def depends_on(job: Job) -> object:
        return None

    def requires(self) -> list[Stage]:
        if self.job.workers == 1 or self.job.feature_store is None:
            return []
        return [ExtractShare.of(self.job, part) for part in range(self.job.workers)]

    def compute(self) -> Record:
        examples = describe_items(self.job.application, self.job.dataset(), self.job.recipe, self.track)
        return described_record(examples.dataset, examples.features)

    def examples(self) -> Examples:
        return Examples(*described_in(self.load()), self.job.recipe, self.job.settings.seed)


def described_record(dataset: Dataset, features: Features) -> Record:
    about = vars(features) | {"failures": list(features.failures.items()), "notes": {}}
    arrays = {name: about.pop(name) for name in ("vectors", "windows")}
    data = {"dataset": dataset.to_record().data, "features": about}
    return Record(data, {name: array for name, array in arrays.items() if array is not None})


def described_in(record: Record) -> tuple[Dataset, Features]:
    about = record.data["features"] | {"failures": dict(record.data["features"]["failures"]), "vectors": None}
    return Dataset.from_record(Record(record.data["dataset"], {})), Features(**about | record.arrays)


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


class DescribeWords(Stage):
    """The names of the labels as vectors, where they can stand in for examples."""

    folder = "words"

    @staticmethod
    def depends_on(job: Job) -> object:
        return None

    def requires(self) -> list[Stage]:
        return [Describe.of(self.job), DescribeUnlabelled.of(self.job)]

    def compute(self) -> Record:
        job = self.job
        if not job.application.reader_of_names(job.recipe):
            return Record(None, {})
        examples, unlabelled = Describe.of(job).examples(), DescribeUnlabelled.of(job).unlabelled()
        return describe_words(job.application, examples, unlabelled, self.track).to_record()

    def examples(self) -> Examples:
        names, arrays = self.load()
        examples = Describe.of(self.job).examples()
        return with_words(examples, Words(names, **arrays)) if names else examples


class MakeSplit(Stage):
    """The outer folds, and the inner ones of each. There are none if nothing can be measured."""

    folder = "split"

    @staticmethod
    def depends_on(job: Job) -> object:
        return [job.settings.split, job.settings.seed, job.problem.values(), job.application.tunes]

    def requires(self) -> Stage:
        return Describe.of(self.job)

    def compute(self) -> Record:
        return Record(asdict(split_if_possible(self.job.application, Describe.of(self.job).examples())), {})

    def split(self) -> Split:
        return Split.from_json(self.load().data)


class Tune(Stage):
    """The tuned network's weights, and every item's features under it."""

    @staticmethod
    def depends_on(job: Job) -> object:
        return [MakeSplit.depends_on(job), job.application.medium.values()]

    def requires(self) -> list[Stage]:
        return [stage.of(self.job) for stage in (Describe, DescribeUnlabelled, MakeSplit)]

    def compute(self) -> Record:
        job, (fold,) = self.job, MakeSplit.of(self.job).split().folds
        examples, unlabelled = Describe.of(job).examples(), DescribeUnlabelled.of(job).unlabelled()
        recipe, weights, vectors, note = tune(
            job.application, examples, unlabelled, fold.inner[0], self.key, self.track
        )
        labelled, others = np.split(vectors, [len(examples.items)])
        arrays = {"weights": as_array(weights), "labelled": labelled, "unlabelled": others}
        return Record({"recipe": recipe, "note": note}, arrays)


class AfterSplit(Stage):
    def requires(self) -> list[Stage]:
        stages = (Describe, MakeSplit, DescribeWords, *([Tune] if self.job.application.tunes else []))
        return [stage.of(self.job) for stage in stages]

    def experiment(self) -> Experiment:
        job, examples = self.job, DescribeWords.of(self.job).examples()
        if job.application.tunes:
            about, arrays = Tune.of(job).load()
            examples.dataset.notes.append(about["note"])
            features = with_tuned(examples.features, arrays["labelled"])
            examples = replace(examples, features=features, recipe=examples.recipe | {"tuned": about["recipe"]})
        return job.application.experiment(examples, MakeSplit.of(job).split(), self.track)

    def deployed(self, evaluation: Evaluation[Any]) -> tuple[Experiment, Unlabelled]:
        """Return all the items, with the features that the saved model will have."""
        job, unlabelled = self.job, DescribeUnlabelled.of(self.job).unlabelled()
        if job.application.tunes:
            features = with_tuned(unlabelled.features, Tune.of(job).load().arrays["unlabelled"])
            unlabelled = unlabelled._replace(features=features)
        return as_deployed(job.application, self.experiment(), evaluation, unlabelled)

    def store(self) -> None:
        """On small matrices, the threads of numpy's and of scipy's BLAS spend their time waiting for each other."""
        is_small = len(MakeSplit.of(self.job).load().data["groups"]) <= FEW_ITEMS
        with toolkit.own_threads() if is_small else nullcontext():
            super().store()


class _Piece(NamedTuple):
    fit: InnerFit
    candidates: list[int]


class TryCandidates(AfterSplit):
    """A piece of the parameter search: some of the candidates, on one set of training rows."""

    folder = "search"

    @staticmethod
    def depends_on(job: Job) -> object:
        return [Stage.depends_on(job), job.on_cluster and job.workers]

    def compute(self) -> Record:
        experiment = self.experiment()
        fit, candidates = _pieces(self.job, experiment)[self.part]
        return trials_record(try_candidates(self.job.problem, experiment, candidates, [fit]))


def _pieces(job: Job, experiment: Experiment) -> list[_Piece]:
    """Return a piece for each part. Candidates are divided only to keep a cluster's workers busy."""
    fits = experiment.split.inner_fits()
    shares = share_out(experiment, math.ceil(2 * job.workers / len(fits)) if job.on_cluster else 1)
    return [_Piece(fit, share) for fit in fits for share in shares]


class Fit(AfterSplit):
    """Tune and fit every method on one fold's training items, and answer its test items.

    Without a cluster it does the missing pieces of its search itself, and stores them for the folds that share them.
    """

    def later_requires(self) -> list[Stage]:
        return list(self._searches(self.experiment())) if self.job.on_cluster else []

    def compute(self) -> Record:
        problem, experiment = self.job.problem, self.experiment()
        searches = self._searches(experiment)
        done = [search for search in searches if search.complete()]
        known = trials_in((search.load() for search in done), problem.results_type)
        results = fit_fold(problem, experiment, self.part, known)
        for search, fit in searches.items():
            if search not in done:
                write_record(search.path, *trials_record({place: known[place] for place in fit.validations}))
        return results.to_record()

    def _searches(self, experiment: Experiment) -> dict[Stage, InnerFit]:
        return {
            TryCandidates.of(self.job, part): fit
            for part, (fit, _) in enumerate(_pieces(self.job, experiment))
            if any(outer == self.part for outer, _ in fit.validations)
        }

    def results(self) -> FoldResults[Any]:
        return FoldResults.from_record(self.load(), self.job.problem.results_type)


class Evaluate(AfterSplit):
    """The figures. It asks for the fits once the split has said how many there are."""

    def later_requires(self) -> list[Stage]:
        _, swept = self.job.problem.sweep()
        return [fit for problem in (self.job.problem, *swept.values()) for fit in self._fits(problem)]

    def compute(self) -> Record:
        def folds_of(problem: AnyProblem) -> list[FoldResults[Any]]:
            return [fit.results() for fit in self._fits(problem)]

        return evaluate(self.job.problem, self.experiment(), folds_of).to_record()

    def evaluation(self) -> Evaluation[Any]:
        return Evaluation.from_record(self.load(), self.job.problem.results_type)

    def _fits(self, problem: AnyProblem) -> list[Fit]:
        job = replace(self.job, application=replace(self.job.application, problem=problem))
        return [Fit.of(job, part) for part in range(len(MakeSplit.of(self.job).load().data["folds"]))]

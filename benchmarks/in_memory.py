"""An application's evaluation on arrays: no files, no Luigi and no report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pipelines._progress import Step
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Features, Matrix
from pipelines.evaluation.experiment import Evaluation, Experiment
from pipelines.evaluation.gain import evaluate
from pipelines.evaluation.search import fit_fold
from pipelines.media.repeats import mark_repeats
from pipelines.options.flags import as_flag_text
from pipelines.workflow.application import AnyApplication
from pipelines.workflow.registry import find_application


@dataclass
class Run:
    application: AnyApplication
    experiment: Experiment
    evaluation: Evaluation[Any]


def examples_of(vectors: Matrix, labels: Sequence[object], dataset: Dataset | None = None) -> Examples:
    """Rows with a label each, as if they were the user's embeddings. `dataset` may bring items of its own."""
    dataset = dataset or Dataset([Item(str(row), label) for row, label in enumerate(labels)])
    return Examples(dataset, Features(list(range(len(dataset.items))), vectors, [vectors.shape[1]], {}), GIVEN)


def run_in_memory(
    name: str, examples: Examples, *, follow_up: bool = True, references: bool = True, **flags: object
) -> Run:
    """Split, fit and evaluate as the pipeline does. `flags` are the command line's.

    `references` are the methods that are run for comparison only. The gain does not depend on them.
    """
    texts = {flag: as_flag_text(value) for flag, value in flags.items()}
    if examples.recipe == GIVEN:
        texts.setdefault("embeddings", "arrays")
    application = find_application(name).with_texts(texts)
    problem, settings = application.problem, application.settings
    examples.seed = settings.seed
    mark_repeats(examples, are_natural=application.medium.repeats_are_natural)
    candidates = application.methods.candidates(settings, examples.dataset)
    experiment = Experiment(
        application=name,
        settings=settings,
        medium=application.medium,
        examples=examples,
        split=problem.split(examples.dataset, settings),
        candidates=[one for one in candidates if references or one.role != "reference"],
        track=_quietly,
    )
    folds = [fit_fold(problem, experiment, number) for number in range(len(experiment.split.folds))]
    evaluation = evaluate(problem, experiment, folds)
    if follow_up:
        problem.follow_up(evaluation, experiment)
    return Run(application, experiment, evaluation)


def _quietly(steps: Sequence[Step], label: str) -> Iterable[Step]:
    return steps

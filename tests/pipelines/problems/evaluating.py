"""From a test's files to an evaluation in memory, with no Luigi, report or model."""

from pathlib import Path

from benchmarks.in_memory import run_in_memory
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN
from pipelines.io.sources import Sources
from pipelines.media.medium import extract_features
from pipelines.workflow.registry import root_task_type
from tests.datasets import flags_for


def configured(name, **flags):
    return root_task_type(name)(**flags).configured


def read(name, **flags):
    application = configured(name, **flags)
    return application.medium.read(application.settings, Sources())


def split_files(name, **flags):
    """The dataset, and its split."""
    application, dataset = configured(name, **flags), read(name, **flags)
    return dataset, application.problem.split(dataset, application.settings)


def evaluation_of(name, *, follow_up=True, **flags):
    """Every item that is read must have features."""
    application, dataset = configured(name, **flags), read(name, **flags)
    medium, settings = application.medium, application.settings
    recipe = GIVEN if settings.embeddings else medium.recipe(settings) | dataset.recipe
    features = extract_features(
        medium,
        dataset,
        recipe,
        cache=settings.cache,
        embeddings=Path(settings.embeddings),
        track=lambda steps, _: steps,
    )
    assert not features.failures
    examples = Examples(dataset, features, recipe)
    return run_in_memory(name, examples, follow_up=follow_up, **flags)


def evaluate_files(name, **flags):
    """The metrics that `pipelines.run` would give."""
    return evaluation_of(name, **flags).evaluation.metrics


def evaluate_table(name, table, folder, **flags):
    """The metrics that `run_on` would give."""
    return evaluate_files(name, **flags_for(name, table, folder) | flags)

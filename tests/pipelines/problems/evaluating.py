"""From a test's files to an evaluation in memory, with no Luigi, report or model."""

from pipelines.training.reading import read_dataset, read_examples
from pipelines.training.steps import compare_methods
from pipelines.workflow.root import root_task_type
from tests.datasets import flags_for


def configured(name, **flags):
    return root_task_type(name)(**flags).configured


def read(name, **flags):
    return read_dataset(configured(name, **flags))


def split_files(name, **flags):
    """The dataset, and its split."""
    application, dataset = configured(name, **flags), read(name, **flags)
    return dataset, application.problem.split(dataset, application.settings)


def evaluation_of(name, *, follow_up=True, **flags):
    application = configured(name, **flags)
    return compare_methods(application, read_examples(application), follow_up=follow_up)


def evaluate_files(name, **flags):
    """The metrics that `pipelines.run` would give."""
    evaluation = evaluation_of(name, **flags).evaluation
    return evaluation.metrics | evaluation.findings


def evaluate_table(name, table, folder, **flags):
    """The metrics that `run_on` would give."""
    return evaluate_files(name, **flags_for(name, table, folder) | flags)

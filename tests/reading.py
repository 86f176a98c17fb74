"""An application's items as it reads them, without the checks that they are enough to learn from."""

from pipelines.datasets.reading import Reading
from pipelines.datasets.schema import Schema
from pipelines.io.sources import Sources
from pipelines.labels.photos.reading import PhotoReader
from pipelines.model.new_items import read_unlabelled
from pipelines.training.reading import read_dataset
from pipelines.workflow.registry import find_application


def planned(name, **flags):
    return find_application(name).with_flags(**flags)


def read_whole(name, data, sources=None, **flags):
    """With those checks."""
    return read_dataset(planned(name, data=data, **flags), sources)


def read_labelled(name, data, sources=None, *, needs_content=True, **flags):
    plan = planned(name, **{"split": "folds", "embeddings": "" if needs_content else "vectors.npz", **flags})
    return plan.labels.gather(plan.medium, data, Reading.for_training(plan.settings, sources or Sources()))


def read_table(data, sources=None, **flags):
    return read_labelled("table_classification", data, sources, **flags)


def read_photos(data, sources=None, separator="", **fields):
    return PhotoReader(Reading(sources or Sources(), **fields), separator).read(data)


def read_queries(name, data, sources=None, **trained):
    """As for a model, of which `trained` gives the schema."""
    return read_unlabelled(planned(name).medium, data, Reading(sources or Sources(), trained=Schema(**trained)))

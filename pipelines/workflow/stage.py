"""A step after reading: one record in the cache, under a key made of all that decides its content."""

import gc
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import luigi
from threadpoolctl import threadpool_limits

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import GIVEN, Recipe
from pipelines.encoders.encoder import available_threads
from pipelines.io.keys import code_version, content_key
from pipelines.io.records import Record, find_record, read_record, write_record
from pipelines.media.store import FeatureStore
from pipelines.options.settings import Settings
from pipelines.reporting.application import Application
from pipelines.training.problem import AnyProblem
from pipelines.workflow.base import HIDDEN, Task
from pipelines.workflow.read import dataset_path
from pipelines.workflow.registry import find_application


@dataclass(frozen=True)
class Job:
    """An application with its flags, what reading found, and the features that were settled on."""

    application: Application
    dataset_key: str
    recipe: Recipe
    workers: int = 1
    on_cluster: bool = False  # if so, `workers` counts the cluster's
    label_kind: str = ""

    @property
    def settings(self) -> Settings:
        return self.application.settings

    @property
    def problem(self) -> AnyProblem:
        return self.application.problem

    @property
    def feature_store(self) -> FeatureStore | None:
        if self.recipe == GIVEN:
            return None
        return self.application.medium.feature_store(self.recipe, self.settings.cache, self.settings.encoding)

    def dataset(self) -> Dataset:
        return Dataset.from_record(read_record(dataset_path(self.settings.cache, self.dataset_key)))

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"application": [self.application.name, self.application.values()]})

    @classmethod
    def from_json(cls, text: str) -> Self:
        data = json.loads(text)
        name, values = data.pop("application")
        return cls(find_application(name).for_labels(data["label_kind"]).with_values(values), **data)


class Stage(Task):
    task_namespace = "pipelines"
    folder: ClassVar[str] = ""  # in the cache, if that is not named after the class
    key = luigi.Parameter()
    part = luigi.IntParameter(default=0)
    spec = luigi.Parameter(visibility=HIDDEN)

    @classmethod
    def of(cls, job: Job, part: int = 0) -> Self:
        key = content_key(
            code_version(), job.settings.cache_dir, job.dataset_key, job.recipe, cls.depends_on(job), part
        )
        return cls(key=key, part=part, spec=job.to_json())

    @staticmethod
    def depends_on(job: Job) -> object:
        """Return what decides the result, besides the code, the items and the features."""
        settings, application = job.settings, job.application
        own = [
            part.values() for part in (application.medium, application.labels, application.problem, application.methods)
        ]
        return [settings.split, settings.seed, settings.method, settings.params, own]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "job"}

    @cached_property
    def job(self) -> Job:
        return Job.from_json(self.spec)

    @classmethod
    def folder_name(cls) -> str:
        return cls.folder or cls.__name__.lower()

    def later_requires(self) -> list["Stage"]:
        """Return the stages that it can name only once `requires` is complete."""
        return []

    @property
    def path(self) -> Path:
        return self.job.settings.cache / self.folder_name() / f"{self.key}.safetensors"

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.path)

    def complete(self) -> bool:
        return find_record(self.path) is not None

    def load(self) -> Record:
        return read_record(self.path)

    def compute(self) -> Record:
        """Do the stage's work. Its requirements are complete."""
        raise TypeError(f"{self.task_family} is not a task to run by itself.")

    def store(self) -> None:
        write_record(self.path, *self.compute())

    def run(self) -> Iterator[list["Stage"]]:
        later = self.later_requires()
        if later:
            yield later
        workers = self.job.workers
        with limited_threads(max(available_threads() // workers, 1)) if workers > 1 else nullcontext():
            self.store()
        gc.collect(1)  # a few objects that refer to each other hold the stage's large arrays


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    # This is a worker's own process. The variables reach the libraries that it has yet to load.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)))
    with threadpool_limits(threads):
        yield

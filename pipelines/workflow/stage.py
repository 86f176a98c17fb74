"""A step after reading: one record in the cache, under a key made of all that decides its content."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import luigi
from threadpoolctl import threadpool_limits

from pipelines.datasets.dataset import Dataset
from pipelines.io.keys import code_version, content_key
from pipelines.io.records import Record, find_record, read_record, write_record
from pipelines.media.describe import feature_store
from pipelines.media.extraction import FeatureStore, Recipe, available_threads
from pipelines.study.settings import Settings
from pipelines.workflow.application import Application, find_application
from pipelines.workflow.base import Task
from pipelines.workflow.read import read_dataset


@dataclass(frozen=True)
class Job:
    """A run's settings, with what reading found and the features that were settled on."""

    settings: Settings
    dataset_key: str
    recipe: Recipe
    workers: int = 1
    on_cluster: bool = False  # if so, `workers` counts the cluster's

    @property
    def application(self) -> Application:
        return find_application(self.settings.application)

    @property
    def feature_store(self) -> FeatureStore | None:
        return feature_store(self.recipe, Path(self.settings.cache))

    def dataset(self) -> Dataset:
        return read_dataset(self.settings, self.dataset_key)


class Stage(Task):
    task_namespace = "pipelines"
    key = luigi.Parameter()
    part = luigi.IntParameter(default=0)
    spec = luigi.Parameter(visibility=luigi.parameter.ParameterVisibility.HIDDEN)

    @classmethod
    def of(cls, job: Job, part: int = 0) -> Self:
        shared = (code_version(), job.settings.cache, job.dataset_key, job.recipe)
        key = content_key(*shared, cls.depends_on(job), part)
        return cls(key=key, part=part, spec=json.dumps(asdict(job)))

    @staticmethod
    def depends_on(job: Job) -> Any:
        """What decides the result, besides the code, the items and the features."""
        settings = job.settings
        return [settings.split, settings.seed, settings.methods, settings.params, settings.options]

    @cached_property
    def job(self) -> Job:
        data = json.loads(self.spec)
        return Job(**{**data, "settings": Settings(**data["settings"])})

    @classmethod
    def folder_name(cls) -> str:
        return cls.__name__.lower()

    def later_requires(self) -> list["Stage"]:
        """The stages that it can name only once `requires` is complete."""
        return []

    def output(self) -> luigi.LocalTarget:
        folder = Path(self.job.settings.cache) / self.folder_name()
        return luigi.LocalTarget(folder / f"{self.key}.safetensors")

    def complete(self) -> bool:
        return find_record(Path(self.output().path)) is not None

    def load(self) -> Record:
        return read_record(Path(self.output().path))

    def compute(self) -> Record:
        """The stage's work. Its requirements are complete."""
        raise TypeError(f"{self.task_family} is not a task to run by itself.")

    def store(self) -> None:
        write_record(Path(self.output().path), *self.compute())

    def run(self) -> Iterator[list["Stage"]]:
        if later := self.later_requires():
            yield later
        workers = self.job.workers
        with limited_threads(max(available_threads() // workers, 1)) if workers > 1 else nullcontext():
            self.store()


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    # This is a worker's own process. The variables reach the libraries that it has yet to load.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)))
    with threadpool_limits(threads):
        yield

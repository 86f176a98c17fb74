"""The first task. All later ones are keyed by what it read."""

import hashlib
import json
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import luigi

from pipelines._errors import InputError, PipelineError
from pipelines.datasets.dataset import Dataset
from pipelines.io.atomic import write_atomically
from pipelines.io.keys import code_version, content_key
from pipelines.io.records import find_record, pack, read_record, write_record
from pipelines.io.sources import Sources, unchanged
from pipelines.study.settings import Settings
from pipelines.workflow.application import find_application
from pipelines.workflow.base import Task

_SHARED_READING = (
    "application",
    "data",
    "embeddings",
    "label_column",
    "group_column",
    "group_pattern",
    "split",
)


class Read(Task):
    """List the items and their labels. It stays complete until a file or folder that it looked at changes."""

    task_namespace = "pipelines"
    key = luigi.Parameter()
    request = luigi.Parameter(visibility=luigi.parameter.ParameterVisibility.HIDDEN)

    @classmethod
    def of(cls, settings: Settings) -> "Read":
        options = {name: settings.options[name] for name in find_application(settings.application).reading_options}
        shared = {name: getattr(settings, name) for name in (*_SHARED_READING, "cache")}
        request = asdict(Settings(**shared, options=options))
        return cls(key=content_key(code_version(), request), request=json.dumps(request))

    @cached_property
    def settings(self) -> Settings:
        return Settings(**json.loads(self.request))

    def output(self) -> luigi.LocalTarget:
        # Not keyed by the code's version: the remembered hashes of the files outlive an upgrade.
        name = content_key(self.request)
        return luigi.LocalTarget(Path(self.settings.cache) / "read" / f"{name}.safetensors")

    def complete(self) -> bool:
        record = find_record(Path(self.output().path))
        try:
            return bool(
                record
                and record.data["key"] == self.key
                and find_record(dataset_path(self.settings, record.data["dataset"]))
                and unchanged(record.data["sources"])
            )
        except PipelineError:
            return False  # `run` will say why

    def run(self) -> None:
        settings, earlier = self.settings, find_record(Path(self.output().path))
        if not Path(settings.data).exists():
            raise InputError(f"{settings.data} does not exist.")
        sources = Sources(earlier.data["sources"] if earlier else None)
        vectors = settings.embeddings and sources.digest(sources.use(Path(settings.embeddings)))
        dataset = find_application(settings.application).read(settings, sources)
        content = pack(*dataset.to_record())
        dataset_key = content_key(settings.application, hashlib.sha256(content).hexdigest(), vectors)
        write_atomically(dataset_path(settings, dataset_key), content, durable=False)
        found = {"dataset": dataset_key, "recipe": dataset.about.get("recipe", {})}
        write_record(Path(self.output().path), {"key": self.key, "sources": sources.state, **found})

    def findings(self) -> tuple[str, dict[str, Any]]:
        """The dataset's key, and what the data adds to the recipe of its features."""
        data = read_record(Path(self.output().path)).data
        return data["dataset"], data["recipe"]


def read_dataset(settings: Settings, key: str) -> Dataset:
    return Dataset.from_record(read_record(dataset_path(settings, key)))


def dataset_path(settings: Settings, key: str) -> Path:
    return Path(settings.cache) / "datasets" / f"{key}.safetensors"

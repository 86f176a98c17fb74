"""The first task. All later ones are keyed by what it read."""

import hashlib
import json
from pathlib import Path

import luigi

from pipelines._errors import PipelineError
from pipelines.datasets.features import Recipe
from pipelines.io.atomic import write_atomically
from pipelines.io.keys import code_version, content_key, names_path
from pipelines.io.records import find_record, pack, read_record, write_record
from pipelines.io.sources import Sources, unchanged
from pipelines.reporting.application import Application
from pipelines.training.reading import read_dataset
from pipelines.workflow.base import HIDDEN, Task
from pipelines.workflow.registry import find_application
from pipelines.workflow.upstream import are_complete, upstream_tasks


class Read(Task):
    """List the items and their labels. It stays complete until a file or folder that it looked at changes."""

    task_namespace = "pipelines"
    key = luigi.Parameter()
    request = luigi.Parameter(visibility=HIDDEN)
    upstream = luigi.Parameter(default="")

    @classmethod
    def of(cls, application: Application, upstream: str = "") -> "Read":
        items = application.medium.values() | application.labels.values()
        request = [application.name, application.settings.for_reading().values() | items]
        return cls(key=content_key(code_version(), request), request=json.dumps(request), upstream=upstream)

    @property
    def application(self) -> Application:
        name, values = json.loads(self.request)
        return find_application(name).with_values(values)

    def requires(self) -> list[luigi.Task]:
        return upstream_tasks(self.upstream)

    def output(self) -> luigi.LocalTarget:
        # Not keyed by the code's version: the remembered hashes of the files outlive an upgrade.
        return luigi.LocalTarget(self.application.settings.cache / "read" / f"{content_key(self.request)}.safetensors")

    def complete(self) -> bool:
        record = find_record(Path(self.output().path))
        if not record or record.data["key"] != self.key or not are_complete(self.upstream):
            return False
        if not find_record(dataset_path(self.application.settings.cache, record.data["dataset"])):
            return False
        try:
            return unchanged(record.data["sources"])
        except PipelineError:
            return False  # `run` will say why

    def run(self) -> None:
        application = self.application
        settings = application.settings
        earlier = find_record(Path(self.output().path))
        names = names_path(settings.cache, settings.data_path)
        sources = Sources(earlier.data["sources"] if earlier else None, settings.encoding, settings.exclude, names)
        dataset = read_dataset(application, sources)
        embeddings = sources.digest(sources.use(Path(settings.embeddings))) if settings.embeddings else ""
        content = pack(*dataset.to_record())
        dataset_key = content_key(application.name, hashlib.sha256(content).hexdigest(), embeddings)
        write_atomically(dataset_path(settings.cache, dataset_key), content, durable=False)
        found = {"dataset": dataset_key, "recipe": dataset.recipe, "label_kind": dataset.schema.label_kind}
        write_record(Path(self.output().path), {"key": self.key, "sources": sources.state, **found})

    def findings(self) -> tuple[str, Recipe, str]:
        """Return the dataset's key, what the data adds to the recipe of its features, and its kind of labels."""
        data = read_record(Path(self.output().path)).data
        return data["dataset"], data["recipe"], data["label_kind"]


def dataset_path(cache: Path, key: str) -> Path:
    return cache / "datasets" / f"{key}.safetensors"

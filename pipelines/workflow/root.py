"""The root task: an application's flags, and the way from them to a filled --out."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import luigi

from pipelines.io.keys import cache_folder
from pipelines.media.extraction import Recipe
from pipelines.media.given import GIVEN
from pipelines.study.settings import Settings, parse_choice, parse_list, parse_params, parse_path, parse_whole
from pipelines.workflow.application import Application
from pipelines.workflow.base import EXPECTED_FAILURES, Command, Flag
from pipelines.workflow.cluster import check_cluster, open_cluster
from pipelines.workflow.publishing import check_destination, is_published, print_summary, publish
from pipelines.workflow.read import Read
from pipelines.workflow.spreading import spread
from pipelines.workflow.stage import Job, Stage
from pipelines.workflow.stages import Refit, Report


class PipelineTask(Command):
    application: ClassVar[Application]
    workers: int | None = None  # `pipelines.run` sets it; on the command line it is Luigi's own flag

    data = Flag("A file or folder. Default: the bundled sample.")
    out = Flag("Where report.html, metrics.json and model/ go. Default: reports/<application>.")
    method = Flag("The methods to learn with, separated by commas. Default: the application's own.")
    params = Flag('Their parameters as JSON, for all or by method. A list is searched: {"n_components": [16, 64]}.')
    features = Flag(
        "How items are described: classic, pretrained (by a network), or auto for the best at hand.", "auto"
    )
    backbone = Flag("The hub name, folder or ONNX file that pretrained features use.")
    embeddings = Flag("Your own vectors, keyed by item (.npz, CSV or JSONL), in place of extraction.")
    label_column = Flag("The column that holds the labels.")
    group_column = Flag("Items with one value in this column never straddle a split.")
    group_pattern = Flag("A regular expression that cuts the group out of that column, or out of the id.")
    split = Flag("auto follows a given split, else makes folds; folds ignores one; time tests on later items.", "auto")
    seed = Flag("Seeds the splits and the methods.", "0")
    cache_dir = Flag("Where finished steps are kept. Default: the user's cache folder.")
    cluster = Flag("Run the heavy steps on Dask workers: local starts some here, tcp://host:port joins a scheduler.")

    def options(self) -> dict[str, Any]:
        """The application's own flags, parsed."""
        return {}

    def data_path(self) -> str:
        return parse_path(self.data) or str(self.application.sample)

    @property
    def destination(self) -> Path:
        return Path(parse_path(self.out or f"reports/{self.application.name}"))

    @property
    def settings(self) -> Settings:
        return Settings(
            application=self.application.name,
            data=self.data_path(),
            cache=str(cache_folder(self.cache_dir)),
            methods=parse_list(self.method.lower()),
            params=parse_params(self.params),
            features=parse_choice("--features", self.features, ("auto", "classic", "pretrained")),
            backbone=self.backbone,
            embeddings=parse_path(self.embeddings),
            label_column=self.label_column,
            group_column=self.group_column,
            group_pattern=self.group_pattern,
            split=parse_choice("--split", self.split, ("auto", "folds", "time")),
            seed=parse_whole("--seed", self.seed, 0, 2**32 - 1),
            options=self.options(),
        )

    def requires(self) -> list[Read]:
        return [] if self._refusal else [Read.of(self.settings)]  # `run` will say why

    def output(self) -> list[luigi.LocalTarget]:
        return [luigi.LocalTarget(self.destination / name) for name in ("report.html", "metrics.json", "model")]

    def complete(self) -> bool:
        try:
            if not Path(self.settings.data).exists():
                return False
            _ = self._recipe  # settled here, before any worker is forked, so that all of them inherit it
            if not Read.of(self.settings).complete():
                return False
            return is_published(self.destination, *(stage.load() for stage in self._last_stages()))
        except EXPECTED_FAILURES:
            return False

    def run(self) -> Iterator[list[Stage]]:
        if self._refusal:
            raise self._refusal
        settings, (report, model) = self.settings, self._last_stages()
        self.application.candidates(settings, report.job.dataset())  # a mistyped method is refused before long steps
        if self.cluster and not (report.complete() and model.complete()):
            with open_cluster(self.cluster) as cluster:
                job = replace(report.job, workers=cluster.size(), on_cluster=True)
                spread([Report.of(job), Refit.of(job)], cluster, self.track)
        yield [report, model]
        publish(self.destination, report.load(), model.load(), Path(settings.cache))

    @cached_property
    def _refusal(self) -> BaseException | None:
        """What can be seen to be wrong before any file is read."""
        try:
            Read.of(self.settings)
            check_destination(self.destination)
            if self.cluster:
                check_cluster(self.cluster)
        except EXPECTED_FAILURES as error:
            return error
        return None

    @cached_property
    def _recipe(self) -> Recipe:
        return GIVEN if self.embeddings else self.application.choose_recipe(self.settings)

    def _last_stages(self) -> tuple[Stage, Stage]:
        workers = self.workers or luigi.interface.core().workers
        dataset_key, details = Read.of(self.settings).findings()
        job = Job(self.settings, dataset_key, GIVEN if self.embeddings else self._recipe | details, workers)
        return Report.of(job), Refit.of(job)


@PipelineTask.event_handler(luigi.Event.SUCCESS)
@PipelineTask.event_handler(luigi.Event.DEPENDENCY_PRESENT)
def _sum_up(task: PipelineTask) -> None:
    print_summary(task.destination, json.loads((task.destination / "metrics.json").read_bytes()))

"""The root task: an application's flags, and the way from them to a filled --out."""

import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import luigi

from pipelines._errors import DataChanged
from pipelines.datasets.features import Recipe
from pipelines.io.sources import DECISION_STORE
from pipelines.labels.decisions import keep_for_run
from pipelines.options import parsers
from pipelines.options.flags import Flag, as_flag_text
from pipelines.options.settings import Settings
from pipelines.reporting.application import Application
from pipelines.training.tuning import network_to_tune
from pipelines.workflow.base import NamedTask, SwitchParameter, TextParameter
from pipelines.workflow.cluster import CLUSTER_HELP, check_cluster, open_cluster
from pipelines.workflow.final_stages import Refit, Review, UnmeasuredRun, WriteReport
from pipelines.workflow.predict import Predict
from pipelines.workflow.publishing import Finished, check_destination, is_published, print_summary, publish
from pipelines.workflow.read import Read
from pipelines.workflow.registry import declare, find_application
from pipelines.workflow.spreading import spread
from pipelines.workflow.stage import Job, Stage
from pipelines.workflow.stages import MakeSplit
from pipelines.workflow.terminal import EXPECTED_FAILURES

_ROOTS: dict[str, type["PipelineTask"]] = {}


class PipelineTask(NamedTask):
    """A subclass sets `application`, and gets a Luigi parameter for each flag of that."""

    application: ClassVar[Application]

    out = TextParameter("Where report.html, metrics.json, model/ and review/ go. Default: reports/<application>.")
    cluster = TextParameter(CLUSTER_HELP)

    def __init_subclass__(cls) -> None:
        if "application" in vars(cls):
            purpose = cls.application.purpose or sys.modules[cls.__module__].__doc__ or ""
            cls.application = replace(cls.application, purpose=purpose.partition("\n")[0])
            declare(cls.application)
            _ROOTS[cls.application.name] = cls
            shared = Settings().flags()
            cls.take_flags({name: one for name, one in cls.application.flags().items() if name not in shared})
            Predict.take_flags(*cls.application.predict_flags())

    @classmethod
    def take_flags(cls, flags: Mapping[str, Flag]) -> None:
        for name, flag in flags.items():
            is_switch = flag.parse is parsers.yes_or_no
            cls.add_parameter(
                name, SwitchParameter(flag.help) if is_switch else TextParameter(flag.help, flag.default or "")
            )

    def given_flags(self) -> dict[str, str]:
        """Return the text of the flags that differ from their defaults."""
        texts = {name: as_flag_text(getattr(self, name) or "") for name in self.flags()}
        given = {name: text for name, text in texts.items() if text != self.flags()[name].default_text}
        # The default cache is looked up now, as the environment may have changed since the import.
        return {"data": str(self.application.sample), "cache_dir": ""} | given

    @cached_property
    def configured(self) -> Application:
        """The application with this task's flags."""
        return self.application.with_texts(self.given_flags() | {"decisions": self._decisions})

    @property
    def destination(self) -> Path:
        return parsers.absolute(self.out or f"reports/{self.application.name}")

    def requires(self) -> list[Read]:
        return [] if self._refusal else [self._read]  # `run` will say why

    def output(self) -> list[luigi.LocalTarget]:
        return [luigi.LocalTarget(self.destination / name) for name in ("report.html", "metrics.json", "model")]

    def provided_path(self) -> str:
        """Return what stands for this task where it is given in place of a path."""
        return str(self.destination / "model")

    def complete(self) -> bool:
        try:
            if not self.configured.settings.data_path.exists():
                return False
            _ = self._recipe  # settled here, before any worker is forked, so that all of them inherit it
            if not self._read.complete():
                return False
            job = self._job()
            return is_published(self.destination, _finished(job))
        except EXPECTED_FAILURES:
            return False

    def run(self) -> Iterator[list[Stage]]:
        if self._refusal:
            raise self._refusal
        job = self._job()
        job.application.check(job.dataset(), job.recipe)
        if job.application.tunes:
            network_to_tune(job.application, job.recipe)
        split = MakeSplit.of(job)
        if self.cluster and not (split.complete() and all(stage.complete() for stage in _last_stages(job))):
            with open_cluster(self.cluster) as cluster:
                spread_job = replace(job, workers=cluster.size(), on_cluster=True)
                spread([MakeSplit.of(spread_job)], cluster, self.track)
                spread(_last_stages(spread_job), cluster, self.track)
        yield [split]
        yield _last_stages(job)
        if not self._read.complete():
            raise DataChanged(job.settings.data)
        publish(self.destination, _finished(job))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "configured"}

    @property
    def _read(self) -> Read:
        return Read.of(self.configured, self.upstream)

    @cached_property
    def _decisions(self) -> str:
        """The store is read once, and before any worker starts, so that all of them see the same decisions."""
        settings = self.application.with_texts(self.given_flags()).settings
        store = self.destination / DECISION_STORE
        return keep_for_run(store, self.application.name, settings.data_path, settings.cache)

    @cached_property
    def _refusal(self) -> BaseException | None:
        """What can be seen to be wrong before any file is read."""
        try:
            _ = self.configured
            check_destination(self.destination)
            if self.cluster:
                check_cluster(self.cluster)
        except EXPECTED_FAILURES as error:
            return error
        return None

    @cached_property
    def _recipe(self) -> Recipe:
        return self.configured.recipe()

    @cached_property
    def _recipes(self) -> dict[str, Recipe]:
        """By what reading found. Each is settled once, as that may take a call to the hub."""
        return {}

    def _job(self) -> Job:
        dataset_key, found, label_kind = self._read.findings()
        if (key := json.dumps(found)) not in self._recipes:
            self._recipes[key] = self.configured.recipe_for_data(self._recipe, found)
        return Job(
            self.configured.for_labels(label_kind),
            dataset_key,
            self._recipes[key],
            self.n_workers,
            label_kind=label_kind,
        )


def root_task_type(name: str) -> type[PipelineTask]:
    return _ROOTS[find_application(name).name]


def _last_stages(job: Job) -> list[Stage]:
    is_measured = MakeSplit.of(job).split().folds
    return [stage.of(job) for stage in ((WriteReport, Refit, Review) if is_measured else (UnmeasuredRun,))]


def _finished(job: Job) -> Finished:
    if not MakeSplit.of(job).split().folds:
        return Finished(*UnmeasuredRun.of(job).parts(), job.application)
    return Finished(WriteReport.of(job).load(), Refit.of(job).load(), Review.of(job).load(), job.application)


PipelineTask.take_flags({name: one for name, one in Settings().flags().items() if name != "decisions"})


@PipelineTask.event_handler(luigi.Event.SUCCESS)
@PipelineTask.event_handler(luigi.Event.DEPENDENCY_PRESENT)
def _sum_up(task: PipelineTask) -> None:
    print_summary(task.destination, json.loads((task.destination / "metrics.json").read_bytes()))

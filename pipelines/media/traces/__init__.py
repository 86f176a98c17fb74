"""Failing runs of a program: call counts, stack frames and errors."""

from dataclasses import dataclass
from pathlib import Path

from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Recipe
from pipelines.datasets.reading import Reading
from pipelines.encoders.encoder import Encoder, unknown_recipe
from pipelines.encoders.traces import EventCounter
from pipelines.media.medium import Medium, without_backbone
from pipelines.media.traces.reading import open_runs
from pipelines.options.settings import Settings

TRACES: Recipe = {"medium": "trace", "name": "trace", "version": 1}


@dataclass(frozen=True, kw_only=True)
class Traces(Medium):
    items = "runs"
    repeats_are_natural = True

    def open(self, path: Path, reading: Reading) -> Catalogue:
        return open_runs(path, reading)

    def prepare_training(self, dataset: Dataset, data: Path, reading: Reading) -> None:
        if reading.split == "time" and all(item.time is None and not item.path for item in dataset.items):
            dataset.notes.append("The runs have no times, so they are taken to be listed from earliest to latest.")
            for index, item in enumerate(dataset.items):
                item.time = index

    def encoder(self, recipe: Recipe) -> Encoder:
        if recipe not in (TRACES, GIVEN):
            raise unknown_recipe(recipe)
        return EventCounter()

    def recipe(self, settings: Settings) -> Recipe:
        return without_backbone(TRACES, settings, "traces")

    def show(self, examples: Examples, row: int) -> str:
        item = examples.items[row]
        return " · ".join(filter(None, (f"{item.label} ({item.id})", self.summary(examples, row))))

    def summary(self, examples: Examples, row: int) -> str:
        run = examples.items[row].content or {}
        parts = [
            str(run.get("error", ""))[:100],
            " ← ".join(run.get("frames", [])[:3])[:160],
            f"{sum(run['calls'].values()):,.0f} calls" if run.get("calls") else "",
        ]
        return " · ".join(filter(None, parts))

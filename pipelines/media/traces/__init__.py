"""Failing runs of a program: call counts, stack frames and errors."""

from dataclasses import dataclass
from pathlib import Path

from pipelines._progress import Track
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.labels import drop_unlabelled
from pipelines.io.sources import Sources
from pipelines.media.medium import Medium, Reading, unknown_recipe, without_backbone
from pipelines.media.traces.events import count_events
from pipelines.media.traces.reading import RunReader
from pipelines.media.traces.weighting import EventWeighting
from pipelines.media.transformers import Transformer
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup

TRACES: Recipe = {"medium": "trace", "name": "trace", "version": 1}


@dataclass(frozen=True, kw_only=True)
class Traces(Medium):
    """Runs with their bug. A metric sees their commonest events."""

    items = "runs"
    repeats_are_natural = True

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        reader = RunReader(*settings.columns, needs_trace=not settings.embeddings, corrections=settings.corrections)
        return reader.read(settings.data_path, sources)

    def read_queries(self, path: Path, reading: Reading) -> Dataset:
        return Dataset(RunReader(needs_trace=not reading.has_embeddings).runs(path, reading.sources, labelled=False))

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        reader = RunReader(*reading.columns, needs_trace=not reading.has_embeddings)
        return drop_unlabelled(Dataset(reader.runs(path, reading.sources, labelled=True)))

    def recipe(self, settings: Settings) -> Recipe:
        return without_backbone(TRACES, settings, "traces")

    def extract(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> Features:
        if recipe != TRACES:
            raise unknown_recipe(recipe)
        return count_events([item.content for item in dataset.items])

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [EventWeighting.fit(train.vectors, tf_idf=bool(setup.tf_idf))]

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

"""From a recipe to the features that it stands for."""

from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.features.extractor import Features, FeatureStore, Recipe, Track
from pipelines.features.given import GIVEN, given_features
from pipelines.features.image_recipes import build_image_extractor
from pipelines.readers.dataset import Dataset

# Saved models hold vectors of these versions: a change to what is computed needs a new one beside the old.
TABLE: Recipe = {"medium": "table", "name": "table", "version": 1}
TERMS: Recipe = {"medium": "text", "name": "word-count", "version": 1}
TRACES: Recipe = {"medium": "trace", "name": "trace", "version": 1}
_EXTRACTORS = {"image": build_image_extractor}


def feature_store(recipe: Recipe, cache: Path) -> FeatureStore | None:
    """The cache of single files, for the media that are costly to decode."""
    build = _EXTRACTORS.get(recipe.get("medium", ""))
    return FeatureStore(cache, recipe, build) if build else None


def describe(dataset: Dataset, recipe: Recipe, cache: Path, embeddings: Path, track: Track) -> Features:
    """Describe each item that has no fault."""
    faults = {row: item.fault for row, item in enumerate(dataset.items) if item.fault}
    rows = [row for row in range(len(dataset.items)) if row not in faults]
    if not rows:
        return Features([], None, [], faults)
    found = _describe(dataset.keeping(rows), recipe, cache, embeddings, track)
    failures = faults | {rows[row]: reason for row, reason in found.failures.items()}
    return replace(found, rows=[rows[row] for row in found.rows], failures=failures)


def _describe(dataset: Dataset, recipe: Recipe, cache: Path, embeddings: Path, track: Track) -> Features:
    if recipe == GIVEN:
        return given_features(embeddings, dataset.items)
    if store := feature_store(recipe, cache):
        return store.features(dataset.items, track)
    if recipe == TABLE and dataset.values is not None:
        return Features(list(range(len(dataset.items))), dataset.values, [dataset.values.shape[1]], {})
    if TERMS.items() <= recipe.items():
        from pipelines.features.terms import count_terms

        return count_terms([item.content for item in dataset.items], recipe["language"], track)
    if recipe == TRACES:
        from pipelines.features.trace_events import count_events

        return count_events([item.content for item in dataset.items])
    raise InputError(f"This release does not know the features {recipe}. Upgrade mlcore-pipelines.")

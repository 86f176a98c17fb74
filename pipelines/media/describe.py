"""From a recipe to the features that it stands for."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.media.copies import unite_copies
from pipelines.media.extraction import Features, FeatureStore, Recipe, Track
from pipelines.media.given import GIVEN, given_features

# Saved models hold vectors of these versions: a change to what is computed needs a new one beside the old.
TABLE: Recipe = {"medium": "table", "name": "table", "version": 1}
TERMS: Recipe = {"medium": "text", "name": "word-count", "version": 1}
TRACES: Recipe = {"medium": "trace", "name": "trace", "version": 1}
FACES: Recipe = {"medium": "face", "name": "classic", "version": 1}
LAYOUT: Recipe = {"medium": "layout", "name": "classic", "version": 1}
MUSIC: Recipe = {"medium": "music", "name": "classic", "version": 1}
RECORDINGS: Recipe = {"name": "classic", "version": 1}  # reading tells the medium: video or sensors
_EXTRACTORS = {
    "image": "images.recipes:build_image_extractor",
    "face": "faces.descriptors:FaceExtractor",
    "layout": "images.layout:LayoutExtractor",
    "music": "audio.descriptors:MusicExtractor",
    "video": "recordings.motion:MotionExtractor",
    "sensors": "recordings.signals:SignalExtractor",
}


def feature_store(recipe: Recipe, cache: Path) -> FeatureStore | None:
    """The cache of single files, for the media that are costly to decode."""
    if (name := _EXTRACTORS.get(recipe.get("medium", ""))) is None or recipe.get("version") != 1:
        return None
    return FeatureStore(cache, recipe, lambda own: resolve_name(f"pipelines.media.{name}")(own))


def describe(dataset: Dataset, recipe: Recipe, cache: Path, embeddings: Path, track: Track) -> Features:
    """Describe each item that has no fault, and give it any note that arises."""
    faults = {row: item.fault for row, item in enumerate(dataset.items) if item.fault}
    rows = [row for row in range(len(dataset.items)) if row not in faults]
    if not rows:
        return Features([], None, [], faults)
    found = _describe(dataset.keeping(rows), recipe, cache, embeddings, track)
    failures = faults | {rows[row]: reason for row, reason in found.failures.items()}
    for row, note in found.notes.items():
        dataset.items[rows[row]].note = note
    return replace(found, rows=[rows[row] for row in found.rows], failures=failures)


def _describe(dataset: Dataset, recipe: Recipe, cache: Path, embeddings: Path, track: Track) -> Features:
    if recipe == GIVEN:
        return given_features(embeddings, dataset.items)
    if store := feature_store(recipe, cache):
        return unite_copies(dataset.items, store.features(dataset.items, track))
    if recipe == TABLE and dataset.values is not None:
        return Features(list(range(len(dataset.items))), dataset.values, [dataset.values.shape[1]], {})
    if TERMS.items() <= recipe.items():
        from pipelines.media.text.terms import count_terms

        return count_terms([item.content for item in dataset.items], recipe["language"], track)
    if recipe == TRACES:
        from pipelines.media.traces.events import count_events

        return count_events([item.content for item in dataset.items])
    raise InputError(f"This release does not know the features {recipe}. Upgrade mlcore-pipelines.")

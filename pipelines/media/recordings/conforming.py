"""Describing sensor recordings again, in the units of training and turned as its devices were."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pipelines._errors import UnreadableItem
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.spelling import label_key
from pipelines.encoders.sensors.channels import find_triples
from pipelines.encoders.sensors.statistics import SignalEncoder
from pipelines.media.recordings.scales import Factors, find_common_factors, find_factors
from pipelines.media.recordings.sensors import recipe_signals
from pipelines.media.recordings.turning import Namer, TurnSearch, turn_angle
from pipelines.media.recordings.wear import Wear


@dataclass
class _Recording:
    """The windows of all the items that are cut from one file. The file is read again only if they must change."""

    recipe: Recipe
    encoding: str
    items: dict[int, Item] = field(default_factory=dict)  # by row
    positions: dict[int, np.ndarray] = field(default_factory=dict)  # of each row's windows among the features
    vectors: np.ndarray = field(default_factory=lambda: np.empty(0))
    factors: Factors = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    fault: str = ""

    @property
    def levels(self) -> Wear:
        return Wear.of(self.vectors, self.recipe)

    def convert(self, factors: Factors) -> None:
        self.factors = {sensor: factor for sensor, factor in factors.items() if factor != 1}
        if self.factors:
            self.vectors = self._describe(np.arange(len(self.vectors)), np.eye(3))
            changes = ", ".join(f"its {sensor} by {factor:.3g}" for sensor, factor in self.factors.items())
            self.notes.append(f"it was converted to the units of training by multiplying {changes}")

    def turn_back(self, wear: Wear, name: Namer) -> None:
        rotation = TurnSearch(wear, self.vectors, self._describe, name).find() if wear.is_directed else None
        if rotation is not None:
            self.vectors = self._describe(np.arange(len(self.vectors)), rotation)
            self.notes.append(
                f"the device was worn another way round, and was turned back by {turn_angle(rotation):.0f}°"
            )

    def _describe(self, windows: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        change = np.eye(len(self.recipe["channels"]))
        for sensor, indices in find_triples(self.recipe["channels"]).items():
            change[np.ix_(indices, indices)] = self.factors.get(sensor, 1.0) * rotation
        every, chosen = self._windows
        return SignalEncoder(self.recipe).describe_changed(every, chosen[windows], change).astype(np.float32)

    @cached_property
    def _windows(self) -> tuple[np.ndarray, np.ndarray]:
        """All the file's windows, and the indices of the items' own: those that lie most within each segment."""
        path = Path(next(iter(self.items.values())).path)
        windows, spans = SignalEncoder(self.recipe).cut(recipe_signals(path, self.recipe, self.encoding).values)
        chosen = []
        for row, item in self.items.items():
            start, end = item.content or (0, np.inf)
            overlaps = np.minimum(spans[:, 1], end) - np.maximum(spans[:, 0], start)
            chosen.append(np.sort(np.argsort(-overlaps, kind="stable")[: len(self.positions[row])]))
        return windows, np.concatenate(chosen)


def in_common_units(dataset: Dataset, features: Features, recipe: Recipe) -> Features:
    """Convert the training recordings that have other units than most."""
    recordings = _recordings(dataset, features, recipe)
    for recording, found in zip(recordings, find_common_factors([one.levels for one in recordings]), strict=True):
        if isinstance(found, UnreadableItem):
            recording.fault = str(found)
        else:
            recording.convert(found)
    return _gathered(recordings, features)


def as_in_training(dataset: Dataset, features: Features, wear: Wear, name: Namer) -> Features:
    """Convert and turn new recordings. Those for which that cannot be done safely become failures."""
    recordings = _recordings(dataset, features, wear.recipe)
    for recording in recordings:
        try:
            recording.convert(find_factors(wear, recording.levels))
            recording.turn_back(wear, name)
        except UnreadableItem as reason:
            recording.fault = str(reason)
    return _gathered(recordings, features)


def as_in_gallery(dataset: Dataset, features: Features, wear: Wear, name: Namer, known: Sequence[str]) -> Features:
    """Do likewise for labelled recordings that are added, which may teach a new activity or a new posture."""
    recordings, known_keys = _recordings(dataset, features, wear.recipe), set(map(label_key, known))
    for recording in recordings:
        is_new = known_keys.isdisjoint(label_key(item.label) for item in recording.items.values())
        try:
            recording.convert(find_factors(wear, recording.levels, may_be_new_activity=is_new))
        except UnreadableItem as reason:
            recording.fault = str(reason)
            continue
        if not is_new:
            with suppress(UnreadableItem):  # its labels are true of it as it stands
                recording.turn_back(wear, name)
    return _gathered(recordings, features)


def _recordings(dataset: Dataset, features: Features, recipe: Recipe) -> list[_Recording]:
    by_path: dict[str, _Recording] = defaultdict(lambda: _Recording(recipe, dataset.encoding))
    starts = np.flatnonzero(np.diff(features.owners)) + 1
    for row, positions in zip(features.rows, np.split(np.arange(len(features.owners)), starts), strict=True):
        recording = by_path[dataset.items[row].path]
        recording.items[row], recording.positions[row] = dataset.items[row], positions
    for recording in by_path.values():
        recording.vectors = features.vectors[np.concatenate(list(recording.positions.values()))]
    return list(by_path.values())


def _gathered(recordings: Sequence[_Recording], features: Features) -> Features:
    """Return the features with the recordings' new vectors and notes, and without the items that have a fault."""
    vectors, notes, failures = features.vectors.copy(), dict(features.notes), dict(features.failures)
    for recording in recordings:
        vectors[np.concatenate(list(recording.positions.values()))] = recording.vectors
        for row in recording.items:
            if recording.fault:
                failures[row] = recording.fault
            elif recording.notes:
                notes[row] = "; ".join(filter(None, (notes.get(row), *recording.notes)))
    are_kept = np.array([row not in failures for row in features.rows])
    of_kept = are_kept[features.owners]
    windows = np.column_stack([(np.cumsum(are_kept) - 1)[features.owners], features.spans])[of_kept]
    rows = [row for row in features.rows if row not in failures]
    return replace(features, rows=rows, vectors=vectors[of_kept], failures=failures, notes=notes, windows=windows)

"""The saved model of activities."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from pipelines.activity_recognition._windows import remoteness, timeline, windows_of
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.labels import drop_unlabelled
from pipelines.io.sources import Sources
from pipelines.media.extraction import Features
from pipelines.media.recordings.reading import RecordingReader, list_recordings
from pipelines.study.answers import Answer
from pipelines.study.novelty import chance_of_new
from pipelines.study.settings import parse_choice
from pipelines.study.stored import StoredModel
from pipelines.study.voters import Voters
from pipelines.study.voting import ranked_classes

LONGEST_CLIP = 6.0  # seconds; a longer recording gets a timeline


class ActivityModel(StoredModel[Voters]):
    """Labels clips, and cuts longer recordings into stretches. The score is the activity's share of the votes."""

    application = "activity_recognition"
    _default_top_k, _own_columns, _item_flags = 1, ("start", "end"), ("timeline",)

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        wanted = parse_choice("--timeline", reading.get("timeline", "auto"), ("auto", "yes", "no"))
        dataset = list_recordings(place, Sources(), medium=self.features.get("medium"))
        for item in dataset.items:
            item.label = wanted
        return dataset

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        rate, timed = self.features.get("rate", 1.0), self.features.get("timed", False)
        reader = RecordingReader(reading.get("label_column", ""), rate=rate, timed=timed)
        return drop_unlabelled(Dataset(reader.labelled(data, Sources())[0]))

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        voters, names, (owners, spans) = self._predictor, [*self._about["classes"], "unknown"], windows_of(features)
        votes, calibration = voters.votes(features.vectors, len(names) - 1), self._about["unknown_calibration"]
        strange = remoteness(voters, votes)

        def shares_of(rows: np.ndarray) -> np.ndarray:
            """Unknown comes first if it is likelier than not."""
            chance = chance_of_new(strange[rows].mean(), calibration) if calibration else 0.0
            return np.append(votes.shares[rows].mean(axis=0) * (1 - chance), chance if chance >= 0.5 else np.nan)

        for place, item in enumerate(items):
            rows = np.flatnonzero(owners == place)
            stretches = [(rows, spans[rows[0], 0], spans[rows[-1], 1])]
            if item.label == "yes" or (item.label == "auto" and stretches[0][2] > LONGEST_CLIP):
                alone = np.array([shares_of(rows[max(step - 1, 0) : step + 2])[-1] for step in range(len(rows))])
                evidence = np.column_stack([votes.shares[rows] * (1 - np.nan_to_num(alone))[:, None], alone])
                stretches = [(rows[own], start, end) for _, own, start, end in timeline(evidence, spans[rows])]
            yield [
                Answer(names[code], shares[code], (round(start, 3), round(end, 3)), rank=rank)
                for shares, start, end in _merged([(shares_of(own), start, end) for own, start, end in stretches])
                for rank, code in enumerate(ranked_classes(shares, top_k), start=1)
            ]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        windows = [items[owner] for owner in windows_of(features)[0]]
        self._grow(windows, self._predictor.embed(features.vectors))


def _merged(stretches: list[tuple[np.ndarray, float, float]]) -> list[tuple[np.ndarray, float, float]]:
    """Judged as wholes, two neighbouring stretches may come to the same activity."""
    merged = stretches[:1]
    for shares, start, end in stretches[1:]:
        earlier, first, _ = merged[-1]
        if np.nanargmax(earlier) == np.nanargmax(shares):
            merged[-1] = (((start - first) * earlier + (end - start) * shares) / (end - first), first, end)
        else:
            merged.append((shares, start, end))
    return merged

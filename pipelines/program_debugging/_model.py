"""The saved gallery of failing runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.labels import drop_unlabelled
from pipelines.io.sources import Sources
from pipelines.media.counts import renumber, with_width
from pipelines.media.extraction import Features
from pipelines.media.given import GIVEN
from pipelines.media.traces.reading import RunReader
from pipelines.program_debugging._matcher import Matcher
from pipelines.study.answers import Answer
from pipelines.study.novelty import chance_of_new
from pipelines.study.stored import StoredModel
from pipelines.study.voting import ranked_classes


class BugModel(StoredModel[Matcher]):
    """Ranks the known bugs for each run, by their share of the nearest runs' vote."""

    application = "program_debugging"
    _own_columns = ("nearest_run", "distance", "new_bug")

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        return Dataset(RunReader(needs_trace=self.features != GIVEN).runs(place, Sources(), labelled=False))

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        reader = RunReader(reading.get("label_column", ""), needs_trace=self.features != GIVEN)
        return drop_unlabelled(Dataset(reader.runs(data, Sources(), labelled=True)))

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        matcher, bugs, calibration = self._predictor, self._about["classes"], self._about["new_bug_calibration"]
        votes = matcher.votes(renumber(features, self._about["names"])[0], len(bugs))
        chances = chance_of_new(matcher.remoteness(votes), calibration) if calibration else np.full(len(items), np.nan)
        for shares, nearest, closeness, chance in zip(*votes, chances, strict=True):
            note = "looks like a new bug" * bool(chance >= 0.5)
            yield [
                Answer(bugs[bug], shares[bug], (self._about["ids"][nearest[bug]], abs(closeness[bug]), chance), note)
                for bug in ranked_classes(shares, top_k)
            ]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        matcher, kept = self._predictor, self._admit(items)
        added, self._about["names"] = renumber(features, self._about["names"])
        earlier = with_width(sparse.csr_array(matcher.events[kept]), added.shape[1])
        events = sparse.vstack([earlier, sparse.csr_array(added)], format="csr")
        codes = np.concatenate([matcher.codes[kept], self._class_codes(items)])
        self._predictor = replace(matcher, events=events, codes=codes)

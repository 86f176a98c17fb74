"""The saved face model."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scipy.special import expit

from mlcore._parallel import row_blocks
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.labels import drop_unlabelled
from pipelines.face_verification._verifier import Verifier
from pipelines.io.sources import Sources
from pipelines.media.extraction import Features
from pipelines.media.faces.reading import FaceReader, list_faces
from pipelines.media.images.photos import list_photos
from pipelines.study.answers import Answer, answer_table
from pipelines.study.model import Place
from pipelines.study.settings import parse_number
from pipelines.study.stored import StoredModel
from pipelines.study.voting import ranked_classes

if TYPE_CHECKING:
    import pandas as pd


class FaceModel(StoredModel[Verifier]):
    """Answers same or different for a list of pairs, and names the person, or unknown, for photos."""

    application = "face_verification"
    _default_top_k, _label_flags = 1, ()

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        return list_faces(place, Sources()) or list_photos(place, Sources())

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        items = FaceReader().people(data, Sources())
        if not any(item.label for item in items):  # one person's own folder
            for item in items:
                item.id, item.label = f"{data.name}/{item.id}", data.name
        return drop_unlabelled(Dataset(items))

    def _predict(self, dataset: Dataset, top_k: Any, min_score: Any, embeddings: Place | None) -> "pd.DataFrame":
        if "pairs" not in dataset.about:
            return super()._predict(dataset, top_k, min_score, embeddings)
        features, pairs = self._describe(dataset, embeddings), dataset.about["pairs"]
        embedded = self._predictor.embed(features.vectors) if features.rows else ()
        points = {dataset.items[row].id: point[None] for row, point in zip(features.rows, embedded, strict=True)}
        remarks = {item.id: features.failures.get(row, item.note) for row, item in enumerate(dataset.items)}
        items, answers = [], {}
        for row, (name, written, faces) in enumerate(pairs):
            items.append(
                Item(
                    name,
                    note="; ".join(f"{w}: {remarks[f]}" for w, f in zip(written, faces, strict=True) if remarks[f]),
                )
            )
            if all(face in points for face in faces):
                chance = float(expit(self._predictor.paired_odds(*map(points.__getitem__, faces))[0]))
                answers[row] = [Answer("same" if chance > 0.5 else "different", chance, tuple(written))]
        failures = {row: item.note for row, item in enumerate(items) if row not in answers}
        least = float("-inf") if min_score is None else parse_number("--min-score", min_score)
        return answer_table(items, answers, failures, ("left", "right"), least)

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        verifier, names = self._predictor, [*self._about["classes"], "unknown"]
        for rows in row_blocks(len(items), 2**21 // len(verifier.codes)):
            for chances in verifier.identities(verifier.embed(features.vectors[rows]), len(names) - 1):
                yield [Answer(names[code], chances[code]) for code in ranked_classes(chances, top_k)]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        self._grow(items, self._predictor.embed(features.vectors))

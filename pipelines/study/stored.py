"""Models whose state is one dataclass, a predictor, which has its metric in its `space`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

import mlcore
from mlcore.persistence.codec import decode, encode
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.labels import drop_unlabelled, unify_labels
from pipelines.io.records import pack, read_record
from pipelines.io.sheets.arrays import sheet_of_frame
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.media.extraction import Recipe
from pipelines.media.given import GIVEN
from pipelines.media.tables.columns import Columns
from pipelines.media.tables.reading import TableReader
from pipelines.study import encoding, reduction, smoother, space, voters  # noqa: F401  (a saved model may name these)
from pipelines.study.experiment import Experiment
from pipelines.study.model import Model, metric_bytes

Predictor = TypeVar("Predictor")


class StoredModel(Model, Generic[Predictor]):
    """`about` is JSON data: the gallery's ids, the names of classes and columns, and what the reader found."""

    def __init__(
        self, method: str, features: Recipe, n_features: int, predictor: Predictor, about: dict[str, Any]
    ) -> None:
        super().__init__(method, features, n_features)
        self._predictor, self._about = predictor, about

    @classmethod
    def of(
        cls,
        experiment: Experiment,
        method: str,
        predictor: Predictor,
        gallery: Sequence[int] | np.ndarray | None = None,
    ) -> Self:
        items = experiment.dataset.items if gallery is None else [experiment.dataset.items[row] for row in gallery]
        about = {"ids": [item.id for item in items], "classes": experiment.classes, "names": experiment.features.names}
        return cls(method, experiment.recipe, experiment.vectors.shape[1], predictor, experiment.dataset.about | about)

    @classmethod
    def _restore(cls, manifest: dict[str, Any], parts: dict[str, Path]) -> Self:
        data, arrays = read_record(parts["gallery"])
        predictor = decode(data["predictor"], arrays, {})
        predictor.space.metric = mlcore.load(parts["metric"]) if "metric" in parts else None
        return cls(manifest["method"], manifest["features"], manifest["n_features"], predictor, data["about"])

    def _parts(self) -> dict[str, bytes]:
        predictor: Any = self._predictor
        arrays: dict[str, np.ndarray] = {}
        structure = encode(replace(predictor, space=replace(predictor.space, metric=None)), arrays)
        parts = {"gallery": pack({"predictor": structure, "about": self._about}, arrays)}
        return parts if predictor.space.metric is None else parts | {"metric": metric_bytes(predictor.space.metric)}

    def _admit(self, items: Sequence[Item]) -> np.ndarray:
        """Add the items' ids, and return the gallery rows that stay: an item replaces one of its id.

        Row numbers are not ids, so items that have no other are numbered on.
        """
        ids = self._about["ids"]
        if all(item.numbered for item in items):
            first = 1 + max((int(name) for name in ids if name.isdecimal()), default=-1)
            items = [replace(item, id=str(first + place)) for place, item in enumerate(items)]
        added = [item.id for item in items]
        kept = np.flatnonzero(~np.isin(ids, added))
        self._about["ids"] = [*(ids[row] for row in kept), *added]
        return kept

    def _grow(self, items: Sequence[Item], points: np.ndarray) -> np.ndarray:
        """Enrol embedded items in a predictor that has `points` and `codes`. Return the earlier rows that stay."""
        predictor: Any = self._predictor
        kept = self._admit(items)
        predictor.points = np.vstack([predictor.points[kept], points])
        predictor.codes = np.concatenate([predictor.codes[kept], self._class_codes(items)])
        return kept

    def _class_codes(self, items: Sequence[Item]) -> np.ndarray:
        """Number the items' classes, which may be new. An item without a label gets -1."""
        unify_labels(items, self._about["classes"])
        self._about["classes"] = list(dict.fromkeys([*self._about["classes"], *filter(None, (i.label for i in items))]))
        places = {name: place for place, name in enumerate(self._about["classes"])}
        return np.array([places.get(item.label, -1) for item in items])

    def _labels(self, codes: np.ndarray) -> list[str]:
        return [self._about["classes"][code] if code >= 0 else "" for code in codes]


class TableModel(StoredModel[Predictor]):
    """Reads new rows by the names of the columns that it was trained on."""

    _item_flags = ("decimal",)
    _label_kind: ClassVar[str] = "classes"

    def _find_all(self, places: Any, reading: Mapping[str, str]) -> Dataset:
        if not hasattr(places, "iloc"):
            return super()._find_all(places, reading)
        return self._match(sheet_of_frame(places, "The DataFrame"), reading, ())

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        return self._match(self._sheet(place, reading, ()), reading, ())

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        labels = reading["label_column"].split(",") if reading.get("label_column") else self._about["labels"]
        dataset = self._match(self._sheet(data, reading, labels), reading, labels)
        return drop_unlabelled(dataset) if labels else dataset

    def _sheet(self, place: Path, reading: Mapping[str, str], labels: Sequence[str]) -> Sheet:
        return open_sheet(choose_tables(place, table_files(place, Sources()))[-1], Sources())

    def _match(self, sheet: Sheet, reading: Mapping[str, str], labels: Sequence[str]) -> Dataset:
        reader = TableReader(
            id_column=self._about["id_column"], decimal=reading.get("decimal", ""), labels=self._label_kind
        )
        return reader.match(sheet, Columns() if self.features == GIVEN else Columns(**self._about["columns"]), labels)

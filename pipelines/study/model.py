"""What every application's saved model offers."""

import os
import tempfile
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np

from pipelines._errors import InputError, SkippedItemWarning
from pipelines._progress import show_progress
from pipelines.datasets.dataset import Dataset, Item
from pipelines.io.keys import cache_folder
from pipelines.io.sources import Sources
from pipelines.media.describe import describe
from pipelines.media.extraction import Features, Recipe, Track
from pipelines.media.given import GIVEN
from pipelines.model.folder import model_files, write_model
from pipelines.study.answers import Answer, answer_table
from pipelines.study.settings import parse_number, parse_path, parse_whole

if TYPE_CHECKING:
    import pandas as pd

Place: TypeAlias = str | os.PathLike[str]


class Model(ABC):
    """Feature settings, a metric and a gallery. Get one from `pipelines.load`.

    Attributes
    ----------
    application : str
    method : str
        The learned method, or the unlearned distance, that the model uses.
    features : dict
        How items are described, with the backbone's revision if there is one.
    """

    application: ClassVar[str]
    _default_top_k: ClassVar[int] = 5
    _own_columns: ClassVar[tuple[str, ...]] = ()
    _item_flags: ClassVar[tuple[str, ...]] = ()  # how `predict` may be told to read its items
    _label_flags: ClassVar[tuple[str, ...]] = ("label_column",)  # and `add` its own, besides those

    def __init__(self, method: str, features: Recipe, n_features: int) -> None:
        self.method, self.features, self._n_features = method, features, n_features
        self._cache = cache_folder(None)
        self._track: Track = show_progress

    def predict(
        self,
        items: "Place | Iterable[Place] | pd.DataFrame | None" = None,
        *,
        top_k: int | None = None,
        min_score: float | None = None,
        embeddings: Place | None = None,
        **reading: str,
    ) -> "pd.DataFrame":
        """Answer for new items.

        Parameters
        ----------
        items : path, or list of paths
            A folder, a file, or a file that lists items. Models of tables take a DataFrame too.
        top_k : int, optional
            How many answers an item.
        min_score : float, optional
            The least score worth giving.
        embeddings : path, optional
            The items' vectors, for a model that was built on your own.
        **reading
            Predict's other flags for the application, such as `query` or `decimal`.

        Returns
        -------
        DataFrame with the columns item, rank, prediction, score and note. An item that has no answer has one
        row, whose note says why.
        """
        return self._predict(self._find_all(items, reading), top_k, min_score, embeddings)

    def add(self, data: Place, *, embeddings: Place | None = None, **reading: str) -> Self:
        """Put more labelled items into the gallery, without refitting the metric.

        `data` is laid out as for training, and `reading` takes the flags that say how to read it, such as
        `label_column`. An item that is in the gallery already gets the new labels.
        """
        self._check_flags(reading, (*self._item_flags, *self._label_flags))
        dataset = self._read_labelled(_existing(data), reading)
        features = self._describe(dataset, embeddings)
        failed = [(dataset.items[row].id, reason) for row, reason in features.failures.items()]
        for name, reason in (*dataset.skipped, *failed):
            warnings.warn(f"Skipped {name}: {reason}.", SkippedItemWarning, stacklevel=2)
        if not features.rows:
            raise InputError(f"{data}: none of its labelled items can be read.")
        self._enrol([dataset.items[row] for row in features.rows], features)
        return self

    def save(self, path: Place) -> None:
        """Write the model as a folder, replacing any model there whole or not at all."""
        write_model(Path(parse_path(os.fspath(path))), self._files())

    def __repr__(self) -> str:
        return f"<{self.application} model: {self.method} on {self.features['name']} features>"

    def _files(self) -> dict[str, bytes]:
        description = {"application": self.application, "method": self.method, "features": self.features}
        return model_files({**description, "n_features": self._n_features}, self._parts())

    def _check_flags(self, given: Iterable[str], known: Iterable[str]) -> None:
        for name in set(given) - set(known):
            raise InputError(f"--{name.replace('_', '-')} has no use with a {self.application} model.")

    def _find_all(self, places: Any, reading: Mapping[str, str]) -> Dataset:
        self._check_flags(reading, self._item_flags)
        if isinstance(places, str | os.PathLike):
            return self._find_items(_existing(places), reading)
        if places is None or not (places := list(map(str, places))):
            raise InputError("Name the items to answer for, with --items.")
        parts = [self._find_items(_existing(place), reading) for place in places]
        items = [  # named as given, since two may share a file name
            replace(item, id=place if item.path == parse_path(place) else f"{place}/{item.id}")
            for place, part in zip(places, parts, strict=True)
            for item in part.items
        ]
        values = [part.values for part in parts if part.values is not None]
        return Dataset(items, values=np.vstack(values) if values else None)

    def _predict(self, dataset: Dataset, top_k: Any, min_score: Any, embeddings: Place | None) -> "pd.DataFrame":
        top_k = self._default_top_k if top_k is None else parse_whole("--top-k", top_k, 1)
        least = float("-inf") if min_score is None else parse_number("--min-score", min_score)
        features = self._describe(dataset, embeddings)
        ranked = self._rank([dataset.items[row] for row in features.rows], features, top_k) if features.rows else ()
        answers = dict(zip(features.rows, ranked, strict=True))
        return answer_table(dataset.items, answers, features.failures, self._own_columns, least)

    def _describe(self, dataset: Dataset, embeddings: Place | None) -> Features:
        if self.features == GIVEN and not embeddings:
            raise InputError("This model was built on your own embeddings: give the new items' with --embeddings.")
        if self.features != GIVEN and embeddings:
            raise InputError(f"This model computes {self.features['name']} features, so it takes no --embeddings.")
        vectors = Sources().use(_existing(embeddings)) if embeddings else Path()
        features = describe(dataset, self.features, self._cache, vectors, self._track)
        if embeddings and features.rows and (width := features.vectors.shape[1]) != self._n_features:
            raise InputError(f"{embeddings} has vectors of {width} numbers; the model's have {self._n_features}.")
        return features

    @classmethod
    @abstractmethod
    def _restore(cls, manifest: dict[str, Any], parts: dict[str, Path]) -> Self: ...

    @abstractmethod
    def _parts(self) -> dict[str, bytes]: ...

    @abstractmethod
    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset: ...

    @abstractmethod
    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset: ...

    @abstractmethod
    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterable[list[Answer]]:
        """Yield each item's answers, best first."""

    @abstractmethod
    def _enrol(self, items: Sequence[Item], features: Features) -> None: ...


def _existing(place: Place) -> Path:
    if not (path := Path(parse_path(os.fspath(place)))).exists():
        raise InputError(f"{path} does not exist.")
    return path


def metric_bytes(metric: Any) -> bytes:
    """The content of the file that `mlcore.save` writes."""
    from mlcore import save

    with tempfile.TemporaryDirectory() as folder:
        save(metric, path := Path(folder) / "metric")
        return path.read_bytes()

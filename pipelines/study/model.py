"""What every application's saved model offers."""

import os
import tempfile
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from pipelines._errors import InputError, SkippedItemWarning
from pipelines._progress import show_progress
from pipelines.features.extractor import Extractor, Features, FeatureStore, Recipe, Track
from pipelines.features.given import GIVEN, given_features
from pipelines.readers.dataset import Dataset, Item
from pipelines.readers.sources import Sources
from pipelines.storage.keys import cache_folder
from pipelines.storage.model_folder import model_files, write_model
from pipelines.study.settings import parse_number, parse_path, parse_whole

if TYPE_CHECKING:
    import numpy as np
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

    def __init__(self, method: str, features: Recipe, n_features: int) -> None:
        self.method, self.features, self._n_features = method, features, n_features
        self._cache = cache_folder(None)
        self._track: Track = show_progress

    def predict(
        self,
        items: Place | Iterable[Place],
        *,
        top_k: int | None = None,
        min_score: float | None = None,
        embeddings: Place | None = None,
    ) -> "pd.DataFrame":
        """Answer for new items.

        Parameters
        ----------
        items : path, or list of paths
            A folder, a file, or a file that lists items.
        top_k : int, optional
            How many answers an item.
        min_score : float, optional
            The least score worth giving.
        embeddings : path, optional
            The items' vectors, for a model that was built on your own.

        Returns
        -------
        DataFrame with the columns item, rank, prediction, score and note. An item that has no answer has one
        row, whose note says why.
        """
        return self._predict(self._find_all(items), top_k, min_score, embeddings)

    def add(self, data: Place, *, embeddings: Place | None = None, **reading: str) -> Self:
        """Put more labelled items into the gallery, without refitting the metric.

        `data` is laid out as for training, and `reading` takes the flags that say how to read it, such as
        `label_column`. An item that is in the gallery already gets the new labels.
        """
        dataset = self._read_labelled(Path(parse_path(os.fspath(data))), bool(embeddings), **reading)
        features = self._describe(dataset.items, embeddings)
        failed = [(dataset.items[row].id, reason) for row, reason in features.failures.items()]
        for name, reason in (*dataset.skipped, *failed):
            warnings.warn(f"Skipped {name}: {reason}.", SkippedItemWarning, stacklevel=2)
        if not features.rows:
            raise InputError(f"{data}: none of its labelled items can be read.")
        self._enrol([dataset.items[row] for row in features.rows], features.vectors)
        return self

    def save(self, path: Place) -> None:
        """Write the model as a folder, replacing any model there whole or not at all."""
        write_model(Path(parse_path(os.fspath(path))), self._files())

    def __repr__(self) -> str:
        return f"<{self.application} model: {self.method} on {self.features['name']} features>"

    def _files(self) -> dict[str, bytes]:
        description = {"application": self.application, "method": self.method, "features": self.features}
        return model_files({**description, "n_features": self._n_features}, self._parts())

    def _find_all(self, places: Place | Iterable[Place]) -> list[Item]:
        if isinstance(places, str | os.PathLike):
            return self._find_items(Path(parse_path(os.fspath(places))), Sources())
        items = []
        for place in map(str, places):  # named as given, since two may share a file name
            found = self._find_all(place)
            single = len(found) == 1 and found[0].path == parse_path(place)
            items += [replace(item, id=place if single else f"{place}/{item.id}") for item in found]
        return items

    def _predict(self, items: list[Item], top_k: Any, min_score: Any, embeddings: Place | None) -> "pd.DataFrame":
        import pandas as pd

        top_k = self._default_top_k if top_k is None else parse_whole("--top-k", top_k, 1)
        least = float("-inf") if min_score is None else parse_number("--min-score", min_score)
        features = self._describe(items, embeddings)
        answers = dict(zip(features.rows, self._rank(features.vectors, top_k) if features.rows else (), strict=True))
        rows: list[tuple[Any, ...]] = []
        for row, item in enumerate(items):
            good = [(answer, score) for answer, score in answers.get(row, ()) if score >= least]
            rows += [(item.id, rank, answer, score, "") for rank, (answer, score) in enumerate(good, start=1)]
            if not good:
                rows.append((item.id, None, None, None, features.failures.get(row, f"no answer scores {least:g}")))
        table = pd.DataFrame(rows, columns=["item", "rank", "prediction", "score", "note"])
        return table.astype({"rank": "Int64", "score": "float64"})

    def _describe(self, items: Sequence[Item], embeddings: Place | None) -> Features:
        if self.features == GIVEN and not embeddings:
            raise InputError("This model was built on your own embeddings: give the new items' with --embeddings.")
        if self.features != GIVEN and embeddings:
            raise InputError(f"This model computes {self.features['name']} features, so it takes no --embeddings.")
        if not embeddings:
            return FeatureStore(self._cache, self.features, self._build_extractor).features(items, self._track)
        features = given_features(Sources().use(Path(parse_path(os.fspath(embeddings)))), items)
        if (width := features.vectors.shape[1]) != self._n_features:
            raise InputError(f"{embeddings} has vectors of {width} numbers; the model's have {self._n_features}.")
        return features

    @classmethod
    @abstractmethod
    def _restore(cls, manifest: dict[str, Any], parts: dict[str, Path]) -> Self: ...

    @abstractmethod
    def _parts(self) -> dict[str, bytes]: ...

    @abstractmethod
    def _build_extractor(self, recipe: Recipe) -> Extractor: ...

    @abstractmethod
    def _find_items(self, place: Path, sources: Sources) -> list[Item]: ...

    @abstractmethod
    def _read_labelled(self, data: Path, has_embeddings: bool, **reading: str) -> Dataset: ...

    @abstractmethod
    def _rank(self, vectors: "np.ndarray", top_k: int) -> Iterator[list[tuple[Any, float]]]:
        """Yield each item's answers and their scores, best first."""

    @abstractmethod
    def _enrol(self, items: Sequence[Item], vectors: "np.ndarray") -> None: ...


def metric_bytes(metric: Any) -> bytes:
    """The content of the file that `mlcore.save` writes."""
    from mlcore import save

    with tempfile.TemporaryDirectory() as folder:
        save(metric, path := Path(folder) / "metric")
        return path.read_bytes()

"""The saved model of any application."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np

from pipelines._errors import InputError, SkippedItemWarning
from pipelines._progress import Track, show_progress
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import GIVEN, Features
from pipelines.io.sources import Sources
from pipelines.io.text import parse_encoding
from pipelines.media.counts import in_vocabulary
from pipelines.media.medium import Medium, Reading, extract_features
from pipelines.model.answers import Answers
from pipelines.model.folder import write_model
from pipelines.model.stored import Contents, Description, to_files
from pipelines.options import parsers
from pipelines.options.flags import Command, as_flag_text, spelled

if TYPE_CHECKING:
    import pandas as pd

PathLike: TypeAlias = str | os.PathLike[str]
Items: TypeAlias = "PathLike | Iterable[PathLike] | pd.DataFrame | None"
_SHARED_FLAGS = {Command.PREDICT: {"encoding"}, Command.ADD: {"encoding", "label_column"}}


class Model:
    """Feature settings, a metric and a gallery. Get one from `pipelines.load`.

    Attributes
    ----------
    application : str
        The name of the pipeline that made it.
    method : str
        The learned method, or the unlearned distance, that the model uses.
    features : dict
        How items are described, with the backbone's revision if there is one.
    """

    def __init__(
        self, description: Description, contents: Contents, medium: Medium, cache: Path, track: Track = show_progress
    ) -> None:
        self.application = description.application
        self.method = description.method
        self.features = description.features
        self._n_features = description.n_features
        self._contents = contents
        self._medium = medium
        self._cache = cache
        self._track = track

    @property
    def tags(self) -> list[str]:
        """The tags that it knows; in other applications, the classes or the targets."""
        return self._contents.predictor.gallery.classes

    def predict(
        self,
        items: Items = None,
        *,
        top_k: int | None = None,
        min_score: float | None = None,
        embeddings: PathLike | None = None,
        **reading: str,
    ) -> "pd.DataFrame":
        """Answer for new items.

        Parameters
        ----------
        items : path, list of paths or DataFrame, default=None
            A folder, a file, or a file that lists items. Models of tables take a DataFrame too.
        top_k : int, default=None
            How many answers an item. By default, the application's usual number.
        min_score : float, default=None
            The least score worth giving.
        embeddings : path, default=None
            The items' vectors, for a model that was built on your own.
        **reading
            `encoding`, and Predict's flags for the application, such as `query` or `decimal`.

        Returns
        -------
        DataFrame
            With the columns item, rank, prediction, score and note. An item that has no answer has one row,
            whose note says why.
        """
        least = parse_min_score(min_score)
        return answer(self, items, top_k, embeddings, reading).table(least)

    def add(self, data: PathLike, *, embeddings: PathLike | None = None, **reading: str) -> Self:
        """Put more labelled items into the gallery, without refitting the metric.

        Parameters
        ----------
        data : path
            Laid out as for training. An item that is in the gallery already gets the new labels.
        embeddings : path, default=None
            The items' vectors, for a model that was built on your own.
        **reading
            The flags that say how to read `data`, such as `label_column` or `encoding`.

        Returns
        -------
        Model
            This model.
        """
        medium, how = self._prepare_reading(reading, Command.ADD)
        dataset = medium.read_additions(_existing(data), how)
        features = self._extract(dataset, embeddings, how)
        failed = [(dataset.items[row].id, reason) for row, reason in features.failures.items()]
        for name, reason in (*dataset.skipped, *failed):
            warnings.warn(f"Skipped {name}: {reason}.", SkippedItemWarning, stacklevel=2)
        if not features.rows:
            raise InputError(f"{data}: none of its labelled items can be read.")
        items = [dataset.items[features.rows[owner]] for owner in features.owners]
        grown = self._contents.predictor.add(items, features.vectors)
        self._contents = replace(self._contents, predictor=grown, vocabulary=features.names)
        return self

    def save(self, path: PathLike) -> None:
        """Write the model as a folder, replacing any model there whole or not at all."""
        description = Description(self.application, self.method, self.features, self._n_features)
        write_model(parsers.absolute(os.fspath(path)), to_files(description, self._contents))

    def __repr__(self) -> str:
        return f"<{self.application} model: {self.method} on {self.features['name']} features>"

    def _prepare_reading(self, given: Mapping[str, object], command: Command) -> tuple[Medium, Reading]:
        unknown = sorted(given.keys() - self._medium.flags(command).keys() - _SHARED_FLAGS[command])
        if unknown:
            raise useless_flag(unknown[0], self.application)
        texts = {name: as_flag_text(value) for name, value in given.items()}
        sources = Sources(encoding=parse_encoding("--encoding", texts.get("encoding", "")))
        reading = Reading(self._contents.schema, self.features, sources, texts.get("label_column", ""))
        return self._medium.with_texts(texts, command), reading

    def _extract(self, dataset: Dataset, embeddings: PathLike | None, reading: Reading) -> Features:
        if self.features == GIVEN and not embeddings:
            raise InputError("This model was built on your own embeddings: give the new items' with --embeddings.")
        if self.features != GIVEN and embeddings:
            raise InputError(f"This model computes {self.features['name']} features, so it takes no --embeddings.")
        vectors = reading.sources.use(_existing(embeddings)) if embeddings else Path()
        dataset.encoding = reading.sources.encoding
        features = extract_features(
            self._medium, dataset, self.features, cache=self._cache, embeddings=vectors, track=self._track
        )
        if not features.rows:
            return features
        width = features.vectors.shape[1]
        if embeddings and width != self._n_features:
            raise InputError(f"{embeddings} has vectors of {width} numbers; the model's have {self._n_features}.")
        return in_vocabulary(features, self._contents.vocabulary)


def answer(
    model: Model, items: Items, top_k: object, embeddings: PathLike | None, flags: Mapping[str, object]
) -> Answers:
    """What `Model.predict` tabulates. It also holds the items that were read."""
    predictor = model._contents.predictor
    count = predictor.default_top_k if top_k is None else parsers.whole(1)("--top-k", top_k)
    medium, reading = model._prepare_reading(flags, Command.PREDICT)
    queries = _read_queries(medium, items, reading)
    return predictor.predict(queries, model._extract(queries, embeddings, reading), count)


def parse_min_score(given: object) -> float:
    return -math.inf if given is None else parsers.number()("--min-score", given)


def useless_flag(name: str, application: str) -> InputError:
    return InputError(f"{spelled(name)} has no use with a {application} model.")


def _read_queries(medium: Medium, items: Items, reading: Reading) -> Dataset:
    import pandas as pd

    typed = medium.typed_queries(reading)
    if typed and items is not None:
        raise InputError("Give either --items or --query.")
    if typed:
        return typed
    if isinstance(items, pd.DataFrame):
        return medium.read_frame(items, reading)
    if isinstance(items, str | os.PathLike):
        return medium.read_queries(_existing(items), reading)
    paths = [] if items is None else [str(path) for path in items]
    if not paths:
        raise InputError("Name the items to answer for, with --items.")
    return _joined(paths, [medium.read_queries(_existing(path), reading) for path in paths])


def _joined(paths: list[str], parts: list[Dataset]) -> Dataset:
    """Items are named by the paths as they were given, since two may share a file name."""
    items = [
        replace(item, id=path if item.path == str(parsers.absolute(path)) else f"{path}/{item.id}")
        for path, part in zip(paths, parts, strict=True)
        for item in part.items
    ]
    values = [part.values for part in parts if part.values is not None]
    return Dataset(items, values=np.vstack(values) if values else None, timeline=parts[0].timeline)


def _existing(given: PathLike) -> Path:
    path = parsers.absolute(os.fspath(given))
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    return path

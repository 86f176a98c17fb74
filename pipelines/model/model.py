"""The saved model of any application."""

import dataclasses
import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np

from pipelines._errors import InputError, SkippedItemWarning
from pipelines._progress import Track, show_progress
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Features
from pipelines.io.frames import as_path
from pipelines.io.sources import Sources
from pipelines.io.text import parse_encoding, some
from pipelines.media.counts import in_vocabulary
from pipelines.media.given import array_features
from pipelines.media.medium import Medium, Reading, extract_features
from pipelines.model.answers import Answers
from pipelines.model.folder import with_library, write_model
from pipelines.model.library import find_library, relative_path, with_absolute_paths, with_relative_paths
from pipelines.model.new_items import Items, PathLike, existing, is_numeric_array, read_new_items
from pipelines.model.predictors.predictor import Predictor
from pipelines.model.scores import Scores
from pipelines.model.seen import fingerprints
from pipelines.model.stored import Contents, Description, to_files
from pipelines.options import parsers
from pipelines.options.flags import Command, as_flag_text, spelled

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

Embeddings: TypeAlias = "PathLike | ArrayLike | None"
Judge: TypeAlias = Callable[[Sequence[tuple[Predictor, Examples]]], Scores]
_SHARED_FLAGS = {
    Command.PREDICT: {"encoding", "exclude"},
    Command.ADD: {"encoding", "exclude", "label_column", "label_pattern", "group_column"},
}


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
        self,
        description: Description,
        contents: Contents,
        medium: Medium,
        judge: Judge,
        cache: Path,
        track: Track = show_progress,
        library: Path | None = None,
    ) -> None:
        self.application = description.application
        self.method = description.method
        self.features = description.features
        self._n_features = description.n_features
        self._n_added = description.n_added or 0
        self._contents = contents
        self._medium = medium
        self._judge = judge
        self._cache = cache
        self._track = track
        self._library = library  # the folder of the gallery's files, where its answers name them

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
        embeddings: Embeddings = None,
        **reading: str,
    ) -> "pd.DataFrame":
        """Answer for new items.

        Parameters
        ----------
        items : path, list of paths, DataFrame, array or list of str, default=None
            A folder, a file, or a file that lists items. Models of tables take a DataFrame or an array too, and models
            of text a DataFrame or the texts themselves.
        top_k : int, default=None
            How many answers an item. By default, the application's usual number.
        min_score : float, default=None
            The least score worth giving.
        embeddings : path or array, default=None
            The items' vectors, for a model that was built on your own. An array needs no `items`: its rows are
            numbered from 0.
        **reading
            `encoding`, `exclude`, and Predict's flags for the application, such as `query` or `decimal`.

        Returns
        -------
        DataFrame
            With the columns item, rank, prediction, score and note, and for tags and classes the probability where the
            model has one. An item that has no answer has one row, whose note says why.
        """
        least = parse_min_score(min_score)
        return answer(self, items, top_k, embeddings, reading).table(least)

    def score(
        self,
        data: "PathLike | pd.DataFrame",
        *,
        against: "Model | None" = None,
        embeddings: PathLike | None = None,
        **reading: str,
    ) -> Scores:
        """Judge the model on new labelled items. Any that it or `against` was trained on are left out and counted.

        Parameters
        ----------
        data : path or DataFrame
            Laid out as for training. For a model of judged queries it holds the queries, and `qrels` their judgements.
        against : Model, default=None
            An earlier model of the same application, to be judged on the same items.
        embeddings : path, default=None
            The items' vectors, for a model that was built on your own.
        **reading
            The flags that say how to read `data`, such as `label_column`, `group_column`, `qrels` or `encoding`.

        Returns
        -------
        dict
            `results` holds the measures, `ci95` the interval of the one named `measure`, and `counts` how many items
            were `scored`, `trained_on` and `skipped`. With `against` there are that model's measures too, the `gain`
            with its `mean` and `ci95`, and a `verdict`: "better", "unclear" or "worse".
        """
        from pipelines.model.scoring import score_models

        with as_path(data) as path:
            return score_models(self, path, against, embeddings, reading)

    def embed(
        self, items: Items = None, *, embeddings: Embeddings = None, as_queries: bool = False, **reading: str
    ) -> np.ndarray:
        """Return a point for each item. The nearest by Euclidean distance are the nearest under the model's metric.

        Parameters
        ----------
        items, embeddings, **reading
            As for `predict`. A recording has a point for each of its windows.
        as_queries : bool, default=False
            Embed the items as queries, which for a model of judged queries differ from documents, and for one of
            faces give a point for each face of a photo. `query` implies it.

        Returns
        -------
        ndarray of shape (n_items, n_components)
            In float32. Any share of BM25 in the model's answers is no part of it.
        """
        as_queries = as_queries or "query" in reading
        dataset, features = _describe(self, items, embeddings, reading, as_queries=as_queries)
        features = self._contents.predictor.conformed(dataset, features)
        if features.failures:
            row, reason = min(features.failures.items())
            raise InputError(f"{dataset.items[row].id} cannot be embedded: {reason}.")
        points = self._contents.predictor.embed(features.vectors, as_queries=as_queries)
        return np.ascontiguousarray(points, dtype=np.float32)

    def export(self, path: PathLike) -> None:
        """Write `embed` for other runtimes, into a new folder.

        `metric.onnx` maps the features `X` to their `embedding`, and to a `query_embedding` where that differs. For a
        sentence encoder the folder also loads in sentence-transformers, and then maps texts.
        """
        from pipelines.model.exporting import export_space

        export_space(self._contents.predictor.space, self.features, self._n_features, parsers.absolute(os.fspath(path)))

    def add(self, data: PathLike, *, replace: bool = False, embeddings: PathLike | None = None, **reading: str) -> Self:
        """Put more labelled items into the gallery, without refitting the metric.

        Parameters
        ----------
        data : path
            Laid out as for training. An item that is in the gallery already gets the new labels.
        replace : bool, default=False
            Let an item take the place of a different one that has its id. Without this, such an item is refused.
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
        dataset = medium.read_additions(existing(data), how)
        features = self._extract(dataset, embeddings, how)
        failed = [(dataset.items[row].id, reason) for row, reason in features.failures.items()]
        for name, reason in (*dataset.skipped, *failed):
            warnings.warn(f"Skipped {name}: {reason}.", SkippedItemWarning, stacklevel=2)
        if not features.rows:
            raise InputError(f"{data}: none of its labelled items can be read.")
        items = [dataset.items[features.rows[owner]] for owner in features.owners]
        if not replace and (taken := self._contents.predictor.ids_of_others(items, features.vectors)):
            raise InputError(
                f"{data}: the model has other items under the ids {some(taken, 5)}, which would be lost. Give the new "
                "ones ids of their own, or pass replace=True to replace the old ones."
            )
        grown, seen = self._contents.predictor.add(items, features.vectors), self._contents.seen
        if seen is not None and not self._contents.schema.judged:
            seen = np.union1d(seen, fingerprints(dataset.keeping(features.rows), features))
        self._contents = dataclasses.replace(self._contents, predictor=grown, vocabulary=features.names, seen=seen)
        self._n_added += len(features.rows)
        return self

    def save(self, path: PathLike) -> None:
        """Write the model as a folder, replacing any model there whole or not at all."""
        description = Description(self.application, self.method, self.features, self._n_features, self._n_added)
        folder = parsers.absolute(os.fspath(path))
        files = to_files(description, self._contents, self._library)
        write_model(folder, with_library(files, relative_path(self._library or folder, folder.resolve())))

    def __repr__(self) -> str:
        return f"<{self.application} model: {self.method} on {self.features['name']} features>"

    def _prepare_reading(
        self, given: Mapping[str, object], command: Command, sources: Sources | None = None
    ) -> tuple[Medium, Reading]:
        unknown = sorted(given.keys() - self._medium.flags(command).keys() - _SHARED_FLAGS[command])
        if unknown:
            raise useless_flag(unknown[0], self.application)
        texts = {name: as_flag_text(value) for name, value in given.items()}
        encoding = parse_encoding("--encoding", texts.get("encoding", ""))
        sources = sources or Sources(encoding=encoding, exclude=parsers.names("--exclude", texts.get("exclude", "")))
        schema, label_column = self._contents.schema, texts.get("label_column", "")
        sources.trained_encoding = schema.encoding
        is_another = label_column and schema.label_columns not in ([], [label_column])
        pattern = texts.get("label_pattern", "" if is_another else schema.label_pattern)
        reading = Reading(schema, self.features, sources, label_column, pattern, texts.get("group_column", ""))
        return self._medium.with_texts(texts, command), reading

    def _extract(self, dataset: Dataset, embeddings: PathLike | None, reading: Reading) -> Features:
        self._check_source(has_embeddings=bool(embeddings))
        vectors = reading.sources.use(existing(embeddings)) if embeddings else Path()
        dataset.encoding = reading.sources.encoding
        features = extract_features(
            self._medium, dataset, self.features, cache=self._cache, embeddings=vectors, track=self._track
        )
        if not features.rows:
            return features
        if embeddings:
            self._check_width(features, str(embeddings))
        return in_vocabulary(features, self._contents.vocabulary)

    def _check_source(self, *, has_embeddings: bool) -> None:
        if self.features == GIVEN and not has_embeddings:
            raise InputError("This model was built on your own embeddings: give the new items' with --embeddings.")
        if self.features != GIVEN and has_embeddings:
            raise InputError(f"This model computes {self.features['name']} features, so it takes no --embeddings.")

    def _check_width(self, features: Features, source: str) -> None:
        width = features.vectors.shape[1]
        if width != self._n_features:
            raise InputError(f"{source} has vectors of {width} numbers; the model's have {self._n_features}.")


def answer(
    model: Model,
    items: Items,
    top_k: object,
    embeddings: Embeddings,
    flags: Mapping[str, object],
    sources: Sources | None = None,
) -> Answers:
    """What `Model.predict` tabulates. It also holds the items that were read."""
    predictor = model._contents.predictor
    count = predictor.default_top_k if top_k is None else parsers.whole(1)("--top-k", top_k)
    queries, features = _describe(model, items, embeddings, flags, sources, as_queries=True)
    if model._library:
        clues = [*(Path(item.path) for item in queries.items[:1]), Path.cwd(), model._library]
        library = Path(queries.library) if queries.library else find_library(predictor, model._library, clues)
        predictor = with_absolute_paths(with_relative_paths(predictor, model._library), library)
    answers = predictor.predict(queries, features, count)
    if predictor.answers_with_labels and not predictor.scores_are_probabilities:
        answers.chances = model._contents.chances
    return answers


def _describe(
    model: Model,
    items: Items,
    embeddings: Embeddings,
    flags: Mapping[str, object],
    sources: Sources | None = None,
    *,
    as_queries: bool,
) -> tuple[Dataset, Features]:
    """New items, and their features."""
    if model.features == GIVEN and embeddings is None and is_numeric_array(items):
        items, embeddings = None, np.asarray(items)
    medium, reading = model._prepare_reading(flags, Command.PREDICT, sources)
    if embeddings is None or isinstance(embeddings, str | os.PathLike):
        dataset = read_new_items(medium, items, reading)
        dataset.schema = dataclasses.replace(dataset.schema, judged=as_queries and reading.schema.judged)
        if not as_queries:
            dataset.recipe = {}  # a photo's main face, rather than each
        return dataset, model._extract(dataset, embeddings, reading)

    model._check_source(has_embeddings=True)
    features = array_features(embeddings)
    model._check_width(features, "The array")
    n_rows = len(features.rows) + len(features.failures)
    if items is None:
        dataset = Dataset([Item(str(row), numbered=True) for row in range(n_rows)])
    else:
        dataset = read_new_items(medium, items, reading)
    if len(dataset.items) != n_rows:
        raise InputError(f"There are {len(dataset.items):,} items, but the array has {n_rows:,} rows.")
    for row, note in features.notes.items():
        dataset.items[row].note = note
    return dataset, features


def parse_min_score(given: object) -> float:
    return -math.inf if given is None else parsers.number()("--min-score", given)


def useless_flag(name: str, application: str) -> InputError:
    return InputError(f"{spelled(name)} has no use with a {application} model.")

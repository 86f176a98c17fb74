"""The saved model of any application."""

import copy
import math
import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from mlcore import toolkit
from pipelines._errors import InputError, SkippedItemWarning
from pipelines.datasets.counts import Vocabulary
from pipelines.datasets.features import Features
from pipelines.encoders.encoder import KnowsWords
from pipelines.encoders.images.encoder import ImageEncoder
from pipelines.encoders.images.recipes import WORDS_BACKBONE
from pipelines.encoders.images.tuned import WithTuned
from pipelines.io.sheets.sheet import as_text
from pipelines.io.sources import Sources
from pipelines.model.answers import Answers
from pipelines.model.changing import with_items, with_names_refitted, without_items
from pipelines.model.folder import with_library, write_model
from pipelines.model.item_reader import Embeddings, ItemReader
from pipelines.model.library import find_library, relative_path, with_absolute_paths, with_relative_paths
from pipelines.model.new_items import Items, PathLike
from pipelines.model.scores import Scores
from pipelines.model.scoring import Contestant, Judge, score_models
from pipelines.model.searching import Searchable
from pipelines.model.stored import Contents, Description, to_files
from pipelines.options import parsers
from pipelines.options.flags import Command

if TYPE_CHECKING:
    import pandas as pd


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
        self, description: Description, contents: Contents, reader: ItemReader, judge: Judge, library: Path | None
    ) -> None:
        self.application = description.application
        self.method = description.method
        self.features = reader.recipe
        self._n_added = description.n_added or 0
        self._contents = contents
        self._reader = reader
        self._judge = judge
        self._library = library  # the folder of the gallery's files, where its answers name them
        self._searchable: Searchable | None = None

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

    def search(
        self,
        query: str | None = None,
        *,
        like: "Items | int" = None,
        top_k: int = 10,
        where: Mapping[str, object] | None = None,
        embeddings: Embeddings = None,
        **reading: str,
    ) -> "pd.DataFrame":
        """Find the model's items that are nearest to some words, or most like one item.

        Parameters
        ----------
        query : str, default=None
            Words to search for, in a model of texts, or of images whose network knows words.
        like : str, path or DataFrame, default=None
            The id of a known item, which is then left out. Or one new item, given as to `predict`.
        top_k : int, default=10
            How many items to return.
        where : dict, default=None
            Keep only the items whose own columns have these values. A list stands for any of its values.
        embeddings : path or array, default=None
            The new item's vector, for a model that was built on your own.
        **reading
            The flags that say how to read the new item, such as `encoding`.

        Returns
        -------
        DataFrame
            With the columns rank, item and score, the nearest first. A model of passages adds each one's start, end,
            text and, for a PDF, page.
        """
        return search(self, query, like, top_k, where, embeddings, reading)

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
        return score(self, data, against, embeddings, reading)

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
        dataset, features = self._reader.describe(items, embeddings, reading, as_queries=as_queries)
        features = self._contents.predictor.conformed(dataset, features)
        if features.failures:
            row, reason = min(features.failures.items())
            raise InputError(f"{dataset.items[row].id} cannot be embedded: {reason}.")
        points = self._contents.predictor.embed(features.vectors, as_queries=as_queries)
        return np.ascontiguousarray(points, dtype=np.float32)

    def export(self, path: PathLike) -> None:
        """Write `embed` for other runtimes, into a new folder.

        `metric.onnx` maps the features `X` to their `embedding`, and to a `query_embedding` where that differs. For a
        sentence encoder the folder also loads in sentence-transformers, and then maps texts. For a tuned
        network it also loads in transformers.
        """
        from pipelines.model.exporting import export_space

        space, folder = self._contents.predictor.space, parsers.absolute(os.fspath(path))
        export_space(space, self.features, self._reader.n_features, folder, self._reader.encoder)

    def add(
        self, data: "PathLike | pd.DataFrame", *, replace: bool = False, embeddings: Embeddings = None, **reading: str
    ) -> Self:
        """Put more labelled items into the gallery, without refitting the metric.

        Parameters
        ----------
        data : path or DataFrame
            Laid out as for training. A DataFrame holds rows or texts, or else the paths of files. An item that is in
            the gallery already gets the new labels.
        replace : bool, default=False
            Let an item take the place of a different one that has its id. Without this, such an item is refused.
        embeddings : path or array, default=None
            The items' vectors, for a model that was built on your own.
        **reading
            The flags that say how to read `data`, such as `label_column` or `encoding`.

        Returns
        -------
        Model
            This model.
        """
        source = data if isinstance(data, str | os.PathLike) else "The DataFrame"
        kind, how = self._reader.prepare(reading, Command.ADD)
        dataset = kind.medium.divided(self._reader.read_labelled(data, kind, how), self.features)
        features = self._reader.extract(dataset, embeddings, how)
        failed = [(dataset.items[row].id, reason) for row, reason in features.failures.items()]
        for name, reason in (*dataset.skipped, *failed):
            warnings.warn(f"Skipped {name}: {reason}.", SkippedItemWarning, stacklevel=2)
        if not features.rows:
            raise InputError(f"{source}: none of its labelled items can be read.")
        contents = with_items(self._contents, dataset, features, kind.medium, source, may_replace=replace)
        self._change(with_names_refitted(contents, self._reader.describe_names))
        self._n_added += len({dataset.items[row].id for row in features.rows})
        return self

    def remove(self, ids: str | int | Iterable[str | int]) -> Self:
        """Take items out of the gallery, without refitting the metric.

        Parameters
        ----------
        ids : str or list of str
            The items, as `search` names them. A model of faces also takes the names of people. If the model lacks one
            of them, none is removed.

        Returns
        -------
        Model
            This model.
        """
        listed = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        self._change(without_items(self._contents, [as_text(name) for name in listed]))
        return self

    def save(self, path: PathLike) -> None:
        """Write the model as a folder, replacing any model there whole or not at all."""
        reader = self._reader
        description = Description(
            self.application, self.method, self.features, reader.n_features, self._n_added, reader.tuned_weights
        )
        folder = parsers.absolute(os.fspath(path))
        files = to_files(description, self._contents, self._library)
        write_model(folder, with_library(files, relative_path(self._library or folder, folder.resolve())))

    def __repr__(self) -> str:
        return f"<{self.application} model: {self.method} on {self.features['name']} features>"

    def _change(self, contents: Contents) -> None:
        self._contents, self._searchable = contents, None
        self._reader.vocabulary = Vocabulary(contents.vocabulary)


# The tasks and the server call these, as they need more than a user does, such as the files that were read.


def answer(
    model: Model,
    items: Items,
    top_k: object,
    embeddings: Embeddings,
    flags: Mapping[str, object],
    sources: Sources | None = None,
) -> Answers:
    """Return what `Model.predict` tabulates. It also holds the items that were read."""
    predictor = model._contents.predictor
    count = predictor.default_top_k if top_k is None else parsers.whole(1)("--top-k", top_k)
    queries, features = model._reader.describe(items, embeddings, flags, sources, as_queries=True)
    if model._library:
        clues = [*(Path(item.path) for item in queries.items[:1]), Path.cwd(), model._library]
        library = Path(queries.extras.get("library") or find_library(predictor, model._library, clues))
        if library != model._library:
            predictor = with_absolute_paths(with_relative_paths(predictor, model._library), library)
    with _threads_for(features):
        answers = predictor.predict(queries, features, count)
    chances = model._contents.chances
    if predictor.answers_with_labels and chances and not chances.is_identity:
        answers.chances = chances
    return answers


def search(
    model: Model,
    query: str | None,
    like: "Items | int",
    top_k: object,
    where: Mapping[str, object] | None,
    embeddings: Embeddings,
    flags: Mapping[str, object],
    sources: Sources | None = None,
    among: Iterable[str] | None = None,
) -> "pd.DataFrame":
    count = parsers.whole(1)("--top-k", top_k)
    if (query is None) == (like is None and embeddings is None):
        raise InputError("A search needs either a query, or an item that the results should be like.")
    if not isinstance(where or {}, Mapping):
        raise InputError(f"where must be a dict of columns and values, such as {{'year': 2024}}; got {where!r}.")
    searchable = searchable_of(model)
    best = partial(searchable.best, top_k=count, where=where or {}, among=among)
    describe = partial(model._reader.describe, embeddings=embeddings, sources=sources)
    if query is None:
        scores, own_id = searchable.scores_like(like, partial(describe, flags=flags, as_queries=False))
        return best(scores, but=own_id)
    if not model._reader.kind.medium.takes_texts:
        if not str(query).strip():
            raise InputError("The query is empty.")
        return best(searchable.scores_of_phrase(str(query), _encoder_of_words(model)))
    _, features = describe(None, flags={**flags, "query": query}, as_queries=True)
    with _threads_for(features):
        return best(searchable.scores_of_text(features), words=str(query))


def score(
    model: Model,
    data: "PathLike | pd.DataFrame",
    against: Model | None,
    embeddings: PathLike | None,
    flags: Mapping[str, object],
    sources: Sources | None = None,
) -> Scores:
    if against is not None and not isinstance(against, Model):
        raise InputError("against must be a model. Open it with pipelines.load.")
    models = [Contestant(one._reader, one._contents) for one in (model, against) if one is not None]
    return score_models(models, model._judge, data, embeddings, flags, sources)


def searchable_of(model: Model) -> Searchable:
    model._searchable = model._searchable or Searchable(model._contents)
    return model._searchable


def reader_of(model: Model) -> ItemReader:
    return model._reader


def was_added_to(model: Model) -> bool:
    return model._n_added > 0


def with_contents(model: Model, method: str, contents: Contents) -> Model:
    """Return a refitted model, which shares this one's loaded encoder."""
    refitted = copy.copy(model)
    refitted.method, refitted._reader = method, replace(model._reader)
    refitted._reader.encoder = model._reader.encoder
    refitted._change(contents)
    return refitted


def _encoder_of_words(model: Model) -> KnowsWords:
    encoder = model._reader.encoder
    if isinstance(encoder, KnowsWords):
        return encoder
    if isinstance(encoder, ImageEncoder | WithTuned):
        raise InputError(
            "This model's features know no words. Search it by a picture, with like, or train it with a SigLIP or CLIP "
            f"network, such as --backbone {WORDS_BACKBONE}."
        )
    raise InputError(f"A {model.application} model cannot read words. Search it by an item, with like.")


def parse_min_score(given: object) -> float:
    return -math.inf if given is None else parsers.number()("--min-score", given)


def _threads_for(features: Features) -> AbstractContextManager[object]:
    """Answer a lone query on one thread. BLAS's threads would go on spinning, and halve the next encoding's speed."""
    return toolkit.own_threads() if len(features.rows) == 1 else nullcontext()

"""Reading new labelled items for one model or two, and keeping those that both can be judged on."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Features
from pipelines.datasets.structure import assign_groups
from pipelines.io.sources import Sources
from pipelines.labels.classes import unify_labels
from pipelines.labels.judgements import read_qrels
from pipelines.labels.labels import drop_unlabelled
from pipelines.model.item_reader import ItemReader
from pipelines.model.new_items import PathLike, existing, read_new_items
from pipelines.model.predictor import Predictor
from pipelines.model.scores import Scores
from pipelines.model.seen import are_in_gallery, were_seen
from pipelines.model.stored import Contents
from pipelines.options.flags import Command, as_flag_text

if TYPE_CHECKING:
    import pandas as pd

Judge: TypeAlias = Callable[[Sequence[tuple[Predictor, Examples]]], Scores]
Key = tuple[str, int]  # an id, and how many items had it before


class Contestant(NamedTuple):
    reader: ItemReader
    contents: Contents


class _NewItems(NamedTuple):
    """As one model reads them."""

    dataset: Dataset  # those that have features
    features: Features
    position_of: dict[Key, int]
    trained_on: set[Key]


def score_models(
    models: Sequence[Contestant],
    judge: Judge,
    data: "PathLike | pd.DataFrame",
    embeddings: PathLike | None,
    flags: Mapping[str, object],
    sources: Sources | None = None,
) -> Scores:
    """Judge the first model, and any second one on the same items."""
    _check_comparable(models[0], models[-1])
    are_given = [one.reader.recipe == GIVEN for one in models]
    takes_vectors = [is_given or not any(are_given) for is_given in are_given]
    readings = [
        _read(one, data, embeddings if takes else None, flags, sources)
        for one, takes in zip(models, takes_vectors, strict=True)
    ]
    trained_on = set().union(*(one.trained_on for one in readings))
    usable = [key for key in readings[0].position_of if all(key in one.position_of for one in readings)]
    kept = [key for key in usable if key not in trained_on]
    if not kept:
        raise InputError(
            f"{_name_of(data)} has nothing new to score: a model was trained on {len(trained_on):,} of its items."
        )

    trials = [(one.contents.predictor, _examples(one, read, kept)) for one, read in zip(models, readings, strict=True)]
    scores = judge(trials)
    skipped = dict.fromkeys(entry for one in readings for entry in one.dataset.skipped)
    scores["counts"] |= {"trained_on": len(usable) - len(kept), "skipped": len(skipped)}
    scores["skipped"] = [{"item": name, "reason": reason} for name, reason in skipped]
    if any(one.contents.seen is None for one in models):
        scores["notes"].append("A model of format 1 knows only its gallery, so other items that it trained on count.")
    return scores


def _check_comparable(model: Contestant, against: Contestant) -> None:
    first, second = model.reader.application, against.reader.application
    if first != second:
        raise InputError(f"A {first} model cannot be scored against a {second} model.")
    if against.reader.takes_queries != model.reader.takes_queries:
        raise InputError(
            "One model learned from judged queries and the other from classes, so they cannot be compared."
        )


def _name_of(data: object) -> object:
    return data if isinstance(data, str | os.PathLike) else "The DataFrame"


def _read(
    model: Contestant,
    data: "PathLike | pd.DataFrame",
    embeddings: PathLike | None,
    flags: Mapping[str, object],
    sources: Sources | None,
) -> _NewItems:
    given = {name: as_flag_text(value) for name, value in flags.items()}
    qrels, group_pattern = given.pop("qrels", ""), given.pop("group_pattern", "")
    kind, reading = model.reader.prepare(given, Command.ADD, sources)
    if model.reader.takes_queries != bool(qrels):
        raise InputError(
            "--qrels has no use with this model, which did not learn from judged queries."
            if qrels
            else "This model learned from judged queries. Give new ones as --data, and their judgements as --qrels."
        )
    if qrels:
        dataset = _judged(read_new_items(kind.medium, data, reading), qrels, reading.sources)
    else:
        dataset = drop_unlabelled(model.reader.read_labelled(data, kind, reading))
    if all(isinstance(item.label, str) for item in dataset.items):
        unify_labels(dataset.items)
    if group_pattern:
        assign_groups(dataset, reading.group_column, chosen=bool(reading.group_column), pattern=group_pattern)

    features = model.reader.extract(dataset, embeddings, reading)
    dataset.skipped += [(dataset.items[row].id, reason) for row, reason in sorted(features.failures.items())]
    if not features.rows:
        example = " {} was skipped: {}.".format(*dataset.skipped[0]) if dataset.skipped else ""
        raise InputError(
            f"{_name_of(data)} has no labelled item that can be read.{example} --label-column names the labels."
        )
    uses: Counter[str] = Counter()
    keys = []
    for item in dataset.items:
        keys.append((item.id, uses[item.id]))
        uses[item.id] += 1
    position_of = {keys[row]: position for position, row in enumerate(features.rows)}
    dataset, contents = dataset.keeping(features.rows), model.contents
    if contents.seen is None:
        is_seen = are_in_gallery(contents.predictor, dataset.items, features)
    else:
        is_seen = were_seen(contents.seen, dataset.items, features)
    return _NewItems(dataset, features, position_of, {key for key, at in position_of.items() if is_seen[at]})


def _judged(queries: Dataset, qrels: str, sources: Sources) -> Dataset:
    grades: dict[str, dict[str, float]] = {}
    for _, query, document, grade, *_ in read_qrels(sources.use(existing(qrels)), sources):
        if grade > 0:
            grades.setdefault(query, {})[document] = grade
    queries.schema.judged = True
    for item in queries.items:
        item.label = grades.get(item.id)
        if not item.label:
            item.fault = item.fault or "the query has no relevant document"
    return queries.without_faults()


def _examples(model: Contestant, new: _NewItems, kept: list[Key]) -> Examples:
    positions, features = np.array([new.position_of[key] for key in kept]), new.features
    of_kept = np.flatnonzero(np.isin(features.owners, positions))
    windows = features.windows
    if windows is not None:
        windows = np.column_stack([np.searchsorted(positions, features.owners[of_kept]), windows[of_kept, 1:]])
    own = replace(features, rows=list(range(len(kept))), vectors=features.vectors[of_kept], windows=windows)
    return Examples(new.dataset.keeping(positions.tolist()), own, model.reader.recipe)

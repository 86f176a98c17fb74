"""Adding items to a saved model, and removing them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features
from pipelines.datasets.words import some_meanings
from pipelines.io.listings import column_key
from pipelines.io.text import some
from pipelines.media.medium import Medium
from pipelines.model.findable import MEANINGS, made_findable, width_of_meanings
from pipelines.model.gallery import Gallery, columns_of
from pipelines.model.seen import fingerprints
from pipelines.model.stored import Contents


def with_items(
    contents: Contents, dataset: Dataset, features: Features, medium: Medium, source: object, *, may_replace: bool
) -> Contents:
    """`source` names where the items come from, for messages."""
    predictor, features = contents.predictor.admitted(dataset, features)
    items = [dataset.items[features.rows[owner]] for owner in features.owners]
    added = predictor.new_entries(items, features.vectors, contents.others.ids if contents.others else ())
    columns = columns_of(items, dataset)
    if contents.schema.features.names:  # a table's other columns may be ones that training was told to ignore
        kept_keys = set(map(column_key, predictor.gallery.columns))
        columns = {name: cells for name, cells in columns.items() if column_key(name) in kept_keys}
    added = made_findable(added, items, features.vectors, columns, medium, width_of_meanings(predictor.gallery))
    others = replace(predictor, gallery=contents.others) if contents.others else None
    taken = [name for one in (predictor, others) if one for name in one.ids_of_others(added)]
    if taken and not may_replace:
        raise InputError(
            f"{source}: the model has other items under the ids {some(taken, 5)}, which would be lost. Give the new "
            "ones ids of their own, or pass replace=True to replace the old ones."
        )
    seen = contents.seen
    if seen is not None and not contents.schema.judged:
        seen = np.union1d(seen, fingerprints(dataset.keeping(features.rows), features))
    kept = others and others.gallery.take(np.flatnonzero(~others.replaced_by(added)))
    return replace(contents, predictor=predictor.add(added), vocabulary=features.names, seen=seen, others=kept or None)


def with_names_refitted(contents: Contents, describe: Callable[[list[str]], np.ndarray]) -> Contents:
    """`describe` gives the vectors of names that are new."""
    gallery = contents.predictor.gallery
    if MEANINGS not in gallery.extras:
        return contents
    unlabelled = some_meanings(contents.others.extras[MEANINGS]) if contents.others else gallery.extras[MEANINGS][:0]
    return replace(contents, predictor=contents.predictor.with_names_refitted(describe, unlabelled))


def without_items(contents: Contents, ids: Sequence[str]) -> Contents:
    predictor, others, unwanted = contents.predictor, contents.others, set(ids)
    gallery = predictor.gallery
    names = unwanted - {*gallery.ids, *(others.ids if others else ())}
    if unknown := [name for name in ids if name in names and not predictor.entries_named(name, gallery).any()]:
        raise InputError(f"The model has no item {some(unknown, 5)}, so nothing was removed.")

    def rest(entries: Gallery) -> np.ndarray:
        are_listed = np.array([name in unwanted for name in entries.ids], bool)
        return np.flatnonzero(~np.any([are_listed, *(predictor.entries_named(one, entries) for one in names)], axis=0))

    others = others and others.take(rest(others))
    if gallery and not len(rest(gallery)) and not (predictor.may_be_empty and others):
        raise InputError("That would leave the model no item to answer with, so nothing was removed.")
    predictor = predictor.keeping(rest(gallery))
    return replace(
        contents, predictor=predictor, others=replace(others, classes=predictor.gallery.classes) if others else None
    )

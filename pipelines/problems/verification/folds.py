"""Folds that share no person: the listed ones where they are so, else our own."""

from dataclasses import replace

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import item_groups
from pipelines.options.settings import Settings
from pipelines.training.splits import Fold, InnerFold, Split, make_split

_MOST_FOLDS = 5
_PEOPLE_A_FOLD = 2


def split_people(dataset: Dataset, settings: Settings) -> Split:
    groups = item_groups(dataset.items)
    n_people = len(set(groups))
    row_of = {item.id: row for row, item in enumerate(dataset.items)}
    listed = {(row_of[name], link.fold) for link in dataset.links for name in (link.left, link.right) if name in row_of}
    fold_names = sorted({fold for _, fold in listed if fold is not None})
    notes = []
    if settings.split == "auto" and len(fold_names) > 1:
        if len({(groups[row], fold) for row, fold in listed}) == n_people:
            members = [np.array(sorted(row for row, fold in listed if fold == name)) for name in fold_names]
            return _listed_folds(members, groups, settings)
        notes.append("The listed folds share people or photos, so they were not used.")
    if dataset.links:
        notes.append("A listed pair is used only where both its people are on one side.")
    split = make_split(dataset, settings, n_folds=int(np.clip(n_people // _PEOPLE_A_FOLD, 2, _MOST_FOLDS)))
    folds = [replace(fold, inner=_with_two_people(fold, groups, settings)) for fold in split.folds]
    return Split(folds, split.groups, split.notes + notes)


def _listed_folds(members: list[np.ndarray], groups: np.ndarray, settings: Settings) -> Split:
    folds = []
    for test, following in zip(members, [*members[1:], members[0]], strict=True):
        train = np.setdiff1d(np.arange(len(groups)), test)
        inner = [InnerFold(np.setdiff1d(train, following).tolist(), following.tolist())]
        folds.append(Fold(train.tolist(), test.tolist(), inner if members[2:] else _halves(train, groups, settings)))
    validating = "The next one validates." if members[2:] else "Half of the other one's people validate, in turn."
    note = f"The {len(folds)} listed folds, which share no person. {validating}"
    return Split(folds, groups.tolist(), [note])


def _with_two_people(fold: Fold, groups: np.ndarray, settings: Settings) -> list[InnerFold]:
    """Halve the people, where they are so few that an inner fold would hold no pair of different ones."""
    if all(len(set(groups[inner.validation])) >= _PEOPLE_A_FOLD for inner in fold.inner):
        return fold.inner
    return _halves(np.array(fold.train), groups, settings)


def _halves(train: np.ndarray, groups: np.ndarray, settings: Settings) -> list[InnerFold]:
    people = np.unique(groups[train])
    if len(people) < 2 * _PEOPLE_A_FOLD:
        raise InputError(f"{settings.data}: only {len(people)} people are left to train on; at least 4 are needed.")
    in_first = np.isin(groups[train], people[::2])
    first, second = train[in_first].tolist(), train[~in_first].tolist()
    return [InnerFold(first, second), InnerFold(second, first)]

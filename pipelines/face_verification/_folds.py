"""Folds that share no person: the listed ones where they are so, else our own."""

from dataclasses import replace

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.study.settings import Settings
from pipelines.study.splits import Fold, Split, item_groups, make_split

_MOST_FOLDS = 5
_PEOPLE_A_FOLD = 2


def split_people(dataset: Dataset, settings: Settings) -> Split:
    groups, row_of = item_groups(dataset.items), {item.id: row for row, item in enumerate(dataset.items)}
    placed = {
        (row_of[name], fold) for *names, _, fold in dataset.about["pairs"] or () for name in names if name in row_of
    }
    names, notes = sorted({fold for _, fold in placed if fold is not None}), []
    if settings.split == "auto" and len(names) > 2:
        if len({(groups[row], fold) for row, fold in placed}) == len(set(groups)):
            return _listed_folds(
                [np.array(sorted(row for row, fold in placed if fold == name)) for name in names], groups
            )
        notes = ["The listed folds share people or photos, so they were not used."]
    split = make_split(dataset, settings, n_folds=int(np.clip(len(set(groups)) // _PEOPLE_A_FOLD, 2, _MOST_FOLDS)))
    if dataset.about["pairs"]:
        notes.append("A listed pair is used only where both its people are on one side.")
    folds = [replace(fold, inner=_with_two_people(fold, groups, settings)) for fold in split.folds]
    return Split(folds, split.groups, split.notes + notes)


def _listed_folds(members: list[np.ndarray], groups: np.ndarray) -> Split:
    everyone, folds = np.arange(len(groups)), []
    for test, following in zip(members, [*members[1:], members[0]], strict=True):
        train = np.setdiff1d(everyone, test)
        folds.append(
            Fold(train.tolist(), test.tolist(), [(np.setdiff1d(train, following).tolist(), following.tolist())])
        )
    return Split(
        folds, groups.tolist(), [f"The {len(folds)} listed folds, which share no person. The next one validates."]
    )


def _with_two_people(fold: Fold, groups: np.ndarray, settings: Settings) -> list[tuple[list[int], list[int]]]:
    """With few people an inner fold would hold one, and no pair of different people. Then halve them."""
    if all(len(set(groups[validating])) >= _PEOPLE_A_FOLD for _, validating in fold.inner):
        return fold.inner
    train, people = np.array(fold.train), np.unique(groups[fold.train])
    if len(people) < 2 * _PEOPLE_A_FOLD:
        raise InputError(f"{settings.data}: only {len(people)} people are left to train on; at least 4 are needed.")
    half = np.isin(groups[train], people[::2])
    return [(train[side].tolist(), train[~side].tolist()) for side in (half, ~half)]

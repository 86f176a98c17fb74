"""Which target labels a trial may use."""

from dataclasses import dataclass

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import GALLERY, Dataset
from pipelines.datasets.examples import item_groups
from pipelines.domain_adaptation.reading import SOURCE
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.classification.study import Folding
from pipelines.training.splits import Fold, InnerFold, Split, inner_folds, make_split


@dataclass(frozen=True, kw_only=True)
class TargetTrials(Folding):
    target_labels: int | None = flag(
        "Train on this many target labels a class, and test on the rest. Default: folds of them all.",
        parsers.whole(1),
        default=None,
    )
    trials: int = flag("How often --target-labels draws anew.", parsers.whole(1, 1000), default="10")

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        return split_target(dataset, settings, self.target_labels, self.trials)


def split_target(dataset: Dataset, settings: Settings, labels_a_class: int | None, n_trials: int) -> Split:
    """The source is in every fold, so an item that it holds too is never tested or validated on."""
    if labels_a_class is None:
        split = make_split(dataset, settings, stratified=True)
    else:
        split = _draw_trials(dataset, settings, labels_a_class, n_trials)
    in_source = {item.original for item in dataset.items if item.id.startswith(SOURCE)} - {""}
    copies = {row for row, item in enumerate(dataset.items) if item.split != GALLERY and item.original in in_source}

    def unseen(rows: list[int]) -> list[int]:
        return [row for row in rows if row not in copies]

    folds = []
    for fold in split.folds:
        inner = [InnerFold(one.train, unseen(one.validation)) for one in fold.inner if unseen(one.validation)]
        if inner and unseen(fold.test):
            folds.append(Fold(fold.train, unseen(fold.test), inner))
    if not folds:
        raise InputError(f"{settings.data}: its labelled items are copies of the source's, so none can be tested.")
    if copies:
        split.notes.append(f"{len(copies):,} target item(s) are copies of the source's, and are not tested.")
    return Split(folds, split.groups, split.notes)


def _draw_trials(dataset: Dataset, settings: Settings, count: int, n_trials: int) -> Split:
    groups = item_groups(dataset.items)
    labels = np.array([item.label or "" for item in dataset.items])
    given = np.array([item.split for item in dataset.items])
    testable = given == "test" if "test" in given else given != GALLERY
    drawable = (given != GALLERY) & ~np.isin(groups, groups[given == "test"])
    members = [np.flatnonzero(drawable & (labels == label)) for label in np.unique(labels[drawable])]

    random, folds = np.random.default_rng(settings.seed), []
    for _ in range(n_trials):
        train = np.array(sorted(row for rows in members for row in random.permutation(rows)[:count]), dtype=int)
        test = np.flatnonzero(testable & ~np.isin(groups, groups[train]))
        if min(len(set(groups[train])), len(set(groups[test]))) < 2:
            raise InputError(
                f"{settings.data}: --target-labels {count} leaves {len(train)} labelled items to train on and "
                f"{len(test)} to test. Lower it, or leave it out."
            )
        folds.append(Fold(train.tolist(), test.tolist(), inner_folds(train, groups, labels, None, settings.seed)))

    notes = [
        f"{n_trials} trial(s), each of which trains on {count} target label(s) a class, drawn at random, and tests on "
        "the other labelled target items. The interval is for these draws."
    ]
    small = [str(labels[rows[0]]) for rows in members if len(rows) <= count]
    if small:
        notes.append(
            f"{len(small)} class(es), such as {small[0]}, have no more labels than that, so all of theirs train."
        )
    if count == 1:
        notes.append("Validation takes away a class's only label, so it favours the methods that use the source.")
    return Split(folds, groups.tolist(), notes)

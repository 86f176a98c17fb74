"""Which target labels a trial may use."""

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import GALLERY, Dataset
from pipelines.domain_adaptation._domains import SOURCE
from pipelines.study.settings import Settings
from pipelines.study.splits import Fold, Split, inner_folds, item_groups, make_split


def split_target(dataset: Dataset, settings: Settings) -> Split:
    """The source is in every fold, so an image that it holds too is never tested or validated on."""
    split = _draw(dataset, settings)
    known = {item.digest for item in dataset.items if item.id.startswith(SOURCE)} - {None}
    seen = {row for row, item in enumerate(dataset.items) if item.side != GALLERY and item.digest in known}

    def unseen(rows: list[int]) -> list[int]:
        return [row for row in rows if row not in seen]

    folds = [Fold(f.train, unseen(f.test), [(a, unseen(b)) for a, b in f.inner if unseen(b)]) for f in split.folds]
    if not (folds := [fold for fold in folds if fold.test and fold.inner]):
        raise InputError(f"{settings.data}: its labelled images are copies of the source's, so none can be tested.")
    notes = [f"{len(seen):,} target image(s) are copies of the source's, and are not tested."] * bool(seen)
    return Split(folds, split.groups, split.notes + notes)


def _draw(dataset: Dataset, settings: Settings) -> Split:
    count, n_trials = settings.options["target_labels"], settings.options["trials"]
    if count is None:
        return make_split(dataset, settings, stratified=True)
    groups, random = item_groups(dataset.items), np.random.default_rng(settings.seed)
    labels, sides = (
        np.array([item.label or "" for item in dataset.items]),
        np.array([item.side for item in dataset.items]),
    )
    testable = sides == "test" if "test" in sides else sides != GALLERY
    drawable = (sides != GALLERY) & ~np.isin(groups, groups[sides == "test"])
    members = [np.flatnonzero(drawable & (labels == label)) for label in np.unique(labels[drawable])]
    folds = []
    for _ in range(n_trials):
        train = np.sort(np.concatenate([random.permutation(rows)[:count] for rows in members or [np.arange(0)]]))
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
    if small := [str(labels[rows[0]]) for rows in members if len(rows) <= count]:
        notes.append(
            f"{len(small)} class(es), such as {small[0]}, have no more labels than that, so all of theirs train."
        )
    if count == 1:
        notes.append("Validation takes away a class's only label, so it favours the methods that use the source.")
    return Split(folds, groups.tolist(), notes)

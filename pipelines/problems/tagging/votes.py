"""Choosing the vote's reach and ridge. It is done under the cosine, for all methods alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import mlcore
from pipelines.datasets.examples import Subset
from pipelines.model.gallery import Gallery
from pipelines.problems.tagging.measures import TAGS_A_PHOTO
from pipelines.problems.tagging.tagger import LARGEST_WHOLE_VOTE, Tagger

_REACHES = (0.5, 0.2)
_RIDGES = (0.3, 1.5)
_RIDGES_WITH_NAMES = (0.5, 1.5)
_N_FOLDS = 4
_ENOUGH_TO_VALIDATE = 1000
_MOST_TO_VALIDATE = 2000


class Vote(NamedTuple):
    reach: float | None
    ridge: float


def usual_votes(n_photos: int, *, has_names: bool) -> list[Vote]:
    """Return those to choose from, the safest first. `n_photos` is the size of the gallery that will be saved."""
    reaches = _REACHES if n_photos <= LARGEST_WHOLE_VOTE else (None,)
    return [Vote(reach, ridge) for reach in reaches for ridge in (_RIDGES_WITH_NAMES if has_names else _RIDGES)]


def best_vote(votes: Sequence[Vote], train: Subset, gallery: Gallery, tagger_of: Callable[[Gallery], Tagger]) -> Vote:
    """Return the vote whose suggestions are most often right for parts of the gallery that are held out in turn."""
    groups, seed = train.examples.groups[train.rows], train.examples.seed
    n_folds, hits, n_validated = min(_N_FOLDS, len(set(groups))), np.zeros(len(votes)), 0
    for known, held_out in mlcore.evaluation.group_folds(groups, n_folds, random_state=seed) if n_folds > 1 else ():
        if n_validated >= _ENOUGH_TO_VALIDATE:
            break
        asked = np.random.default_rng(seed).permutation(held_out)[:_MOST_TO_VALIDATE]
        n_validated += len(asked)
        tagger, truth = tagger_of(gallery.take(known)), gallery.labels[asked]
        for index, vote in enumerate(votes):
            voter = replace(tagger, reach=vote.reach, ridge=vote.ridge)
            tags = voter.suggest(train.vectors[asked], TAGS_A_PHOTO, n_shown=0).tags
            rows, ranks = np.nonzero(tags >= 0)
            hits[index] += truth[rows, tags[rows, ranks]].sum()
    return votes[int(hits.argmax())]

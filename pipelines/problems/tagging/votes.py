"""Choosing the vote's reach and ridge. It is done under the cosine, for all methods alike."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import mlcore
from pipelines.problems.tagging.measures import TAGS_A_PHOTO
from pipelines.problems.tagging.tagger import LARGEST_WHOLE_VOTE, Tagger

_REACHES = (0.5, 0.2)
_RIDGES = (0.3, 1.5)
_N_FOLDS = 4
_ENOUGH_TO_VALIDATE = 1000
_MOST_TO_VALIDATE = 2000


class Vote(NamedTuple):
    reach: float | None
    ridge: float


def best_vote(tagger: Tagger, groups: np.ndarray, n_photos: int, seed: int) -> Vote:
    """The one whose suggestions are most often right for parts of the gallery that are held out in turn.

    `tagger` takes its gallery's points as they are. `n_photos` is the size of the gallery that will be saved.
    """
    reaches = _REACHES if n_photos <= LARGEST_WHOLE_VOTE else (None,)
    votes = [Vote(reach, ridge) for reach in reaches for ridge in _RIDGES]
    gallery, n_folds = tagger.gallery, min(_N_FOLDS, len(set(groups)))
    hits, n_validated = np.zeros(len(votes)), 0
    for known, held_out in mlcore.evaluation.group_folds(groups, n_folds, random_state=seed) if n_folds > 1 else ():
        if n_validated >= _ENOUGH_TO_VALIDATE:
            break
        asked = gallery.take(np.random.default_rng(seed).permutation(held_out)[:_MOST_TO_VALIDATE])
        n_validated += len(asked)
        for index, vote in enumerate(votes):
            voter = replace(tagger, gallery=gallery.take(known), reach=vote.reach, ridge=vote.ridge)
            tags = voter.suggest(asked.points, TAGS_A_PHOTO, n_shown=0).tags
            rows, ranks = np.nonzero(tags >= 0)
            hits[index] += asked.labels[rows, tags[rows, ranks]].sum()
    return votes[int(hits.argmax())]

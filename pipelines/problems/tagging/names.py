"""How likely an item is to get a tag, from the tag's name alone.

A logistic model that all tags share weighs how well the name fits the item, and how common the tag is. Its weights
start from those that suit most libraries, and the user's tagged items correct them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.words import Words, some_meanings

# For the three signs of `_Signs`, then the log of the tag's frequency, then a constant. They are round values between
# those that fit training photos of Corel5k and of NUS-WIDE.
_WEIGHTS_OF_UNUSED = np.array([0.3, 0.75, 0.4, 0.0, -4.0])
_WEIGHTS_OF_USED = np.array([0.3, 0.75, 0.4, 1.0, 0.0])
_FIRMNESS = np.array([10.0, 10.0, 10.0, 10.0, 1.0])  # the precision of the prior on each weight

_IMAGINED_ITEMS = 20  # average ones, which steady what is counted in a small library
_MOST_PAIRS = 300_000  # of an item and a tag, to fit five weights on
_TRUSTS = np.array([0.0, 0.25, 0.5, 0.75, 0.95])
_PRIOR_OF_TRUSTS = np.array([0.1, 0.02, 0.02, 0.06, 0.8])
_CHANCE_OF_A_FIT = 0.03  # an item whose chance is lower speaks against the name
_SETTLED = 100  # tagged items, by which the user has shown most of the words that they want


class Tagged(NamedTuple):
    meanings: np.ndarray
    tags: scipy.sparse.csr_array
    is_partial: np.ndarray  # whether an item may well deserve tags that it lacks, as after a review


@toolkit.storable("Names")
@dataclass(frozen=True, eq=False)
class Names:
    """A tag's chance is its floor plus its gain times a logistic function, of what `weights` make of the item."""

    vectors: np.ndarray  # (tags, width)
    everyday: np.ndarray
    weights: np.ndarray  # (3, tags): for the cosine, the item's best cosine with an everyday word, and a constant
    gains: np.ndarray
    floors: np.ndarray
    trusts: np.ndarray  # from 0 to 1: how far the network seems to know what the user means by each name

    @classmethod
    def fit(cls, vectors: np.ndarray, words: Words, tagged: Tagged) -> Self:
        """`vectors` has a row for each tag. A row of zeros is a name that the network was not asked about."""
        library = np.vstack([some_meanings(tagged.meanings), words.unlabelled])
        signs = _Signs(vectors, words.everyday, library)
        complete = np.flatnonzero(~tagged.is_partial)
        counts = tagged.tags[complete].sum(axis=0)
        is_used, is_named = counts > 0, vectors.any(axis=1)
        frequencies = np.maximum(counts, 1) / (len(complete) + _IMAGINED_ITEMS)
        fitted = _fit_weights(signs, tagged.meanings[complete], tagged.tags[complete], is_used & is_named)
        shared = np.where(is_used, fitted[:, None], _WEIGHTS_OF_UNUSED[:, None])
        weights = np.einsum("st,swt->wt", shared[:3], signs.weights)
        weights[2] += shared[3] * np.log(frequencies) + shared[4]

        trusts = np.where(is_named, _trusts(signs, tagged, library), 0)
        # The user's own words come first: the others fall towards half their chance as more items go without them.
        worth = np.where(is_used, 1, 1 - len(complete) / (len(complete) + _SETTLED) / 2)
        floors = (1 - trusts) * np.where(is_used, frequencies, 0)
        return cls(
            vectors, words.everyday, *(part.astype(np.float32) for part in (weights, worth * trusts, floors, trusts))
        )

    def chances(self, meanings: np.ndarray) -> np.ndarray:
        """Return (items, tags)."""
        best = (meanings @ self.everyday.T).max(axis=1, keepdims=True)
        logits = (meanings @ self.vectors.T) * self.weights[0] + best * self.weights[1] + self.weights[2]
        return self.floors + self.gains * scipy.special.expit(logits)


class _Signs:
    """Three signs that a name fits an item, in units that do not depend on the network.

    They are the cosine; the cosine as a z-score among the library's items; and the cosine less the item's best with
    any everyday word. Each is linear in the cosine and that best one.
    """

    def __init__(self, vectors: np.ndarray, everyday: np.ndarray, library: np.ndarray) -> None:
        self.vectors, self._everyday = vectors, everyday
        any_cosines, cosines = library @ everyday.T, library @ vectors.T
        level, scale = any_cosines.mean(), any_cosines.std() + 1e-6
        n_items = len(library) + _IMAGINED_ITEMS
        means = (cosines.sum(axis=0) + _IMAGINED_ITEMS * level) / n_items
        spreads = np.sqrt((((cosines - means) ** 2).sum(axis=0) + _IMAGINED_ITEMS * scale**2) / n_items)
        unit, zero = np.full(len(vectors), 1 / scale), np.zeros(len(vectors))
        self.weights = np.array(
            [[unit, zero, -level * unit], [1 / spreads, zero, -means / spreads], [unit, -unit, zero]]
        )

    def of(self, meanings: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """Return (signs, items, tags)."""
        cosines, best = meanings @ self.vectors[tags].T, (meanings @ self._everyday.T).max(axis=1, keepdims=True)
        return np.array([cosines * own[0] + best * own[1] + own[2] for own in self.weights[:, :, tags]])


def _trusts(signs: _Signs, tagged: Tagged, library: np.ndarray) -> np.ndarray:
    """A name earns trust as far as it fits the items that carry it, and fits them better than the rest.

    Each of those items is taken to be drawn by the name's chances with the probability `trust`, and else at random.
    """
    tags = np.arange(len(signs.vectors))

    def chances(meanings: np.ndarray) -> np.ndarray:
        logits = np.tensordot(_WEIGHTS_OF_UNUSED[:3], signs.of(meanings, tags), 1) + _WEIGHTS_OF_UNUSED[4]
        return scipy.special.expit(logits)

    usual = np.maximum(chances(library[:500]).mean(axis=0), _CHANCE_OF_A_FIT)
    log_odds = np.tile(np.log(_PRIOR_OF_TRUSTS), (len(tags), 1))
    for block in toolkit.row_blocks(len(tagged.meanings), 500):
        items, own = tagged.tags[block].nonzero()
        ratios = chances(tagged.meanings[block])[items, own] / usual[own]
        np.add.at(log_odds, own, np.log(1 - _TRUSTS + _TRUSTS * ratios[:, None]))
    posterior = scipy.special.softmax(log_odds, axis=1)
    return np.minimum(posterior @ _TRUSTS / (_PRIOR_OF_TRUSTS @ _TRUSTS), 1)


def _fit_weights(
    signs: _Signs, meanings: np.ndarray, tags: scipy.sparse.csr_array, is_fitted: np.ndarray
) -> np.ndarray:
    """Maximise the posterior. An item's own tag does not count towards that tag's frequency."""
    columns = np.flatnonzero(is_fitted)
    if not len(columns):
        return _WEIGHTS_OF_USED
    some = slice(None, None, math.ceil(len(meanings) * len(columns) / _MOST_PAIRS))
    truth = tags[some][:, columns].toarray()
    others = tags.sum(axis=0)[columns] - truth
    kept = others > 0
    frequencies = others[kept] / (len(meanings) - 1 + _IMAGINED_ITEMS)
    X = np.column_stack([*signs.of(meanings[some], columns)[:, kept], np.log(frequencies), np.ones(kept.sum())])
    y = truth[kept]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, change = X @ weights, weights - _WEIGHTS_OF_USED
        value = np.logaddexp(0, logits).sum() - y @ logits + _FIRMNESS @ change**2 / 2
        return value, (scipy.special.expit(logits) - y) @ X + _FIRMNESS * change

    def curvature(weights: np.ndarray) -> np.ndarray:
        chances = scipy.special.expit(X @ weights)
        return (X.T * (chances * (1 - chances))) @ X + np.diag(_FIRMNESS)

    return scipy.optimize.minimize(loss, _WEIGHTS_OF_USED, jac=True, hess=curvature, method="trust-exact", tol=1e-2).x

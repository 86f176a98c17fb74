"""The chance that a label is wrong, from the support that the other rows give it.

Little support proves nothing by itself, since the right labels of a rare or overlapping class get little too. But a
wrong label is given whatever the row looks like, while right ones die out as the support falls. So the chance that a
row carries a label is fitted as

    floor + rise · logistic(slope · support + offset)

where `floor` comes from labels that were drawn at random, and `rise` leaves room for the true ones that they displaced.
Bayes' rule then says how likely it is that a given label came from the floor.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

_FEWEST_WITNESSES = 3  # rows of other groups that have the label; fewer cannot say what it looks like
# Three standard errors. Held-out estimates count each pair of rows twice, which doubles the statistic's variance.
_LEAST_EVIDENCE = 3 * np.sqrt(2)
_N_BINS = 64  # of each label's support, so that the fit's cost does not grow with the rows

# The priors are weak, and matter only where the rows are few.
_USUAL_NOISE = 0.3  # the median of a log-normal prior, if the support explained the labels fully
_MEAN_EVEN_NOISE = 0.2  # of an exponential prior
_SHARED_SLOPE_SPREAD, _OWN_SLOPE_SPREAD, _OFFSET_SPREAD = 1.5, 0.5, 3.0
# Shares of noise by use and of even noise. The loss may have one minimum for overlap, and one for each kind of noise.
_STARTS = ((0.05, 0.0), (0.4, 0.0), (0.05, 0.1))
_SHARE_UNIT = 0.1  # brings the two shares of noise to the scale of the solver's other unknowns


class _Tally(NamedTuple):
    """The rows that carry a label, and those that lack it, counted in bins of its support."""

    labels: np.ndarray
    supports: np.ndarray
    is_carried: np.ndarray
    counts: np.ndarray


class _NoiseModel(NamedTuple):
    floors: np.ndarray  # (labels,)
    slopes: np.ndarray  # (labels,)
    offsets: np.ndarray  # (labels,)
    rises: np.ndarray  # (labels,)

    def truth(self, labels: np.ndarray, supports: np.ndarray) -> np.ndarray:
        """Return the chance that a row with this support truly has the label."""
        return np.asarray(scipy.special.expit(self.slopes[labels] * supports + self.offsets[labels]))


def chances_of_error(
    estimates: np.ndarray, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray, *, exclusive: bool
) -> np.ndarray:
    """Return the chance that each of `labels` is wrong on its row, or 0 where the other rows cannot judge it.

    `estimates` is (all rows, all labels), and each row's was made without its group.
    """
    n_rows, n_labels = estimates.shape
    uses = np.bincount(labels, minlength=n_labels)
    _, group_of, in_group = np.unique(groups[rows] * n_labels + labels, return_inverse=True, return_counts=True)
    has_witnesses = uses[labels] - in_group[group_of] >= _FEWEST_WITNESSES
    is_testable = (np.bincount(labels, has_witnesses, n_labels) > 0) & (uses < n_rows)
    # Rows of one group that share a label count as one.
    weights = np.bincount(labels, 1 / in_group[group_of], n_labels) / np.maximum(uses, 1)
    entries_of = np.split(np.argsort(labels, kind="stable"), np.cumsum(uses)[:-1])

    own_supports, normal_logits = np.zeros((2, len(rows)))
    correlations, evidence = np.zeros((2, n_labels))
    tallies: list[_Tally] = []
    for label, supports in _supports(estimates, np.flatnonzero(is_testable), exclusive=exclusive):
        carriers = rows[entries_of[label]]
        own_supports[entries_of[label]] = supports[carriers]
        correlations[label] = supports[carriers].mean() * np.sqrt(len(carriers) / (n_rows - len(carriers)))
        evidence[label] = _evidence(correlations[label], weights[label] * n_rows)
        if evidence[label] > _LEAST_EVIDENCE:
            normal_logits[entries_of[label]] = _normal_logits(supports, carriers)
            tallies.append(_tally(label, supports, carriers, weights[label]))

    # Among many labels a few pass by luck, so all must also pass together, by Stouffer's method.
    chances = np.zeros(len(rows))
    if not tallies or evidence @ np.sqrt(uses) <= _LEAST_EVIDENCE * np.sqrt(uses[is_testable].sum()):
        return chances
    tally = _Tally(*map(np.concatenate, zip(*tallies, strict=True)))
    judged = np.flatnonzero(has_witnesses & (evidence[labels] > _LEAST_EVIDENCE))
    # The less the support explains, the likelier it is that its misses are overlap, until a floor proves otherwise.
    explained = np.mean(correlations[labels[judged]] ** 2)
    model = _fit(tally, (uses + 0.5) / (n_rows + 1), float(_USUAL_NOISE * explained**2), exclusive=exclusive)
    truth, floors = model.truth(labels[judged], own_supports[judged]), model.floors[labels[judged]]
    if exclusive:
        # Classes that lie well apart leave the curve free between them, and it bends to take in a wrong label there.
        truth = np.minimum(truth, scipy.special.expit(normal_logits[judged]))
    chances[judged] = floors * (1 - truth) / (floors + model.rises[labels[judged]] * truth)
    return chances


def _normal_logits(supports: np.ndarray, carriers: np.ndarray) -> np.ndarray:
    """Return each carrier's log odds of truly having the label, if carriers and others had normal supports.

    Both get the wider of their two spreads, so the odds are low only where the label's rows agree closely. A carrier
    that is nearer to the weakest supported carrier than to the others' mean may be of a long tail, and gets infinity.
    """
    own, others = supports[carriers], np.delete(supports, carriers)
    slope = (own.mean() - others.mean()) / max(own.var(), others.var(), 1e-6)
    middle = (own.mean() + others.mean()) / 2
    is_apart = own < (own[own >= middle].min() + others.mean()) / 2
    return np.where(is_apart, np.log(len(own) / len(others)) + slope * (own - middle), np.inf)


def _supports(estimates: np.ndarray, labels: np.ndarray, *, exclusive: bool) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each label with its standardised support on all rows: its estimate, or a class's lead over its rivals."""
    if exclusive and len(labels):
        second, best = np.partition(estimates, -2, axis=1)[:, -2:].T.copy()
    for label in labels.tolist():
        supports = estimates[:, label].astype(np.float64)
        if exclusive:
            supports -= np.where(supports == best, second, best)
        yield label, (supports - supports.mean()) / max(supports.std(), 1e-6)


def _evidence(correlation: float, n_independent: float) -> float:
    """Return Student's t for the rows that carry the label having more support than the rest."""
    unexplained = max(1 - correlation**2, 1e-6)
    statistic = correlation * np.sqrt(max(n_independent - 2, 0) / unexplained)
    # Leaving a row out reverses a vote that knows nothing, and that must not outweigh the other labels.
    return float(max(statistic, -_LEAST_EVIDENCE))


def _tally(label: int, supports: np.ndarray, carriers: np.ndarray, weight: float) -> _Tally:
    cells = 2 * np.digitize(supports, np.linspace(supports.min(), supports.max(), _N_BINS))
    cells[carriers] += 1
    counts = np.bincount(cells)
    filled = np.flatnonzero(counts)
    means = np.bincount(cells, supports)[filled] / counts[filled]
    return _Tally(np.full(len(filled), label), means, filled % 2 == 1, weight * counts[filled])


def _fit(tally: _Tally, shares: np.ndarray, expected_noise: float, *, exclusive: bool) -> _NoiseModel:
    """Return the most probable model. The labels share their noise, so a hard class cannot pass for a noisy one.

    One part of the noise picks labels as often as they are used, and the other picks them evenly. A wrong class
    always displaces the true one, whereas a wrong tag may be a mere addition.
    """
    n_labels, labels = len(shares), tally.labels
    if exclusive and np.unique(labels).size == n_labels == 2:
        tally = tally._replace(counts=tally.counts / 2)  # each of two classes repeats what the other says

    def model_of(unknowns: np.ndarray) -> _NoiseModel:
        usual, even = _SHARE_UNIT * unknowns[:2]
        displacing, shared_slope = unknowns[2:4]
        own_slopes, own_offsets = unknowns[4:].reshape(2, n_labels)
        floors = usual * shares + even * shares.mean()
        return _NoiseModel(
            floors=floors,
            slopes=np.exp(_SHARED_SLOPE_SPREAD * shared_slope + _OWN_SLOPE_SPREAD * own_slopes),
            offsets=scipy.special.logit(shares) + _OFFSET_SPREAD * own_offsets,
            rises=1 - floors - displacing * (usual + even - floors),
        )

    def loss_and_gradient(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        model = model_of(unknowns)
        truth = model.truth(labels, tally.supports)
        carried = model.floors[labels] + model.rises[labels] * truth
        likelihoods = np.maximum(np.where(tally.is_carried, carried, 1 - carried), 1e-12)
        by_carried = np.where(tally.is_carried, -tally.counts, tally.counts) / likelihoods
        by_logit = by_carried * model.rises[labels] * truth * (1 - truth)
        by_log_slope = model.slopes * np.bincount(labels, by_logit * tally.supports, n_labels)
        noise, displacing = _SHARE_UNIT * unknowns[:2].sum(), unknowns[2]
        by_rise = by_carried * truth
        by_floor = by_carried - (1 - displacing) * by_rise
        gradient = np.r_[
            _SHARE_UNIT * (by_floor @ shares[labels] - displacing * by_rise.sum()),
            _SHARE_UNIT * (by_floor.sum() * shares.mean() - displacing * by_rise.sum()),
            by_rise @ (model.floors[labels] - noise),
            _SHARED_SLOPE_SPREAD * by_log_slope.sum(),
            _OWN_SLOPE_SPREAD * by_log_slope,
            _OFFSET_SPREAD * np.bincount(labels, by_logit, n_labels),
        ]
        penalty, penalty_gradient = _penalty(unknowns, expected_noise)
        return penalty - tally.counts @ np.log(likelihoods), gradient + penalty_gradient

    starts = [np.r_[np.divide(noises, _SHARE_UNIT), 1, np.zeros(1 + 2 * n_labels)] for noises in _STARTS]
    bounds = [(1e-5 / _SHARE_UNIT, 0.5 / _SHARE_UNIT), (0, 0.45 / _SHARE_UNIT), (1 if exclusive else 0, 1)]
    bounds += [(-4, 4)] + [(-8, 8)] * (2 * n_labels)
    fits = [
        scipy.optimize.minimize(loss_and_gradient, one, jac=True, method="L-BFGS-B", bounds=bounds) for one in starts
    ]
    return model_of(min(fits, key=lambda fit: fit.fun).x)


def _penalty(unknowns: np.ndarray, expected_noise: float) -> tuple[float, np.ndarray]:
    """Return the priors' negative logarithm and its gradient. All unknowns but the first three are standard normal."""
    surprise = np.log(_SHARE_UNIT * unknowns[0] / expected_noise)
    rate = _SHARE_UNIT / _MEAN_EVEN_NOISE
    penalty = (surprise**2 + unknowns[3:] @ unknowns[3:]) / 2 + rate * unknowns[1]
    return float(penalty), np.r_[surprise / unknowns[0], rate, 0, unknowns[3:]]

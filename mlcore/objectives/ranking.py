"""MLR's structural hinge loss, with exact separation oracles.

For one query with P relevant and N irrelevant items of scores s, an oracle finds the ranking that maximises
Δ + 2/(PN) · Σ (s_irrelevant − s_relevant) over the pairs that it inverts, where Δ is the measure's shortfall.
Some best ranking keeps each kind in order of score, so a ranking is given by `ahead`: how many relevant
items precede each irrelevant one.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from mlcore.objectives.all_pairs import sum_over_tiles

MEASURES = ("auc", "precision", "map", "mrr", "ndcg")


class RankingLoss:
    """The mean over the first `n_queries` rows. `judge(rows)` gives 1, 0 or −1 (no part) for every row."""

    def __init__(
        self, points: np.ndarray, n_queries: int, judge: Callable[[slice], np.ndarray], measure: str, k: int
    ) -> None:
        self.points, self._n_queries, self._judge = points, n_queries, judge
        self._measure, self._k = MEASURES.index(measure), k

    def of_matrix(self, A: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss, and the slope of the plane that touches it at A."""
        eigenvalues, vectors = np.linalg.eigh(A)
        embedded = self.points @ (vectors * np.sqrt(np.maximum(eigenvalues, 0))).astype(self.points.dtype)

        def weigh(tile: np.ndarray, rows: slice) -> np.ndarray:
            return np.array([_weigh(tile, np.argsort(tile, axis=1), self._judge(rows), self._measure, self._k)])

        total, slope = sum_over_tiles(self.points, embedded, weigh, self._n_queries)
        return float(total[0]) / self._n_queries, slope / self._n_queries


@njit(cache=True, nogil=True)
def _weigh(tile: np.ndarray, rising: np.ndarray, judged: np.ndarray, measure: int, k: int) -> float:
    total, n = 0.0, tile.shape[1]
    items, scores = np.empty((3, n), np.intp), np.empty((3, n))
    for query in range(len(tile)):
        counts = np.zeros(3, np.intp)
        for item in rising[query, ::-1]:
            kind = judged[query, item] + 1
            items[kind, counts[kind]], scores[kind, counts[kind]] = item, tile[query, item]
            counts[kind] += 1
        tile[query], n_bad, n_good = 0, counts[1], counts[2]
        if n_good == 0 or n_bad == 0:
            continue
        value, ahead = most_violated_ranking(scores[2, :n_good], scores[1, :n_bad], measure, k)
        total, unit, passed = total + value, 2 / (n_good * n_bad), 0
        for j in range(n_bad):
            tile[query, items[1, j]] = -unit * (n_good - ahead[j])
        for i in range(n_good):
            while passed < n_bad and ahead[passed] <= i:
                passed += 1
            tile[query, items[2, i]] = unit * passed
    return total


@njit(cache=True, nogil=True)
def most_violated_ranking(good: np.ndarray, bad: np.ndarray, measure: int, k: int) -> tuple[float, np.ndarray]:
    """Return the maximum and its `ahead`. Both lists of scores fall, and `measure` indexes MEASURES."""
    n_good, unit = len(good), 2 / (len(good) * len(bad))
    good, bad = (good - good[0]) * unit, (bad - good[0]) * unit
    tails = np.zeros(n_good + 1)  # putting bad[j] behind i good ones gains (P − i)·bad[j] − tails[i]
    for i in range(n_good - 1, -1, -1):
        tails[i] = tails[i + 1] + good[i]
    if measure == 0:
        ahead = _by_score(good, bad + unit / 2)
        loss = (n_good - ahead).sum() * unit / 2
    elif measure == 2:
        loss, ahead = _average_precision(good, bad)
    elif measure == 3:
        loss, ahead = _reciprocal_rank(bad, tails, _by_score(good, bad))
    else:
        discounts = np.ones(k) / k if measure == 1 else 1 / np.log2(np.arange(k) + 2.0)
        best = discounts[:n_good].sum()
        loss, ahead = _top_of_list(bad, tails, _by_score(good, bad), discounts if measure == 1 else discounts / best)
    for j in range(len(bad)):
        loss += (n_good - ahead[j]) * bad[j] - tails[ahead[j]]
    return loss, ahead


@njit(cache=True, nogil=True)
def _by_score(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
    ahead, i = np.empty(len(bad), np.intp), 0
    for j in range(len(bad)):
        while i < len(good) and good[i] >= bad[j]:
            i += 1
        ahead[j] = i
    return ahead


@njit(cache=True, nogil=True)
def _average_precision(good: np.ndarray, bad: np.ndarray) -> tuple[float, np.ndarray]:
    """Each irrelevant item's best place is independent of the others' (Yue et al., SIGIR 2007), and rises
    with its own rank, so that halving the list finds them all (Mohapatra et al., CVPR 2018)."""
    n_good, ahead = len(good), np.empty(len(bad), np.intp)
    pending = [(0, len(bad), 0, n_good)]
    while pending:
        start, stop, low, high = pending.pop()
        if start >= stop or low == high:
            ahead[start:stop] = low
            continue
        j, best, gain, best_gain = (start + stop) // 2, high, 0.0, 0.0
        for i in range(high - 1, low - 1, -1):
            gain += bad[j] - good[i] + (i + 1) / (n_good * (i + j + 1.0) * (i + j + 2.0))
            if gain > best_gain:
                best, best_gain = i, gain
        ahead[j] = best
        pending.append((start, j, low, best))
        pending.append((j + 1, stop, best, high))
    precision, passed = 0.0, 0
    for i in range(n_good):
        while passed < len(bad) and ahead[passed] <= i:
            passed += 1
        precision += (i + 1) / (i + 1 + passed)
    return 1 - precision / n_good, ahead


@njit(cache=True, nogil=True)
def _reciprocal_rank(bad: np.ndarray, tails: np.ndarray, by_score: np.ndarray) -> tuple[float, np.ndarray]:
    """Try each number of irrelevant items before the first relevant one. The rest follow their scores."""
    ahead = np.maximum(by_score, 1)
    gain, best, best_value = 0.0, 0, 0.0
    for j in range(len(bad)):
        gain += ahead[j] * bad[j] - tails[0] + tails[ahead[j]]
        if gain + 1 - 1 / (j + 2) > best_value:
            best, best_value = j + 1, gain + 1 - 1 / (j + 2)
    ahead[:best] = 0
    return 1 - 1 / (best + 1), ahead


@njit(cache=True, nogil=True)
def _top_of_list(
    bad: np.ndarray, tails: np.ndarray, by_score: np.ndarray, discounts: np.ndarray
) -> tuple[float, np.ndarray]:
    """For a measure that adds discounts[rank] for each relevant item in the top k: dynamic programming over
    those k places (Chakrabarti et al., KDD 2008). The rest follow their scores."""
    n_good, n_bad = len(tails) - 1, len(bad)
    k = min(len(discounts), n_good + n_bad)
    values, took_good = np.full((k + 1, k + 1), -np.inf), np.zeros((k + 1, k + 1), np.bool_)
    values[0, 0], best, best_value = 0, 0, -np.inf
    for i in range(min(k, n_good) + 1):
        for j in range(min(k - i, n_bad) + 1):
            if j:
                values[i, j] = values[i, j - 1] + (n_good - i) * bad[j - 1] - tails[i]
            if i and values[i - 1, j] - discounts[i + j - 1] > values[i, j]:
                values[i, j], took_good[i, j] = values[i - 1, j] - discounts[i + j - 1], True
        if k - i <= n_bad:
            value = values[i, k - i]
            for j in range(k - i, n_bad):
                if j >= k and by_score[j] >= k:
                    break  # from here on every choice of the top k gains the same
                value += (n_good - max(i, by_score[j])) * bad[j] - tails[max(i, by_score[j])]
            if value > best_value:
                best, best_value = i, value
    ahead, i, j, measure = np.maximum(by_score, best), best, k - best, 0.0
    while i + j:
        if took_good[i, j]:
            i, measure = i - 1, measure + discounts[i + j - 1]
        else:
            j -= 1
            ahead[j] = i
    return discounts[:n_good].sum() - measure, ahead

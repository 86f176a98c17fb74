"""MLR's structural hinge loss, with exact separation oracles.

For one query with P relevant and N irrelevant items of scores s, an oracle finds the ranking that maximises
Δ + 2/(PN) · Σ (s_irrelevant − s_relevant) over the pairs that it inverts, where Δ is the measure's shortfall.
Some best ranking keeps each kind in order of score, so a ranking is given by `ahead`: how many relevant
items precede each irrelevant one.
"""

from collections.abc import Callable

import numpy as np

from mlcore._compiling import compiled
from mlcore.objectives.all_pairs import sum_over_tiles

MEASURES = ("auc", "precision", "map", "mrr", "ndcg")
_AUC, _PRECISION, _MAP, _MRR, _NDCG = range(len(MEASURES))


class RankingLoss:
    """The mean over the first `n_queries` rows. `judge(rows)` gives 1, 0 or −1 (no part) for every row."""

    def __init__(
        self, points: np.ndarray, n_queries: int, judge: Callable[[slice], np.ndarray], measure: str, k: int
    ) -> None:
        self.points = points
        self._n_queries = n_queries
        self._judge = judge
        self._measure = MEASURES.index(measure)
        self._k = k

    def of_matrix(self, A: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss, and the slope of the plane that touches it at A."""
        eigenvalues, vectors = np.linalg.eigh(A)
        used = eigenvalues > 1e-12 * np.abs(eigenvalues).max()  # the trace leaves few
        embedded = self.points @ (vectors[:, used] * np.sqrt(eigenvalues[used])).astype(self.points.dtype)

        def weigh(tile: np.ndarray, rows: slice) -> np.ndarray:
            return np.array([_weigh(tile, _rising(tile), self._judge(rows), self._measure, self._k)])

        total, slope = sum_over_tiles(self.points, embedded, weigh, self._n_queries)
        return float(total[0]) / self._n_queries, slope / self._n_queries


def _rising(tile: np.ndarray) -> np.ndarray:
    """Each row's argsort. A float32 leaves 29 bits of a float64 free to carry its index, and sorting is faster."""
    if tile.dtype != np.float32:
        return np.argsort(tile, axis=1)
    keys = tile.astype(np.float64)
    bits = keys.view(np.int64)
    bits |= np.arange(tile.shape[1])
    keys.sort(axis=1)
    bits &= 2**29 - 1
    return bits


@compiled()
def _weigh(tile: np.ndarray, rising: np.ndarray, judged: np.ndarray, measure: int, k: int) -> float:
    total = 0.0
    # A query's irrelevant and relevant items, and their scores, falling.
    irrelevant, relevant = np.empty(tile.shape[1], np.uint32), np.empty(tile.shape[1], np.uint32)
    low_scores, high_scores = np.empty(tile.shape[1]), np.empty(tile.shape[1])
    for query in range(len(tile)):
        row, order, kinds = tile[query], rising[query], judged[query]
        n_irrelevant = n_relevant = 0
        for place in range(len(order) - 1, -1, -1):
            item = np.uint32(order[place])
            # Each item goes to both lists, and stays in the one whose length grows. That spares the loop a branch.
            irrelevant[n_irrelevant] = relevant[n_relevant] = item
            low_scores[n_irrelevant] = high_scores[n_relevant] = row[item]
            n_irrelevant += kinds[item] == 0
            n_relevant += kinds[item] == 1
        row[:] = 0
        if n_relevant == 0 or n_irrelevant == 0:
            continue
        value, ahead = most_violated_ranking(high_scores[:n_relevant], low_scores[:n_irrelevant], measure, k)
        total += value
        unit = 2 / (n_relevant * n_irrelevant)
        for j in range(n_irrelevant):
            row[irrelevant[j]] = -unit * (n_relevant - ahead[j])
        passed = 0
        for i in range(n_relevant):
            while passed < n_irrelevant and ahead[passed] <= i:
                passed += 1
            row[relevant[i]] = unit * passed
    return total


@compiled()
def most_violated_ranking(
    relevant: np.ndarray, irrelevant: np.ndarray, measure: int, k: int
) -> tuple[float, np.ndarray]:
    """Return the maximum and its `ahead`. Both lists of scores fall, and `measure` indexes MEASURES."""
    n_relevant = len(relevant)
    unit = 2 / (n_relevant * len(irrelevant))
    irrelevant = _rescaled(irrelevant, relevant[0], unit)
    relevant = _rescaled(relevant, relevant[0], unit)
    tails = np.empty(n_relevant + 1)  # putting irrelevant[j] behind i relevant gains (P − i)·irrelevant[j] − tails[i]
    tails[n_relevant] = 0
    for i in range(n_relevant - 1, -1, -1):
        tails[i] = tails[i + 1] + relevant[i]

    if measure == _AUC:
        ahead = _by_score(relevant, irrelevant, unit / 2)
        n_inversions = 0
        for n_ahead in ahead:
            n_inversions += n_relevant - n_ahead
        loss = n_inversions * unit / 2
    elif measure == _MAP:
        loss, ahead = _average_precision(relevant, irrelevant)
    elif measure == _MRR:  # this oracle and the next adjust the order by score in place
        ahead = _by_score(relevant, irrelevant, 0.0)
        loss = _reciprocal_rank(irrelevant, tails, ahead)
    else:
        ahead = _by_score(relevant, irrelevant, 0.0)
        loss = _top_of_list(irrelevant, tails, _discounts(measure, k, n_relevant), ahead)
    for j in range(len(irrelevant)):
        loss += (n_relevant - ahead[j]) * irrelevant[j] - tails[ahead[j]]
    return loss, ahead


@compiled()
def _rescaled(scores: np.ndarray, origin: float, unit: float) -> np.ndarray:
    result = np.empty(len(scores))
    for i in range(len(scores)):
        result[i] = (scores[i] - origin) * unit
    return result


@compiled()
def _discounts(measure: int, k: int, n_relevant: int) -> np.ndarray:
    """What a relevant item at each of the top k ranks adds to precision or to NDCG."""
    discounts = np.empty(k)
    best = 0.0
    for rank in range(k):
        discounts[rank] = 1 / k if measure == _PRECISION else 1 / np.log2(rank + 2.0)
        if rank < n_relevant:
            best += discounts[rank]
    if measure == _NDCG:
        for rank in range(k):
            discounts[rank] /= best
    return discounts


@compiled()
def _by_score(relevant: np.ndarray, irrelevant: np.ndarray, bonus: float) -> np.ndarray:
    """The `ahead` of sorting by score, once `bonus` is added to the irrelevant items' scores."""
    ahead = np.empty(len(irrelevant), np.intp)
    i = 0
    for j in range(len(irrelevant)):
        while i < len(relevant) and relevant[i] >= irrelevant[j] + bonus:
            i += 1
        ahead[j] = i
    return ahead


@compiled(error_model="numpy")
def _average_precision(relevant: np.ndarray, irrelevant: np.ndarray) -> tuple[float, np.ndarray]:
    """Each irrelevant item's best position is independent of the others' (Yue et al., SIGIR 2007), and rises
    with its own rank, so that halving the list finds them all (Mohapatra et al., CVPR 2018)."""
    n_relevant = len(relevant)
    ahead = np.empty(len(irrelevant), np.intp)
    # At each stride, an item's position lies between those of the two that are a stride before and after it.
    stride = 1
    while 2 * stride <= len(irrelevant):
        stride *= 2
    while stride:
        for j in range(stride - 1, len(irrelevant), 2 * stride):
            low = ahead[j - stride] if j >= stride else 0
            high = ahead[j + stride] if j + stride < len(irrelevant) else n_relevant
            gain = 0.0
            best, best_gain = high, 0.0
            for i in range(high - 1, low - 1, -1):
                gain += irrelevant[j] - relevant[i] + (i + 1) / (n_relevant * (i + j + 1.0) * (i + j + 2.0))
                if gain > best_gain:
                    best, best_gain = i, gain
            ahead[j] = best
        stride //= 2
    precision = 0.0
    passed = 0
    for i in range(n_relevant):
        while passed < len(irrelevant) and ahead[passed] <= i:
            passed += 1
        precision += (i + 1) / (i + 1 + passed)
    return 1 - precision / n_relevant, ahead


@compiled()
def _reciprocal_rank(irrelevant: np.ndarray, tails: np.ndarray, ahead: np.ndarray) -> float:
    """Try each number of irrelevant items before the first relevant one. The rest follow their scores."""
    gain = 0.0
    best, best_value = 0, 0.0
    for j in range(len(irrelevant)):
        ahead[j] = max(ahead[j], 1)
        gain += ahead[j] * irrelevant[j] - tails[0] + tails[ahead[j]]
        value = gain + 1 - 1 / (j + 2)
        if value > best_value:
            best, best_value = j + 1, value
    for j in range(best):
        ahead[j] = 0
    return 1 - 1 / (best + 1)


@compiled()
def _top_of_list(irrelevant: np.ndarray, tails: np.ndarray, discounts: np.ndarray, ahead: np.ndarray) -> float:
    """For a measure that adds discounts[rank] for each relevant item in the top k: dynamic programming over
    those k ranks (Chakrabarti et al., KDD 2008). The rest follow their scores."""
    n_relevant, n_irrelevant = len(tails) - 1, len(irrelevant)
    k = min(len(discounts), n_relevant + n_irrelevant)
    # values[i, j] is the best for a list that starts with i relevant and j irrelevant items.
    values = np.empty((k + 1, k + 1))
    ends_relevant = np.zeros((k + 1, k + 1), np.bool_)
    best, best_value = 0, -np.inf
    for i in range(min(k, n_relevant) + 1):
        for j in range(min(k - i, n_irrelevant) + 1):
            values[i, j] = -np.inf if i else 0.0
            if j:
                values[i, j] = values[i, j - 1] + (n_relevant - i) * irrelevant[j - 1] - tails[i]
            if i and values[i - 1, j] - discounts[i + j - 1] > values[i, j]:
                values[i, j] = values[i - 1, j] - discounts[i + j - 1]
                ends_relevant[i, j] = True
        if k - i <= n_irrelevant:
            value = values[i, k - i]
            for j in range(k - i, n_irrelevant):
                if j >= k and ahead[j] >= k:
                    break  # from here on every choice of the top k gains the same
                n_ahead = max(i, ahead[j])
                value += (n_relevant - n_ahead) * irrelevant[j] - tails[n_ahead]
            if value > best_value:
                best, best_value = i, value

    for j in range(n_irrelevant):
        ahead[j] = max(ahead[j], best)
    i, j = best, k - best
    reached = 0.0
    while i + j:
        if ends_relevant[i, j]:
            reached += discounts[i + j - 1]
            i -= 1
        else:
            j -= 1
            ahead[j] = i
    ideal = 0.0
    for rank in range(min(n_relevant, len(discounts))):
        ideal += discounts[rank]
    return ideal - reached

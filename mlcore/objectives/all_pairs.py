"""Objectives over all pairs of rows, a block of rows at a time. No n×n array is ever held."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numba import njit

from mlcore._parallel import map_blocks, product, row_blocks

_TILE_ENTRIES = 2**18
_MOST_PARTIAL_SUMS = 8
_LOWEST_EXPONENT = -40.0  # below this, float32 products turn denormal, which is very slow


def sum_over_tiles(
    points: np.ndarray,
    embedded: np.ndarray,
    weigh: Callable[[np.ndarray, slice], np.ndarray],
    n_queries: int | None = None,
    carried: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of `weigh`'s results, and Σᵢⱼ Wᵢⱼ (cᵢ − cⱼ)(zᵢ − zⱼ)ᵀ for c = `carried` or the points.

    `weigh(tile, rows)` gets the negated squared distances from `rows` to all rows, up to a constant a row,
    and overwrites them with W, whose rows must sum to 0. The first `n_queries` rows are visited.
    """
    n = len(points)
    squares = np.einsum("ij,ij->i", embedded, embedded)
    askers, answerers = (
        np.column_stack([2 * embedded, np.full(n, -1, points.dtype)]),
        np.column_stack([embedded, squares]),
    )
    thin = carried is not None
    load = carried if thin else points
    assert load is not None

    def visit(span: slice) -> tuple[np.ndarray, np.ndarray]:
        total, column_sums = np.zeros(1), np.zeros(n, points.dtype)
        pulls = np.zeros_like(load)
        height = min(max(_TILE_ENTRIES // n, 64), 256)
        buffer = np.empty((height, n), points.dtype)
        for part in row_blocks(span.stop - span.start, height):
            rows = slice(span.start + part.start, span.start + part.stop)
            tile = np.matmul(askers[rows], answerers.T, out=buffer[: part.stop - part.start])
            total = total + weigh(tile, rows)
            column_sums += np.ones(len(tile), points.dtype) @ tile
            pulls[rows] += tile @ load
            if thin:
                pulls += tile.T @ load[rows]
        if thin:
            return total, ((column_sums[:, None] * load - pulls).T @ points).astype(np.float64)
        # When c is z, the sum is symmetric, and its two cross terms are transposes of each other.
        return total, np.concatenate([column_sums, (pulls[span].T @ points[span]).ravel()]).astype(np.float64)

    visited = n_queries or n
    parts = map_blocks(visit, visited, max(-(-visited // _MOST_PARTIAL_SUMS), 256))
    total, sums = (np.sum(side, axis=0) for side in zip(*parts, strict=True))
    if thin:
        return total, sums
    cross = sums[n:].reshape(points.shape[1], -1)
    return total, product(points.T * sums[:n].astype(points.dtype), points) - cross - cross.T


class SoftNeighbors(ABC):
    """An objective in which each row picks another with a probability that falls as exp(−squared distance)."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points

    @abstractmethod
    def _weigh(self, tile: np.ndarray, rows: slice) -> np.ndarray:
        """Return the rows' loss, and overwrite the tile with its derivatives in the squared distances."""

    def of_factor(self, G: np.ndarray) -> tuple[float, np.ndarray]:
        embedded = product(self.points, G.T.astype(self.points.dtype))
        thin = 2 * len(G) < G.shape[1]
        value, sums = sum_over_tiles(self.points, embedded, self._weigh, carried=embedded if thin else None)
        return float(value[0]), 2 * (sums if thin else G @ sums)


class NeighborhoodLoss(SoftNeighbors):
    """NCA: Σ(1 − pᵢ) or −Σ log pᵢ, where pᵢ is the chance that row i picks one of its own class."""

    def __init__(self, points: np.ndarray, codes: np.ndarray, *, logarithmic: bool) -> None:
        order = np.argsort(codes, kind="stable")  # so that a row's own class is one run of the tile
        super().__init__(points[order])
        codes, self._logarithmic = codes[order], logarithmic
        self._starts, self._stops = (np.searchsorted(codes, codes, side) for side in ("left", "right"))

    def _weigh(self, tile: np.ndarray, rows: slice) -> np.ndarray:
        starts, stops = self._starts[rows], self._stops[rows]
        leads = _shift_by_class(tile, rows.start, starts, stops)
        np.exp(tile, out=tile)
        return np.array([_class_derivatives(tile, rows.start, starts, stops, leads, self._logarithmic)])


class KernelRegressionLoss(SoftNeighbors):
    """MLKR: the squared error of predicting each row's targets from the other rows'."""

    def __init__(self, points: np.ndarray, targets: np.ndarray) -> None:
        super().__init__(points)
        self._columns = np.column_stack([targets, np.ones(len(points))]).astype(points.dtype)
        self._columns_across = np.ascontiguousarray(self._columns.T)

    def _weigh(self, tile: np.ndarray, rows: slice) -> np.ndarray:
        _shift_rows(tile, rows.start)
        np.exp(tile, out=tile)
        sums = tile @ self._columns
        predicted = sums[:, :-1] / sums[:, -1:]
        errors = predicted - self._columns[rows, :-1]
        # ∂loss/∂dᵢⱼ = 2 kᵢⱼ/Σk · errorᵢ·(predictedᵢ − yⱼ), which is linear in (yⱼ, 1).
        factors = 2 * np.column_stack([-errors, (errors * predicted).sum(axis=1)]) / sums[:, -1:]
        factors[np.abs(factors) < 1e-15] = 0
        tile *= factors @ self._columns_across
        return np.array([np.square(errors, dtype=np.float64).sum()])


@njit(cache=True, nogil=True, fastmath=True)
def _largest(values: np.ndarray) -> float:
    # A float maximum does not vectorise, but one over a few lanes at a time does.
    lanes = np.full(32, -1e30, values.dtype)
    whole = len(values) - len(values) % 32
    for start in range(0, whole, 32):
        run = values[start : start + 32]
        for k in range(32):
            lanes[k] = run[k] if run[k] > lanes[k] else lanes[k]
    best = lanes.max()
    for value in values[whole:]:
        best = max(best, value)
    return best


@njit(cache=True, nogil=True, fastmath=True)
def _shift(values: np.ndarray, by: float) -> None:
    floor = values.dtype.type(_LOWEST_EXPONENT)
    for k in range(len(values)):
        shifted = values[k] - by
        values[k] = shifted if shifted > floor else floor


@njit(cache=True, nogil=True, fastmath=True)
def _total(values: np.ndarray) -> float:
    total = values.dtype.type(0)
    for k in range(len(values)):
        total += values[k]
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _scale(values: np.ndarray, by: float) -> None:
    factor = values.dtype.type(by if abs(by) > 1e-15 else 0)
    for k in range(len(values)):
        values[k] *= factor


@njit(cache=True, nogil=True, fastmath=True)
def _shift_rows(tile: np.ndarray, first_row: int) -> None:
    for i in range(len(tile)):
        tile[i, first_row + i] = -1e30
        _shift(tile[i], _largest(tile[i]))


@njit(cache=True, nogil=True, fastmath=True)
def _shift_by_class(tile: np.ndarray, first_row: int, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Shift a row's own class and the others each by its own maximum, so that neither underflows."""
    leads = np.empty(len(tile))
    for i in range(len(tile)):
        tile[i, first_row + i] = -1e30
        before, own, after = tile[i, : starts[i]], tile[i, starts[i] : stops[i]], tile[i, stops[i] :]
        nearest_own, nearest_other = _largest(own), max(_largest(before), _largest(after))
        _shift(own, nearest_own)
        _shift(before, nearest_other)
        _shift(after, nearest_other)
        leads[i] = nearest_own - nearest_other
    return leads


@njit(cache=True, nogil=True, fastmath=True)
def _class_derivatives(
    tile: np.ndarray, first_row: int, starts: np.ndarray, stops: np.ndarray, leads: np.ndarray, logarithmic: bool
) -> float:
    loss = 0.0
    for i in range(len(tile)):
        before, own, after = tile[i, : starts[i]], tile[i, starts[i] : stops[i]], tile[i, stops[i] :]
        if len(own) == 1:  # alone in its class: it can only be a neighbour of others
            tile[i] = 0
            continue
        own_total, other_total = _total(own), _total(before) + _total(after)
        odds = leads[i] + np.log(np.float64(own_total) / other_total)
        small = np.exp(-min(abs(odds), 700.0))
        miss = (small if odds > 0 else 1) / (1 + small)
        loss += np.log1p(small) + max(-odds, 0) if logarithmic else miss
        slope = miss if logarithmic else miss * (1 - miss)
        _scale(own, slope / own_total)
        _scale(before, -slope / other_total)
        _scale(after, -slope / other_total)
    return loss

"""Locality-sensitive hashing by the signs of random projections, with probes of the likeliest nearby buckets."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from mlcore._parallel import map_blocks, row_blocks
from mlcore._storable import storable

_ROWS_A_BUCKET = 8
_MOST_FLIPPED = 12
_ROWS_AHEAD = 6


@storable("HashTables")
@dataclass(frozen=True, eq=False)
class HashTables:
    """Each table files a point z under the bits sign(rᵀ(z − centre)), for random directions r."""

    points: np.ndarray
    n_tables: int
    seed: int

    def plus(self, points: np.ndarray) -> "HashTables":
        return HashTables(np.vstack([self.points, points]), self.n_tables, self.seed)

    def search(self, queries: np.ndarray, k: int, n_candidates: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the distances and rows of the best k candidates, −1 where there are too few, and their number."""
        rows, starts = self._buckets
        squares, found = np.full((len(queries), k), np.inf), np.full((len(queries), k), -1)
        compared, flips = (
            np.zeros(len(queries), np.intp),
            _likeliest_flips(min(self._planes[1].shape[1], _MOST_FLIPPED)),
        )

        def search_block(part: slice) -> None:
            sides = self._sides(queries[part])
            doubtful = np.argsort(np.abs(sides), axis=2)
            _probe(
                self.points,
                rows,
                starts,
                queries[part],
                _codes(sides),
                doubtful,
                flips,
                n_candidates,
                squares[part],
                found[part],
                compared[part],
            )

        map_blocks(search_block, len(queries), 256)
        return np.sqrt(squares), found, compared

    @cached_property
    def _planes(self) -> tuple[np.ndarray, np.ndarray]:
        n_bits = int(np.clip(round(np.log2(len(self.points) / _ROWS_A_BUCKET)), 1, 22))
        directions = np.random.RandomState(self.seed).standard_normal((self.n_tables, n_bits, self.points.shape[1]))
        return self.points.mean(axis=0, dtype=np.float64).astype(np.float32), directions.astype(np.float32)

    @cached_property
    def _buckets(self) -> tuple[np.ndarray, np.ndarray]:
        codes = np.vstack([_codes(self._sides(self.points[part])) for part in row_blocks(len(self.points), 8192)]).T
        counts = np.array([np.bincount(own, minlength=2 ** self._planes[1].shape[1]) for own in codes])
        return np.argsort(codes, axis=1, kind="stable").astype(np.int32, order="C"), np.pad(
            counts.cumsum(axis=1), ((0, 0), (1, 0))
        ).astype(np.int32)

    def _sides(self, points: np.ndarray) -> np.ndarray:
        centre, directions = self._planes
        return ((points - centre) @ directions.reshape(-1, len(centre)).T).reshape(len(points), *directions.shape[:2])


def _codes(sides: np.ndarray) -> np.ndarray:
    return ((sides > 0).astype(np.float32) @ 2 ** np.arange(sides.shape[2], dtype=np.float32)).astype(np.int32)


def _likeliest_flips(n_bits: int) -> np.ndarray:
    """Subsets of the bits, numbered from the most doubtful, in the order of their expected cost (Lv et al., VLDB
    2007).
    """
    chosen = np.arange(2**n_bits)[:, None] >> np.arange(n_bits) & 1
    return np.argsort(chosen @ np.arange(1, n_bits + 1) ** 2, kind="stable")


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    """Ask the processor to start loading an address. Candidates lie all over the gallery, so memory is the wait."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), number(0), number(3), number(1)])

    return types.void(types.intp), emit


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _probe(
    points: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    queries: np.ndarray,
    codes: np.ndarray,
    doubtful: np.ndarray,
    flips: np.ndarray,
    enough: int,
    squares: np.ndarray,
    found: np.ndarray,
    compared: np.ndarray,
) -> None:
    seen, candidates = np.zeros(len(points), np.bool_), np.empty(min(enough, len(points)), np.int32)
    for q in range(len(queries)):
        count = 0
        for probe in range(len(flips) * len(rows)):
            table, flip = probe % len(rows), flips[probe // len(rows)]
            code = codes[q, table]
            for place in range(doubtful.shape[2]):
                code ^= (flip >> place & 1) << doubtful[q, table, place]
            for row in rows[table, starts[table, code] : starts[table, code + 1]]:
                if not seen[row] and count < len(candidates):
                    seen[row], candidates[count] = True, row
                    count += 1
            if count == len(candidates):
                break
        compared[q], query, best, nearest = count, queries[q], squares[q], found[q]
        for turn, row in enumerate(candidates[:count]):
            coming = np.intp(points.ctypes.data) + candidates[min(turn + _ROWS_AHEAD, count - 1)] * points.strides[0]
            for offset in range(0, min(points.strides[0], 512), 64):
                _prefetch(coming + offset)
            seen[row], point, total = False, points[row], np.float32(0)
            for m in range(len(query)):
                total += (query[m] - point[m]) * (query[m] - point[m])
            place = len(best)
            while place > 0 and (total < best[place - 1] or (total == best[place - 1] and row < nearest[place - 1])):
                place -= 1
                if place + 1 < len(best):
                    best[place + 1], nearest[place + 1] = best[place], nearest[place]
            if place < len(best):
                best[place], nearest[place] = total, row

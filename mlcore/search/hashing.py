"""Locality-sensitive hashing by the signs of random projections, with probes of the likeliest nearby buckets."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mlcore._compiling import compiled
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
        squares = np.full((len(queries), k), np.inf)
        found = np.full((len(queries), k), -1)
        compared = np.zeros(len(queries), np.intp)
        flips = _likeliest_flips(min(self._n_bits, _MOST_FLIPPED))

        def search_block(part: slice) -> None:
            projections = self._project(queries[part])
            doubtful = np.argsort(np.abs(projections), axis=2)
            _probe(
                self.points,
                rows,
                starts,
                queries[part],
                _codes(projections),
                doubtful,
                flips,
                n_candidates,
                squares[part],
                found[part],
                compared[part],
            )

        map_blocks(search_block, len(queries), 256)
        return np.sqrt(squares), found, compared

    @property
    def _n_bits(self) -> int:
        return int(np.clip(round(np.log2(len(self.points) / _ROWS_A_BUCKET)), 1, 22))

    @cached_property
    def _planes(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre, and directions of shape (n_tables, n_bits, n_features)."""
        centre = self.points.mean(axis=0, dtype=np.float64)
        directions = np.random.RandomState(self.seed).standard_normal((self.n_tables, self._n_bits, len(centre)))
        return centre.astype(np.float32), directions.astype(np.float32)

    @cached_property
    def _buckets(self) -> tuple[np.ndarray, np.ndarray]:
        """For each table, the rows in the order of their buckets, and where each bucket starts."""
        codes = np.vstack([_codes(self._project(self.points[part])) for part in row_blocks(len(self.points), 8192)]).T
        counts = np.array([np.bincount(table, minlength=2**self._n_bits) for table in codes])
        rows = np.argsort(codes, axis=1, kind="stable")
        starts = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
        return rows.astype(np.int32, order="C"), starts.astype(np.int32)

    def _project(self, points: np.ndarray) -> np.ndarray:
        centre, directions = self._planes
        projections = (points - centre) @ directions.reshape(-1, len(centre)).T
        return projections.reshape(len(points), *directions.shape[:2])


def _codes(projections: np.ndarray) -> np.ndarray:
    """Read the signs as binary numbers, by a matrix product."""
    bits = (projections > 0).astype(np.float32)
    return (bits @ 2 ** np.arange(bits.shape[2], dtype=np.float32)).astype(np.int32)


def _likeliest_flips(n_bits: int) -> np.ndarray:
    """Subsets of the bits, numbered from the most doubtful, in the order of their expected cost.

    See Lv et al., VLDB 2007.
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


@compiled(fastmath={"reassoc", "contract"})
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
    seen = np.zeros(len(points), np.bool_)
    candidates = np.empty(min(enough, len(points)), np.int32)
    for q in range(len(queries)):
        count = 0
        for probe in range(len(flips) * len(rows)):
            table = probe % len(rows)
            flip = flips[probe // len(rows)]
            code = codes[q, table]
            for bit in range(doubtful.shape[2]):
                code ^= (flip >> bit & 1) << doubtful[q, table, bit]
            for row in rows[table, starts[table, code] : starts[table, code + 1]]:
                if not seen[row] and count < len(candidates):
                    seen[row] = True
                    candidates[count] = row
                    count += 1
            if count == len(candidates):
                break
        compared[q] = count
        query, best, nearest = queries[q], squares[q], found[q]
        for turn, row in enumerate(candidates[:count]):
            coming = np.intp(points.ctypes.data) + candidates[min(turn + _ROWS_AHEAD, count - 1)] * points.strides[0]
            for offset in range(0, min(points.strides[0], 512), 64):
                _prefetch(coming + offset)
            seen[row] = False
            point = points[row]
            total = np.float32(0)
            for m in range(len(query)):
                total += (query[m] - point[m]) * (query[m] - point[m])
            rank = len(best)
            while rank > 0 and (total < best[rank - 1] or (total == best[rank - 1] and row < nearest[rank - 1])):
                rank -= 1
                if rank + 1 < len(best):
                    best[rank + 1] = best[rank]
                    nearest[rank + 1] = nearest[rank]
            if rank < len(best):
                best[rank] = total
                nearest[rank] = row

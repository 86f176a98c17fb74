"""From any supervision to comparisons with bounds, in the units of the unlearned metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlcore._checks import check_number
from mlcore.constraints import Constraints, Pairs, Triplets
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import local_pairs, local_triplets, random_pairs, random_triplets
from mlcore.constraints.triplets import RelativeComparisons
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.objectives.comparisons import Comparisons

_CLOSER, _FARTHER = 0.7, 1.4
_RANDOM_PAIRS_A_ROW = 6
_FEWEST_RANDOM_PAIRS, _MOST_RANDOM_PAIRS = 1000, 100_000


class Bounded(NamedTuple):
    """Comparisons on the points times `stretch`, which brings them to the units of the user's own bounds."""

    comparisons: Comparisons
    stretch: float


def check_bounds(bounds: tuple[float, float] | None) -> None:
    if bounds is None:
        return
    if np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be None, or the two distances (similar, dissimilar); got {bounds!r}.")
    for bound in bounds:
        check_number("Each of bounds", bound, above=True)


def pairs_from(
    points: np.ndarray, supervision: Constraints, n_neighbors: int | None, random: np.random.RandomState
) -> Pairs:
    """The pairs themselves; or from labels each row's nearest positives and negatives, or random pairs."""
    if isinstance(supervision, Pairs):
        return supervision
    assert isinstance(supervision, Classes)
    if n_neighbors is not None:
        return local_pairs(points, supervision, n_neighbors)
    count = np.clip(_RANDOM_PAIRS_A_ROW * len(points), _FEWEST_RANDOM_PAIRS, _MOST_RANDOM_PAIRS)
    return random_pairs(supervision.codes, int(count), random)


def triplets_from(
    points: np.ndarray, supervision: Constraints, n_neighbors: int | None, random: np.random.RandomState
) -> Triplets:
    """The triplets themselves; or from labels each row's nearest positives and negatives, or random triplets."""
    if isinstance(supervision, Triplets):
        return supervision
    assert isinstance(supervision, Classes)
    if n_neighbors is not None:
        return local_triplets(points, supervision, n_neighbors)
    return random_triplets(supervision.codes, max(_RANDOM_PAIRS_A_ROW, _FEWEST_RANDOM_PAIRS // len(points)), random)


def weights_of(constraints: Pairs | RelativeComparisons) -> np.ndarray:
    return np.ones(constraints.n_constraints) if constraints.weights is None else constraints.weights


def require_both_kinds(name: str, pairs: Pairs) -> np.ndarray:
    """Return `similar`, for a method that would collapse or blow up on one kind of pair."""
    if pairs.similar is None or len(set(pairs.similar[weights_of(pairs) > 0])) < 2:
        raise ValueError(f"{name} needs both similar and dissimilar pairs.")
    return pairs.similar


def bound_pairs(
    points: np.ndarray,
    pairs: Pairs,
    bounds: tuple[float, float] | None,
    *,
    local: bool,
    may_stretch: bool,
    one_sided: bool = False,
    spent: np.ndarray | None = None,
) -> Bounded:
    """Give each pair a bound: its own distance, else `bounds`, else one from the present distances.

    A target distance becomes both an upper and a lower bound, unless `one_sided`. `spent` is a part of each squared
    distance that lies outside the points, and that given bounds must allow for.
    """
    squares = pair_squared_distances(points, pairs.indices)
    weights = weights_of(pairs)
    floor = 1e-4 * (squares.mean() or 1)
    stretch = 1.0
    limits = given_bounds(pairs, bounds)
    if limits is not None:
        outside = np.zeros(len(limits)) if spent is None else spent
        if may_stretch and limits.any() and squares.any():
            stretch = float(np.sqrt(limits.mean() / (squares + outside).mean()))
        floor = 1e-4 * (limits.mean() or floor)
        limits = limits - stretch**2 * outside
    elif local:
        limits = local_bounds(squares, pairs)
    else:
        assert pairs.similar is not None
        limits = np.where(pairs.similar, *global_bounds(squares, pairs.similar, points))
    # No metric moves identical rows, so their pairs are left out.
    kept = np.flatnonzero((squares > 0) & (weights > 0))
    if len(kept) == 0:
        raise ValueError("Every pair joins identical rows, so there are no constraints to learn from.")
    similar = np.ones(len(kept), bool) if pairs.similar is None else pairs.similar[kept]
    if pairs.similar is None and not one_sided:
        kept = np.tile(kept, 2)
        similar = np.concatenate([similar, ~similar])
    limits = np.maximum(limits[kept], floor)
    return Bounded(Comparisons.of_pairs(points * stretch, pairs.indices[kept], similar, limits, weights[kept]), stretch)


def bound_triplets(points: np.ndarray, triplets: Triplets, margin: float | None, *, may_stretch: bool) -> Bounded:
    """Without a `margin`, each triplet's is half its own mean squared distance."""
    weights = weights_of(triplets)
    near = pair_squared_distances(points, triplets.indices[:, [0, 1]])
    far = pair_squared_distances(points, triplets.indices[:, [0, 2]])
    margins = (near + far) / 4
    kept = (far > 0) & (weights > 0)
    stretch = 1.0
    if not kept.any():
        raise ValueError("Every triplet's anchor is identical to its farther row, so there are no constraints.")
    if margin is not None:
        if may_stretch:
            stretch = float(np.sqrt(margin / margins.mean()))
        margins = np.full(len(near), float(margin))
    comparisons = Comparisons.of_triplets(points * stretch, triplets.indices[kept], margins[kept], weights[kept])
    return Bounded(comparisons, stretch)


def reweighted(comparisons: Comparisons, factors: np.ndarray | float) -> Comparisons:
    return replace(comparisons, weights=comparisons.weights * factors)


def is_local(supervision: Constraints, n_neighbors: int | None) -> bool:
    return isinstance(supervision, Classes) and n_neighbors is not None


def given_bounds(pairs: Pairs, bounds: tuple[float, float] | None) -> np.ndarray | None:
    """Each pair's squared bound as the user set it: its target distance, else one of `bounds`, else None."""
    if pairs.distances is not None:
        return np.square(pairs.distances)
    if bounds is None:
        return None
    assert pairs.similar is not None
    return np.square(np.where(pairs.similar, *bounds))


def local_bounds(squares: np.ndarray, pairs: Pairs) -> np.ndarray:
    """Set each pair's bound a little within or beyond its first row's mean squared distance in all its pairs."""
    assert pairs.similar is not None
    anchors = pairs.indices[:, 0]
    typical = np.bincount(anchors, squares)[anchors] / np.bincount(anchors)[anchors]
    return typical * np.where(pairs.similar, _CLOSER, _FARTHER)


def global_bounds(squares: np.ndarray, similar: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    """Set the bounds a little outside the median distances of the two kinds."""
    everywhere = 2 * points.var(axis=0, dtype=np.float64).sum()
    near, far = (np.median(squares[kind]) if kind.any() else everywhere for kind in (similar, ~similar))
    return _CLOSER * float(min(near, far)), _FARTHER * float(max(near, far))

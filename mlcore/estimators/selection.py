"""Settling "auto" on the training data."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mlcore._parallel import product
from mlcore._typing import Matrix
from mlcore.constraints import Constraints, Pairs, Relevance
from mlcore.constraints.base import select
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import triplets_from_relevance
from mlcore.constraints.triplets import RelativeComparisons
from mlcore.distances.frame import build_frame, column_moments
from mlcore.evaluation.agreement import agreement, agreement_of_scores

_ROWS_TO_CHOOSE_A_SCALE = 1500
_N_FOLDS = 4
_RUN = 8


class Holdout(NamedTuple):
    """Rows and supervision to fit on, and the supervision and queries by which to judge."""

    rows: np.ndarray
    supervision: Constraints
    judged: Constraints
    queries: np.ndarray | None

    def judge(self, points: np.ndarray) -> float:
        """Judge an embedding of all rows."""
        return agreement(points, self.judged, self.queries)

    def judge_scores(self, X: Matrix, pairwise: Callable[..., np.ndarray], paired: Callable[..., np.ndarray]) -> float:
        """Judge a metric that has no embedding, by its pairwise and paired scores."""
        return agreement_of_scores(X, pairwise, paired, self.judged, self.queries)


def choose_scale(X: Matrix, supervision: Constraints, scale: str | None, random: np.random.RandomState) -> str | None:
    """Keep the columns' own scales unless standardising them agrees better with the supervision."""
    if scale != "auto":
        return scale
    if isinstance(supervision, Relevance):
        supervision = triplets_from_relevance(supervision, random)
    if isinstance(supervision, Pairs | RelativeComparisons):
        some = random.permutation(supervision.indices)[: _ROWS_TO_CHOOSE_A_SCALE // 2]
        rows = np.arange(X.shape[0]) if X.shape[0] <= _ROWS_TO_CHOOSE_A_SCALE else np.unique(some)
    else:
        rows = sample_rows(supervision, _ROWS_TO_CHOOSE_A_SCALE, random)
    sample, judged = X[rows], supervision[rows]
    if not column_moments(sample)[1].any():
        return "uniform"
    uniform = agreement(build_frame(sample, "uniform").points, judged)
    standard = agreement(build_frame(sample, "standard").points, judged)
    return "standard" if standard > uniform + 1e-9 else "uniform"


def sample_rows(supervision: Constraints, count: int, random: np.random.RandomState) -> np.ndarray:
    """Draw about `count` rows, class by class in short runs, so that small classes keep some positives."""
    rows = random.permutation(supervision.n_samples)
    if isinstance(supervision, Classes):
        return sample_in_runs(rows, supervision.codes, count, random)
    return rows[:count]


def sample_in_runs(rows: np.ndarray, codes: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Sort the shuffled `rows` by their codes, and keep random runs of them."""
    rows = rows[np.argsort(codes[rows], kind="stable")]
    run_of = np.arange(len(rows)) // _RUN
    kept_runs = random.permutation(run_of[-1] + 1)[: math.ceil(count / _RUN)]
    return rows[np.isin(run_of, kept_runs)]


def holdouts(
    supervision: Constraints, random: np.random.RandomState, enough: int, rounds: int = 1
) -> Iterator[Holdout]:
    """Yield folds, reshuffled up to `rounds` times, until `enough` rows or constraints have been held out."""
    seen = 0
    for _ in range(rounds):
        order = _stratified_order(supervision, random)
        for fold in range(_N_FOLDS):
            if seen >= enough:
                break
            chosen = order[fold::_N_FOLDS]
            holdout = _split(supervision, chosen)
            if holdout is not None:
                seen += len(chosen)
                yield holdout


def hold_out(supervision: Constraints, share: float, random: np.random.RandomState) -> Holdout | None:
    """Hold out about this share, unless what is left could not be fitted."""
    if not share:
        return None
    order = _stratified_order(supervision, random)
    return _split(supervision, order[1 :: round(1 / share)])


def _split(supervision: Constraints, chosen: np.ndarray) -> Holdout | None:
    """Hold out the chosen constraints, or the chosen rows of labels. None if either part is unusable."""
    held = np.zeros(supervision.n_constraints, bool)
    held[chosen] = True
    if not held.any():
        return None
    all_rows = np.arange(supervision.n_samples)
    if isinstance(supervision, Pairs | RelativeComparisons | Relevance):
        holdout = Holdout(all_rows, _part(supervision, ~held), _part(supervision, held), queries=None)
        if not _is_usable(holdout.judged, supervision):
            return None
    else:
        holdout = Holdout(all_rows[~held], supervision[~held], supervision, queries=all_rows[held])
    return holdout if _is_usable(holdout.supervision, supervision) else None


def best_on_holdouts(
    points: np.ndarray,
    supervision: Constraints,
    fit_each: Callable[[np.ndarray, Constraints], Iterable[np.ndarray]],
    random: np.random.RandomState,
) -> int:
    """Return the index of the best of the factors that `fit_each` yields. The first wins a tie."""
    scores = []  # (n_holdouts, n_factors)
    for holdout in holdouts(supervision, random, enough=300):
        factors = fit_each(points[holdout.rows], holdout.supervision)
        scores.append([holdout.judge(product(points, factor.T.astype(points.dtype))) for factor in factors])
    if not scores:
        return 0
    return int(np.sum(scores, axis=0).round(9).argmax())


def _stratified_order(supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
    """A random order, sorted by class or by kind of pair, so that taking every nth gives a stratified fold."""
    order = random.permutation(supervision.n_constraints)
    if isinstance(supervision, Classes):
        return order[np.argsort(supervision.codes[order], kind="stable")]
    if isinstance(supervision, Pairs) and supervision.similar is not None:
        return order[np.argsort(supervision.similar[order], kind="stable")]
    return order


def _part(whole: Pairs | RelativeComparisons | Relevance, kept: np.ndarray) -> Constraints:
    if isinstance(whole, Relevance):
        return Relevance(whole.queries[kept], whole.items[kept], whole.grades[kept], n_samples=whole.n_samples)
    weights = select(whole.weights, kept)
    if isinstance(whole, RelativeComparisons):
        return type(whole)(whole.indices[kept], weights=weights, n_samples=whole.n_samples)
    distances = select(whole.distances, kept)
    return Pairs(
        whole.indices[kept],
        select(whole.similar, kept),
        distances=distances,
        weights=weights,
        n_samples=whole.n_samples,
    )


def _is_usable(part: Constraints, whole: Constraints) -> bool:
    """Whether a part still has what a fit needs: two classes and a positive, or each kind of pair."""
    if isinstance(part, Classes):
        return 0 < part.codes.max() < len(part.codes) - 1
    if isinstance(part, Relevance):
        return bool(part.grades.any())
    if isinstance(part, Pairs) and isinstance(whole, Pairs) and part.similar is not None and whole.similar is not None:
        return set(part.similar) == set(whole.similar)
    return part.n_constraints > 0

"""Settling "auto" on the training data."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mlcore._typing import Matrix
from mlcore.constraints import Constraints, Pairs, Relevance, Triplets
from mlcore.constraints.base import select
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import triplets_from_relevance
from mlcore.distances.frame import build_frame, column_moments
from mlcore.evaluation.agreement import agreement, agreement_of_scores

_ROWS_TO_CHOOSE_A_SCALE = 1500
_N_FOLDS = 4
_RUN = 8


class Holdout(NamedTuple):
    """Rows and supervision to fit on, and the supervision and queries by which to judge."""

    rows: np.ndarray
    supervision: Any
    judged: Constraints
    queries: np.ndarray | None

    def judge(self, points: np.ndarray) -> float:
        """Judge an embedding of all rows."""
        return agreement(points, self.judged, self.queries)

    def judge_scores(self, X: Matrix, pairwise: Callable[..., np.ndarray], paired: Callable[..., np.ndarray]) -> float:
        return agreement_of_scores(X, pairwise, paired, self.judged, self.queries)


def choose_scale(X: Matrix, supervision: Constraints, scale: str | None, random: np.random.RandomState) -> str | None:
    """Keep the columns' own scales unless standardising them agrees better with the supervision."""
    if scale != "auto":
        return scale
    if isinstance(supervision, Relevance):
        supervision = triplets_from_relevance(supervision, random)
    if isinstance(supervision, Pairs | Triplets):
        some = random.permutation(supervision.indices)[: _ROWS_TO_CHOOSE_A_SCALE // 2]
        rows = np.arange(X.shape[0]) if X.shape[0] <= _ROWS_TO_CHOOSE_A_SCALE else np.unique(some)
    else:
        rows = sample_rows(supervision, _ROWS_TO_CHOOSE_A_SCALE, random)
    sample, judged = X[rows], supervision[rows]
    if not column_moments(sample)[1].any():
        return "uniform"
    uniform, standard = (agreement(build_frame(sample, name).points, judged) for name in ("uniform", "standard"))
    return "standard" if standard > uniform + 1e-9 else "uniform"


def sample_rows(supervision: Constraints, count: int, random: np.random.RandomState) -> np.ndarray:
    """Draw about `count` rows, class by class in short runs, so that small classes keep some partners."""
    rows = random.permutation(supervision.n_samples)
    return sample_in_runs(rows, supervision.codes, count, random) if isinstance(supervision, Classes) else rows[:count]


def sample_in_runs(rows: np.ndarray, codes: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Sort the shuffled `rows` by their codes, and keep random runs of them."""
    rows, run_of = rows[np.argsort(codes[rows], kind="stable")], np.arange(len(rows)) // _RUN
    return rows[np.isin(run_of, random.permutation(run_of[-1] + 1)[: -(-count // _RUN)])]


def holdouts(
    supervision: Constraints, random: np.random.RandomState, enough: int, rounds: int = 1
) -> Iterator[Holdout]:
    """Yield folds, reshuffled up to `rounds` times, until `enough` rows or constraints have been held out."""
    seen = 0
    for _ in range(rounds):
        order = _dealing_order(supervision, random)
        for fold in range(_N_FOLDS):
            if seen < enough and (holdout := _holding(supervision, order[fold::_N_FOLDS])):
                seen += len(order[fold::_N_FOLDS])
                yield holdout


def hold_out(supervision: Constraints, share: float, random: np.random.RandomState) -> Holdout | None:
    """Hold out about this share, if what is left still teaches."""
    return _holding(supervision, _dealing_order(supervision, random)[1 :: round(1 / share)]) if share else None


def _holding(supervision: Constraints, chosen: np.ndarray) -> Holdout | None:
    everything, held = np.arange(supervision.n_samples), np.zeros(supervision.n_constraints, bool)
    held[chosen] = True
    if not held.any():
        return None
    if isinstance(supervision, Pairs | Triplets | Relevance):
        rows, kept, judged, queries = everything, _part(supervision, ~held), _part(supervision, held), None
    else:
        rows, kept, judged, queries = everything[~held], supervision[~held], supervision, everything[held]
    teaches = _teaches(kept, supervision) and (queries is not None or _teaches(judged, supervision))
    return Holdout(rows, kept, judged, queries) if teaches else None


def best_on_holdouts(
    points: np.ndarray,
    supervision: Constraints,
    fit_each: Callable[[np.ndarray, Constraints], Iterable[np.ndarray]],
    random: np.random.RandomState,
) -> int:
    """Return the place of the best of the factors that `fit_each` yields. The first wins a tie."""
    scores = [
        [
            holdout.judge(points @ factor.T.astype(points.dtype))
            for factor in fit_each(points[holdout.rows], holdout.supervision)
        ]
        for holdout in holdouts(supervision, random, enough=300)
    ]
    return int(np.sum(scores, axis=0).round(9).argmax()) if scores else 0


def _dealing_order(supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
    order = random.permutation(supervision.n_constraints)
    if isinstance(supervision, Classes):
        return order[np.argsort(supervision.codes[order], kind="stable")]
    if isinstance(supervision, Pairs) and supervision.similar is not None:
        return order[np.argsort(supervision.similar[order], kind="stable")]
    return order


def _part(whole: Pairs | Triplets | Relevance, kept: np.ndarray) -> Constraints:
    if isinstance(whole, Relevance):
        return Relevance(whole.queries[kept], whole.items[kept], whole.grades[kept], n_samples=whole.n_samples)
    weights = select(whole.weights, kept)
    if isinstance(whole, Triplets):
        return Triplets(whole.indices[kept], weights=weights, n_samples=whole.n_samples)
    distances = select(whole.distances, kept)
    return Pairs(
        whole.indices[kept],
        select(whole.similar, kept),
        distances=distances,
        weights=weights,
        n_samples=whole.n_samples,
    )


def _teaches(part: Constraints, whole: Constraints) -> bool:
    """Whether a part still has what a fit needs: two classes and a friend, or each kind of pair."""
    if isinstance(part, Classes):
        return 0 < part.codes.max() < len(part.codes) - 1
    if isinstance(part, Relevance):
        return bool(part.grades.any())
    if isinstance(part, Pairs) and isinstance(whole, Pairs) and part.similar is not None and whole.similar is not None:
        return set(part.similar) == set(whole.similar)
    return part.n_constraints > 0

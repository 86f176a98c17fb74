"""The best of several metrics, by cross-validation."""

import time
import warnings
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from tqdm import tqdm

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs, Quadruplets, Relevance, Triplets
from mlcore.constraints.labels import Classes
from mlcore.distances.frame import build_frame, fix_signs
from mlcore.estimators.adapter.embedding_adapter import EmbeddingAdapter
from mlcore.estimators.base import LinearLearner
from mlcore.estimators.chunklets.dca import DCA
from mlcore.estimators.framed import labelled_part
from mlcore.estimators.mlr import MLR
from mlcore.estimators.neighbors.lmnn import LMNN
from mlcore.estimators.neighbors.nca import NCA
from mlcore.estimators.pairs.itml import ITML
from mlcore.estimators.pairs.ldml import LDML
from mlcore.estimators.pairs.lsml import LSML
from mlcore.estimators.pairs.regularized import RegularizedMetric
from mlcore.estimators.selection import Holdout, holdouts, sample_rows
from mlcore.evaluation.agreement import neighbors_of

_MOST_ROWS_TO_CHOOSE_ON = 4000
_ENOUGH_HELD_OUT = 700
_NARROWEST_EMBEDDING = 64
_UNLEARNED = {"Euclidean": "uniform", "Standardised": "standard"}
# In the order in which they are tried, for each kind of supervision.
_LEARNED: dict[type, list[tuple[type, dict[str, float]]]] = {
    Classes: [(LMNN, {}), (NCA, {}), (ITML, {}), (DCA, {}), (LMNN, {"alpha": 2.0}), (NCA, {"alpha": 3.0})],
    Pairs: [(ITML, {}), (LDML, {}), (DCA, {}), (ITML, {"gamma": 0.03}), (ITML, {"gamma": 3.0})],
    Triplets: [(LMNN, {}), (ITML, {}), (RegularizedMetric, {}), (LMNN, {"alpha": 2.0})],
    Quadruplets: [(LSML, {}), (LSML, {"loss_weight": 0.1}), (LSML, {"loss_weight": 10.0})],
    Relevance: [(MLR, {}), (MLR, {"loss_weight": 10.0}), (MLR, {"loss_weight": 1000.0})],
}


def _wins_the_vote(points: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether each row's class has the most of its three nearest neighbours, the nearest breaking a tie."""
    voters = codes[neighbors_of(points, rows, 3)]
    agree = voters[:, -1] == voters[:, voters.shape[1] // 2]
    return np.where(agree, voters[:, -1], voters[:, 0]) == codes[rows]


def _cross_validate(
    candidate: LinearLearner, X: Matrix, supervision: Constraints, folds: list[Holdout]
) -> tuple[float, np.ndarray]:
    """Return the mean score and, for labels, how often each held-out row is classified rightly."""
    scores = []
    hits = np.full((len(folds), supervision.n_samples), np.nan)
    for index, fold in enumerate(folds):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the score says whether it mattered
            candidate._fit(X[fold.rows], fold.supervision)
        points = candidate._embed_centred(X)
        scores.append(fold.judge(points))
        if isinstance(supervision, Classes):
            held = np.setdiff1d(np.arange(len(points)), fold.rows)
            hits[index, held] = _wins_the_vote(points, supervision.codes, held)
    ever_held = ~np.isnan(hits).all(axis=0)
    return float(np.mean(scores)), np.nanmean(hits[:, ever_held], axis=0)


class _Unlearned(LinearLearner):
    def __init__(self, n_components: int | None, scale: str, normalize: bool) -> None:
        self.n_components = n_components
        self.scale = scale
        self.normalize = normalize

    def _learn_components(self, X: Matrix, supervision: Constraints) -> np.ndarray:
        frame = build_frame(X, self.scale)
        points = frame.points
        factor = np.linalg.eigh(points.T @ points)[1].T[::-1] if self.n_components else np.eye(points.shape[1])
        return fix_signs(frame.lift(factor))


class _LinearAdapter(LinearLearner):
    """An `EmbeddingAdapter` without its hidden layer, as a matrix. It is fitted for `normalize`, but obeys it."""

    def __init__(self, n_components: int | None, normalize: bool, random_state: int) -> None:
        self.n_components = n_components
        self.normalize = normalize
        self.random_state = random_state

    def _learn_components(self, X: Matrix, supervision: Any) -> np.ndarray:
        self.adapter_ = EmbeddingAdapter(self.n_components, n_hidden=0, random_state=self.random_state)
        self.adapter_._fit(X, supervision)
        self.adapter_.n_features_in_ = X.shape[1]
        self._unlearned_cause = self.adapter_._unlearned_cause
        scaling, linear = self.adapter_.scaling_, self.adapter_.weights_[0]
        return (scaling[:, None] * linear if scaling.ndim == 1 else scaling @ linear).T


def _looks_embedded(X: Matrix) -> bool:
    """Whether the rows are long, dense and of one length, as a pretrained model's are for cosine search."""
    if sparse.issparse(X) or X.shape[1] < _NARROWEST_EMBEDDING:
        return False
    lengths = np.linalg.norm(X[:1000], axis=1)
    return bool(np.ptp(lengths) < 0.01 * lengths.max())


@with_parameters
class AutoMetric(LinearLearner):
    """Cross-validates unlearned and learned metrics, and keeps the best: never knowingly worse than not learning.

    The Euclidean distance on the raw and on the standardised columns is always tried, and wins ties. With labels, a
    metric must also beat it in 3-NN accuracy by a standard error. Keeping an unlearned distance gives a
    `NothingLearnedWarning`.

    Takes labels or any kind of constraint, and tries the methods that suit it.

    Parameters
    ----------
    n_components : int or None, default=None
        The width of every candidate's embedding. None sets no limit.
    max_candidates : int, default=4
        How many learned metrics to try. For labels they are LMNN, NCA, ITML, DCA, then LMNN and NCA with other
        strengths of regularization. For rows of one length and 64 columns or more, as pretrained embeddings are, a
        linear `EmbeddingAdapter` is tried first, besides these.
    time_budget : float or None, default=None
        Seconds after which no further learned metric is begun. The result then depends on the machine's speed. None
        sets no limit.
    {normalize}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    best_name_ : str
        "Euclidean", "Standardised", or a method's name with any parameters that differ from its defaults.
    best_estimator_ : estimator or None
        The fitted method, or None if not learning was best.
    scores_ : dict of str to float
        Each candidate's cross-validated `score`, by its name.
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Metric learning: a survey", B. Kulis, Foundations and Trends in Machine Learning 5(4), 2013. It describes
       the methods among which this one chooses.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from mlcore import AutoMetric
    >>> X, y = make_blobs(120, centers=[[0, 0], [0, 6]], random_state=0)
    >>> X = X @ [[30, 30], [0, 1]]  # noise that both columns share hides the classes
    >>> auto = AutoMetric(max_candidates=1, random_state=0).fit(X, y)
    >>> list(auto.scores_)
    ['Euclidean', 'Standardised', 'LMNN']
    >>> auto.scores_[auto.best_name_] > auto.scores_["Euclidean"] + 0.1
    True
    """

    _constraint_kinds = (Pairs, Triplets, Quadruplets, Chunklets, Relevance)

    n_components: int | None = None
    _: KW_ONLY
    max_candidates: int = 4
    time_budget: float | None = None
    normalize: bool = False
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("max_candidates", self.max_candidates, whole=True)
        check_number("time_budget", self.time_budget, also=(None,))

    def _learn_components(self, X: Matrix, supervision: Constraints) -> np.ndarray:
        random = check_random_state(self.random_state)
        started = time.monotonic()
        X, supervision = labelled_part(X, supervision)
        candidates = self._candidates(X, supervision, random.randint(2**31))
        sample, judged = X, supervision
        if isinstance(supervision, Classes):
            rows = sample_rows(supervision, _MOST_ROWS_TO_CHOOSE_ON, random)
            sample, judged = X[rows], supervision[rows]
        folds = list(holdouts(judged, random, _ENOUGH_HELD_OUT, rounds=2))

        self.scores_: dict[str, float] = {}
        accuracies: dict[str, np.ndarray] = {}
        for name, candidate in tqdm(candidates.items(), "AutoMetric") if self.verbose else candidates.items():
            late = self.time_budget is not None and time.monotonic() - started >= self.time_budget
            if not folds or (late and name not in _UNLEARNED):
                continue
            self.scores_[name], accuracies[name] = _cross_validate(candidate, sample, judged, folds)
        self.best_name_ = self._choose(accuracies) if self.scores_ else "Euclidean"
        best = candidates[self.best_name_]
        best._fit(X, supervision)
        best.n_features_in_ = X.shape[1]
        self.best_estimator_ = None if self.best_name_ in _UNLEARNED else getattr(best, "adapter_", best)
        self._unlearned_cause = self._why_unlearned(best)
        return best.components_

    def _why_unlearned(self, best: LinearLearner) -> str | None:
        if self.best_name_ not in _UNLEARNED:
            return best._unlearned_cause and f"in its {self.best_name_}, {best._unlearned_cause}"
        if self.max_candidates == 0:  # no learned metric was asked for
            return None
        if not self.scores_:
            return "there is too little supervision to cross-validate on. Give more, or fit one method directly."
        if len(self.scores_) == len(_UNLEARNED):
            return f"no learned metric was begun in time. Raise time_budget from {self.time_budget}."
        return (
            f"no learned metric clearly beat the {self.best_name_} distance in cross-validation. "
            "Try more supervision, a higher max_candidates, or a nonlinear method."
        )

    def _choose(self, accuracies: dict[str, np.ndarray]) -> str:
        """Standardised challenges Euclidean, and the best learned metric the winner."""
        scores = {name: round(score, 9) for name, score in self.scores_.items()}
        best = "Euclidean"
        learned = sorted((name for name in scores if name not in _UNLEARNED), key=lambda name: -scores[name])
        for challenger in ("Standardised", *learned[:1]):
            gains = accuracies[challenger] - accuracies[best]
            clear = not len(gains) or gains.mean() > gains.std() / np.sqrt(len(gains))
            if clear and scores[challenger] > scores[best]:
                best = challenger
        return best

    def _candidates(self, X: Matrix, supervision: Constraints, seed: int) -> dict[str, LinearLearner]:
        candidates: dict[str, LinearLearner] = {
            name: _Unlearned(self.n_components, scale, self.normalize) for name, scale in _UNLEARNED.items()
        }
        suitable = _LEARNED[type(supervision)]
        if isinstance(supervision, Pairs) and (supervision.similar is None or len(set(supervision.similar)) < 2):
            suitable = [entry for entry in suitable if entry[0] is ITML]
        lacks_positives = isinstance(supervision, Pairs) and (
            supervision.similar is None or not supervision.similar.any()
        )
        if self.max_candidates and _looks_embedded(X) and not lacks_positives:
            candidates["EmbeddingAdapter(n_hidden=0)"] = _LinearAdapter(self.n_components, self.normalize, seed)
        for method, parameters in suitable[: self.max_candidates]:
            name = repr(method(**parameters)).removesuffix("()")
            candidates[name] = method(self.n_components, normalize=self.normalize, random_state=seed, **parameters)
            if method in (LMNN, NCA):  # the choice among the candidates is the hedge here
                candidates[name].set_params(hedge=False)
            if method is ITML:
                candidates[name].set_params(n_principal="auto")
        return candidates

"""Whether two rows match, under any learned metric."""

import math
import warnings
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Pairs
from mlcore.constraints.pairs import check_similar
from mlcore.estimators.base import MetricLearner


@with_parameters
class PairClassifier(ClassifierMixin, BaseEstimator):
    """Say whether two rows match, by a threshold on a learned metric.

    Its X is an array of pairs, of shape (n_pairs, 2, n_features). So scikit-learn's cross-validation and searches split
    the pairs, and test each of them once.

    Parameters
    ----------
    metric : estimator or None, default=None
        A method that takes `Pairs`, of which a clone is fitted; or any fitted method in scikit-learn's
        `FrozenEstimator`. None is the Euclidean distance.
    strategy : {"accuracy", "f_score", "false_accept_rate"}, default="accuracy"
        What the threshold is chosen for: the most right answers, the best F-score, or the most matches found within
        `false_accept_rate`.
    beta : float, default=1.0
        The F-score's weight of recall against precision.
    false_accept_rate : float, default=0.01
        The share of non-matching pairs that may be called a match, on average. A low rate needs many such pairs: at
        least 1/rate.
    n_folds : int or None, default=5
        The threshold and the probabilities are calibrated on scores from this many folds, each by a metric that has not
        seen its pairs. None takes the fitted metric's own scores, which is quicker and flatters it.
    {random_state}

    Attributes
    ----------
    metric_ : estimator or None
        The fitted metric, or None for the Euclidean distance.
    threshold_ : float
        A pair matches if its `paired_scores` is above this. For a distance, that is the negated distance.
    classes_ : ndarray of shape (2,)
        The labels of a non-matching and of a matching pair.
    {n_features_in_}

    References
    ----------
    .. [1] "Probabilistic outputs for support vector machines and comparisons to regularized likelihood methods", J.
       Platt, Advances in Large Margin Classifiers, 1999.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import ITML, PairClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> indices = np.random.RandomState(0).randint(len(X), size=(600, 2))
    >>> pairs, same = X[indices], y[indices[:, 0]] == y[indices[:, 1]]
    >>> classifier = PairClassifier(ITML(), random_state=0).fit(pairs[:400], same[:400])
    >>> classifier.score(pairs[400:], same[400:]) > 0.85
    True
    """

    metric: MetricLearner | None = None
    _: KW_ONLY
    strategy: str = "accuracy"
    beta: float = 1.0
    false_accept_rate: float = 0.01
    n_folds: int | None = 5
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the metric on the pairs X, and calibrate. `y` is True for a match; or 1, against 0 or -1."""
        check_number("n_folds", self.n_folds, 2, whole=True, also=(None,))
        self._check_strategy()
        if self.metric is not None and not hasattr(self.metric, "paired_scores"):
            raise ValueError(f"metric must be one of mlcore's methods, or None; got {self.metric!r}.")
        pairs = _check_pairs(X)
        same = _check_matches(y, pairs)
        self.metric_ = self._fit_metric(pairs, same)
        self.n_features_in_ = pairs.shape[2]
        self.classes_ = np.unique(np.asarray(y))
        self._calibrate(self._held_out_scores(pairs, same), same)
        return self

    def calibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Set the threshold and the probabilities anew, from pairs that the metric has not seen."""
        self._check_strategy()
        scores = self._scores(X)
        self._calibrate(scores, _check_matches(y, scores))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return how far each pair's score is above the threshold. A match is positive."""
        return self._scores(X) - self.threshold_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return whether each pair matches, in the labels that `fit` was given."""
        matches = self.decision_function(X) > 0
        return self.classes_[matches.astype(int)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probabilities of no match and of a match, where matches are as common as in calibration.

        They do not depend on `strategy`, so `predict` need not change at one half.
        """
        scores = self._scores(X)
        slope, intercept = self._sigmoid
        matching = expit(slope * scores + intercept)
        return np.column_stack([1 - matching, matching])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.classifier_tags.multi_class = False
        return tags

    def _check_strategy(self) -> None:
        check_choice("strategy", self.strategy, ("accuracy", "f_score", "false_accept_rate"))
        check_number("beta", self.beta, above=True)
        check_number("false_accept_rate", self.false_accept_rate, 0, 1)

    def _fit_metric(self, pairs: np.ndarray, same: np.ndarray) -> MetricLearner | None:
        if self.metric is None:
            return None
        rows, constraints = Pairs.from_arrays(pairs[:, 0], pairs[:, 1], same)
        return clone(self.metric).fit(rows, None, constraints=constraints)

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "threshold_")
        pairs = _check_pairs(X)
        if pairs.shape[2] != self.n_features_in_:
            raise ValueError(f"The pairs have {pairs.shape[2]} features, but those in fit had {self.n_features_in_}.")
        return _paired_scores(self.metric_, pairs)

    def _held_out_scores(self, pairs: np.ndarray, same: np.ndarray) -> np.ndarray:
        """Each fit has a scale of its own, so a fold's scores get the mean and spread of the final metric's."""
        final = _paired_scores(self.metric_, pairs)
        n_folds = min(self.n_folds or 0, np.bincount(same).min())
        if n_folds < 2 or self.metric_ is None or self.metric_ is self.metric:  # a frozen metric is its own clone
            return final
        scores = np.empty(len(pairs))
        for train, test in StratifiedKFold(n_folds, shuffle=True, random_state=self.random_state).split(pairs, same):
            own = _paired_scores(self._fit_metric(pairs[train], same[train]), pairs)
            scores[test] = final.mean() + (own[test] - own.mean()) * final.std() / (own.std() or 1)
        return scores

    def _calibrate(self, scores: np.ndarray, same: np.ndarray) -> None:
        centre, spread = scores.mean(), scores.std() or 1.0
        sigmoid = LogisticRegression(C=100).fit((scores[:, None] - centre) / spread, same)
        slope = sigmoid.coef_[0, 0] / spread
        self._sigmoid = (float(slope), float(sigmoid.intercept_[0] - slope * centre))
        if self.strategy == "false_accept_rate":
            self.threshold_ = _threshold_for_rate(scores[~same], self.false_accept_rate)
        else:
            self.threshold_ = _best_threshold(scores, same, self.beta if self.strategy == "f_score" else None)


def _check_pairs(X: ArrayLike) -> np.ndarray:
    pairs = check_array(X, allow_nd=True, ensure_2d=False, dtype=np.float64, input_name="X")
    if pairs.ndim != 3 or pairs.shape[1] != 2:
        raise ValueError(
            f"PairClassifier takes pairs of shape (n_pairs, 2, n_features); got {pairs.shape}. "
            "Make them with X[indices], or np.stack([A, B], axis=1)."
        )
    return pairs


def _check_matches(y: ArrayLike, pairs: np.ndarray) -> np.ndarray:
    check_consistent_length(pairs, y)
    same = check_similar(y, len(pairs))
    if same.all() or not same.any():
        raise ValueError("PairClassifier needs both similar and dissimilar pairs; y has one class only.")
    return same


def _paired_scores(metric: MetricLearner | None, pairs: np.ndarray) -> np.ndarray:
    if metric is None:
        return -np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1)
    return metric.paired_scores(pairs[:, 0], pairs[:, 1])


def _best_threshold(scores: np.ndarray, same: np.ndarray, beta: float | None) -> float:
    """For the F-score or, without a `beta`, for accuracy. It lies midway between two scores."""
    false_rates, true_rates, lowest_accepted = roc_curve(same, scores, drop_intermediate=False)
    n_matches = same.sum()
    found, false_accepts = true_rates * n_matches, false_rates * (len(same) - n_matches)
    merits = found - false_accepts if beta is None else found / (beta**2 * n_matches + found + false_accepts)
    best = int(merits.round(9).argmax())
    if best == 0:  # accept nothing
        return float(scores.max())
    if best == len(merits) - 1:
        return float(np.nextafter(scores.min(), -np.inf))
    return float(lowest_accepted[best : best + 2].mean())


def _threshold_for_rate(negatives: np.ndarray, rate: float) -> float:
    """A new negative is above the kth highest of n with a probability of k/(n + 1)."""
    rank = math.floor(rate * (len(negatives) + 1) + 1e-9)
    if rank == 0:
        warnings.warn(
            f"{len(negatives)} dissimilar pairs are too few to promise false_accept_rate={rate}. "
            f"Expect up to {1 / (len(negatives) + 1):.2g}.",
            stacklevel=4,
        )
    return float(np.sort(negatives)[-np.clip(rank, 1, len(negatives))])

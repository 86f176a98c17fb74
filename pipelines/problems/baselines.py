"""The unlearned distances, and the other references, that an application may compare its metrics with."""

import numpy as np

from pipelines.encoders.heads import Projection, Scaling
from pipelines.training.candidates import Estimator, Unlearned


def _standardise(X: np.ndarray, codes: np.ndarray) -> Scaling:
    return Scaling.to_unit_deviation(X)


def _whiten(X: np.ndarray, codes: np.ndarray) -> Projection:
    """Whiten centred rows. A tenth of the mean variance is added, or the faintest directions would be all noise."""
    variances, directions = np.linalg.eigh(X.T @ X / len(X))
    return Projection(np.zeros(X.shape[1]), directions / np.sqrt(np.maximum(variances, 0) + 0.1 * variances.mean()))


def _discriminants(X: np.ndarray, codes: np.ndarray) -> Projection:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    directions = LinearDiscriminantAnalysis("eigen", shrinkage=0.1).fit(X, codes).scalings_
    return Projection(np.zeros(X.shape[1]), directions[:, : len(set(codes)) - 1])


def _linear_svm(n_rows: int, seed: int) -> Estimator:
    from sklearn.svm import SVC

    return SVC(kernel="linear")


def _majority(n_rows: int, seed: int) -> Estimator:
    from sklearn.dummy import DummyClassifier

    return DummyClassifier()


def _logistic(n_rows: int, seed: int) -> Estimator:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def _boosted_classifier(n_rows: int, seed: int) -> Estimator:
    from sklearn.ensemble import HistGradientBoostingClassifier

    # Early stopping would refuse a class of one row.
    return HistGradientBoostingClassifier(min_samples_leaf=_leaf_size(n_rows), early_stopping=False, random_state=seed)


def _leaf_size(n_rows: int) -> int:
    """scikit-learn's 20 would leave a small table without a split."""
    return int(np.clip(n_rows // 20, 2, 20))


def _mean(n_rows: int, seed: int) -> Estimator:
    from sklearn.dummy import DummyRegressor

    return DummyRegressor()


def _ridge(n_rows: int, seed: int) -> Estimator:
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-3, 1e5, 17)))


def _boosted_trees(n_rows: int, seed: int) -> Estimator:
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.multioutput import MultiOutputRegressor

    trees = HistGradientBoostingRegressor(
        max_iter=200 if n_rows >= 500 else 100,
        early_stopping=False,
        min_samples_leaf=_leaf_size(n_rows),
        random_state=seed,
    )
    if n_rows >= 2000:  # enough for more trees, stopped by a part of the training rows
        trees.set_params(max_iter=1000, early_stopping=True)
    return MultiOutputRegressor(trees)


EUCLIDEAN = Unlearned("Euclidean")
COSINE = Unlearned("Cosine", cosine=True)
STANDARDISED = Unlearned("Standardised", rescale=_standardise)
WHITENED = Unlearned("Whitened", rescale=_whiten)

LDA = Unlearned("LDA", "reference", rescale=_discriminants)
LINEAR_SVM = Unlearned("Linear SVM", "reference", estimator=_linear_svm)
MAJORITY = Unlearned("Majority", "reference", estimator=_majority)
LOGISTIC = Unlearned("Logistic regression", "reference", estimator=_logistic)
BOOSTED_CLASSIFIER = Unlearned("Boosted trees", "reference", estimator=_boosted_classifier)
MEAN = Unlearned("Mean", "reference", estimator=_mean)
RIDGE = Unlearned("Ridge", "reference", estimator=_ridge)
BOOSTED_TREES = Unlearned("Boosted trees", "reference", estimator=_boosted_trees)

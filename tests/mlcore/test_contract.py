"""What every estimator promises. A class that `mlcore` exports is tested here without being listed."""

import copy
import io
import pickle
import tracemalloc
import warnings
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import mlcore
from mlcore import MetricKNN, Pairs, Triplets, UnsatisfiableConstraintWarning, WildRowWarning
from mlcore.estimators.base import EmbeddingLearner, LinearLearner, MetricLearner
from mlcore.estimators.classic.unsupervised import Unsupervised

EXPORTED = [getattr(mlcore, name) for name in mlcore.__all__]
METHODS = [cls for cls in EXPORTED if isinstance(cls, type) and issubclass(cls, MetricLearner)]
IRIS, SPECIES = load_iris(return_X_y=True)
WINE, CULTIVAR = load_wine(return_X_y=True)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)

# Test name -> method -> why the test does not apply to it.
HISTOGRAMS = {"ChiSquareLMNN": "it takes histograms, whose bins share a unit and a zero"}
EXEMPT = {
    "test_labels_of_any_type_are_classes": {"MLKR": "it is a regressor, so numbers are targets"},
    "test_defaults_cope_with_any_units_and_offsets": HISTOGRAMS,
    "test_more_columns_than_rows": {"Whitening": "without labels, it raises the noise to the classes' level"},
}

pytestmark = pytest.mark.filterwarnings(
    "ignore::mlcore.UnsatisfiableConstraintWarning", "ignore::mlcore.NothingLearnedWarning"
)
stops_early = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def over(base=MetricLearner, *, taking=None, having=None, supervised=False):
    """Run a test on a fresh instance of each method that its declared traits say it applies to."""

    def decorate(test):
        chosen = [
            cls
            for cls in METHODS
            if issubclass(cls, base)
            and (taking is None or taking in cls._constraint_kinds)
            and (having is None or having in cls().get_params())
            and (not supervised or not issubclass(cls, Unsupervised))
            and cls.__name__ not in EXEMPT.get(test.__name__, {})
        ]
        return pytest.mark.parametrize("method", chosen, indirect=True, ids=lambda cls: cls.__name__)(test)

    return decorate


@pytest.fixture
def method(request):
    return seeded(request.param)


def with_any_of(method, **parameters):
    """Set those of the parameters that the method has."""
    taken = method.get_params()
    return method.set_params(**{name: value for name, value in parameters.items() if name in taken})


def quick(cls):
    """These tests fit hundreds of times. AutoMetric's other candidates are checked on their own."""
    return with_any_of(cls(), max_candidates=1, hidden=(32,), n_hidden=32, patience=3, n_networks=2)


def seeded(cls):
    return with_any_of(quick(cls), random_state=0)


def capped(method):
    """For checks of the interface, which hold however good the metric is."""
    return with_any_of(method, max_iter=3)


class Fit(NamedTuple):
    method: MetricLearner
    printed: str
    warned: list


@cache
def fit_on_wine(cls):
    """Several tests share this fit. conftest.py keeps each method's tests together, and so in one process."""
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        method = seeded(cls).fit(WINE, CULTIVAR)
    return Fit(method, printed.getvalue(), [warning.category for warning in caught])


@pytest.fixture
def fitted(method):
    return copy.deepcopy(fit_on_wine(type(method)).method)


def accuracy(method, X, y):
    folds = FOLDS.split(X, y)
    return np.mean([MetricKNN(method).fit(X[train], y[train]).score(X[test], y[test]) for train, test in folds])


def labelled_pairs(y, count=400):
    indices = np.random.default_rng(0).integers(len(y), size=(count, 2))
    indices = indices[indices[:, 0] != indices[:, 1]]
    return Pairs(indices, y[indices[:, 0]] == y[indices[:, 1]], n_samples=len(y))


def labelled_triplets(y, count=2000):
    indices = np.random.default_rng(0).integers(len(y), size=(count, 3))
    anchor, closer, farther = y[indices].T
    return Triplets(indices[(anchor == closer) & (anchor != farther)], n_samples=len(y))


def assert_usable(method, X):
    scores = method.pairwise_scores(X)
    assert scores.dtype == np.float64
    assert np.isfinite(scores).all()
    assert np.ptp(scores) > 0


# These validate or train for many rounds within each fit.
COSTLY = [
    getattr(mlcore, name)
    for name in ("MLR", "LDML", "DCA", "PRCA", "SCML", "AutoMetric", "NeuralNCA", "SiameseNetwork")
]
AS_REPEATS = "Rows are held out and sampled at random, so a weight equals repeats only on average."


def unmet_checks(estimator):
    if isinstance(estimator, MetricKNN) and estimator.n_neighbors == 3:
        return {"check_class_weight_classifiers": "No weight helps a class that has none of the three votes."}
    if not isinstance(estimator, mlcore.ModernNCA):
        return {}
    return {f"check_sample_weight_equivalence_on_{kind}_data": AS_REPEATS for kind in ("dense", "sparse")}


def test_every_method_is_found():
    assert len(METHODS) >= 42


@parametrize_with_checks(
    [
        *(capped(quick(cls)) for cls in METHODS if cls not in COSTLY),
        MetricKNN(n_neighbors=15),
        MetricKNN(mlcore.RCA(random_state=0)),
    ],
    expected_failed_checks=unmet_checks,
)
@stops_early
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks(
    [*map(quick, COSTLY), *(mlcore.ModernNCA(task=task, n_networks=2) for task in ("classification", "regression"))],
    expected_failed_checks=unmet_checks,
)
@stops_early
def test_scikit_learn_checks_of_the_costly_methods(estimator, check):
    check(estimator)


@over()
@stops_early
def test_saved_and_pickled_copies_give_the_same_scores(method, tmp_path):
    table = pd.DataFrame(WINE, columns=[f"c{i}" for i in range(13)])
    expected = capped(method).fit(table, np.array(["a", "b", "ç"])[CULTIVAR]).pairwise_scores(table)
    mlcore.save(method, tmp_path / "metric")
    for restored in (mlcore.load(tmp_path / "metric"), pickle.loads(pickle.dumps(method))):
        assert type(restored) is type(method)
        assert restored.get_params() == method.get_params()
        assert vars(restored).keys() == vars(method).keys()
        assert_array_equal(restored.feature_names_in_, table.columns)
        assert_allclose(restored.pairwise_scores(table), expected, rtol=1e-9, atol=1e-12)


@over()
def test_paired_scores_are_the_diagonal_of_pairwise_ones(fitted):
    assert fitted.pairwise_scores(WINE[:5], WINE[5:12]).shape == (5, 7)
    assert_allclose(fitted.paired_scores(WINE[:9], WINE[9:18]), np.diag(fitted.pairwise_scores(WINE[:9], WINE[9:18])))
    with pytest.raises(ValueError, match="same number of rows"):
        fitted.paired_scores(WINE[:3], WINE[:4])


@over(EmbeddingLearner)
def test_distances_are_euclidean_after_transform(fitted):
    embedded = fitted.transform(WINE)
    assert_allclose(fitted.pairwise_distances(WINE), cdist(embedded, embedded), rtol=1e-7, atol=1e-9)
    assert_array_equal(fitted.pairwise_scores(WINE), -fitted.pairwise_distances(WINE))
    framed = fitted.set_output(transform="pandas").transform(WINE)
    assert list(framed.columns) == list(fitted.get_feature_names_out())
    assert isinstance(fitted.pairwise_distances(WINE), np.ndarray)


@over(EmbeddingLearner)
def test_the_metric_as_a_function_finds_the_same_neighbours(fitted):
    expected = fitted.pairwise_distances(WINE[:3], WINE[3::6])
    distance = pickle.loads(pickle.dumps(fitted.get_metric()))
    vars(fitted).clear()
    found, _ = NearestNeighbors(metric=distance, algorithm="brute").fit(WINE[3::6]).kneighbors(WINE[:3])
    assert_allclose(found, np.sort(expected)[:, :5], rtol=1e-5)


@over(LinearLearner)
@stops_early
def test_components_define_the_metric(method):
    capped(method).set_params(n_components=2).fit(WINE, CULTIVAR)
    assert method.components_.shape == (2, 13)
    gap = WINE[0] - WINE[99]
    assert_allclose(method.paired_distances(WINE[:1], WINE[99:100]) ** 2, gap @ method.get_mahalanobis_matrix() @ gap)
    method.set_params(normalize=True).fit(WINE, CULTIVAR)
    expected = (WINE - WINE.mean(axis=0)) @ method.components_.T
    assert_allclose(method.transform(WINE), expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-9)
    with pytest.raises(ValueError, match="n_components"):
        method.set_params(n_components=14).fit(WINE, CULTIVAR)


@over()
def test_defaults_cope_with_any_units_and_offsets(method):
    assert accuracy(method, WINE * 10.0 ** np.arange(-6, 7) + 1e4, CULTIVAR) > 0.92  # raw Euclidean: about 0.7


@over()
@stops_early
def test_labels_of_any_type_are_classes(method):
    method = capped(method)
    expected = clone(method).fit(IRIS, SPECIES).pairwise_scores(IRIS)
    for names in (np.array([-1, 0, 1]), np.array(["a", "b", "c"], dtype=object)):
        assert_allclose(method.fit(IRIS, names[SPECIES]).pairwise_scores(IRIS), expected)


@over(having="max_iter")
def test_stopping_early_warns(method):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        method.set_params(max_iter=1).fit(WINE, CULTIVAR)
    assert (method.n_iter_, method.converged_, len(method.objective_history_)) == (1, False, 1)


@over(having="max_iter")
def test_defaults_converge_quietly(method):
    fit = fit_on_wine(type(method))
    assert fit.method.converged_
    assert ConvergenceWarning not in fit.warned
    assert fit.printed == ""


@over(taking=Pairs, supervised=True)
def test_pairs_take_precedence_over_labels_and_slice_in_a_search(method):
    pairs = labelled_pairs(CULTIVAR)
    expected = clone(method).fit(WINE, constraints=pairs).pairwise_scores(WINE)
    assert_allclose(method.fit(WINE, np.arange(len(WINE)) % 2, constraints=pairs).pairwise_scores(WINE), expected)
    assert method.score(WINE, CULTIVAR) > 0.9
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(method, {"random_state": [0, 1]}, cv=folds, error_score="raise", refit=False)
    assert search.fit(WINE, CULTIVAR, constraints=pairs).best_score_ > 0.85
    with pytest.raises(ValueError, match="n_samples=178, but X has 100"):
        method.fit(WINE[:100], constraints=pairs)


@over(taking=Triplets, supervised=True)
def test_what_takes_triplets_takes_judgements(method):
    queries, items, _ = labelled_triplets(CULTIVAR, 1000).indices.T
    method.fit(WINE, constraints=mlcore.Relevance(queries, items, n_samples=len(WINE)))
    assert method.score(WINE, CULTIVAR) > 0.85  # raw Euclidean: about 0.7


@over()
def test_a_redundant_column_costs_nothing(method):
    floor = accuracy(method, IRIS, SPECIES) - 0.021
    constant, total = np.full(150, 7.3), IRIS[:, 0] + IRIS[:, 1]
    assert accuracy(method, np.column_stack([IRIS, constant]), SPECIES) >= floor
    assert accuracy(method, np.column_stack([IRIS, total]), SPECIES) >= floor


@over()
def test_a_wild_row_is_named_and_costs_little(method):
    wild = np.full(13, 1e7 if get_tags(method).input_tags.positive_only else -9999)
    with pytest.warns(WildRowWarning, match=r"\(11[89]\)"):
        found = [
            MetricKNN(method)
            .fit(np.vstack([WINE[train], wild]), [*CULTIVAR[train], 0])
            .score(WINE[test], CULTIVAR[test])
            for train, test in FOLDS.split(WINE, CULTIVAR)
        ]
    assert np.mean(found) >= accuracy(method, WINE, CULTIVAR) - 0.04


@over()
def test_more_columns_than_rows(method):
    random, y = np.random.default_rng(0), np.arange(90) % 3
    X = random.normal(size=(90, 100)) + random.normal(size=(3, 100))[y]
    if get_tags(method).input_tags.positive_only:
        X -= X.min()
    classifier = MetricKNN(method).fit(X[:30], y[:30])
    assert classifier.score(X[30:], y[30:]) > 0.9
    if isinstance(method, LinearLearner):
        assert np.abs(classifier.metric_.components_).max() < 100


@over(supervised=True)
def test_duplicate_rows_with_different_labels_warn(method):
    with pytest.warns(UnsatisfiableConstraintWarning, match="cannot be satisfied"):
        method.fit(np.vstack([IRIS, IRIS[:2]]), [*SPECIES, 1, 2])
    assert_usable(method, IRIS)


@over(taking=Pairs, supervised=True)
def test_a_dissimilar_pair_of_identical_rows_warns(method):
    given = labelled_pairs(SPECIES)
    pairs = Pairs([*given.indices, (0, 150)], [*given.similar, False], n_samples=151)
    with pytest.warns(UnsatisfiableConstraintWarning, match="cannot be satisfied"):
        method.fit(np.vstack([IRIS, IRIS[:1]]), constraints=pairs)
    assert method.score(IRIS, SPECIES) > 0.9


@over()
@pytest.mark.parametrize("size", [1, 3])
def test_tiny_classes(method, size):
    assert_usable(method.fit(IRIS[: 100 + size], SPECIES[: 100 + size]), IRIS)


@over()
def test_bad_input_is_named(method):
    if not isinstance(method, Unsupervised):
        with pytest.raises(ValueError, match="one class"):
            method.fit(IRIS, np.zeros(150, int))
    for value, name in ((np.nan, "NaN"), (np.inf, "infinity")):
        with pytest.raises(ValueError, match=name):
            method.fit(np.vstack([IRIS[1:], [value] * 4]), SPECIES)
    if get_tags(method).target_tags.required:
        with pytest.raises(ValueError, match="y is None"):
            method.fit(IRIS)
        with pytest.raises(ValueError, match=r"Chunklets\.from_tags"):
            method.fit(IRIS, [["red", "tall"][: 1 + row % 2] for row in range(150)])
    with pytest.raises(ValueError, match="identical"):
        method.fit(np.ones((150, 4)), SPECIES)
    with pytest.raises(ValueError, match="PairClassifier"):
        method.fit(IRIS.reshape(75, 2, 4), SPECIES[::2] > 0)
    with pytest.raises(ValueError, match="too large"):
        method.fit(IRIS * 1e299, SPECIES)


@over(taking=Pairs, supervised=True)
def test_no_pairs_and_similar_pairs_only(method):
    with pytest.raises(ValueError, match="no constraints"):
        method.fit(IRIS, constraints=Pairs([], [], n_samples=150))
    given = labelled_pairs(SPECIES)
    try:
        method.fit(IRIS, constraints=Pairs(given.indices[given.similar], n_samples=150))
    except ValueError as error:
        assert "dissimilar" in str(error)
    else:
        assert method.score(IRIS, SPECIES) > 0.9


@over()
def test_a_common_factor_leaves_the_neighbours(method, fitted):
    def neighbors(metric, X):
        return np.argsort(-metric.pairwise_scores(X), axis=1)[:, :4]

    assert_array_equal(neighbors(fitted, WINE), neighbors(method.fit(WINE * 1000, CULTIVAR), WINE * 1000))


@over()
@pytest.mark.parametrize("shape", [(90, 12), (45, 80)], ids=["tall", "wide"])
@stops_early
def test_sparse_input_gives_the_dense_result(method, shape, monkeypatch):
    method = capped(method)
    monkeypatch.setattr("mlcore.estimators.validation._SMALL_ENOUGH_TO_DENSIFY", 0)
    random, y = np.random.default_rng(0), np.arange(shape[0]) % 3
    X = (random.random(shape) + 2 * random.random((3, shape[1]))[y]) * (random.random(shape) < 0.6)
    expected = clone(method).fit(X, y).pairwise_scores(X)
    found = method.fit(sparse.csc_matrix(X), y).pairwise_scores(sparse.csr_array(X))
    assert_allclose(found, expected, atol=1e-5 * np.ptp(expected))


@over()
@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_one_seed_gives_one_result_and_verbose_only_draws_a_bar(method, fitted, capsys):
    with_any_of(method, verbose=True).fit(WINE, CULTIVAR)
    assert_array_equal(method.pairwise_scores(WINE), fitted.pairwise_scores(WINE))
    assert_array_equal(getattr(method, "components_", 0), getattr(fitted, "components_", 0))
    if "max_iter" in method.get_params():
        assert "100%" in capsys.readouterr().err


@over()
@pytest.mark.slow
@stops_early
def test_no_array_grows_with_the_square_of_the_rows(method):
    X, y = make_classification(13_000, 50, n_informative=10, n_classes=5, random_state=0)
    if get_tags(method).input_tags.positive_only:
        X -= X.min()
    method = capped(method)  # the peak comes early
    tracemalloc.start()
    try:
        method.fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 600e6  # one 13,000 × 13,000 float32 array takes 676 MB
    finally:
        tracemalloc.stop()

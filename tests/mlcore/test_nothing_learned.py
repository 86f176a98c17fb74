import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import mlcore
from mlcore import NothingLearnedWarning, Pairs
from mlcore.constraints.labels import Classes
from mlcore.estimators import auto
from tests.mlcore.problems import labelled, some_pairs

WINE, CULTIVAR = load_wine(return_X_y=True)
X, Y = labelled()

pytestmark = pytest.mark.filterwarnings("error::mlcore.NothingLearnedWarning")


def fit_and_warn(method, match, *data, **supervision):
    with pytest.warns(NothingLearnedWarning, match=f"^{type(method).__name__} learned nothing.*{match}") as caught:
        method.set_params(random_state=0).fit(*data, **supervision)
    ours = [one for one in caught if one.category is NothingLearnedWarning]
    assert [one.filename for one in ours] == [__file__]
    return method


@pytest.mark.parametrize("shrinkage", ["auto", 0.5])
def test_mlr_that_shrinks_to_zero_does_not_claim_to_have_converged(shrinkage):
    mlr = fit_and_warn(mlcore.MLR(loss_weight=0.01, shrinkage=shrinkage), "Raise loss_weight from 0.01", WINE, CULTIVAR)
    assert not mlr.converged_
    standardised = mlr.get_mahalanobis_matrix() * np.outer(WINE.std(axis=0), WINE.std(axis=0))
    assert_allclose(standardised / standardised[0, 0], np.eye(13), atol=1e-6)
    assert mlr.set_params(loss_weight=100).fit(WINE, CULTIVAR).converged_


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        *((name, "alpha", 1e12) for name in ("LMNN", "NCA", "MCML", "MLKR", "MultiTaskLMNN", "ChiSquareLMNN")),
        *((name, "gamma", 1e-9) for name in ("ITML", "KernelITML")),
        *((name, "learning_rate", 1e-12) for name in ("LEGO", "OASIS", "POLA", "RDML", "NeuralNCA", "SiameseNetwork")),
        *(
            (name, "loss_weight", 1e-9)
            for name in ("AsymmetricTransform", "KwokTsang", "LocalDistances", "RegularizedMetric", "SchultzJoachims")
        ),
        ("SparseMetric", "balance", 1e-9),
        ("TraceNormMetric", "loss_weight", 1e-9),
    ],
)
def test_a_fit_that_is_held_at_its_start_warns_and_a_free_one_does_not(name, parameter, value):
    method = getattr(mlcore, name)()
    default = method.get_params()[parameter]
    fit_and_warn(method.set_params(**{parameter: value}), parameter, WINE[::3], CULTIVAR[::3])
    method.set_params(**{parameter: default}).fit(WINE[::3], CULTIVAR[::3])


def test_constraints_that_the_start_already_meets():
    pairs = Pairs([[0, 3], [1, 4]], [True, True], n_samples=len(X))
    assert fit_and_warn(mlcore.ITML(bounds=(1e3, 1e4), scale=None), "its start", X, constraints=pairs).converged_


def test_the_principal_directions_are_unlearned_too():
    fit_and_warn(mlcore.LDML(2, prior="identity", alpha=1e12), "alpha", X, constraints=some_pairs(Y))
    mlcore.LDML(2, prior="identity", alpha=1.0, random_state=0).fit(X, constraints=some_pairs(Y))


def test_a_start_that_was_itself_learned_is_no_cause():
    mlcore.LMNN(2, alpha=1e12, random_state=0).fit(X, Y)
    assert mlcore.GradientBoostedLMNN(learning_rate=1e-12, random_state=0).fit(X, Y).n_trees_ == 0


def test_a_metric_of_one_task_counts_as_learned():
    tasks = np.arange(len(X)) % 2
    mlcore.MultiTaskLMNN(alpha=1e6, random_state=0).fit(X, Y, tasks=tasks)
    fit_and_warn(mlcore.MultiTaskLMNN(alpha=1e9, task_alpha=1e9), "alpha", X, Y, tasks=tasks)


def test_a_shrinkage_of_one_warns_unless_it_was_asked_for():
    apart = X + 100 * np.eye(4)[Y]  # the unlearned distance is perfect, and wins the tie
    assert fit_and_warn(mlcore.BDFL(), "chose 1", apart, Y).shrinkage_ == 1
    for method in (mlcore.BDFL, mlcore.MLR, mlcore.MMC, mlcore.RCA):
        method(shrinkage=1, random_state=0).fit(apart, Y)
    mlcore.Kernelized(mlcore.RCA(shrinkage=1), random_state=0).fit(apart, Y)


def test_chunklets_of_identical_rows():
    fit_and_warn(mlcore.RCA(), "identical", np.repeat(X[:8], 2, axis=0), np.arange(16) // 2)


def test_auto_metric_says_why_it_kept_an_unlearned_distance():
    apart = X + 100 * np.eye(4)[Y]
    assert fit_and_warn(mlcore.AutoMetric(max_candidates=1), "clearly beat", apart, Y).best_estimator_ is None
    fit_and_warn(mlcore.AutoMetric(time_budget=0), "time_budget", apart, Y)
    mlcore.AutoMetric(max_candidates=0).fit(apart, Y)


def test_a_candidate_that_learns_nothing_and_loses_is_silent(monkeypatch):
    candidates = [(mlcore.ITML, {"gamma": 1e-9}), (mlcore.DCA, {})]
    monkeypatch.setitem(auto._LEARNED, Classes, candidates)
    mixed = WINE / WINE.std(axis=0) + np.random.default_rng(0).normal(0, 10, (len(WINE), 1))
    assert mlcore.AutoMetric(random_state=0).fit(mixed, CULTIVAR).best_name_ == "DCA"


def test_kernelized_speaks_for_its_estimator():
    fit_and_warn(mlcore.Kernelized(mlcore.ITML(gamma=1e-9)), "in its ITML.*gamma", X, Y)

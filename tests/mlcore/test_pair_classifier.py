import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score, fbeta_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold

import mlcore
from mlcore import ITML, LMNN, PairClassifier, Pairs

WINE, CULTIVAR = load_wine(return_X_y=True)
INDICES = np.random.default_rng(0).integers(178, size=(300, 2))
PAIRS, SAME = WINE[INDICES], np.equal(*CULTIVAR[INDICES].T)


def at_distances(distances):
    return np.stack([np.zeros(len(distances)), distances], axis=1)[:, :, None]


def drawn(count, seed):
    """A pair at distance d matches with the probability σ(4 − 2d)."""
    random = np.random.default_rng(seed)
    distances = random.uniform(0, 5, count)
    return distances, random.random(count) < 1 / (1 + np.exp(2 * distances - 4))


@given(st.integers(0, 1000), st.sampled_from([None, 0.5, 1, 3]))
def test_no_threshold_is_better(seed, beta):
    def merit(answers):
        return accuracy_score(same, answers) if beta is None else fbeta_score(same, answers, beta=beta, zero_division=0)

    distances, same = drawn(20, seed)
    distances, same[:2] = distances.round(), (True, False)  # with ties
    classifier = PairClassifier(strategy="f_score", beta=beta) if beta else PairClassifier()
    found = classifier.fit(at_distances(distances), same).predict(at_distances(distances))
    assert merit(found) == pytest.approx(max(merit(distances < cut) for cut in range(7)))


def test_the_false_accept_rate_and_the_probabilities_hold_on_new_pairs():
    distances, same = drawn(4000, 0)
    classifier = PairClassifier(strategy="false_accept_rate", false_accept_rate=0.05).fit(at_distances(distances), same)
    distances, same = drawn(20_000, 1)
    assert classifier.predict(at_distances(distances[~same])).mean() == pytest.approx(0.05, abs=0.01)
    assert_allclose(classifier.predict_proba(at_distances([1, 2, 3]))[:, 1], [0.881, 0.5, 0.119], atol=0.03)
    with pytest.warns(UserWarning, match="too few to promise"):
        classifier.calibrate(at_distances([1, 2, 3]), [True, False, False])


def test_a_metric_that_learns_its_pairs_by_heart_does_not_set_the_threshold():
    random = np.random.default_rng(0)
    pairs, new, same = random.normal(size=(120, 2, 30)), random.normal(size=(2000, 2, 30)), np.arange(120) % 2
    rates = [
        PairClassifier(ITML(gamma=100, random_state=0), strategy="false_accept_rate", false_accept_rate=0.1, n_folds=n)
        .fit(pairs, same)
        .predict(new)
        .mean()
        for n in (5, None)
    ]
    assert rates[0] < 0.2 < rates[1]


def test_the_documented_search_scores_each_fold_by_its_own_pairs():
    folds, gammas = KFold(3, shuffle=True, random_state=0), [1e-6, 1]
    classifier = PairClassifier(ITML(random_state=0), n_folds=None)
    search = GridSearchCV(classifier, {"metric__gamma": gammas}, scoring="roc_auc", cv=folds).fit(PAIRS, SAME)
    for number, (train, test) in enumerate(folds.split(PAIRS)):
        rows, pairs = Pairs.from_arrays(PAIRS[train, 0], PAIRS[train, 1], SAME[train])
        metrics = [ITML(gamma=gamma, random_state=0).fit(rows, constraints=pairs) for gamma in gammas]
        expected = [roc_auc_score(SAME[test], one.paired_scores(PAIRS[test, 0], PAIRS[test, 1])) for one in metrics]
        assert_allclose(search.cv_results_[f"split{number}_test_score"], expected)
    assert search.best_params_ == {"metric__gamma": 1}


def test_a_frozen_metric_keeps_its_fit_and_the_labels_their_form(tmp_path):
    metric = LMNN(random_state=0).fit(WINE, CULTIVAR)
    classifier = PairClassifier(FrozenEstimator(metric)).fit(PAIRS, np.where(SAME, 1, -1))
    assert_allclose(classifier.decision_function(PAIRS) + classifier.threshold_, metric.paired_scores(*WINE[INDICES.T]))
    assert set(classifier.predict(PAIRS)) == {-1, 1}
    fitted = PairClassifier(ITML(random_state=0)).fit(PAIRS, SAME)
    mlcore.save(fitted, tmp_path / "classifier")
    assert_allclose(mlcore.load(tmp_path / "classifier").predict_proba(PAIRS), fitted.predict_proba(PAIRS))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"shape \(n_pairs, 2, n_features\)"):
        PairClassifier().fit(WINE, CULTIVAR > 0)
    with pytest.raises(ValueError, match="one class"):
        PairClassifier().fit(PAIRS, np.ones(300))
    with pytest.raises(ValueError, match="12 features, but those in fit had 13"):
        PairClassifier().fit(PAIRS, SAME).predict(PAIRS[:, :, 1:])

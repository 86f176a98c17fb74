import numpy as np
import scipy
from numpy.testing import assert_allclose

from pipelines.problems.verification.naming import Evidence, Naming, Trial


def simulated(random, n_faces, stranger_share, n_people=8):
    """Odds are N(2, 2²) for a face's own person and N(-2, 2²) for others, which makes them true log odds."""
    truth = np.where(random.random(n_faces) < stranger_share, n_people, random.integers(n_people, size=n_faces))
    odds = random.normal(np.where(truth[:, None] == np.arange(n_people), 2, -2), 2)
    return Trial(Evidence(odds, np.arange(n_people) < 4, np.ones(n_people)), truth)


def test_true_odds_of_pairs_give_bayes_rule():
    evidence = Evidence(np.log([[8.0, 2.0]]), np.array([True, False]), np.array([1, 1]))
    # The priors are 0.1, 0.1 and 0.8.
    assert_allclose(np.exp(Naming.by_pairs(0.8).log_probabilities(evidence)), np.array([[0.8, 0.2, 0.8]]) / 1.8)


def test_distorted_odds_are_undone_whatever_the_trials_share_of_strangers():
    evidence, truth = simulated(np.random.default_rng(0), 20_000, 0.2)
    distorted = evidence._replace(odds=np.where(evidence.was_trained, 2 * evidence.odds + 3, evidence.odds - 1))
    naming = Naming.fit([Trial(distorted, truth)], unknown_rate=0.7)
    assert_allclose(naming.weights[:4], [0.5, -1.5, 1, 1], atol=0.12)


def test_a_score_is_the_chance_that_the_name_is_right():
    random = np.random.default_rng(1)
    naming, (evidence, truth) = Naming.fit([simulated(random, 3000, 0.3)], 0.5), simulated(random, 20_000, 0.5)
    chances = np.exp(naming.log_probabilities(evidence))
    stated, is_right = chances.max(axis=1), chances.argmax(axis=1) == truth
    true, claimed = scipy.stats.binned_statistic(stated, [is_right, stated], bins=[0.4, 0.6, 0.8, 1]).statistic
    assert_allclose(true, claimed, atol=0.03)

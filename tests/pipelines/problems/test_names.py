"""The names' prior and its correction, on vectors in which each tag is a direction."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.words import Words
from pipelines.encoders.images.two_towers import TwoTowers
from pipelines.labels.everyday_words import EVERYDAY_WORDS
from pipelines.problems.tagging import names as names_module
from pipelines.training.reading import with_words
from pipelines.workflow.registry import find_application

RANDOM = np.random.default_rng(0)
EVERYDAY = toolkit.unit_rows(RANDOM.normal(size=(len(EVERYDAY_WORDS), 128))).astype(np.float32)
SUBJECTS = ["dog", "cat", "beach", "car", "zebra"]
VECTORS = dict(zip(EVERYDAY_WORDS, EVERYDAY, strict=True))
VECTORS |= {"Pets|Dog": VECTORS["dog"], "Rex": toolkit.unit_rows(RANDOM.normal(size=(1, 128)))[0].astype(np.float32)}
VECTORS["cats"] = toolkit.unit_rows(VECTORS["cat"] + 0.3 * VECTORS["Rex"][None, ::-1])[0]


def photos(count, seed):
    subjects = [SUBJECTS[number % 5] for number in range(count)]
    noise = np.random.default_rng(seed).normal(scale=0.12, size=(count, 128))
    return toolkit.unit_rows(np.array([VECTORS[one] for one in subjects]) + noise).astype(np.float32), subjects


def fitted(X, tags):
    application = find_application("photo_tagging").with_flags()
    examples = Examples.of_arrays(X, tags, Dataset([Item(str(row), own) for row, own in enumerate(tags)]))
    examples = with_words(examples, Words(list(VECTORS), np.array(list(VECTORS.values())), EVERYDAY, photos(50, 9)[0]))
    cosine = next(one for one in application.candidates(examples.dataset) if one.method == "Cosine")
    return application.problem.fit(cosine, examples.everything, TwoTowers({}))


def best(tagger, X, count=1):
    return [[tagger.gallery.classes[tag] for tag in own] for own in tagger.suggest(X, count).tags]


def test_own_words_come_first_and_the_built_in_ones_cover_the_rest():
    X, subjects = photos(60, 1)
    own = {"dog": "Pets|Dog", "cat": "cats", "beach": "Rex", "car": "car"}
    tagger = fitted(X[np.array(subjects) != "zebra"], [[own[one]] for one in subjects if one in own])
    asked, truth = photos(25, 2)
    for subject, found in zip(truth, best(tagger, asked, 2), strict=True):
        assert found[0] == own[subject] if subject in own else subject in found
    assert not {"dog", "cat"} & set(np.ravel(best(tagger, asked, 400)))
    known = {tag: tagger.knows_name(tagger.gallery.classes.index(tag)) for tag in own.values()}
    assert known == {"Pets|Dog": True, "cats": True, "Rex": False, "car": True}


def test_the_correction_is_kernel_ridge_regression_on_what_the_names_miss():
    X, subjects = photos(40, 1)
    tagger, asked = fitted(X, [[one] for one in subjects]), photos(10, 2)[0]
    column = tagger.gallery.classes.index("cat")
    assert tagger.names.trusts[column] == 1
    residuals = (np.array(subjects) == "cat") - tagger.names.chances(X)[:, column]
    ridge = KernelRidge(alpha=tagger.ridge, kernel="rbf", gamma=1 / (tagger.reach * tagger.spread))
    correction = ridge.fit(tagger.space.embed(X), residuals).predict(tagger.space.embed(asked))
    stranger = np.exp(-1 / tagger.reach) * ridge.dual_coef_.sum()
    expected = tagger.names.chances(asked)[:, column] + correction - stranger * 5 / 45
    tags, scores, _ = tagger.suggest(asked, 400)
    assert_allclose(scores[tags == column], expected, atol=1e-4)


@pytest.mark.parametrize("reach", [0.5, None])
def test_the_tags_that_an_entry_lacks_are_scored_as_if_it_were_not_there(reach):
    X, subjects = photos(30, 1)
    tagger = replace(fitted(X, [[one] for one in subjects]), reach=reach)
    missing = {answer.prediction: answer.score for answer in list(tagger.rank_missing(400))[7]}
    without = replace(tagger, gallery=tagger.gallery.take(np.delete(np.arange(30), 7)))
    scores = {without.gallery.classes[tag]: score for tag, score in without.best_labels(X[7:8], 400)[0]}
    assert missing.keys() == scores.keys() - {subjects[7]}
    assert_allclose([missing[tag] for tag in missing], [scores[tag] for tag in missing], atol=0.01)


def test_the_weights_maximise_the_posterior():
    import cvxpy
    import scipy

    X, subjects = photos(40, 1)
    Y = (np.array(subjects)[:, None] == SUBJECTS) ^ (np.random.default_rng(0).random((40, 5)) < 0.1)
    signs = names_module._Signs(np.array([VECTORS[one] for one in SUBJECTS]), EVERYDAY, X)
    found = names_module._fit_weights(signs, X, scipy.sparse.csr_array(Y * 1.0), np.ones(5, bool))
    frequencies = np.log((Y.sum(axis=0) - Y) / (39 + names_module._IMAGINED_ITEMS))
    design = np.column_stack([*signs.of(X, np.arange(5)).reshape(3, -1), frequencies.ravel(), np.ones(200)])
    weights = cvxpy.Variable(5)
    prior = names_module._FIRMNESS @ cvxpy.square(weights - names_module._WEIGHTS_OF_USED) / 2
    loss = cvxpy.sum(cvxpy.logistic(design @ weights)) - Y.ravel() @ (design @ weights)
    cvxpy.Problem(cvxpy.Minimize(loss + prior)).solve()
    assert_allclose(found, weights.value, atol=0.01)


def test_without_names_the_nearest_correct_a_linear_trend():
    from sklearn.linear_model import Ridge

    from pipelines.problems.tagging.ridge_vote import local_weights
    from pipelines.problems.tagging.tagger import Tagger

    X, subjects = photos(120, 1)
    named, asked = fitted(X, [[one] for one in subjects]), photos(10, 2)[0]
    tagger = Tagger(space=named.space, gallery=named.gallery, has_trend=True)
    points, queries, tags = tagger.gallery.points, tagger.space.embed(asked), tagger.gallery.labels[:, :5].toarray()
    trend = Ridge(3 * points.var(axis=0).sum()).fit(points, tags)
    weights = local_weights(points, queries, tagger.gallery.index.nearest(queries, 80).entries, tagger.ridge)
    expected = trend.predict(queries) + weights @ (tags - trend.predict(points))
    assert_allclose(tagger.suggest(asked, 5).scores, -np.sort(-expected), atol=1e-3)

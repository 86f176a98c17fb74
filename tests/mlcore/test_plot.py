import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.datasets import load_wine

from mlcore import NCA, OASIS, RCA, Pairs, plot

X, y = load_wine(return_X_y=True, as_frame=True)


@pytest.fixture(scope="module")
def metric():
    return NCA(2, random_state=0).fit(X, y)


def test_the_map_keeps_a_flat_embeddings_distances_and_shows_labels_literally(metric):
    figure = Figure()
    before, after = plot.before_and_after(metric, X, np.array(["$x^$", "_a", "b"])[y], axes=figure.subplots(1, 2))
    assert_allclose(
        pdist(np.vstack([dots.get_offsets() for dots in after.collections])), pdist(metric.transform(X)), atol=1e-9
    )
    assert (before.get_title(), len(after.get_legend().get_texts())) == ("unlearned", 3)
    figure.draw_without_rendering()


def test_a_bar_is_how_far_a_deviation_moves_a_row(metric):
    ax = plot.feature_weights(metric, X, top=3, ax=Figure().subplots())
    name, moved = ax.get_yticklabels()[-1].get_text(), X[:1].copy()
    moved[name] += X[name].std(ddof=0)
    assert [bar.get_width() for bar in ax.patches][2:] == pytest.approx(metric.paired_distances(X[:1], moved))


def test_histograms_count_each_kind_of_pair(metric):
    pairs = Pairs([[0, 1], [0, 2], [0, 170]], [True, True, False], n_samples=len(X))
    ax = plot.pair_distances(metric, X, constraints=pairs, ax=Figure().subplots())
    assert [sum(bar.get_height() for bar in bars) for bars in ax.containers] == [2, 1]
    assert plot.pair_distances(OASIS().fit(X, y), X, y, ax=Figure().subplots()).get_xlabel() == "score"


def test_convergence_draws_the_history(metric):
    assert_allclose(plot.convergence(metric, ax=Figure().subplots()).lines[0].get_ydata(), metric.objective_history_)
    with pytest.raises(ValueError, match="not iterative"):
        plot.convergence(RCA().fit(X, y))

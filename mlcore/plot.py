"""Pictures of a learned metric.

Each function draws on the matplotlib axes it is given, or on new ones, and returns them.
"""

from collections.abc import Sequence
from types import ModuleType

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import paired_euclidean_distances
from sklearn.utils import check_array, check_consistent_length

from mlcore._typing import MatrixLike
from mlcore.constraints import Pairs
from mlcore.constraints.labels import encode_labels
from mlcore.constraints.sampling import random_pairs
from mlcore.distances.frame import build_frame, column_moments

__all__ = ["before_and_after", "convergence", "embedding", "feature_weights", "pair_distances"]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers take over where they run out.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_MARKERS = "o^sDv"


def embedding(
    metric: BaseEstimator | None, X: MatrixLike, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Map the rows on the two principal directions of a fitted metric's embedding.

    Parameters
    ----------
    metric : estimator or None
        A fitted estimator with `transform`. None draws the columns as they are.
    X : array of shape (n_samples, n_features)
        The rows to draw.
    y : array of shape (n_samples,), default=None
        Labels to colour by.
    ax : matplotlib Axes, default=None
        Where to draw. By default, on a new figure.
    """
    if metric is not None and not hasattr(metric, "transform"):
        raise ValueError(f"{type(metric).__name__} has no embedding to draw. Use pair_distances.")
    points = check_array(X if metric is None else metric.transform(X), accept_sparse="csr", dtype=np.float64)
    flat = build_frame(points, None).narrowed(2).points
    flat = np.pad(flat, ((0, 0), (0, 2 - flat.shape[1])))
    check_consistent_length(flat, y)
    labels, codes = encode_labels(np.zeros(len(flat)) if y is None else y)

    ax = _axes(ax)
    dots = []
    for code in range(len(labels)):
        colour = _COLOURS[code % len(_COLOURS)]
        marker = _MARKERS[code // len(_COLOURS) % len(_MARKERS)]
        dots.append(ax.scatter(*flat[codes == code].T, s=16, linewidths=0, alpha=0.8, color=colour, marker=marker))
    if 1 < len(labels) <= 20:
        ax.legend(dots, _literal(labels), fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    title = "unlearned" if metric is None else type(metric).__name__
    ax.set(xlabel="first direction", ylabel="second direction", title=title)
    return ax


def before_and_after(
    metric: BaseEstimator | None,
    X: MatrixLike,
    y: ArrayLike | None = None,
    *,
    before: BaseEstimator | None = None,
    axes: Sequence[Axes] | None = None,
) -> Sequence[Axes]:
    """Draw `embedding` twice, side by side.

    Parameters
    ----------
    metric : estimator
        The metric on the right: a fitted estimator with `transform`.
    X : array of shape (n_samples, n_features)
        The rows to draw.
    y : array of shape (n_samples,), default=None
        Labels to colour by.
    before : estimator, default=None
        The metric on the left. By default, the columns as they are.
    axes : two matplotlib Axes, default=None
        Where to draw. By default, on a new figure.
    """
    if axes is None:
        axes = _pyplot().subplots(1, 2, figsize=(10, 4.4), layout="constrained")[1]
    left, right = axes
    embedding(before, X, y, ax=left)
    embedding(metric, X, y, ax=right)
    return axes


def feature_weights(
    metric: BaseEstimator,
    X: MatrixLike | None = None,
    *,
    names: Sequence[str] | None = None,
    top: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw a bar for each of the columns that a linear metric weighs most.

    Parameters
    ----------
    metric : estimator
        A fitted linear method.
    X : array of shape (n_samples, n_features), default=None
        With it, a bar is how far one standard deviation of the column moves a row, whatever its units. Without, one
        unit.
    names : sequence of str, default=None
        The columns' names. By default, those that the metric was fitted with.
    top : int, default=20
        The most bars to draw.
    ax : matplotlib Axes, default=None
        Where to draw. By default, on a new figure.
    """
    if not _is_linear_in_columns(metric):
        raise ValueError(f"Only a fitted linear method weighs columns; got {type(metric).__name__}.")
    weights = np.linalg.norm(metric.components_, axis=0)
    if X is not None:
        weights = weights * column_moments(metric._checked(X))[1]
    if names is None:
        names = getattr(metric, "feature_names_in_", [f"column {index}" for index in range(len(weights))])
    check_consistent_length(names, weights)
    shown = np.argsort(-weights, kind="stable")[:top][::-1]

    ax = _axes(ax)
    ax.barh(range(len(shown)), weights[shown], tick_label=_literal(np.asarray(names)[shown]), color=_COLOURS[0])
    ax.set(xlabel=f"distance moved by one {'unit' if X is None else 'standard deviation'}")
    return ax


def pair_distances(
    metric: BaseEstimator | None,
    X: MatrixLike,
    y: ArrayLike | None = None,
    *,
    constraints: Pairs | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the distances of similar and of dissimilar pairs as two histograms.

    Parameters
    ----------
    metric : estimator or None
        A fitted method, or None for the Euclidean distance. For a method without a distance, the scores are drawn.
    X : array of shape (n_samples, n_features)
        The rows that the pairs are made of.
    y : array of shape (n_samples,), default=None
        Labels, from which pairs are drawn at random.
    constraints : Pairs, default=None
        Pairs marked similar or dissimilar. They take precedence over `y`.
    ax : matplotlib Axes, default=None
        Where to draw. By default, on a new figure.
    """
    if constraints is None and y is not None:
        constraints = random_pairs(encode_labels(y)[1], 10_000, np.random.RandomState(0))
    if not isinstance(constraints, Pairs) or constraints.similar is None:
        raise ValueError("Give labels y, or constraints=Pairs(...) marked similar or dissimilar.")
    check_consistent_length(X, constraints)
    rows = X.iloc if hasattr(X, "iloc") else check_array(X, accept_sparse="csr")
    first, second = rows[constraints.indices[:, 0]], rows[constraints.indices[:, 1]]
    quantity = "distance"
    if metric is None:
        values = paired_euclidean_distances(first, second)
    elif hasattr(metric, "paired_distances"):
        values = metric.paired_distances(first, second)
    else:
        values = metric.paired_scores(first, second)
        quantity = "score"

    ax = _axes(ax)
    bins = np.histogram_bin_edges(values, 40)
    ax.hist(values[constraints.similar], bins, alpha=0.6, color=_COLOURS[0], label="similar")
    ax.hist(values[~constraints.similar], bins, alpha=0.6, color=_COLOURS[1], label="dissimilar")
    ax.set(xlabel=quantity, ylabel="pairs")
    ax.legend()
    return ax


def convergence(metric: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw the objective after each iteration. It may jump where a solver refreshes its constraints.

    Parameters
    ----------
    metric : estimator
        A fitted iterative method.
    ax : matplotlib Axes, default=None
        Where to draw. By default, on a new figure.
    """
    if not hasattr(metric, "objective_history_"):
        raise ValueError(f"{type(metric).__name__} has no objective_history_: it is not fitted, or not iterative.")
    ax = _axes(ax)
    ax.plot(np.arange(1, metric.n_iter_ + 1), metric.objective_history_, color=_COLOURS[0], marker=".")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    title = "converged" if metric.converged_ else "stopped before converging"
    ax.set(xlabel="iteration", ylabel="objective", title=title)
    return ax


def _is_linear_in_columns(metric: BaseEstimator) -> bool:
    """A kernel method may have `components_` too, but they act on its kernel's coordinates."""
    components = getattr(metric, "components_", None)
    if components is None or getattr(metric, "_map", None):
        return False
    return components.shape[1] == getattr(metric, "n_features_in_", None)


def _pyplot() -> ModuleType:
    from matplotlib import pyplot  # it picks a backend, which those who bring their own axes do not need

    return pyplot


def _axes(ax: Axes | None) -> Axes:
    return _pyplot().subplots(layout="constrained")[1] if ax is None else ax


def _literal(names: np.ndarray) -> list[str]:
    return [str(name).replace("$", r"\$") for name in names]

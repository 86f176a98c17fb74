"""Pictures of a learned metric.

Each function draws on the matplotlib axes it is given, or on new ones, and returns them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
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


def embedding(metric: Any, X: MatrixLike, y: Any = None, *, ax: Any = None) -> Any:
    """Map the rows on the two principal directions of a fitted metric's embedding.

    Parameters
    ----------
    metric : fitted estimator with `transform`, or None for the columns as they are
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples,), optional
        Labels to colour by.
    ax : matplotlib Axes, optional
    """
    if metric is not None and not hasattr(metric, "transform"):
        raise ValueError(f"{type(metric).__name__} has no embedding to draw. Use pair_distances.")
    points = check_array(X if metric is None else metric.transform(X), accept_sparse="csr", dtype=np.float64)
    flat = build_frame(points, None).narrowed(2).points
    flat, ax = np.pad(flat, ((0, 0), (0, 2 - flat.shape[1]))), _axes(ax)
    check_consistent_length(flat, y)
    labels, codes = encode_labels(np.zeros(len(flat)) if y is None else y)
    dots = [
        ax.scatter(
            *flat[codes == code].T,
            s=16,
            linewidths=0,
            alpha=0.8,
            color=_COLOURS[code % 7],
            marker=_MARKERS[code // 7 % 5],
        )
        for code in range(len(labels))
    ]
    if 1 < len(labels) <= 20:
        ax.legend(dots, _literal(labels), fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set(
        xlabel="first direction",
        ylabel="second direction",
        title="unlearned" if metric is None else type(metric).__name__,
    )
    return ax


def before_and_after(
    metric: Any, X: MatrixLike, y: Any = None, *, before: Any = None, axes: Sequence[Any] | None = None
) -> Sequence[Any]:
    """Draw `embedding` twice, side by side.

    Parameters
    ----------
    metric, X, y
        As for `embedding`.
    before : fitted estimator, optional
        The metric on the left. By default the columns as they are.
    axes : two matplotlib Axes, optional
    """
    if axes is None:
        axes = _pyplot().subplots(1, 2, figsize=(10, 4.4), layout="constrained")[1]
    for one, ax in zip((before, metric), axes, strict=True):
        embedding(one, X, y, ax=ax)
    return axes


def feature_weights(
    metric: Any, X: MatrixLike | None = None, *, names: Sequence[str] | None = None, top: int = 20, ax: Any = None
) -> Any:
    """Draw a bar for each of the columns that a linear metric weighs most.

    Parameters
    ----------
    metric : fitted linear estimator
    X : array of shape (n_samples, n_features), optional
        With it, a bar is how far one standard deviation of the column moves a row, whatever its units. Without, one
        unit.
    names : sequence of str, optional
        By default the column names that the metric was fitted with.
    top : int
    ax : matplotlib Axes, optional
    """
    if getattr(getattr(metric, "components_", None), "shape", (0, 0))[1] != getattr(
        metric, "n_features_in_", -1
    ) or getattr(metric, "_map", None):
        raise ValueError(f"Only a fitted linear method weighs columns; got {type(metric).__name__}.")
    weights = np.linalg.norm(metric.components_, axis=0) * (1 if X is None else column_moments(metric._checked(X))[1])
    names = (
        getattr(metric, "feature_names_in_", [f"column {place}" for place in range(len(weights))])
        if names is None
        else names
    )
    check_consistent_length(names, weights)
    shown, ax = np.argsort(-weights, kind="stable")[:top][::-1], _axes(ax)
    ax.barh(range(len(shown)), weights[shown], tick_label=_literal(np.asarray(names)[shown]), color=_COLOURS[0])
    ax.set(xlabel=f"distance moved by one {'unit' if X is None else 'standard deviation'}")
    return ax


def pair_distances(
    metric: Any, X: MatrixLike, y: Any = None, *, constraints: Pairs | None = None, ax: Any = None
) -> Any:
    """Draw the distances of similar and of dissimilar pairs as two histograms.

    Parameters
    ----------
    metric : fitted estimator, or None for the Euclidean distance
        For one without a distance, the scores are drawn.
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples,), optional
        Labels, from which pairs are drawn at random.
    constraints : Pairs, optional
    ax : matplotlib Axes, optional
    """
    if constraints is None and y is not None:
        constraints = random_pairs(encode_labels(y)[1], 10_000, np.random.RandomState(0))
    if not isinstance(constraints, Pairs) or constraints.similar is None:
        raise ValueError("Give labels y, or constraints=Pairs(...) marked similar or dissimilar.")
    check_consistent_length(X, constraints)
    rows = X.iloc if hasattr(X, "iloc") else check_array(X, accept_sparse="csr")
    sides, measures = (
        [rows[side] for side in constraints.indices.T],
        metric is None or hasattr(metric, "paired_distances"),
    )
    values = (
        paired_euclidean_distances(*sides)
        if metric is None
        else (metric.paired_distances if measures else metric.paired_scores)(*sides)
    )
    ax, bins = _axes(ax), np.histogram_bin_edges(values, 40)
    for name, chosen, colour in (
        ("similar", constraints.similar, _COLOURS[0]),
        ("dissimilar", ~constraints.similar, _COLOURS[1]),
    ):
        ax.hist(values[chosen], bins, alpha=0.6, color=colour, label=name)
    ax.set(xlabel="distance" if measures else "score", ylabel="pairs")
    ax.legend()
    return ax


def convergence(metric: Any, *, ax: Any = None) -> Any:
    """Draw the objective after each iteration. It may jump where a solver refreshes its constraints.

    Parameters
    ----------
    metric : fitted iterative estimator
    ax : matplotlib Axes, optional
    """
    if not hasattr(metric, "objective_history_"):
        raise ValueError(f"{type(metric).__name__} has no objective_history_: it is not fitted, or not iterative.")
    ax = _axes(ax)
    ax.plot(np.arange(1, metric.n_iter_ + 1), metric.objective_history_, color=_COLOURS[0], marker=".")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(
        xlabel="iteration", ylabel="objective", title="converged" if metric.converged_ else "stopped before converging"
    )
    return ax


def _pyplot() -> Any:
    from matplotlib import pyplot  # it picks a backend, which those who bring their own axes do not need

    return pyplot


def _axes(ax: Any) -> Any:
    return _pyplot().subplots(layout="constrained")[1] if ax is None else ax


def _literal(names: np.ndarray) -> list[str]:
    return [str(name).replace("$", r"\$") for name in names]

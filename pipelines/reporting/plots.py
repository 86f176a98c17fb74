"""Charts of classes, features and points."""

import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np

from pipelines.reporting.charts import COLOURS, MARKERS, drawing, short
from pipelines.reporting.parts import Chart

_MOST_CLASSES = 20
_MOST_POINTS = 1500
_CLASSES_ON_A_MAP = 8


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str], method: str) -> Chart:
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, (truth, predicted), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shown = _largest(counts.sum(axis=1), _MOST_CLASSES)
    counts, shares = counts[np.ix_(shown, shown)], shares[np.ix_(shown, shown)]
    caption = f"Confusion matrix of {method}: held-out answers, shaded by their share of the true class."
    if len(shown) < len(classes):
        caption += f" The {len(shown)} largest classes."
    names = [short(classes[code], 22) for code in shown]
    size = 10 if len(shown) <= 8 else 7
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 4 else {}
    with drawing(caption, "Predicted", "True") as (axes, chart):
        ticks = np.arange(len(shown))
        axes.pcolormesh(ticks, ticks, shares, cmap="Blues", vmin=0, vmax=1, shading="nearest")
        axes.set_xticks(ticks, names, fontsize=size, **slanted)
        axes.set_yticks(ticks, names, fontsize=size)
        axes.invert_yaxis()
        axes.grid(False)
        for row, column in np.argwhere(counts):
            colour = "w" if shares[row, column] > 0.55 else "k"
            axes.text(column, row, counts[row, column], ha="center", va="center", fontsize=size - 1, color=colour)
    return chart


def bars(names: Sequence[str], values: Sequence[float] | np.ndarray, x_label: str, caption: str) -> Chart:
    with drawing(caption, x_label, "") as (axes, chart):
        axes.barh(range(len(names)), values, color=COLOURS[0])
        axes.set_yticks(range(len(names)), [short(name, 24) for name in names], fontsize=9)
        axes.invert_yaxis()
    return chart


def calibration_plot(points: Sequence[Sequence[float]], event: str, sizes: Sequence[int] = ()) -> Chart:
    caption = "Calibration on held-out data. On the diagonal, the stated chance is the true one."
    if sizes:
        caption += " Beside each point is the number of answers behind it."
    with drawing(caption, f"Stated chance of {event}", "True share") as (axes, chart):
        axes.plot([0, 1], [0, 1], "k:")
        axes.plot(*np.transpose(points), color=COLOURS[0], marker="o")
        for (stated, true), size in zip(points, sizes, strict=False):
            axes.annotate(f"{size:,}", (stated, true), (-5, 6), textcoords="offset points", ha="right", fontsize=9)
        axes.set_xlim(-0.12, 1.05)
    return chart


def some_rows(count: int) -> slice:
    """Choose no more rows than a scatter plot can show."""
    return slice(None, None, math.ceil(count / _MOST_POINTS))


def flattened(points: np.ndarray) -> np.ndarray:
    """Return the two leading principal components."""
    centred = points - points.mean(axis=0)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    return np.pad(left[:, :2] * sizes[:2], ((0, 0), (0, 2 - min(len(sizes), 2))))


def class_map(points: np.ndarray, codes: np.ndarray, held_out: np.ndarray, classes: Sequence[str], name: str) -> Chart:
    """Training points lie as the method was told to put them, so the held-out ones are stressed."""
    shown = _largest(np.bincount(codes), _CLASSES_ON_A_MAP)
    rows = np.flatnonzero(np.isin(codes, shown))
    rows = rows[some_rows(len(rows))]
    flat, codes, held_out = flattened(points[rows]), codes[rows], held_out[rows]
    caption = f"2-D map under {name}, in the first fold. Pale marks were trained on, and outlined ones held out."
    with drawing(caption, "First principal component", "Second principal component") as (axes, chart):
        marks = []
        for code, colour, marker in zip(shown, cycle(COLOURS), cycle(MARKERS)):
            trained, tested = flat[(codes == code) & ~held_out], flat[(codes == code) & held_out]
            axes.scatter(*trained.T, 16, colour, marker=marker, alpha=0.3, linewidths=0)
            marks.append(axes.scatter(*tested.T, 28, colour, marker=marker, edgecolors="k", linewidths=0.5))
        names = [short(classes[code], 18) for code in shown]
        n_columns = 4 if max(map(len, names)) < 9 else 2
        axes.figure.legend(marks, names, loc="outside upper center", ncols=n_columns, frameon=False, fontsize=9)
    return chart


def _largest(sizes: np.ndarray, count: int) -> np.ndarray:
    """Return the codes of the largest classes, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:count])

"""Charts of classes, features and points."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from pipelines.reporting.charts import COLOURS, MARKERS, drawing, short
from pipelines.reporting.parts import Chart

_MOST_CLASSES = 20
_MOST_POINTS = 1500
_CLASSES_ON_A_MAP = 8


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str], method: str) -> Chart:
    counts = np.zeros((len(classes),) * 2, dtype=int)
    np.add.at(counts, (truth, predicted), 1)
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    shares, counts = (
        (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[np.ix_(shown, shown)],
        counts[np.ix_(shown, shown)],
    )
    caption = f"Confusion matrix of {method}: held-out answers, shaded by their share of the true class."
    caption += f" The {len(shown)} largest classes." * (len(shown) < len(classes))
    with drawing(caption, "Predicted", "True") as (axes, chart):
        names, size = [short(classes[code], 22) for code in shown], 10 if len(shown) <= 8 else 7
        axes.pcolormesh(*[np.arange(len(shown))] * 2, shares, cmap="Blues", vmin=0, vmax=1, shading="nearest")
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 4 else {}
        axes.set_xticks(range(len(shown)), names, fontsize=size, **slanted)
        axes.set_yticks(range(len(shown)), names, fontsize=size)
        axes.invert_yaxis()
        axes.grid(False)
        for i, j in np.argwhere(counts):
            axes.text(
                j,
                i,
                counts[i, j],
                ha="center",
                va="center",
                fontsize=size - 1,
                color="w" if shares[i, j] > 0.55 else "k",
            )
    return chart


def bars(names: Sequence[str], values: Sequence[float] | np.ndarray, x_label: str, caption: str) -> Chart:
    with drawing(caption, x_label, "") as (axes, chart):
        axes.barh(range(len(names)), values, color=COLOURS[0])
        axes.set_yticks(range(len(names)), [short(name, 24) for name in names], fontsize=9)
        axes.invert_yaxis()
    return chart


def calibration_plot(points: Sequence[Sequence[float]], event: str) -> Chart:
    caption = "Calibration on held-out data. On the diagonal, the stated chance is the true one."
    with drawing(caption, f"Stated chance of {event}", "True share") as (axes, chart):
        axes.plot([0, 1], [0, 1], "k:")
        axes.plot(*np.transpose(points), color=COLOURS[0], marker="o")
    return chart


def some_rows(count: int) -> slice:
    """No more than a scatter plot can show."""
    return slice(None, None, -(-count // _MOST_POINTS))


def flattened(points: np.ndarray) -> np.ndarray:
    """The two leading principal components."""
    centred = points - points.mean(axis=0)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    return np.pad(left[:, :2] * sizes[:2], ((0, 0), (0, 2 - min(len(sizes), 2))))


def class_map(points: np.ndarray, codes: np.ndarray, held_out: np.ndarray, classes: Sequence[str], name: str) -> Chart:
    """Training points lie as the method was told to put them, so the held-out ones are stressed."""
    largest = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:_CLASSES_ON_A_MAP])
    rows = np.flatnonzero(np.isin(codes, largest))
    rows = rows[some_rows(len(rows))]
    flat, codes, held_out = flattened(points[rows]), codes[rows], held_out[rows]
    caption = f"2-D map under {name}, in the first fold. Pale marks were trained on, and outlined ones held out."
    with drawing(caption, "First principal component", "Second principal component") as (axes, chart):
        marks = []
        for code, colour, marker in zip(largest, cycle(COLOURS), cycle(MARKERS)):
            axes.scatter(*flat[(codes == code) & ~held_out].T, 16, colour, marker=marker, alpha=0.3, linewidths=0)
            marks.append(
                axes.scatter(
                    *flat[(codes == code) & held_out].T, 28, colour, marker=marker, edgecolors="k", linewidths=0.5
                )
            )
        names = [short(classes[code], 18) for code in largest]
        axes.figure.legend(
            marks,
            names,
            loc="outside upper center",
            ncols=4 if max(map(len, names)) < 9 else 2,
            frameon=False,
            fontsize=9,
        )
    return chart

"""Charts as SVG, in one style."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from pipelines.reporting.parts import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers tell apart; markers repeat the distinction.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#882255")
MARKERS = "os^Dvp*X"
_LINES = {"learned": "-", "baseline": "--", "reference": ":"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # one of these would blank the whole chart
_STYLE = {
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "text.parse_math": False,  # a user's $ is a dollar
    "text.usetex": False,  # whatever their matplotlibrc says
    "svg.fonttype": "none",  # the browser sets the text, as it has fonts for every script
    "svg.hashsalt": "mlcore",
}


@contextmanager
def drawing(caption: str, x_label: str, y_label: str, *, height: float = 3.9) -> Iterator[tuple["Axes", Chart]]:
    """Yield axes, and the chart that holds their picture once the block ends."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    chart = Chart(b"", caption)
    svg = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=(4.8, height), layout="constrained")
        yield figure.add_subplot(xlabel=x_label, ylabel=y_label), chart
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    chart.svg = _NOT_IN_XML.sub(" ", svg.getvalue().decode()).encode()


def short(text: str, width: int) -> str:
    """Return a user's text, fit for a chart: cut to length, without the characters that SVG forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= width else text[: width - 1] + "…"


def method_curves(
    x: Sequence[float],
    curves: Mapping[str, Sequence[float | None] | np.ndarray],
    roles: Mapping[str, str],
    *,
    x_label: str,
    y_label: str,
    caption: str,
    logarithmic: bool = False,
) -> Chart:
    """Draw a line for each method: solid if learned, dashed if unlearned, or else dotted. None leaves a gap."""
    with drawing(caption, x_label, y_label) as (axes, chart):
        for (method, y), colour, marker in zip(curves.items(), cycle(COLOURS), cycle(MARKERS)):
            axes.plot(
                x,
                np.array(y, dtype=float),
                _LINES[roles[method]],
                color=colour,
                marker=marker,
                markersize=4,
                label=method,
            )
        axes.set_xscale("log" if logarithmic else "linear")
        axes.set_xticks(x, [f"{value:g}" for value in x])
        axes.minorticks_off()
        axes.figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=10)
    return chart

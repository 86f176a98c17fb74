"""Features that would flatter the figures: an id, or the answer under another name."""

from collections.abc import Sequence

import numpy as np

from pipelines.datasets.dataset import Item
from pipelines.datasets.dependence import label_array
from pipelines.datasets.schema import Columns

_FEWEST_ROWS = 20
_MOST_ROWS = 5000
_LONG_NUMBER = 10**6
_SAME_ORDER = 0.9995  # a correlation of ranks


def leak_cautions(columns: Columns, values: np.ndarray, items: Sequence[Item]) -> list[str]:
    rows = [row for row, item in enumerate(items) if item.label is not None and not item.fault]
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    if len(rows) < _FEWEST_ROWS:
        return []
    labels = label_array([items[row] for row in rows])
    if labels.ndim == 1:
        labels = np.unique(labels, return_inverse=True)[1]
    cautions = []
    for name, column in zip(columns.names, values[rows].T, strict=True):
        known = ~np.isnan(column)
        if 2 * known.sum() < len(rows):
            continue
        if _gives_away(column[known], labels[known]):
            cautions.append(
                f"The column {name} gives the answer away. If new rows will not have it, name it in --ignore-columns."
            )
        elif columns.is_number(name) and _looks_like_id(column[known]):
            cautions.append(f"The column {name} looks like an id, but is a feature. See --id-column.")
    return cautions


def _gives_away(column: np.ndarray, labels: np.ndarray) -> bool:
    """Return True if its values and the classes pair off, or it puts the rows in the order of a target."""
    distinct, ranks = np.unique(column, return_inverse=True)
    if len(distinct) < 2:
        return False
    if labels.ndim == 1:
        n_classes = len(np.unique(labels))
        return len(distinct) == n_classes == len(np.unique(ranks * (labels.max() + 1) + labels))
    target_ranks = (np.unique(target, return_inverse=True)[1] for target in labels.T)
    return any(own.any() and abs(np.corrcoef(ranks, own)[0, 1]) > _SAME_ORDER for own in target_ranks)


def _looks_like_id(column: np.ndarray) -> bool:
    """Long whole numbers of one length that never repeat. Amounts of money can look the same."""
    if (column != column.round()).any() or len(np.unique(column)) < len(column):
        return False
    low, high = column.min(), column.max()
    return bool(low >= _LONG_NUMBER and len(f"{low:.0f}") == len(f"{high:.0f}"))

"""A sum of regression trees with vector leaves, as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mlcore._compiling import compiled
from mlcore._storable import storable


@storable("Forest")
@dataclass(frozen=True, eq=False)
class Forest:
    """All trees' nodes in one list. A node without children is a leaf."""

    roots: np.ndarray
    children: np.ndarray  # (n_nodes, 2), −1 for a leaf
    columns: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, trees: Sequence[Any], steps: Sequence[float], n_outputs: int) -> Self:
        """Join scikit-learn's fitted `tree_` objects, each times its step."""
        roots = np.cumsum([0, *(tree.node_count for tree in trees)])[:-1]
        children = [np.empty((0, 2), int)]  # the empty arrays give a forest of no trees its shapes
        columns = [np.empty(0, int)]
        thresholds = [np.empty(0)]
        values = [np.empty((0, n_outputs))]
        for tree, root, step in zip(trees, roots, steps, strict=True):
            own = np.column_stack([tree.children_left, tree.children_right])
            children.append(np.where(own < 0, -1, own + root))
            columns.append(tree.feature)
            thresholds.append(tree.threshold)
            values.append(step * tree.value[:, :, 0])
        return cls(roots, np.vstack(children), np.concatenate(columns), np.concatenate(thresholds), np.vstack(values))

    def __post_init__(self) -> None:
        if ((self.children >= 0) & (self.children <= np.arange(len(self.children))[:, None])).any():
            raise ValueError("a tree's nodes form a loop")

    def __call__(self, points: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(points), self.values.shape[1]))
        rounded = np.ascontiguousarray(points, np.float32)  # as scikit-learn's trees compare them
        _add_leaves(rounded, self.roots, self.children, self.columns, self.thresholds, self.values, sums)
        return sums


@compiled(boundscheck=True)
def _add_leaves(
    points: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in range(len(points)):
        for node in roots:
            while children[node, 0] >= 0 and children[node, 1] >= 0:
                node = children[node, int(points[row, columns[node]] > thresholds[node])]
            for k in range(values.shape[1]):
                sums[row, k] += values[node, k]

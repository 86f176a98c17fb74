"""Hiding whole classes from a fit, to see how a metric does on kinds that it never saw."""

from collections.abc import Iterator

import numpy as np

from pipelines.datasets.dataset import REVIEWED, Dataset


def what_is_new(dataset: Dataset) -> str:
    """Return what an adapter should hold out: "classes" if the user's split tests on classes that training lacks."""
    tested = {item.label for item in dataset.items if item.split == "test"}
    trained = {item.label for item in dataset.items if item.split not in ("test", REVIEWED)}
    return "classes" if len(tested - trained) > len(tested) / 2 else "auto"


def hidden_classes(codes: np.ndarray, n_parts: int, seed: int) -> Iterator[np.ndarray]:
    """Deal the classes into parts, so that hiding any one part leaves two classes."""
    classes = np.random.default_rng(seed).permutation(np.unique(codes))
    for part in range(min(n_parts, len(classes))):
        if len(classes) - len(classes[part::n_parts]) >= 2:
            yield classes[part::n_parts]

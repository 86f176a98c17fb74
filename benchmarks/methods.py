"""Every method with its defaults, on the public tables."""

import argparse
import sys
import warnings
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

import mlcore
from benchmarks.recording import publish
from benchmarks.tabular_sets import SETS, Split, splits
from mlcore.evaluation import knn_accuracy

METHODS = {
    name: cls
    for name in sorted(mlcore.__all__, key=str.lower)
    if hasattr(cls := getattr(mlcore, name), "pairwise_scores")
}
MOST_ROWS = 3000


def seeded(method: Any) -> Any:
    return clone(method).set_params(random_state=0) if "random_state" in method.get_params() else clone(method)


def error_of(metric: Any, split: Split) -> float:
    if metric is not None and get_tags(metric).input_tags.positive_only and min(split[0].min(), split[2].min()) < 0:
        return np.nan
    fitted = None if metric is None else seeded(metric).fit(*split[:2])
    return 100 * (1 - knn_accuracy(*split, metric=fitted, k=3))


def measure_tables(data: Path) -> None:
    metrics = {"Euclidean": None, "Standardised": StandardScaler(), **{name: cls() for name, cls in METHODS.items()}}
    errors = np.empty((len(metrics), len(SETS)))
    for column, name in enumerate(SETS):
        drawn = list(splits(data / name, 5))
        drawn = list(islice(drawn, 5 if drawn[0][0].size < 30_000 else 1))
        capped = [(*_sample(*split[:2]), *_sample(*split[2:])) for split in drawn]
        for row, (method, metric) in enumerate(metrics.items()):
            errors[row, column] = np.mean([error_of(metric, split) for split in capped])
            print(name, method, errors[row, column].round(2), file=sys.stderr, flush=True)
    means = sorted(zip(np.nanmean(errors, axis=1), metrics, strict=True))
    publish("all methods", ", ".join(f"{method} {mean:.1f}" for mean, method in means) + ".")


def _sample(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:MOST_ROWS])
    return X[rows], y[rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds tabular/iris and so on")
    warnings.simplefilter("ignore", mlcore.UnsatisfiableConstraintWarning)
    measure_tables(parser.parse_args().data / "tabular")


if __name__ == "__main__":
    main()

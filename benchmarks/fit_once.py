"""Fit one method on one split, in a process of its own. It runs in the peers' environment too.

python fit_once.py LIBRARY METHOD SPLIT.npz RESULT.npz
"""

import importlib
import sys
import time
import types
import warnings
from typing import Any

import numpy as np


def build(library: str, method: str) -> Any:
    """Every method has its library's defaults, and three target neighbours where it has any."""
    if method == "PairClassifier":  # metric-learn's ITML is one itself
        module = importlib.import_module(library.replace("-", "_"))
        return (
            module.PairClassifier(module.ITML(random_state=0)) if library == "mlcore" else module.ITML(random_state=0)
        )
    if library == "mlcore":
        return getattr(importlib.import_module("mlcore"), method)(random_state=0)
    if library == "scikit-learn":
        return importlib.import_module("sklearn.neighbors").NeighborhoodComponentsAnalysis(random_state=0)
    if library == "PyLMNN":
        stub: Any = types.ModuleType("GPyOpt.methods")  # imported for a tuner that is not used here
        stub.BayesianOptimization = None
        sys.modules.update({"GPyOpt": types.ModuleType("GPyOpt"), "GPyOpt.methods": stub})
        return importlib.import_module("pylmnn").LargeMarginNearestNeighbor(n_neighbors=3, random_state=0)
    if method == "LFDA":
        return importlib.import_module("metric_learn").LFDA()
    name = f"{method}_Supervised" if method in ("ITML", "MMC", "LSML", "SCML") else method
    return getattr(importlib.import_module("metric_learn"), name)(random_state=0)


def as_pairs(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """500 pairs of one class and 500 of two, with labels of 1 and -1."""
    indices = np.random.RandomState(0).randint(len(X), size=(20_000, 2))
    indices = indices[indices[:, 0] != indices[:, 1]]
    same = y[indices[:, 0]] == y[indices[:, 1]]
    return X[np.stack([indices[same][:500], indices[~same][:500]], axis=1).reshape(-1, 2)], np.tile([1, -1], 500)


def main(library: str, method: str, split_file: str, result_file: str) -> None:
    warnings.simplefilter("ignore")
    split = dict(np.load(split_file))
    if method == "PairClassifier":
        for side in ("train", "test"):
            split[side], split[f"{side}_y"] = as_pairs(split[side], split[f"{side}_y"])
    if library == "mlcore":  # compile, or load what is compiled, outside the timing
        build(library, method).fit(split["train"][:200], split["train_y"][:200])
    model, started = build(library, method), time.perf_counter()
    model.fit(split["train"], split["train_y"])
    seconds = time.perf_counter() - started
    if method == "PairClassifier":
        np.savez(result_file, seconds=seconds, wrong=np.mean(model.predict(split["test"]) != split["test_y"]))
        return
    np.savez(result_file, seconds=seconds, train=model.transform(split["train"]), test=model.transform(split["test"]))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Every method with its defaults: on the public tables, on digits and XOR, and on a stream."""

import argparse
import sys
import time
import warnings
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

import mlcore
from benchmarks.recording import hardware, measure, publish, table
from benchmarks.tabular_sets import SETS, Split, splits
from mlcore.constraints.sampling import random_pairs, random_triplets
from mlcore.evaluation import knn_accuracy

METHODS = {
    name: cls
    for name in sorted(mlcore.__all__, key=str.lower)
    if hasattr(cls := getattr(mlcore, name), "pairwise_scores")
}
MOST_ROWS = 3000
ONLINE = ("LEGO", "OASIS", "POLA", "RDML")


def seeded(method: Any) -> Any:
    return clone(method).set_params(random_state=0) if "random_state" in method.get_params() else clone(method)


def error_and_seconds(metric: Any, split: Split) -> tuple[float, float]:
    if metric is not None and get_tags(metric).input_tags.positive_only and min(split[0].min(), split[2].min()) < 0:
        return np.nan, np.nan
    started = time.perf_counter()
    fitted = None if metric is None else seeded(metric).fit(*split[:2])
    seconds = time.perf_counter() - started
    return 100 * (1 - knn_accuracy(*split, metric=fitted, k=3)), seconds


def compile_kernels() -> None:
    X, y = load_digits(return_X_y=True)
    for cls in METHODS.values():
        seeded(cls()).fit(X[:80, 20:30], y[:80])


def measure_tables(data: Path) -> None:
    metrics = {"Euclidean": None, "Standardised": StandardScaler(), **{name: cls() for name, cls in METHODS.items()}}
    found = np.empty((len(metrics), len(SETS), 2))
    for column, name in enumerate(SETS):
        drawn = list(splits(data / name, 5))
        drawn = list(islice(drawn, 5 if drawn[0][0].size < 30_000 else 1))
        capped = [(*_sample(*split[:2]), *_sample(*split[2:])) for split in drawn]
        for row, (method, metric) in enumerate(metrics.items()):
            found[row, column] = np.mean([error_and_seconds(metric, split) for split in capped], axis=0)
            print(name, method, *found[row, column].round(2), file=sys.stderr, flush=True)
    rows = [
        [
            method,
            f"**{np.nanmean(own[:, 0]):.1f}**",
            f"{np.nanmean(own[:, 0] - found[1, :, 0]):+.1f}",
            *("–" if np.isnan(error) else f"{error:.1f}" + f" ({seconds:.1f})" * (row > 1) for error, seconds in own),
        ]
        for row, (method, own) in enumerate(zip(metrics, found, strict=True))
    ]
    publish("all methods", table(("Method", "Mean", "Against standardised", *SETS), rows))


def _sample(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:MOST_ROWS])
    return X[rows], y[rows]


def xor(seed: int) -> tuple[np.ndarray, np.ndarray]:
    corners = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])[np.arange(400) % 4]
    return corners + 0.25 * np.random.default_rng(seed).normal(size=corners.shape), np.arange(400) % 4 // 2


def measure_xor() -> None:
    whole: dict[str, Any] = {"kernel": "rbf", "n_neighbors": None}
    nonlinear = [
        mlcore.KernelITML(**whole),
        mlcore.TraceNormMetric(**whole),
        mlcore.POLA(**whole),
        mlcore.Kernelized(mlcore.LDML(alpha=0)),
    ]
    others = [
        mlcore.GradientBoostedLMNN(),
        mlcore.SiameseNetwork(),
        mlcore.NeuralNCA(),
        mlcore.KernelITML(kernel="rbf"),
        mlcore.Kernelized(mlcore.LDML()),
    ]
    rows, (held, classes) = [], xor(99)
    for method in (*nonlinear, *others, mlcore.LDML(), mlcore.ITML(n_neighbors=None), mlcore.LMNN()):
        scores = (
            clone(method).set_params(random_state=seed).fit(*xor(seed)).pairwise_scores(held) for seed in range(10, 13)
        )
        found = [roc_auc_score((classes[:, None] == classes).ravel(), own.ravel()) for own in scores]
        rows.append([f"`{method}`", f"{np.mean(found):.3f}", f"{min(found):.3f}"])
    publish("xor", table(("Method", "Mean pair AUC", "Worst"), rows))


def measure_digits() -> None:
    X, y = load_digits(return_X_y=True)
    cells = []
    for name, cls in METHODS.items():
        started = time.perf_counter()
        seeded(cls()).fit(X, y)
        cells.append((time.perf_counter() - started, name))
    publish(
        "digits",
        ", ".join(f"`{name}` {seconds:.1f}" for seconds, name in sorted(cells, reverse=True)) + f".\n\n{hardware()}",
    )


def stream(name: str, n_batches: int) -> None:
    """Print the seconds spent learning from batches of 10,000 constraints, and the 3-NN error without and with it."""
    X, y = make_classification(24_000, 50, n_informative=10, n_redundant=0, n_classes=5, random_state=0)
    X, held, y, classes = train_test_split(X, y, test_size=4000, random_state=0)
    random, metric, seconds = np.random.RandomState(0), METHODS[name](random_state=0), 0.0
    for _ in range(n_batches):
        rows = random.permutation(len(X))[:10_000]
        given = random_triplets(y[rows], 1, random) if name == "OASIS" else random_pairs(y[rows], 10_000, random)
        started = time.perf_counter()
        metric.partial_fit(X[rows], constraints=given)
        seconds += time.perf_counter() - started
    print(
        seconds,
        *(
            100 * (1 - knn_accuracy(X[:2000], y[:2000], held[:1000], classes[:1000], metric=one, k=3))
            for one in (None, metric)
        ),
    )


def measure_streams() -> None:
    rows = []
    for name in ONLINE:
        short, whole = (measure([sys.executable, "-m", __spec__.name, "--stream", name, count]) for count in (10, 100))
        seconds, before, after = map(float, whole.output.split())
        rows.append(
            [
                f"`{name}`",
                f"{seconds:.1f}",
                f"{short.megabytes:.0f} / {whole.megabytes:.0f}",
                f"{before:.1f} / {after:.1f}",
            ]
        )
    columns = ("Method", "Seconds", "Peak MB after 100,000 / a million", "Error, unlearned / learned")
    publish("streams", f"{table(columns, rows)}\n\n{hardware()}")


def main() -> None:
    parts = {"xor": measure_xor, "digits": measure_digits, "streams": measure_streams}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"of tables, {', '.join(parts)}; default: all")
    parser.add_argument("--data", type=Path, help="the folder that holds tabular/iris and so on")
    parser.add_argument("--stream", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mlcore.UnsatisfiableConstraintWarning)
    if arguments.stream:
        return stream(arguments.stream[0], int(arguments.stream[1]))
    if "tables" in (chosen := arguments.parts or ["tables", *parts]) and arguments.data is None:
        parser.error("tables needs --data")
    compile_kernels()
    for part in chosen:
        measure_tables(arguments.data / "tabular") if part == "tables" else parts[part]()
    return None


if __name__ == "__main__":
    main()

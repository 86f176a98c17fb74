"""Time and memory as the rows grow, to a million, beside the peers."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import KNeighborsRegressor

import mlcore
from benchmarks.peers import peer_environment
from benchmarks.recording import ROOT, chart, measure, publish, table
from mlcore.evaluation import knn_accuracy, retrieval_measures

METHODS = ("LMNN", "NCA", "ITML", "MLKR")
SIZES = (1000, 3000, 10_000, 30_000, 200_000, 1_000_000)
FEWEST_IN_TABLE = 100_000  # smaller fits are only drawn
PEERS = {"LMNN": "PyLMNN", "NCA": "scikit-learn", "ITML": "metric-learn", "MLKR": "metric-learn"}
N_HELD_OUT = 2000


def make_rows(method: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    if method == "MLKR":
        return make_friedman1(count, 50, noise=1.0, random_state=0)
    return make_classification(count, 50, n_informative=10, n_redundant=0, n_classes=5, random_state=0)


def make_documents(count: int) -> tuple[Any, np.ndarray]:
    """120 words each, by Zipf's law over 50,000, of which a tenth follow one of 20 topics' own ranking of the words."""
    random, topics = np.random.default_rng(0), np.arange(count) % 20
    chances = 1 / np.arange(10, 50_010)
    words = random.choice(len(chances), (count, 120), p=chances / chances.sum())
    words[:, :12] = np.array([random.permutation(len(chances)) for _ in range(20)])[topics[:, None], words[:, :12]]
    counts = sparse.csr_array((np.ones(words.size), (np.arange(count).repeat(120), words.ravel())))
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts), topics


def fit(method: str, folder: Path) -> None:
    """Print the seconds of the fit. X is read into memory whole, so the peak includes it."""
    X = sparse.load_npz(folder / "X.npz") if method == "KernelITML" else np.load(folder / "X.npy")
    y, metric = np.load(folder / "y.npy"), getattr(mlcore, method)(random_state=0)
    metric.fit(X[:200], y[:200])
    started = time.perf_counter()
    metric.fit(X, y)
    print(time.perf_counter() - started)
    mlcore.save(metric, folder / "metric")


def held_out_errors(method: str, metric: Any, X: Any, y: np.ndarray, held: Any, truth: np.ndarray) -> str:
    if method == "KernelITML":
        found = [retrieval_measures(held, truth, metric=one)["average_precision"].mean() for one in (None, metric)]
        return "MAP {:.3f} / {:.3f}".format(*found)
    if method == "MLKR":
        predictions = (KNeighborsRegressor(10, algorithm="brute").fit(X, y).predict(held), metric.predict(held))
        return "RMSE {:.2f} / {:.2f}".format(*(np.sqrt(np.mean((own - truth) ** 2)) for own in predictions))
    return "{:.1f}% / {:.1f}%".format(
        *(100 * (1 - knn_accuracy(X, y, held, truth, metric=one, k=3)) for one in (None, metric))
    )


def run_ours(method: str, count: int, folder: Path) -> tuple[float, list[str]]:
    X, y = make_documents(count + N_HELD_OUT) if method == "KernelITML" else make_rows(method, count + N_HELD_OUT)
    if sparse.issparse(X):
        sparse.save_npz(folder / "X.npz", X[:count], compressed=False)
    else:
        np.save(folder / "X.npy", X[:count])
    np.save(folder / "y.npy", y[:count])
    run = measure([sys.executable, "-m", __spec__.name, "--fit", method, folder])
    print(method, count, run, file=sys.stderr)
    if count < FEWEST_IN_TABLE:
        return float(run.output), []
    errors = held_out_errors(method, mlcore.load(folder / "metric"), X[:count], y[:count], X[count:], y[count:])
    return float(run.output), [
        f"`{method}`",
        f"{count:,}",
        f"{float(run.output):.1f}",
        f"{run.megabytes:,.0f}",
        errors,
    ]


def run_peer(method: str, count: int, folder: Path, python: Path, patience: float) -> float | None:
    X, y = make_rows(method, count)
    np.savez(folder / "split.npz", train=X, test=X[:2], train_y=y)
    command = [
        sys.executable if PEERS[method] == "scikit-learn" else python,
        "-m",
        "benchmarks.fit_once",
        PEERS[method],
        method,
    ]
    try:
        subprocess.run(
            [*command, folder / "split.npz", folder / "result.npz"],
            cwd=ROOT,
            timeout=patience,
            check=True,
            capture_output=True,
        )
    except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
        return None
    return float(np.load(folder / "result.npz")["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peers", type=Path, default=ROOT / ".venv-peers", help="the peers' environment; made if absent"
    )
    parser.add_argument("--patience", type=float, default=25, help="the seconds after which a peer's curve ends")
    parser.add_argument("--fit", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.fit:
        return fit(arguments.fit[0], Path(arguments.fit[1]))
    python, rows = peer_environment(arguments.peers.absolute()), []
    with tempfile.TemporaryDirectory() as scratch, chart("scaling", "Rows, of 50 columns", "Seconds to fit") as axes:
        for method in METHODS:
            found = [run_ours(method, count, Path(scratch)) for count in SIZES]
            rows += [row for _, row in found if row]
            (line,) = axes.loglog(SIZES, [seconds for seconds, _ in found], marker="o", label=method)
            theirs: list[float] = []
            while len(theirs) < 3 and (
                seconds := run_peer(method, SIZES[len(theirs)], Path(scratch), python, arguments.patience)
            ):
                theirs.append(seconds)
            axes.loglog(SIZES[: len(theirs)], theirs, "s--", color=line.get_color(), label=f"{method}, {PEERS[method]}")
        rows.append(run_ours("KernelITML", 100_000, Path(scratch))[1])
    columns = ("Method", "Rows", "Seconds", "Peak MB", "Held out, unlearned / learned")
    return publish("scale", table(columns, rows), timed=True)


if __name__ == "__main__":
    main()

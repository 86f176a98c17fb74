"""Default fits on hundreds of columns: their time and held-out error, beside scikit-learn's NCA."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.adapter_fits import embed
from benchmarks.recording import ROOT, hardware, measure, publish, table
from benchmarks.tabular_sets import Split
from mlcore.evaluation import knn_accuracy

FITS = (*(("mlcore", method) for method in ("MLR", "AutoMetric", "NCA", "LMNN")), ("scikit-learn", "NCA"))
N_ROWS = 2500


def synthetic() -> Split:
    X, y = make_classification(
        N_ROWS + 5000, 512, n_informative=40, n_redundant=200, n_classes=10, n_clusters_per_class=1, random_state=1
    )
    return X[:N_ROWS], y[:N_ROWS], X[N_ROWS:], y[N_ROWS:]


def sentences(data: Path) -> Split:
    embedded = embed(data, "hwu64")
    fitted, others = np.split(np.random.default_rng(0).permutation(len(embedded.X)), [N_ROWS])
    return embedded.X[fitted], embedded.y[fitted], embedded.X[others], embedded.y[others]


def error(split: Split) -> str:
    return f"{100 * (1 - knn_accuracy(*split, k=3)):.1f}%"


def fit(library: str, method: str, split: Split, checkout: Path) -> str:
    train, train_y, test, test_y = split
    with tempfile.TemporaryDirectory() as folder:
        given, returned = Path(folder, "split.npz"), Path(folder, "result.npz")
        np.savez(given, train=train, train_y=train_y, test=test, test_y=test_y)
        measure([sys.executable, "-m", "benchmarks.fit_once", library, method, given, returned], checkout)
        result = dict(np.load(returned))
    return f"{result['seconds']:.1f} s, {error((result['train'], train_y, result['test'], test_y))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds text/hwu64")
    parser.add_argument("--beside", type=Path, help="a checkout of another commit, whose figures are printed too")
    arguments = parser.parse_args()
    splits = {"Synthetic, 2,500 × 512": synthetic(), "HWU64, 2,500 × 384": sentences(arguments.data)}
    rows = [["Euclidean", *map(error, splits.values())]]
    for library, method in FITS:
        name = f"`{method}`" if library == "mlcore" else f"{library}'s {method}"
        rows.append([name, *(fit(library, method, split, ROOT) for split in splits.values())])
        if arguments.beside and library == "mlcore":
            theirs = [fit(library, method, split, arguments.beside.absolute()) for split in splits.values()]
            print(*rows[-1], "beside", *theirs, sep=" | ", flush=True)
    publish("wide fits", f"{table(('Fit', *splits), rows)}\n\n{hardware()}")


if __name__ == "__main__":
    main()

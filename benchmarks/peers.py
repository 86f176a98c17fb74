"""mlcore beside metric-learn, PyLMNN and scikit-learn: time, peak memory and held-out error."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.model_selection import train_test_split

from benchmarks.recording import ROOT, measure, publish_row
from mlcore import MetricKNN


class Case(NamedTuple):
    method: str
    data: str
    peer: str


CASES = (
    Case("LMNN", "digits", "metric-learn"),
    Case("LMNN", "20,000 × 50", "PyLMNN"),
    Case("NCA", "5,000 × 50", "scikit-learn"),
    Case("ITML", "digits", "metric-learn"),
    Case("MMC", "digits", "metric-learn"),
    Case("MLKR", "friedman1 5,000 × 10", "metric-learn"),
    *(Case(method, "2,000 × 50", "metric-learn") for method in ("LFDA", "LSML", "SCML")),
    Case("PairClassifier", "digits", "metric-learn"),
)
DIGITS_SPLITS = 3  # one split of digits has only a handful of errors


def make_data(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "digits":
        return load_digits(return_X_y=True)
    if name.startswith("friedman1"):
        return make_friedman1(5000, 10, noise=1.0, random_state=0)
    rows = int(name.partition(" ")[0].replace(",", ""))
    return make_classification(rows, 50, n_informative=10, n_redundant=0, n_classes=5, random_state=0)


def run_case(case: Case, library: str, python: Path, scratch: Path) -> np.ndarray:
    """Return the mean seconds, megabytes and error over the splits."""
    figures = []
    for seed in range(DIGITS_SPLITS if case.data == "digits" else 1):
        train, test, train_y, test_y = train_test_split(*make_data(case.data), test_size=0.3, random_state=seed)
        np.savez(scratch / "split.npz", train=train, test=test, train_y=train_y, test_y=test_y)
        files = (scratch / "split.npz", scratch / "result.npz")
        memory = measure([python, "-m", "benchmarks.fit_once", library, case.method, *files]).megabytes
        result = dict(np.load(files[1]))
        if case.method == "PairClassifier":
            error = 100 * float(result["wrong"])
        elif case.method == "MLKR":
            weights = softmax(-cdist(result["test"], result["train"], "sqeuclidean"), axis=1)
            error = np.sqrt(np.mean((weights @ train_y - test_y) ** 2))
        else:
            error = 100 * (1 - MetricKNN().fit(result["train"], train_y).score(result["test"], test_y))
        figures.append((float(result["seconds"]), memory, error))
    return np.mean(figures, axis=0)


def peer_environment(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        requirements = Path(__file__).with_name("peer-requirements.txt")
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-deps", "-r", requirements], check=True)
    return python


def compare(case: Case, peers: Path, scratch: Path) -> list[str]:
    """scikit-learn's NCA is the current release's. The other peers need an older environment."""
    python = Path(sys.executable) if case.peer == "scikit-learn" else peer_environment(peers)
    sides = [run_case(case, "mlcore", Path(sys.executable), scratch), run_case(case, case.peer, python, scratch)]
    cells = [" / ".join(f"{side[place]:,.{digits}f}" for side in sides) for place, digits in enumerate((2, 0, 2))]
    return [f"{case.method}, {case.data}", case.peer, *cells, f"{sides[1][0] / sides[0][0]:.1f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", metavar="method", help="default: all")
    parser.add_argument(
        "--peers", type=Path, default=ROOT / ".venv-peers", help="the peers' environment; made if absent"
    )
    arguments = parser.parse_args()
    columns = ("Fit", "Peer", "Seconds", "Peak MB", "Error", "Faster by")
    for case in CASES:
        if case.method in arguments.methods or not arguments.methods:
            with tempfile.TemporaryDirectory() as folder:
                publish_row("peers", columns, compare(case, arguments.peers.absolute(), Path(folder)))


if __name__ == "__main__":
    main()

"""KernelITML on 20 Newsgroups and MLR on 2,000 rows: time, peak memory and held-out MAP."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.recording import hardware, measure, publish, table
from mlcore import MLR, KernelITML
from mlcore.evaluation import retrieval_measures

NEWS, SYNTHETIC = "20 Newsgroups, 11,293 TF-IDF rows", "2,000 × 50 synthetic"
CASES: list[tuple[Any, str]] = [
    (KernelITML(), NEWS),
    (KernelITML(n_neighbors=None, normalize=True), NEWS),
    *((MLR(loss=loss), SYNTHETIC) for loss in ("map", "auc", "precision", "mrr", "ndcg")),
]


def load_split(name: str, data: Path) -> tuple[Any, Any, Any, Any]:
    if name == SYNTHETIC:
        X, y = make_classification(3000, 50, n_informative=10, n_redundant=0, n_classes=5, random_state=0)
        return X[:2000], y[:2000], X[2000:], y[2000:]
    train, test = (pd.read_json(data / f"text/20newsgroups/{part}.jsonl.gz", lines=True) for part in ("train", "test"))
    words = TfidfVectorizer(min_df=2, stop_words="english", sublinear_tf=True)
    return words.fit_transform(train["text"]), train["label"], words.transform(test["text"]), test["label"]


def fit_case(place: int, data: Path) -> None:
    """Print the seconds of the fit, and the MAP of the test rows searching each other, without and with it."""
    metric, name = CASES[place]
    split = load_split(name, data)
    metric.set_params(random_state=0).fit(split[0][::50], split[1][::50])  # compilation
    started = time.perf_counter()
    metric.fit(*split[:2])
    print(time.perf_counter() - started)
    print(*(retrieval_measures(*split[2:], metric=one)["average_precision"].mean() for one in (None, metric)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds text/20newsgroups")
    parser.add_argument("--case", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.case is not None:
        return fit_case(arguments.case, arguments.data)
    rows = []
    for place, (metric, name) in enumerate(CASES):
        run = measure([sys.executable, "-m", __spec__.name, "--data", arguments.data.absolute(), "--case", place])
        seconds, before, after = map(float, run.output.split())
        rows.append([f"`{metric}`", name, f"{seconds:.1f}", f"{run.megabytes:,.0f}", f"{before:.3f}", f"{after:.3f}"])
    columns = ("Fit", "Data", "Seconds", "Peak MB", "MAP, unlearned", "MAP, learned")
    return publish("large fits", f"{table(columns, rows)}\n\n{hardware()}")


if __name__ == "__main__":
    main()

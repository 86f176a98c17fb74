"""Domain adaptation on Office-Caltech10: the twelve SURF pairs on their published splits."""

import argparse
import contextlib
import io
import sys
import tempfile
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

import pipelines
from benchmarks.recording import publish, table

DOMAINS = ("amazon", "caltech", "dslr", "webcam")
METHODS = ("Source only", "Target only", "Pooled", "ITML", "AsymmetricTransform (linear)", "AsymmetricTransform (rbf)")


def accuracies(**flags: Any) -> dict[str, float]:
    """Each method's, and those of the learned method and of the model that validation chose."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(log := io.StringIO()),
        contextlib.redirect_stderr(log),
    ):
        metrics = pipelines.run("domain_adaptation", out=f"{folder}/out", cache_dir=f"{folder}/cache", **flags).metrics
    scores = {name: figures["accuracy"] for name, figures in metrics["results"].items()}
    return scores | {"learned": scores[metrics["method"]], "deployed": scores[metrics["deployed"]]}


def surf(data: Path, domain: str) -> Path:
    return data / "surf" / f"{domain}_SURF_L10.mat"


def measure_pair(data: Path, source: str, target: str, n_trials: int) -> list[float]:
    name = f"SameCategory_{source}-{target}_20RandomTrials_10Categories.mat"
    drawn, (ours, theirs) = (
        loadmat(data / "splits" / name)["train"][0, 0],
        (loadmat(surf(data, d)) for d in (source, target)),
    )
    trials = []
    with tempfile.TemporaryDirectory() as folder:
        files = {"source": Path(folder, "source.npz"), "target": Path(folder, "target.npz")}
        for trial in range(n_trials):
            rows, labelled = (drawn[side].ravel()[trial].ravel().astype(int) - 1 for side in files)
            sides = np.where(np.isin(np.arange(len(theirs["fts"])), labelled), "train", "test")
            np.savez(files["source"], X=ours["fts"][rows], y=ours["labels"][rows])
            np.savez(files["target"], X=theirs["fts"], y=theirs["labels"], split=sides)
            trials.append(accuracies(**files))
    return [float(np.mean([trial[method] for trial in trials])) for method in (*METHODS, "learned", "deployed")]


def measure_surf(data: Path, n_trials: int) -> None:
    figures = []
    for source, target in permutations(DOMAINS, 2):
        figures.append(measure_pair(data, source, target, n_trials))
        print(source, target, np.round(figures[-1], 3), file=sys.stderr)
    headings = [method.replace("AsymmetricTransform", "Asymmetric") for method in METHODS]
    row = [f"{value:.3f}" for value in np.mean(figures, axis=0)]
    publish("office surf", table((*headings, "Learned, by validation", "Deployed"), [row]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="the folder that holds domain_adaptation/office_caltech10"
    )
    parser.add_argument("--trials", type=int, default=20, choices=range(1, 21), metavar="N", help="the first N splits")
    arguments = parser.parse_args()
    data = arguments.data / "domain_adaptation" / "office_caltech10"
    measure_surf(data, arguments.trials)


if __name__ == "__main__":
    main()

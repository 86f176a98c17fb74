"""Photo tagging: its quality on Corel5k and NUS-WIDE, and its time and memory."""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.recording import hardware, measure, publish, run_application, table
from pipelines.io.keys import cache_folder

# Folder, features and further flags.
RUNS = (
    ("corel5k", "classic", ()),
    ("corel5k", "pretrained", ()),
    ("nuswide_flickr", "classic", ("--min-tag-count", 5)),
    ("nuswide_flickr", "pretrained", ("--min-tag-count", 5)),
)
METHODS = ("Frequency", "Euclidean", "Cosine", "RCA", "DCA", "PRCA")


run_pipeline = partial(run_application, "photo_tagging")


def quality_row(name: str, metrics: dict[str, Any]) -> list[object]:
    low, high = metrics["gain"]["ci95"]
    return [
        name,
        metrics["features"]["name"],
        *(f"{metrics['results'][method]['precision@5']:.3f}" for method in METHODS),
        f"{metrics['method']} − {metrics['baseline']}: {metrics['gain']['mean']:+.3f} ({low:+.3f} to {high:+.3f})",
        metrics["deployed"],
    ]


def measure_quality(data: Path, cache: Path) -> None:
    rows, words = [], []
    with tempfile.TemporaryDirectory() as folder:
        shared = ("--cache-dir", cache)
        for features in ("classic", "pretrained"):
            metrics = run_pipeline(Path(folder), *shared, "--features", features)[1]
            rows.append(quality_row("bundled clip art", metrics))
        for name, features, flags in RUNS:
            metrics = run_pipeline(Path(folder), *shared, "--data", data / name, "--features", features, *flags)[1]
            rows.append(quality_row(name, metrics))
            if (name, features) == ("corel5k", "pretrained"):
                measures = ("word_precision", "word_recall", "words_recalled")
                words = [[m, *(f"{100 * metrics['results'][m][key]:.1f}" for key in measures)] for m in METHODS]
    publish("tagging", table(("Data", "Features", *METHODS, "Gain (95% interval)", "Deployed"), rows))
    publish("tagging words", table(("Method", "Precision %", "Recall %", "Words recalled %"), words))


def measure_noise(data: Path, cache: Path) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        shared = ("--cache-dir", cache, "--data", data / "corel5k", "--tag-noise", 0.4)
        for features in ("classic", "pretrained"):
            metrics = run_pipeline(Path(folder), *shared, "--features", features)[1]
            rows.append([*quality_row("corel5k", metrics), metrics["parameters"]["PRCA"]["gamma"]])
    columns = ("Data", "Features", *METHODS, "Gain (95% interval)", "Deployed", "γ chosen")
    publish("tagging noise", table(columns, rows))


def fit_large_prca() -> None:
    """Print the seconds that a default PRCA takes on 100,000 × 512 with 200 soft chunklets."""
    from mlcore import PRCA, Chunklets

    random = np.random.default_rng(0)
    topics = random.integers(200, size=100_000)
    X = random.standard_normal((100_000, 512), dtype=np.float32)
    X += 0.3 * random.standard_normal((200, 512), dtype=np.float32)[topics]
    probabilities = random.dirichlet(np.full(200, 0.05), size=100_000) / 2
    probabilities[np.arange(100_000), topics] += 0.5
    chunklets = Chunklets(probabilities)
    del probabilities
    started = time.perf_counter()
    PRCA(random_state=0).fit(X, constraints=chunklets)
    print(time.perf_counter() - started)


def measure_cost() -> None:
    rows = []
    for name, flags in (("default", ()), ("`--features classic`", ("--features", "classic"))):
        with tempfile.TemporaryDirectory() as folder:
            for run in (f"{name}, empty cache", f"{name}, again"):
                measured, metrics = run_pipeline(Path(folder), "--cache-dir", Path(folder) / "cache", *flags)
                label = f"Bundled sample, {run} ({metrics['features']['name']})"
                rows.append([label, f"{measured.seconds:.1f} s", f"{measured.megabytes:,.0f} MB"])
    large = measure([sys.executable, "-c", "from benchmarks.photo_tagging import *; fit_large_prca()"])
    label = "`PRCA().fit`, 100,000 × 512 synthetic, 200 soft chunklets"
    rows.append([label, f"{float(large.output):.1f} s", f"{large.megabytes:,.0f} MB"])
    publish("tagging cost", table(("Run", "Time", "Peak memory"), rows) + f"\n\n{hardware()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("quality", "noise", "cost"))
    parser.add_argument("--data", type=Path, help="the folder that holds photo_tagging/corel5k and so on")
    parser.add_argument("--cache-dir", type=Path, help="default: the user's cache, which other benchmarks share")
    arguments = parser.parse_args()
    if arguments.part == "cost":
        measure_cost()
    elif arguments.data is None:
        parser.error(f"{arguments.part} needs --data")
    else:
        part = measure_quality if arguments.part == "quality" else measure_noise
        part(arguments.data.absolute() / "photo_tagging", cache_folder(arguments.cache_dir))


if __name__ == "__main__":
    main()

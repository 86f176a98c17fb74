"""Whole runs with --tune, from an empty cache: what they gain, and what they cost."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.photo_tagging import copy_photos
from benchmarks.recording import publish_row, run_application
from pipelines.training.metrics import TUNED_METHOD

RUNS = {
    "cars": ("image_retrieval", "images/cars", ("MAP", "recall@1"), ()),
    "omniglot": ("image_retrieval", "images/omniglot", ("MAP", "recall@1"), ("--image-size", 84)),
    "grocery": ("image_retrieval", "images/grocery", ("MAP", "recall@1"), ()),
    "corel5k": ("photo_tagging", "photo_tagging/corel5k", ("precision@5",), ("--backbone", "facebook/dinov2-small")),
}
COLUMNS = ("Data", "Measures", "Cosine", "Best learned map", "Tuned", "Saved", "Minutes", "Peak GB")


def fewer_photos(source: Path, folder: Path) -> Path:
    """Keep the test photos, and 1,000 of those that train."""
    photos = pd.read_csv(source / "tags.csv")
    kept = pd.concat([photos.query("split == 'train'").sample(1000, random_state=0), photos.query("split == 'test'")])
    copy_photos(source, kept["image"], folder)
    kept.to_csv(folder / "tags.csv", index=False)
    return folder


def measure_run(name: str, data: Path, scratch: Path) -> list[str]:
    application, folder, measures, flags = RUNS[name]
    source = fewer_photos(data / folder, scratch / "photos") if name == "corel5k" else data / folder
    cost, metrics = run_application(
        application, scratch, "--data", source, "--cache-dir", scratch / "cache", "--tune", *flags
    )
    print(cost.output, *metrics["notes"], sep="\n")
    results = metrics["results"]
    maps = [method for method in ("ITML", "EmbeddingAdapter", "PRCA", "RCA") if method in results]
    shown = ("Cosine", max(maps, key=lambda method: results[method][measures[0]]), TUNED_METHOD)
    scores = [" / ".join(f"{results[method][measure]:.3f}" for measure in measures) for method in shown]
    return [
        name,
        " / ".join(measures),
        *scores,
        metrics["deployed"],
        f"{cost.seconds / 60:.1f}",
        f"{cost.megabytes / 1024:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=list(RUNS))
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds images/cars and so on")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the runs")
    arguments = parser.parse_args()
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as scratch:
            row = measure_run(name, arguments.data.absolute(), (arguments.keep or Path(scratch)) / name)
        publish_row("tuning", COLUMNS, row)


if __name__ == "__main__":
    main()

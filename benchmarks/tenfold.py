"""Every pipeline on its sample and on ten times as much: time and memory should grow about tenfold at most."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import soundfile
from PIL import Image, ImageEnhance

import pipelines
from benchmarks.recording import hardware, measure, publish, table
from pipelines.datasets.dataset import Dataset
from pipelines.options.settings import Settings
from pipelines.training.problem import AnyProblem
from pipelines.training.splits import Split
from pipelines.workflow.registry import APPLICATIONS, find_application

COPIES = range(10)
RANDOM = np.random.default_rng(0)


def alter_image(source: Path, destination: Path) -> None:
    picture = (
        Image.open(source).convert("RGB").rotate(RANDOM.uniform(-6, 6), Image.Resampling.BILINEAR, fillcolor="white")
    )
    ImageEnhance.Brightness(picture).enhance(RANDOM.uniform(0.8, 1.1)).save(destination, "JPEG", quality=90)


def alter_sound(source: Path, destination: Path) -> None:
    sound, rate = soundfile.read(source)
    soundfile.write(
        destination,
        sound + 0.003 * RANDOM.normal(size=sound.shape),
        round(rate * RANDOM.uniform(0.93, 1.07)),
        format="WAV",
    )


def alter_signals(source: Path, destination: Path) -> None:
    noisy(pd.read_csv(source)).to_csv(destination, index=False)


def noisy(rows: pd.DataFrame) -> pd.DataFrame:
    numbers = rows.select_dtypes("number").drop(columns=["label", "time"], errors="ignore")
    return rows.assign(**dict((numbers + 0.1 * numbers.std().to_numpy() * RANDOM.normal(size=numbers.shape)).round(4)))


def renamed(rows: pd.DataFrame, copy: int, columns: tuple[str, ...]) -> pd.DataFrame:
    return rows.assign(**{name: f"c{copy}-" + rows[name].astype(str) for name in columns if name in rows})


def copy_media(
    listing: Path, folder: Path, alter: Callable[[Path, Path], None], suffix: str, groups: tuple[str, ...]
) -> None:
    rows, parts = pd.read_csv(listing), []
    files = rows.columns[0]
    for copy in COPIES:
        names = {
            name: f"c{copy}-{name.replace('/', '-').partition('.')[0]}-{place}{suffix}"
            for place, name in enumerate(rows[files].unique())
        }
        for name, new in names.items():
            alter(listing.parent / name, folder / new)
        parts.append(renamed(rows, copy, groups).assign(**{files: rows[files].map(names)}))
    pd.concat(parts).to_csv(folder / listing.name, index=False)


def alter_record(record: dict[str, Any], copy: int) -> dict[str, Any]:
    words = np.array(record.get("text", "").split())
    changed = (
        {"text": " ".join(words[RANDOM.random(len(words)) < 0.8])}
        if "text" in record
        else {"calls": {name: count + int(RANDOM.poisson(0.05 * count)) for name, count in record["calls"].items()}}
    )
    return record | changed | {"id": f"c{copy}-{record['id']}"}


MEDIA = {
    "photo_tagging": ("tags.csv", alter_image, ".jpg", ("artist",)),
    "image_retrieval": ("images.csv", alter_image, ".jpg", ("artist",)),
    "pose_estimation": ("poses.csv", alter_image, ".jpg", ()),
    "music_similarity": ("tracks.csv", alter_sound, ".wav", ("track",)),
    "activity_recognition": ("segments.csv", alter_signals, ".csv", ("subject",)),
}


def enlarge(name: str, folder: Path) -> dict[str, Any]:
    """Write ten altered copies of the sample, and return the flags that read them."""
    sample = find_application(name).sample
    folder.mkdir()
    if name in MEDIA:
        copy_media(sample / MEDIA[name][0], folder, *MEDIA[name][1:])
        return {"data": folder}
    for path in sorted(path for path in sample.rglob("*") if path.is_file()):
        if path.suffix == ".jpg":
            for copy in COPIES:
                (person := folder / f"c{copy}-{path.parent.name}").mkdir(exist_ok=True)
                alter_image(path, person / path.name)
        elif ".jsonl" in path.name:
            records = pd.read_json(path, lines=True, dtype=False).to_dict("records")
            (folder / path.stem).write_text(
                "".join(json.dumps(alter_record(one, copy)) + "\n" for copy in COPIES for one in records)
            )
        else:
            rows = pd.read_csv(path)
            pd.concat([renamed(noisy(rows), copy, ("id", "sample", "left", "right")) for copy in COPIES]).to_csv(
                folder / path.name.removesuffix(".gz"), index=False
            )
    return (
        {"source": folder / "source.csv", "target": folder / "target.csv", "target_labels": 3}
        if name == "domain_adaptation"
        else {"data": folder}
    )


def run_first_fold(name: str, flags: dict[str, Any]) -> None:
    problem_type = type(find_application(name).problem)
    whole_split = problem_type.split
    n_folds = 2 if name == "activity_recognition" else 1  # one subject gives no interval

    def first_folds(problem: AnyProblem, dataset: Dataset, settings: Settings) -> Split:
        split = whole_split(problem, dataset, settings)
        return replace(split, folds=split.folds[:n_folds])

    with patch.object(problem_type, "split", first_folds):
        pipelines.run(name, features="classic", **flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("applications", nargs="*", metavar="application", help="default: all")
    parser.add_argument("--flags", type=json.loads, help=argparse.SUPPRESS)
    arguments, rows = parser.parse_args(), []
    if arguments.flags:
        return run_first_fold(arguments.applications[0], arguments.flags)
    for name in arguments.applications or APPLICATIONS:
        with tempfile.TemporaryDirectory() as scratch:
            places = {"out": f"{scratch}/out", "cache_dir": f"{scratch}/cache"}
            small, large = (
                measure([sys.executable, "-m", __spec__.name, name, "--flags", json.dumps(places | flags, default=str)])
                for flags in ({}, enlarge(name, Path(scratch) / "data"))
            )
        rows.append(
            [
                f"`{name}`",
                f"{small.seconds:.0f} / {large.seconds:.0f}",
                f"{large.seconds / small.seconds:.1f}×",
                f"{small.megabytes:,.0f} / {large.megabytes:,.0f}",
            ]
        )
        print(*rows[-1], file=sys.stderr, flush=True)
    return publish(
        "tenfold", table(("Application", "Seconds, sample / tenfold", "Growth", "Peak MB"), rows) + f"\n\n{hardware()}"
    )


if __name__ == "__main__":
    main()

"""Photo tagging: its quality with many tags and with few."""

import argparse
import shutil
import tempfile
from collections.abc import Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import pipelines
from benchmarks.recording import publish, run_application, table
from pipelines.io.keys import cache_folder

FEATURES = {"classic": ("--features", "classic"), "SigLIP 2": ("--features", "pretrained")}
N_TAGGED = {0: 1, 20: 3, 100: 3, 1000: 1}  # and how often so many are drawn
METHODS = ("Frequency", "Euclidean", "Cosine", "RCA", "DCA", "PRCA")


run_pipeline = partial(run_application, "photo_tagging")


def quality_row(name: str, features: str, metrics: dict[str, Any]) -> list[object]:
    low, high = metrics["gain"]["ci95"]
    return [
        name,
        features,
        *(f"{metrics['results'][method]['precision@5']:.3f}" for method in METHODS),
        f"{metrics['method']} − {metrics['baseline']}: {metrics['gain']['mean']:+.3f} ({low:+.3f} to {high:+.3f})",
        metrics["deployed"],
    ]


def measure_quality(data: Path, cache: Path) -> None:
    corel, rows = ("--data", data / "photo_tagging/corel5k"), []
    runs = {"Corel5k": corel, "Corel5k, 40% of the tags wrong": (*corel, "--tag-noise", 0.4)}
    with tempfile.TemporaryDirectory() as folder:
        photos = pd.read_csv(data / "photo_tagging/corel5k/tags.csv").query("split == 'test'")
        Path(folder, "words.txt").write_text("\n".join(photos["tags"].str.get_dummies(" ").columns))
        for (name, flags), (features, chosen) in product(runs.items(), FEATURES.items()):
            words = ("--vocabulary", Path(folder, "words.txt")) if features != "classic" else ()
            metrics = run_pipeline(Path(folder), "--cache-dir", cache, *flags, *chosen, *words)[1]
            rows.append(quality_row(name, features, metrics))
    publish("tagging", table(("Data", "Features", *METHODS, "Gain (95% interval)", "Deployed"), rows))


def measure_names(data: Path, cache: Path) -> None:
    """Corel5k's test photos lie untagged among a few tagged ones, and their words are the vocabulary."""
    source, rows = data / "photo_tagging/corel5k", []
    photos = pd.read_csv(source / "tags.csv")
    train, test = photos[photos["split"] == "train"], photos[photos["split"] == "test"]
    truth = test.set_index("image")["tags"].str.get_dummies(" ")
    for n_tagged, n_draws in N_TAGGED.items():
        figures = []
        for seed in range(n_draws):
            tagged = train.sample(frac=1, random_state=seed)[:n_tagged]
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                copy_photos(source, [*tagged["image"], *test["image"]], folder / "photos")
                tagged[["image", "tags"]].to_json(folder / "photos/tags.jsonl", orient="records", lines=True)
                if not n_tagged:
                    (folder / "photos/tags.jsonl").unlink()
                (folder / "words.txt").write_text("\n".join(truth.columns))
                flags = ("--vocabulary", folder / "words.txt", "--tag-separator", "space", "--cache-dir", cache)
                run_pipeline(folder, "--data", folder / "photos", *flags)
                answers = pipelines.load(folder / "out", cache_dir=cache).predict(folder / "photos", top_k=1000)
            figures.append(tagging_figures(answers[answers["item"].isin(truth.index)], truth))
        rows.append([f"{n_tagged:,}", n_draws, *(f"{value:.3f}" for value in np.mean(figures, axis=0))])
    columns = ("Tagged photos", "Draws", "Precision@5", "Tag MAP", "Mean probability of the five")
    publish("tagging names", table(columns, rows))


def tagging_figures(answers: pd.DataFrame, truth: pd.DataFrame) -> tuple[float, float, float]:
    five, scores = answers[answers["rank"] <= 5], answers.pivot(index="item", columns="prediction", values="score")
    hits = [word in truth and truth.at[item, word] for item, word in zip(five["item"], five["prediction"], strict=True)]
    tag_map = average_precision_score(truth, scores.loc[truth.index, truth.columns])
    return float(np.mean(hits)), tag_map, five["probability"].mean()


def copy_photos(source: Path, names: Iterable[str], folder: Path) -> None:
    (folder / "images").mkdir(parents=True)
    for name in names:
        shutil.copyfile(source / name, folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("quality", "names"))
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds photo_tagging/corel5k")
    parser.add_argument("--cache-dir", type=Path, help="default: the user's cache, which other benchmarks share")
    arguments = parser.parse_args()
    part = {"quality": measure_quality, "names": measure_names}[arguments.part]
    part(arguments.data.absolute(), cache_folder(arguments.cache_dir))


if __name__ == "__main__":
    main()

"""The default networks in ONNX Runtime beside the same in torch: their speed, and how far their vectors differ."""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import paired_cosine_distances

from benchmarks.recording import hardware, publish, table
from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Recipe
from pipelines.io.keys import file_digest
from pipelines.media.converted import CONVERTED
from pipelines.media.extraction import FeatureStore
from pipelines.media.images.recipes import build_image_extractor, choose_image_recipe
from pipelines.media.text.encoder import Text, encode_texts, encoder_recipe

N_ITEMS = 480
IN_TORCH: Recipe = {"version": 1}


def _silently(steps: Sequence[Any], _: str) -> Sequence[Any]:
    return steps


def describe_photos(paths: Sequence[Path], version: Recipe, cache: Path) -> np.ndarray:
    items = [Item(path.name, path=str(path), digest=file_digest(path)) for path in paths]
    store = FeatureStore(cache, choose_image_recipe("pretrained", "") | version, build_image_extractor)
    return np.asarray(store.features(items, _silently).vectors)


def describe_abstracts(texts: Sequence[str], version: Recipe, cache: Path) -> np.ndarray:
    records = encode_texts([Text(text, False) for text in texts], encoder_recipe("") | version, cache, _silently)
    return np.array([record.arrays["vector"] for record in records])


def compare(name: str, describe: Callable[[Recipe, Path], np.ndarray], warm_up: Callable[..., object]) -> list[str]:
    rates, vectors = [], []
    for version in (IN_TORCH, CONVERTED):
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as cache:
            warm_up(version, Path(first))  # imports and conversion
            started = time.perf_counter()
            vectors.append(describe(version, Path(cache)))
            rates.append(f"{N_ITEMS / (time.perf_counter() - started):.0f}")
    return [name, *rates, f"{1 - paired_cosine_distances(*vectors).mean():.4f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds images/grocery and so on")
    data = parser.parse_args().data
    photos = sorted((data / "images/grocery/train").rglob("*.jpg"))[:N_ITEMS]
    abstracts = pd.read_json(data / "text/scifact/corpus.jsonl", lines=True)["text"].tolist()[:N_ITEMS]
    rows = [
        compare("Grocery's photos", partial(describe_photos, photos), partial(describe_photos, photos[:1])),
        compare("SciFact's abstracts", partial(describe_abstracts, abstracts), partial(describe_abstracts, ["a"])),
    ]
    columns = ("Items", "A second, in torch", "A second, in ONNX Runtime", "Mean cosine between the two")
    publish("networks", f"{table(columns, rows)}\n\n{hardware()}")


if __name__ == "__main__":
    main()

"""The default networks' speed, and how long a loaded model takes over a new query beside its encoder alone."""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import pandas as pd

import pipelines
from benchmarks.recording import hardware, publish, table
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.images.recipes import choose_image_recipe, image_encoder
from pipelines.encoders.text.sentences import SentenceEncoder, Text, encoder_recipe
from pipelines.io.images import read_image

N_ITEMS, N_QUERIES = 192, 100


def items_a_second(encoder: Encoder, items: Sequence[object], batch_size: int) -> str:
    encoder.encode(items[:1])  # which loads the network
    started = time.perf_counter()
    for start in range(0, len(items), batch_size):
        encoder.encode(items[start : start + batch_size])
    return f"{len(items) / (time.perf_counter() - started):.0f} a second"


def time_for_each(answer: Callable[[str], object], queries: Sequence[str]) -> str:
    seconds = []
    for query in queries:
        started = time.perf_counter()
        answer(query)
        seconds.append(time.perf_counter() - started)
    return f"{1000 * median(seconds):.1f} ms"


def time_queries(scifact: Path) -> list[list[str]]:
    """No query is asked twice of the model."""
    queries = pd.read_json(scifact / "queries.jsonl", lines=True)["text"].drop_duplicates().tolist()
    first, second = queries[:N_QUERIES], queries[N_QUERIES : 2 * N_QUERIES]
    with tempfile.TemporaryDirectory() as out:
        model = pipelines.load(pipelines.run("text_retrieval", data=scifact, features="pretrained", out=out).model)
    network = SentenceEncoder(model.features).network
    return [
        ["A SciFact query, by sentence-transformers alone", time_for_each(network.encode_query, first + second)],
        ["The same by `model.search`, among 5,183 abstracts", time_for_each(model.search, first)],
        ["The same by `model.predict`", time_for_each(lambda query: model.predict(query=query), second)],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds images/grocery and so on")
    data = parser.parse_args().data
    photos = [read_image(path) for path in sorted((data / "images/grocery/train").rglob("*.jpg"))[:N_ITEMS]]
    abstracts = pd.read_json(data / "text/scifact/corpus.jsonl", lines=True)["text"].tolist()[:N_ITEMS]
    texts = [Text(text, is_query=False) for text in sorted(abstracts, key=len)]
    rows = [
        ["Grocery's photos", items_a_second(image_encoder(choose_image_recipe("pretrained", "")), photos, 16)],
        ["SciFact's abstracts", items_a_second(SentenceEncoder(encoder_recipe("")), texts, 32)],
        *time_queries(data / "text/scifact"),
    ]
    publish("networks", f"{table(('What is encoded', 'Speed'), rows)}\n\n{hardware()}")


if __name__ == "__main__":
    main()

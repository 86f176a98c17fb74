"""How long users wait. Each time stands beside another from the same run, as machines differ."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import make_classification

import pipelines
from benchmarks import plain_siglip
from benchmarks.recording import LUIGI, ROOT, hardware, measure, publish_row, run_application
from mlcore._parallel import own_threads
from mlcore.objectives.all_pairs import NeighborhoodLoss
from pipelines.encoders.images.recipes import WORDS_BACKBONE
from pipelines.encoders.text.sentences import DEFAULT_ENCODER, SentenceEncoder, Text, encoder_recipe

COLUMNS = ("What", "Seconds", "Beside", "Its seconds", "Ratio", "Cores")
SHORT_TEXTS = ("banking77/banking77.csv", "hwu64/hwu64.csv", "goemotions/comments.csv")


class Timing(NamedTuple):
    what: str
    seconds: float
    beside: str
    its_seconds: float


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run_afresh(application: str, folder: Path, *flags: object) -> float:
    return run_application(application, folder, "--cache-dir", folder / "cache", *flags)[0].seconds


def write_large_photos(photos: list[Path], folder: Path) -> None:
    """The grain makes the files as large as a phone's."""
    folder.mkdir()
    grain = np.random.default_rng(0).integers(12, size=(3000, 4000, 1), dtype=np.uint8)

    def enlarge(path: Path) -> None:
        pixels = np.asarray(Image.open(path).resize((4000, 3000), Image.Resampling.BILINEAR))
        Image.fromarray(np.minimum(pixels, 243) + grain).save(folder / path.name, quality=90)

    with ThreadPoolExecutor() as pool:
        list(pool.map(enlarge, photos))


def time_photos(arguments: argparse.Namespace, scratch: Path) -> Iterator[Timing]:
    source = arguments.data / "photo_search/flickr8k"
    photos = sorted((source / "images").iterdir())
    write_large_photos(photos, scratch / "photos")
    plain = measure([sys.executable, plain_siglip.__file__, WORDS_BACKBONE, source / "images", scratch / "plain.npy"])
    small = run_afresh("photo_tagging", scratch / "small", "--data", source / "images")
    yield Timing("`photo_tagging` on 500 untagged photos", small, "A plain loop that only embeds them", plain.seconds)
    large = run_afresh("photo_tagging", scratch / "large", "--data", scratch / "photos")
    yield Timing("The same photos at 12 megapixels", large, "The small ones", small)

    listed = pd.read_csv(source / "captions.csv").drop_duplicates("image")
    captions = listed.set_index(listed["image"].map(lambda name: Path(name).name))["caption"]
    model, names = pipelines.load(scratch / "small/out"), np.array([path.name for path in photos])
    ours = [model.search(caption, top_k=1)["item"][0] for caption in captions]
    words = plain_siglip.embed_words(WORDS_BACKBONE, list(captions))
    theirs = names[(words @ np.load(scratch / "plain.npy").T).argmax(axis=1)]
    recalls = [f"{np.mean(captions.index == found):.3f}" for found in (ours, theirs)]
    publish_row("photo search", ("Photos", "`model.search`", "transformers alone"), [len(photos), *recalls])


def time_passages(arguments: argparse.Namespace, scratch: Path) -> Iterator[Timing]:
    from sentence_transformers import SentenceTransformer

    meetings = sorted((arguments.data / "text/qmsum/meetings").iterdir())
    words = " ".join(path.read_text(encoding="utf-8") for path in meetings).split()
    passages = [" ".join(words[start : start + 180]) for start in np.linspace(0, len(words) - 180, 5000, dtype=int)]
    ours, theirs = SentenceEncoder(encoder_recipe("") | {"long": "pieces"}), SentenceTransformer(DEFAULT_ENCODER)
    texts = [Text(passage, is_query=False) for passage in passages]
    ours.encode(texts[:1])
    seconds = seconds_of(lambda: [ours.encode(texts[start : start + 256]) for start in range(0, len(texts), 256)])
    their_seconds = seconds_of(lambda: theirs.encode(passages))
    yield Timing("Embedding 5,000 passages", seconds, "sentence-transformers", their_seconds)


def time_texts(arguments: argparse.Namespace, scratch: Path) -> Iterator[Timing]:
    lists = [pd.read_csv(arguments.data / "text" / name).rename(columns={"tags": "label"}) for name in SHORT_TEXTS]
    texts = pd.concat(lists).drop_duplicates("text").sample(frac=1, random_state=0)
    texts["label"] = texts["label"].str.partition(";")[0]
    for kind, columns in (("without labels", ["id", "text"]), ("with classes", ["id", "text", "label"])):
        seconds = {}
        for count in (3000, 30_000):
            texts[columns][:count].to_csv(scratch / "texts.csv", index=False)
            seconds[count] = run_afresh("text_retrieval", scratch / f"{count} {kind}", "--data", scratch / "texts.csv")
        yield Timing(f"`text_retrieval` on 30,000 short texts {kind}", seconds[30_000], "3,000 of them", seconds[3000])


def time_suite(arguments: argparse.Namespace, scratch: Path) -> Iterator[Timing]:
    """Each checkout must have run before, or its time includes compiling."""

    def seconds_in(checkout: Path, folder: Path) -> float:
        places = ("--out", folder / "out", "--cache-dir", folder / "cache")
        return measure([LUIGI, "--module", "pipelines.suite", "--features", "classic", *places], checkout).seconds

    if arguments.beside:
        ours, theirs = seconds_in(ROOT, scratch / "ours"), seconds_in(arguments.beside.absolute(), scratch / "theirs")
        yield Timing("The suite, with `--features classic`", ours, f"At {arguments.beside.name}", theirs)


def time_gradient(arguments: argparse.Namespace, scratch: Path) -> Iterator[Timing]:
    """The two products over all pairs are counted at the rate that a square float32 product reaches."""
    X, y = make_classification(5000, 50, n_informative=10, n_redundant=0, n_classes=5, random_state=0)
    loss = NeighborhoodLoss(X.astype(np.float32), y, logarithmic=False)
    square, products, gradients = np.random.default_rng(0).random((3000, 3000), np.float32), [], []
    for _ in range(5):  # in turns, so that a busy machine slows both
        products += [seconds_of(lambda: square @ square) for _ in range(2)]
        time.sleep(1)  # BLAS's threads spin for a while
        with own_threads():
            gradients += [seconds_of(lambda: loss.of_factor(0.4 * np.eye(X.shape[1]))) for _ in range(3)]
    least = min(products) * 2 * len(X) * X.size / len(square) ** 3
    yield Timing("A gradient of `NCA` on 5,000 × 50", min(gradients), "Its matrix products alone", least)


PARTS = {
    "photos": time_photos,
    "passages": time_passages,
    "texts": time_texts,
    "suite": time_suite,
    "gradient": time_gradient,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(PARTS))
    parser.add_argument("--data", type=Path, default=Path(), help="the folder that holds text/qmsum and so on")
    parser.add_argument("--beside", type=Path, help="for the suite: a checkout of another commit, named for it")
    arguments = parser.parse_args()
    arguments.data = arguments.data.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        for what, seconds, beside, its_seconds in PARTS[arguments.part](arguments, Path(scratch)):
            row = [what, f"{seconds:.3g}", beside, f"{its_seconds:.3g}", f"{seconds / its_seconds:.2f}", hardware()]
            publish_row("speed", COLUMNS, row)


if __name__ == "__main__":
    main()

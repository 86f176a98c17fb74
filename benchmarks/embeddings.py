"""The pipelines on pretrained embeddings: what the adapter adds, on classes seen and unseen, and on judged queries."""

import argparse
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import pipelines
from benchmarks.recording import publish, table

ADAPTER = "EmbeddingAdapter"


class Run(NamedTuple):
    title: str
    application: str
    data: Path | pd.DataFrame
    measures: tuple[str, ...]
    image_size: int | None = None


def runs(data: Path) -> list[Run]:
    banking = pd.read_csv(data / "text/banking77/banking77.csv").sample(frac=1, random_state=0)
    is_test = banking["split"] == "test"
    few = banking[is_test | (banking.groupby(["split", "label"]).cumcount() < 10)]
    is_trained = banking["label"].isin(np.random.default_rng(0).permutation(np.unique(banking["label"]))[:50])
    unseen = banking[is_test != is_trained]
    text, images = "text_retrieval", "image_retrieval"
    return [
        Run("banking77", text, banking, ("MAP", "recall@1", "unseen_class_MAP")),
        Run("banking77, 10 texts a class", text, few, ("MAP",)),
        Run("banking77, 27 unseen classes", text, unseen, ("MAP",)),
        Run("hwu64", text, data / "text/hwu64", ("MAP", "unseen_class_MAP")),
        Run("scifact", text, data / "text/scifact", ("NDCG@10", "fresh_document_NDCG@10")),
        Run("omniglot `--image-size 84`", images, data / "images/omniglot", ("MAP",), image_size=84),
        Run("grocery", images, data / "images/grocery", ("MAP", "recall@1")),
    ]


def rows_of(run: Run) -> list[list[str]]:
    flags: dict[str, Any] = {"image_size": run.image_size} if run.image_size else {}
    with tempfile.TemporaryDirectory() as out:
        metrics = pipelines.run(run.application, data=run.data, features="pretrained", out=out, **flags).metrics
    rows = []
    for measure in run.measures:
        scores = {name: own[measure] for name, own in metrics["results"].items() if measure in own}
        scores.pop(metrics["job"]["trivial"], None)
        adapted = scores.pop(ADAPTER)
        others = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
        rows.append([run.title, f"`{measure}`", f"**{adapted:.3f}**", others, metrics["deployed"]])
        print(*rows[-1], flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds text/ and images/")
    rows = [row for run in runs(parser.parse_args().data.absolute()) for row in rows_of(run)]
    publish("embeddings", table(("Data", "Measure", "Adapter", "Others", "Deployed"), rows))


if __name__ == "__main__":
    main()

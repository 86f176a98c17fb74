"""Text retrieval on pretrained embeddings: what the adapter adds, on classes seen and unseen, and on judged queries."""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import pipelines
from benchmarks.recording import publish, table

ADAPTER = "EmbeddingAdapter"


class Run(NamedTuple):
    title: str
    data: Path | pd.DataFrame
    measures: tuple[str, ...]


def runs(data: Path) -> list[Run]:
    banking = pd.read_csv(data / "text/banking77/banking77.csv").sample(frac=1, random_state=0)
    is_test = banking["split"] == "test"
    few = banking[is_test | (banking.groupby(["split", "label"]).cumcount() < 10)]
    is_trained = banking["label"].isin(np.random.default_rng(0).permutation(np.unique(banking["label"]))[:50])
    unseen = banking[is_test != is_trained]
    return [
        Run("banking77", banking, ("MAP", "unseen_class_MAP")),
        Run("banking77, 10 texts a class", few, ("MAP",)),
        Run("banking77, 27 unseen classes", unseen, ("MAP",)),
        Run("scifact", data / "text/scifact", ("NDCG@10", "fresh_document_NDCG@10")),
    ]


def rows_of(run: Run) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as out:
        metrics = pipelines.run("text_retrieval", data=run.data, features="pretrained", out=out).metrics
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
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds text/banking77 and so on")
    rows = [row for run in runs(parser.parse_args().data.absolute()) for row in rows_of(run)]
    publish("embeddings", table(("Data", "Measure", "Adapter", "Others", "Deployed"), rows))


if __name__ == "__main__":
    main()

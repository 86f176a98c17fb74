"""Texts as people have them: long documents, messages with classes or tags, and words inside a table."""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import pipelines
from benchmarks.recording import publish, run_application, table


def measure_passages(data: Path, scratch: Path) -> None:
    folder, rows = data / "text/qmsum", []
    questions = [json.loads(line) for line in (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines()]
    training = pd.DataFrame(questions).query("split == 'train'").drop(columns="split")
    training.to_json(scratch / "train.jsonl", orient="records", lines=True)
    runs = {
        "None, `--features classic`": ("--features", "classic"),
        "None": (),
        "237 questions on other meetings": ("--qrels", scratch / "train.jsonl"),
    }
    for name, flags in runs.items():
        metrics = run_application("text_retrieval", scratch, "--data", folder / "meetings", *flags)[1]
        model, hits = pipelines.load(scratch / "out"), []
        for question in (one for one in questions if one["split"] == "test"):
            found = model.search(question["query"])
            overlaps = sum((found["start"] < end) & (start < found["end"]) for start, end in question["spans"])
            hits.append(((found["item"] == question["document"]) & (overlaps > 0)).to_numpy())
        first, ten = np.mean([own[:1].any() for own in hits]), np.mean([own.any() for own in hits])
        rows.append([name, metrics["deployed"], f"{first:.3f}", f"{ten:.3f}"])
    publish("passages", table(("Judgements", "Deployed", "In the first passage", "In the first ten"), rows))


def measure_classes(data: Path, scratch: Path) -> None:
    metrics = run_application("text_classification", scratch, "--data", data / "text/banking77")[1]
    others = pd.read_csv(data / "text/hwu64/hwu64.csv").query("split == 'test'")
    answers = pipelines.load(scratch / "out").predict(others[["id", "text"]], top_k=1)
    results, deployed = metrics["results"], metrics["deployed"]
    row = [
        *(f"{results[name]['accuracy']:.3f}" for name in ("Cosine", "Linear probe", "EmbeddingAdapter")),
        deployed,
        f"{results[deployed]['called_unknown']:.1%}",
        f"{(answers['prediction'] == 'unknown').mean():.1%}",
    ]
    columns = ("Frozen", "Linear probe", "Adapter", "Deployed", "Valid, called unknown", "Off-topic, called unknown")
    publish("text classes", table(columns, [row]))


def measure_tags(data: Path, scratch: Path) -> None:
    """The test comments go without their tags, so that the saved model never sees those."""
    comments = pd.read_csv(data / "text/goemotions/comments.csv")
    train, test = (comments[comments["split"] == side].drop(columns="split") for side in ("train", "test"))
    train.assign(split=np.where(np.arange(len(train)) % 10, "train", "test")).to_csv(scratch / "train.csv", index=False)
    metrics = run_application("text_classification", scratch, "--data", scratch / "train.csv")[1]
    truth = test.set_index("id")["tags"].str.get_dummies(";")
    answers = pipelines.load(scratch / "out").predict(test[["id", "text"]], top_k=len(truth.columns))
    scores = answers.pivot(index="item", columns="prediction", values="score").loc[truth.index, truth.columns]
    first = truth.to_numpy()[np.arange(len(truth)), scores.to_numpy().argmax(axis=1)].mean()
    row = [metrics["deployed"], f"{first:.3f}", f"{average_precision_score(truth, scores):.3f}"]
    publish("text tags", table(("Deployed", "First tag right", "Tag MAP"), [row]))


def measure_table(data: Path, scratch: Path) -> None:
    flags, rows = ("--data", data / "tabular_mixed/clothing_reviews", "--label-column", "Recommended"), []
    for name, more in (("All", ()), ("Without the texts", ("--ignore-columns", "Title,ReviewText"))):
        metrics = run_application("table_classification", scratch, *flags, *more)[1]
        methods = (metrics["deployed"], "Logistic regression", "Boosted trees")
        rows.append([name, methods[0], *(f"{metrics['results'][one]['AUC']:.3f}" for one in methods)])
    publish("words in tables", table(("Columns", "Deployed", "Its AUC", "Logistic regression", "Boosted trees"), rows))


PARTS: dict[str, Callable[[Path, Path], None]] = {
    "passages": measure_passages,
    "classes": measure_classes,
    "tags": measure_tags,
    "table": measure_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(PARTS))
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds text/qmsum and so on")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[arguments.part](arguments.data.absolute(), Path(scratch))


if __name__ == "__main__":
    main()

"""The live review: how much the labels that it asks for teach."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import mlcore
import pipelines
from benchmarks.recording import publish, table
from pipelines.training.reading import read_examples
from pipelines.workflow.registry import find_application

BUDGETS, BATCH, N_SEEDS = (100, 400, 800), 50, 5


@contextmanager
def serving(out: Path, on_leaving: Callable[[int], object] = lambda _: None) -> Iterator[httpx2.Client]:
    """`on_leaving` gets the id of the server's process, while that still runs."""
    command = [sys.executable, "-m", "pipelines.serve", str(out), "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"MLCORE_TOKEN": "x"}) as server:
        try:
            address = next(line.split()[-1] for line in server.stdout or () if "http://" in line).partition("?")[0]
            hooks = {"response": [httpx2.Response.raise_for_status]}
            headers = {"Authorization": "Bearer x"}
            with httpx2.Client(base_url=f"{address}api/", headers=headers, timeout=300, event_hooks=hooks) as client:
                yield client
            on_leaving(server.pid)
        finally:
            server.kill()


def wait_for_refit(client: httpx2.Client) -> None:
    while client.get("status").json()["is_refitting"]:
        time.sleep(0.5)


def accuracies(X: np.ndarray, y: np.ndarray, is_test: np.ndarray, seed: int, *, at_random: bool) -> list[float]:
    """Return a logistic regression's accuracy at each budget."""
    pool, truth, found = X[~is_test], y[~is_test], []
    known, order = np.full(len(truth), -1), np.random.default_rng(seed).permutation(len(truth))
    for count in range(BATCH, max(BUDGETS) + 1, BATCH):
        asked = order[:count] if at_random else mlcore.choose_to_label(pool, known, BATCH, random_state=seed)
        known[asked] = truth[asked]
        if count in BUDGETS:
            classifier = LogisticRegression(C=100, max_iter=300).fit(pool[known >= 0], known[known >= 0])
            found.append(classifier.score(X[is_test], y[is_test]))
    return found


def review_messages(messages: pd.DataFrame, scratch: Path) -> list[list[str]]:
    """Label the training messages through the server, starting from none, with the true labels as the user."""
    train, test = (messages[messages["split"] == side].set_index("id") for side in ("train", "test"))
    train[["text"]].to_csv(scratch / "messages.csv")
    out = pipelines.run("text_classification", data=scratch / "messages.csv", out=scratch / "out").out
    asked: list[str] = []
    rows = [["The review: `predict`"], ["The review: first suggestion"], ["The review's own estimate of that"]]
    with serving(out) as client:
        while len(asked) < max(BUDGETS):
            items = [row["item"] for row in client.get("next", params={"n": BATCH}).json()]
            client.post(
                "decisions", json=[{"item": one, "label": train["label"][one], "decision": "accept"} for one in items]
            )
            asked += items
            if len(asked) not in BUDGETS:
                continue
            wait_for_refit(client)
            answers = [
                row["prediction"]
                for start in range(0, len(test), 1000)
                for row in client.post(
                    "predict", json={"texts": list(test["text"][start : start + 1000]), "top_k": 1}
                ).json()
            ]
            rest = train["label"].drop(asked).sample(1000, random_state=0)
            cards = client.post("cards", json=list(rest.index)).json()
            firsts = [card["labels"][0]["label"] if card["labels"] else "" for card in cards]
            estimate = client.get("status").json()["estimate"]
            rows[0].append(f"{np.mean(test['label'] == answers):.3f}")
            rows[1].append(f"{np.mean(rest == firsts):.3f}")
            rows[2].append("{accuracy:.2f} ({low:.2f} to {high:.2f})".format(**estimate))
    return rows


def measure_choosing(data: Path, scratch: Path) -> None:
    application = find_application("text_classification").with_flags(data=data / "text/banking77", cache_dir="")
    examples = read_examples(application)
    X = np.asarray(application.medium.plain_vectors(examples.features, examples.recipe))
    is_test = np.array([item.split == "test" for item in examples.items])
    rows = []
    for name, at_random in (("At random", True), ("`choose_to_label`", False)):
        found = [accuracies(X, examples.codes, is_test, seed, at_random=at_random) for seed in range(N_SEEDS)]
        rows.append([name, *(f"{mean:.3f}" for mean in np.mean(found, axis=0))])
    rows += review_messages(pd.read_csv(data / "text/banking77/banking77.csv"), scratch)
    publish("choosing", table(("Labels", *map(str, BUDGETS)), rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds text/banking77")
    with tempfile.TemporaryDirectory() as scratch:
        measure_choosing(parser.parse_args().data.absolute(), Path(scratch))


if __name__ == "__main__":
    main()

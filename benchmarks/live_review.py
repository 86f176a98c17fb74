"""The live review: how much the labels that it asks for teach, and how quickly its server answers."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import mlcore
import pipelines
from benchmarks.recording import hardware, publish, run_application, table
from pipelines.training.reading import read_examples
from pipelines.workflow.registry import find_application

BUDGETS, BATCH, N_SEEDS = (100, 400, 800), 50, 5
N_TAGGED, N_TAGS, WIDTH = 2000, 300, 768
N_CLIENTS, DECISIONS_A_CLIENT = 20, 25


@contextmanager
def serving(out: Path) -> Iterator[httpx2.Client]:
    command = [sys.executable, "-m", "pipelines.serve", str(out), "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"MLCORE_TOKEN": "x"}) as server:
        try:
            address = next(line.split()[-1] for line in server.stdout or () if "http://" in line).partition("?")[0]
            hooks = {"response": [httpx2.Response.raise_for_status]}
            headers = {"Authorization": "Bearer x"}
            with httpx2.Client(base_url=f"{address}api/", headers=headers, timeout=300, event_hooks=hooks) as client:
                yield client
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


def write_library(folder: Path, count: int) -> list[str]:
    """The photos' vectors are given, and made from their three tags, since describing them is measured elsewhere."""
    random, names = np.random.default_rng(0), [f"{number:06}.jpg" for number in range(count)]
    tags, words = random.integers(N_TAGS, size=(count, 3)), random.standard_normal((N_TAGS, WIDTH), np.float32)
    vectors = sum(words[column] for column in tags.T) + 2.5 * random.standard_normal((count, WIDTH), np.float32)
    np.savez(folder / "vectors.npz", ids=names, vectors=vectors)
    written = [";".join(f"tag{tag}" for tag in own) for own in tags[:N_TAGGED]] + [""] * (count - N_TAGGED)
    pd.DataFrame({"image": names, "tags": written}).to_csv(folder / "tags.csv", index=False)
    return names[N_TAGGED:]


def milliseconds(call: Callable[[int], object], count: int = 40, pause: float = 0) -> str:
    """Return the median and the longest of some calls."""
    times = []
    for turn in range(count):
        started = time.perf_counter()
        call(turn)
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(pause)
    return f"{np.median(times):,.0f} / {max(times):,.0f}"


def time_server(client: httpx2.Client, names: list[str]) -> dict[str, str]:
    def decide(turn: int) -> None:
        client.post("decisions", json=[{"item": names[turn], "label": f"tag{turn % 50}", "decision": "accept"}])
        client.post("cards", json=names[-48:])

    def crowd(number: int) -> None:
        for name in names[1000 + number :: N_CLIENTS][:DECISIONS_A_CLIENT]:
            client.post("decisions", json=[{"item": name, "label": "crowd", "decision": "accept"}])
            client.get("suggestions", params={"item": name})
            client.get("search", params={"like": name})

    client.get("search", params={"like": names[0]})
    times = {
        "A search by example": milliseconds(lambda turn: client.get("search", params={"like": names[turn]})),
        "The list of suggestions": milliseconds(lambda _: client.post("items", json={"view": "suggestions"}), 5),
        "The items to label next": milliseconds(lambda _: client.get("next"), 5),
        "A decision, and new suggestions for 48 items": milliseconds(decide, 60, pause=0.3),
    }
    with ThreadPoolExecutor(N_CLIENTS) as pool:
        list(pool.map(crowd, range(N_CLIENTS)))
    n_kept = sum(row["label"] == "crowd" for row in client.get("decisions").json())
    return times | {
        f"Decisions kept, of {N_CLIENTS * DECISIONS_A_CLIENT} from {N_CLIENTS} clients at once": str(n_kept)
    }


def measure_speed(scratch: Path) -> None:
    columns = {}
    for count in (20_000, 100_000):
        (folder := scratch / str(count)).mkdir()
        names = write_library(folder, count)
        flags = ("--data", folder / "tags.csv", "--embeddings", folder / "vectors.npz", "--cache-dir", folder / "cache")
        cost, _ = run_application("photo_tagging", folder, *flags, "--method", "RCA", "--params", '{"shrinkage": 0.5}')
        with serving(folder / "out") as client:
            run = {"The run, in seconds / MB": f"{cost.seconds:.0f} / {cost.megabytes:,.0f}"}
            columns[f"{count:,} photos"] = time_server(client, names) | run
    rows = pd.DataFrame(columns).reset_index().to_numpy().tolist()
    publish("server", f"{table(('Median / longest, in ms', *columns), rows)}\n\n{hardware()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["choosing", "speed"])
    parser.add_argument("--data", type=Path, default=Path(), help="the folder that holds text/banking77")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "speed":
            measure_speed(Path(scratch))
        else:
            measure_choosing(arguments.data.absolute(), Path(scratch))


if __name__ == "__main__":
    main()

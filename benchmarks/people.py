"""The people in a photo library: how well faces are grouped, what decisions add, and what 50,000 faces cost."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import pair_confusion_matrix

from benchmarks.live_review import serving, wait_for_refit
from benchmarks.recording import measure, publish, run_application, table
from pipelines.problems.people.linkage import Ties, group_faces, regroup

N_DECISIONS, REPORTED = 20, (0, 5, 10, 20)
N_FACES, N_STRANGERS = 50_000, 10_000
CENTRE = 125  # of LFW's photos, in pixels


def with_truth(faces: pd.DataFrame, truth: pd.Series) -> pd.DataFrame:
    """Keep each photo's central face, with its person. A face that stands alone gets a group of its own."""
    offsets = np.hypot(faces["x"] + faces["width"] / 2 - CENTRE, faces["y"] + faces["height"] / 2 - CENTRE)
    central = faces.assign(offset=offsets).sort_values("offset").drop_duplicates("item").set_index("item")
    central = central.reindex(truth.index).assign(person=truth)
    return central.assign(group=np.where(central["group"].isna(), -1 - np.arange(len(central)), central["group"]))


def precision_and_recall(central: pd.DataFrame) -> str:
    (_, false), (missed, right) = pair_confusion_matrix(central["person"], central["group"].astype(int))
    return f"{right / max(right + false, 1):.3f} / {right / (right + missed):.3f}"


def next_answer(central: pd.DataFrame, questions: list[dict]) -> dict:
    """Take a wrong face out of the largest group that has one. If none has, answer the first question."""
    usual = central.groupby("group")["person"].transform(lambda people: people.mode()[0])
    wrong = central[central["person"] != usual]
    if len(wrong):
        item = central.groupby("group")["person"].transform("size")[wrong.index].idxmax()
        return {"action": "out", "faces": [{"item": item, "face": int(central["face"][item])}]}
    person_of = central.reset_index(names="item").set_index(["item", "face"])["person"]
    for question in (row["question"] for row in questions):
        people = [person_of.get((question[side][0]["item"], question[side][0]["face"])) for side in ("one", "other")]
        if all(people):
            action = "same" if people[0] == people[1] else "different"
            return {"action": action, "faces": question["one"], "others": question["other"]}
    return {}


def measure_grouping(data: Path, scratch: Path) -> None:
    folder, rows = data / "face_verification/lfw_album", []
    truth = pd.read_csv(folder / "truth.csv").set_index("image")["person"]
    truth.index = truth.index.str.removeprefix("photos/")
    for distance in (None, 0.42, 0.7):
        flags = ("--backbone", "face_recognition_models", *(("--group-distance", distance) if distance else ()))
        run_application("face_verification", scratch / str(distance), "--data", folder / "photos", *flags)
        row = [str(distance or "The default")]
        with serving(scratch / str(distance) / "out") as client:
            for count in range(N_DECISIONS + 1):
                wait_for_refit(client)
                central = with_truth(pd.DataFrame(client.get("faces").json()), truth)
                row += [precision_and_recall(central)] if count in REPORTED else []
                if count < N_DECISIONS and (
                    answer := next_answer(central, client.get("next", params={"n": 50}).json())
                ):
                    client.post("faces", json=answer)
        rows.append(row)
    publish("people", table(("`--group-distance`", *(f"{count} decisions" for count in REPORTED)), rows))


def group_made_up_faces() -> None:
    """As under dlib's network, one person's faces lie about 0.45 apart, and different people's about 0.8."""
    random, shares = np.random.default_rng(0), 1 / np.arange(1, 501)
    people = np.append(random.choice(500, N_FACES - N_STRANGERS, p=shares / shares.sum()), 500 + np.arange(N_STRANGERS))
    points = 0.042 * random.normal(size=(people.max() + 1, 128))[people] + 0.028 * random.normal(size=(N_FACES, 128))
    ties, started = [Ties({photo}) for photo in range(N_FACES)], time.perf_counter()
    codes = group_faces(points, ties, 0.55)
    face, grouped = int(np.argmax(people == 50)), time.perf_counter()
    ties[face].is_alone = True
    regroup(points, ties, 0.55, codes, [face])
    print(grouped - started, time.perf_counter() - grouped, len(set(codes)), len(set(people)))


def measure_cost() -> None:
    cost = measure([sys.executable, "-c", "from benchmarks.people import *; group_made_up_faces()"])
    grouping, regrouping, n_groups, n_people = map(float, cost.output.split())
    row = [
        f"{grouping:.0f} s",
        f"{regrouping:.1f} s",
        f"{cost.megabytes:,.0f} MB",
        f"{n_groups:,.0f} of {n_people:,.0f}",
    ]
    columns = ("Grouping", "Regrouping after a decision", "Peak memory", "Groups, of people")
    publish("people cost", table(columns, [row]), timed=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["grouping", "cost"])
    parser.add_argument("--data", type=Path, default=Path(), help="the folder that holds face_verification/lfw_album")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "cost":
            measure_cost()
        else:
            measure_grouping(arguments.data.absolute(), Path(scratch))


if __name__ == "__main__":
    main()

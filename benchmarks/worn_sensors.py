"""HAPT with the phone turned or in other units: how much is answered rightly, wrongly or not at all."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

import pipelines
from benchmarks.applications import BASIC_ACTIVITIES
from benchmarks.recording import publish, table
from pipelines.model.model import Model

_LAST_TRAINED = 14  # subject
_RATE = 50
_WINDOW = 128  # rows


def turn(rotation: Rotation) -> np.ndarray:
    return np.kron(np.eye(2), rotation.as_matrix())


_CHANGES = {  # of both sensors' axes
    "As worn": np.eye(6),
    "Upside down": np.diag([-1, -1, 1] * 2),
    "At an odd angle": turn(Rotation.from_euler("zx", [130, 40], degrees=True)),
    "In milli-g and deg/s": np.diag([1000] * 3 + [np.degrees(1)] * 3),
}


def judge(model: Model, segments: pd.DataFrame, change: np.ndarray, scratch: Path, *, as_clips: bool) -> str:
    """Return the shares of labelled time that are right and wrong, and how many files are adjusted and refused."""
    answers, truth, n_adjusted, n_refused, n_files = [], [], 0, 0, 0
    for path, own in segments.groupby("recording"):
        read = pd.read_csv(path)
        signals = pd.DataFrame(read.to_numpy() @ change, columns=read.columns)
        listed = list(own[["activity", "start", "stop"]].itertuples(index=False))
        clips = [(signals[start:stop], [(activity, 0, stop - start)]) for activity, start, stop in listed]
        for rows, labelled in clips if as_clips else [(signals, listed)]:
            if len(rows) < _WINDOW:
                continue
            rows.to_csv(scratch / "new.csv", index=False)
            timeline = model.predict(scratch / "new.csv")
            is_refused = timeline["prediction"].isna().all()
            n_files += 1
            n_refused += is_refused
            n_adjusted += bool(timeline["note"].iloc[0]) and not is_refused
            for activity, start, stop in labelled:
                seconds = np.arange(start, stop) / _RATE
                stretches = np.searchsorted(timeline["start"].to_numpy(float), seconds, "right") - 1
                answers += list(timeline["prediction"].fillna("unknown").to_numpy()[stretches])
                truth += [activity] * len(seconds)
    is_right = np.array(answers) == np.array(truth)
    is_wrong = ~is_right & (np.array(answers) != "unknown")
    return f"{is_right.mean():.3f} / {is_wrong.mean():.3f}; {n_adjusted} / {n_refused} of {n_files}"


def publish_table(models: dict[str, Model], held_out: pd.DataFrame, scratch: Path) -> None:
    rows = [
        [name, *(judge(model, held_out, change, scratch, as_clips=False) for model in models.values())]
        for name, change in _CHANGES.items()
    ]
    is_walk = held_out["activity"].str.startswith("walking")
    for kind, clips in (("walking", held_out[is_walk]), ("a still posture", held_out[~is_walk])):
        for name in ("As worn", "Upside down"):
            cell = judge(models["fixed"], clips, _CHANGES[name], scratch, as_clips=True)
            rows.append([f"{name}, clips of {kind}", cell, ""])
    publish("worn sensors", table(("The phone", *(f"`--orientation {name}`" for name in models)), rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds activity_recognition/uci_hapt")
    folder = parser.parse_args().data.absolute() / "activity_recognition/uci_hapt"
    segments = pd.read_csv(folder / "segments.csv")
    segments = segments[segments["activity"].isin(BASIC_ACTIVITIES.split(","))]
    segments = segments.assign(recording=[str(folder / name) for name in segments["recording"]])
    is_trained = segments["subject"] <= _LAST_TRAINED
    with tempfile.TemporaryDirectory() as place:
        scratch = Path(place)
        (scratch / "data").mkdir()
        segments[is_trained].to_csv(scratch / "data/segments.csv", index=False)
        models = {}
        for orientation in ("fixed", "any"):
            places = {"data": scratch / "data", "out": scratch / orientation, "cache_dir": scratch / "cache"}
            result = pipelines.run("activity_recognition", workers=1, orientation=orientation, **places)
            models[orientation] = pipelines.load(result.model, cache_dir=scratch / "cache")
        publish_table(models, segments[~is_trained], scratch)


if __name__ == "__main__":
    main()

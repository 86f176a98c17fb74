"""HAPT with the phone turned or in other units: accuracy under each --orientation, and how often Predict notes it."""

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
_CHANGES = {  # of both sensors' axes
    "As worn": np.eye(6),
    "Upside down": np.diag([-1, -1, 1] * 2),
    "A quarter turn": np.kron(np.eye(2), Rotation.from_euler("z", 90, degrees=True).as_matrix()),
    "In m/s²": np.diag([9.81] * 3 + [1] * 3),
}


def judge(model: Model, segments: pd.DataFrame, change: np.ndarray, scratch: Path) -> str:
    """The share of labelled time that the timelines get right, and the recordings that draw a note."""
    is_right, n_noted = [], 0
    for path, own in segments.groupby("recording"):
        signals = pd.read_csv(path)
        pd.DataFrame(signals.to_numpy() @ change, columns=signals.columns).to_csv(scratch / "new.csv", index=False)
        timeline = model.predict(scratch / "new.csv")
        n_noted += bool(timeline["note"].iloc[0])
        for activity, start, stop in own[["activity", "start", "stop"]].itertuples(index=False):
            stretches = np.searchsorted(timeline["start"].to_numpy(float), np.arange(start, stop) / _RATE, "right") - 1
            is_right += list(timeline["prediction"].to_numpy()[stretches] == activity)
    return f"{np.mean(is_right):.3f}; {n_noted} of {segments['recording'].nunique()} noted"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds activity_recognition/uci_hapt")
    folder = parser.parse_args().data.absolute() / "activity_recognition/uci_hapt"
    segments = pd.read_csv(folder / "segments.csv")
    segments = segments[segments["activity"].isin(BASIC_ACTIVITIES.split(","))]
    segments = segments.assign(recording=[str(folder / name) for name in segments["recording"]])
    is_trained = segments["subject"] <= _LAST_TRAINED
    rows = []
    with tempfile.TemporaryDirectory() as place:
        scratch = Path(place)
        (scratch / "data").mkdir()
        segments[is_trained].to_csv(scratch / "data/segments.csv", index=False)
        for orientation in ("fixed", "any"):
            places = {"data": scratch / "data", "out": scratch / "out", "cache_dir": scratch / "cache"}
            result = pipelines.run("activity_recognition", workers=1, orientation=orientation, **places)
            model = pipelines.load(result.model, cache_dir=scratch / "cache")
            cells = [judge(model, segments[~is_trained], change, scratch) for change in _CHANGES.values()]
            rows.append([f"`{orientation}`", *cells])
    publish("worn sensors", table(("`--orientation`", *_CHANGES), rows))


if __name__ == "__main__":
    main()

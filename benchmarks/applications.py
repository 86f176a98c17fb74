"""The pipelines that have no benchmark of their own, each on one public set."""

import argparse
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from scipy.io import loadmat

from benchmarks.recording import publish_row, run_application
from pipelines.training.metrics import figure


class Run(NamedTuple):
    folder: str  # under DATA
    flags: tuple[str, ...] = ()


_DLIB = "DLIB"  # stands for the folder of its models, which the benchmarks extra installs
BASIC_ACTIVITIES = "walking,walking_upstairs,walking_downstairs,sitting,standing,laying"
RUNS = {
    "table_classification": Run("tabular_mixed/telco_churn", ("--label-column", "Churn")),
    "kernel_regression": Run("regression/concrete"),
    "ranking": Run("tabular/wdbc"),
    "clustering": Run("tabular/wine"),
    "face_verification": Run("face_verification/lfw_uncropped", ("--backbone", _DLIB)),
    "image_retrieval": Run("domain_adaptation/office_caltech10/images/caltech"),
    "pose_estimation": Run("pose_estimation/isomap_faces"),
    "text_retrieval": Run("text/20newsgroups"),
    "music_similarity": Run("music/game_soundtracks"),
    "activity_recognition": Run("activity_recognition/uci_hapt", ("--classes", BASIC_ACTIVITIES)),
    "microarray_classification": Run("microarray/golub_leukemia"),
    "program_debugging": Run("debugging/siemens_replace", ("--group-column", "test")),
}
COLUMNS = ("Application", "Measure", "Learned", "Unlearned", "Gain (95% interval)", "Saved", "Others")


def _as_images(faces: Path, scratch: Path) -> Path:
    arrays, folder = loadmat(faces / "face_1024.mat"), scratch / "faces"
    folder.mkdir()
    names = [f"{number}.png" for number in range(arrays["dataY"].shape[1])]
    for name, pixels in zip(names, arrays["dataY"].T, strict=True):
        Image.fromarray((255 * pixels.reshape(32, 32).T).round().astype(np.uint8)).save(folder / name)
    pd.DataFrame(arrays["dataT"].T, index=pd.Index(names, name="image")).add_prefix("pose ").to_csv(
        folder / "poses.csv"
    )
    return folder


def _dlib_models() -> Path:
    return Path(str(distribution("face_recognition_models").locate_file("face_recognition_models/models")))


def measure_run(application: str, data: Path, scratch: Path) -> list[str]:
    run = RUNS[application]
    source = _as_images(data / run.folder, scratch) if application == "pose_estimation" else data / run.folder
    flags = [_dlib_models() if flag == _DLIB else flag for flag in run.flags]
    metrics = run_application(application, scratch, "--data", source, "--cache-dir", scratch / "cache", *flags)[1]
    scores = {name: f"{name} {figure(own[metrics['measure']])}" for name, own in metrics["results"].items()}
    references = [scores[name] for name, role in metrics["roles"].items() if role == "reference"]
    low, high = metrics["gain"]["ci95"]
    return [
        f"`{application}`",
        metrics["measure"],
        scores[metrics["method"]],
        scores[metrics["baseline"]],
        f"{metrics['gain']['mean']:+.3f} ({low:+.3f} to {high:+.3f})",
        metrics["deployed"],
        ", ".join(references) or "–",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("applications", nargs="*", metavar="application", help=f"of {', '.join(RUNS)}; default: all")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds text/20newsgroups and so on")
    arguments = parser.parse_args()
    for application in arguments.applications or RUNS:
        with tempfile.TemporaryDirectory() as scratch:
            publish_row("applications", COLUMNS, measure_run(application, arguments.data.absolute(), Path(scratch)))


if __name__ == "__main__":
    main()

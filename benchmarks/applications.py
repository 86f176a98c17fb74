"""The pipelines other than photo tagging and domain adaptation's pairs: their figures, time and memory."""

import argparse
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from scipy.io import loadmat

from benchmarks.recording import hardware, publish, run_application, table
from pipelines.training.metrics import figure


class Run(NamedTuple):
    folder: str  # under DATA; empty for the bundled sample
    flags: tuple[str, ...] = ()


_TUMOURS = ("golub_leukemia", "alon_colon", "khan_srbct", "singh_prostate", "shipp_lymphoma")
_CLASSIC = ("--features", "classic")
_DLIB = "DLIB"  # stands for the folder of its models, which the benchmarks extra installs
BASIC_ACTIVITIES = "walking,walking_upstairs,walking_downstairs,sitting,standing,laying"
RUNS = {
    "face_verification": [
        Run("face_verification/lfwcrop", _CLASSIC),
        Run("face_verification/lfw_uncropped", _CLASSIC),
        Run("face_verification/lfw_uncropped", ("--backbone", _DLIB)),
    ],
    "music_similarity": [Run("music/game_soundtracks")],
    "activity_recognition": [
        Run("activity_recognition/uci_hapt", ("--classes", BASIC_ACTIVITIES)),
        Run("activity_recognition/weizmann_silhouettes"),
        Run("activity_recognition/weizmann_colour4"),
    ],
    "text_retrieval": [Run("text/20newsgroups"), Run("text/classic3"), Run("text/cranfield")],
    "microarray_classification": [Run(f"microarray/{name}") for name in _TUMOURS],
    "program_debugging": [
        Run("debugging/siemens_replace", ("--group-column", "test")),
        Run("debugging/ubuntu_nautilus_crashes", ("--split", "time")),
    ],
    "kernel_regression": [
        Run("regression/kin8nm"),
        Run("regression/puma32h"),
        Run("regression/concrete"),
    ],
    "table_classification": [Run("tabular_mixed/telco_churn", ("--label-column", "Churn"))],
    "ranking": [Run(f"tabular/{name}") for name in ("balance", "ionosphere", "wdbc", "wine")],
    "domain_adaptation": [],
    "image_retrieval": [
        Run("domain_adaptation/office_caltech10", _CLASSIC),
        Run("domain_adaptation/office_caltech10/images/caltech", ("--features", "pretrained")),
    ],
    "pose_estimation": [Run("pose_estimation/isomap_faces")],
    "clustering": [Run(f"tabular/{name}") for name in ("wine", "wdbc")],
}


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


def measure_run(application: str, run: Run, data: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        source = (
            _as_images(data / run.folder, Path(folder)) if run.folder.endswith("isomap_faces") else data / run.folder
        )
        own_flags = [_dlib_models() if flag == _DLIB else flag for flag in run.flags]
        flags = ("--data", source, *own_flags) if run.folder else ()
        cost, metrics = run_application(application, Path(folder), "--cache-dir", Path(folder) / "cache", *flags)
    scores = {name: f"{name} {figure(own[metrics['measure']])}" for name, own in metrics["results"].items()}
    for name, own in metrics["results"].items():
        if application == "table_classification":
            scores[name] += f" (AUC {figure(own['AUC'])})"
        if "named@1%strangers" in own:
            scores[name] += f" (names {figure(own['named@1%strangers'])})"
    learned, unlearned, (low, high) = (
        scores.pop(metrics["method"]),
        scores.pop(metrics["baseline"]),
        metrics["gain"]["ci95"],
    )
    digits = 4 if abs(high) + abs(low) < 0.1 and not metrics["higher_is_better"] else 3
    for name, own in metrics["results"].items():
        if hashed := next((key for key in ("hashed_accuracy", "hashed_MAE") if key in own), None):
            exact = f"kNN accuracy {figure(own['accuracy'])}, " if "accuracy" in own else ""
            scores[f"hashed {name}"] = f"{name}: {exact}{figure(own[hashed])} hashing {own['share_searched']:.0%}"
    title = Path(run.folder).name or "bundled sample"
    if run.flags:
        title += f" `{' '.join(run.flags).replace(BASIC_ACTIVITIES, '…')}`"
    return [
        title,
        f"**{learned}**",
        unlearned,
        f"{metrics['gain']['mean']:+.{digits}f} ({low:+.{digits}f} to {high:+.{digits}f})",
        metrics["deployed"],
        ", ".join(scores.values()),
        f"{cost.seconds:.0f} s, {cost.megabytes:,.0f} MB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("applications", nargs="*", metavar="application", help=f"of {', '.join(RUNS)}; default: all")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds text/20newsgroups and so on")
    arguments = parser.parse_args()
    for application in arguments.applications or RUNS:
        rows = []
        for run in (Run("", _CLASSIC if application == "face_verification" else ()), *RUNS[application]):
            rows.append(measure_run(application, run, arguments.data.absolute()))
            print(*rows[-1], file=sys.stderr)
        columns = ("Data", "Learned", "Unlearned", "Gain (95% interval)", "Deployed", "Others", "Cost")
        publish(application, table(columns, rows))
    publish("applications hardware", hardware())


if __name__ == "__main__":
    main()

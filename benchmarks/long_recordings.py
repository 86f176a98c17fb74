"""Predict on an hour of audio, ten minutes of video and an hour of sensor readings: peak memory."""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import soundfile

from benchmarks.recording import measure, publish, run_application, table


def write_audio(path: Path) -> None:
    random = np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", 44_100, 2) as file:
        for _ in range(3600):
            file.write(0.1 * random.standard_normal((44_100, 2), dtype=np.float32))


def write_video(path: Path, seconds: float, bounces: bool, pace: float) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 25, (640, 480))
    for time in np.arange(0, seconds, 1 / 25):
        swing = round(120 * np.sin(2 * np.pi * pace * time))
        frame = np.full((480, 640, 3), 120, np.uint8)
        writer.write(cv2.circle(frame, (320, 240 + swing) if bounces else (320 + swing, 240), 50, (0, 0, 250), -1))
    writer.release()


def main() -> None:
    rows, luigi = [], Path(sys.executable).with_name("luigi")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for clip in range(12):
            write_video(folder / f"clips/{clip % 2}/{clip}.mp4", 2, bool(clip % 2), 0.5 + clip / 20)
        write_audio(folder / "long.wav")
        write_video(folder / "long.mp4", 600, True, 0.7)
        readings = np.random.default_rng(0).normal(size=(180_000, 6)).round(3)
        pd.DataFrame(readings, columns=["ax", "ay", "az", "wx", "wy", "wz"]).to_csv(folder / "long.csv", index=False)
        for name, file, application, flags in (
            ("An hour of stereo audio at 44.1 kHz", "long.wav", "music_similarity", ()),
            ("Ten minutes of 640 × 480 video", "long.mp4", "activity_recognition", ("--data", folder / "clips")),
            ("An hour of six sensors at 50 Hz", "long.csv", "activity_recognition", ()),
        ):
            cache = ("--cache-dir", folder / "cache")
            run_application(application, folder, *cache, *flags)
            files = ("--model", folder / "out", "--items", folder / file, "--csv", folder / "answers.csv")
            cost = measure([luigi, "--module", f"pipelines.{application}", "Predict", *files, *cache])
            if pd.read_csv(folder / "answers.csv")["prediction"].isna().any():
                raise RuntimeError(f"{file} got no answer.")
            rows.append([name, f"{cost.megabytes:,.0f} MB"])
    publish("long recordings", table(("Recording", "Peak memory"), rows))


if __name__ == "__main__":
    main()

"""Rendered videos, synthesised tunes and sensor signals, whose labels show in them; and the sample's faces."""

import importlib.util
import shutil
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import soundfile
from PIL import Image

from pipelines.workflow.registry import find_application

DLIB = Path(importlib.util.find_spec("face_recognition_models").origin).with_name("models")
ACTIONS = ("walk", "jump", "wave")
CODECS = {".avi": "MJPG", ".mp4": "mp4v", ".webm": "VP80"}
TIMBRES = {"Flute": (1, 0.1, 0, 0), "Reed": (1, 0, 0.6, 0), "Brass": (1, 0.9, 0.8, 0.7)}
GAITS = {"still": (0.02, 0.3), "walk": (1.0, 1.8), "run": (2.5, 3.2), "shake": (1.2, 7.0)}


def write_video(path, actions, actor, *, seconds=1.6, masks=False, rate=25, mirrored=False):
    """A stick figure before a still, textured scene."""
    path.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(actor)
    scene = cv2.GaussianBlur(random.integers(60, 200, size=(96, 128, 3), dtype=np.uint8), (9, 9), 0) * (not masks)
    size, pace, colour = 36 + 2 * actor, 1 + 0.05 * actor, (255,) * 3 if masks else (20, 20 + 5 * actor, 240)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*CODECS[path.suffix]), rate, (128, 96))
    for action in actions:
        for time in np.arange(round(seconds * rate)) / rate:
            frame, swing = scene.copy(), np.sin(2 * np.pi * pace * time)
            hip = np.array(
                [15 + (55 * time) % 100 if action == "walk" else 64, 66 - 18 * abs(swing) * (action == "jump")]
            )
            neck, stride = hip - [0, size / 2], 0.3 * swing if action == "walk" else 0.08
            hand = neck + size * (np.array([0.4, 0.35 * swing]) if action == "wave" else np.array([0.1, 0.4]))
            for ends in (
                (hip, neck),
                (neck, hand),
                *((hip, hip + size * np.array([way * stride, 0.5])) for way in (1, -1)),
            ):
                cv2.line(frame, *(tuple(map(round, end)) for end in ends), colour, 4)
            cv2.circle(frame, tuple(map(round, neck - [0, 5])), 5, colour, -1)
            writer.write(frame[:, ::-1].copy() if mirrored else frame)
    writer.release()
    return path


def write_tune(path, artist, seed, *, seconds=2.5, rate=22_050, channels=1, gain=0.2, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    time, random = np.arange(round(seconds * rate)) / rate, np.random.default_rng(seed)
    phase = 2 * np.pi * time * (220 * 2 ** (random.integers(12, size=64) / 12))[(time * 4).astype(int) % 64]
    sound = sum(level * np.sin(n * phase) for n, level in enumerate(TIMBRES[artist], start=1)) * np.exp(
        -4 * (time % 0.25)
    )
    hiss = np.interp(time, np.arange(64 * 4000) / 16_000, random.normal(size=64 * 4000))
    with soundfile.SoundFile(path, "w", rate, channels) as file:
        for name, value in tags.items():
            setattr(file, name.removeprefix("tag_"), value)
        file.write(np.column_stack([gain * (sound + 0.05 * hiss)] * channels))
    return path


def write_signals(path, gaits, subject, seconds=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    random, time = np.random.default_rng(subject), np.arange(50 * seconds) / 50
    parts = [
        size * np.sin(2 * np.pi * pace * (1 + 0.02 * subject) * time[:, None] + [0, 1, 2])
        + 0.1 * random.normal(size=(len(time), 3))
        for size, pace in map(GAITS.get, gaits)
    ]
    table = pd.DataFrame(np.vstack(parts) + 0.2 * random.normal(size=3), columns=["x", "y", "z"]).round(3)
    table.assign(time=table.index / 50).to_csv(path, index=False)
    return path


def write_study(folder, subjects=5):
    """A recording of every gait for each subject, and the table of their segments."""
    rows = []
    for subject in range(subjects):
        write_signals(folder / f"r{subject}.csv", GAITS, subject)
        rows += [(f"r{subject}.csv", f"p{subject}", gait, 500 * n, 500 * n + 500) for n, gait in enumerate(GAITS)]
    segments = pd.DataFrame(rows, columns=["recording", "subject", "activity", "start", "stop"])
    segments.to_csv(folder / "segments.csv", index=False)
    return segments


def copy_people(folder, people, photos=range(1, 7), name="{person}/{photo}.jpg"):
    sample = find_application("face_verification").sample
    for person in people:
        for photo in photos:
            path = folder / name.format(person=f"s{person}", photo=photo)
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(sample / f"s{person}/{photo}.jpg", path)
    return folder


def snapshot(path, *faces, tilt=0):
    """An ordinary photo's size, with faces at the given magnifications."""
    sample = find_application("face_verification").sample
    photo, left = Image.new("RGB", (640, 420), (70, 70, 70)), 60
    for name, zoom in faces:
        face = Image.open(sample / f"{name}.jpg").resize((round(92 * zoom), round(112 * zoom)))
        photo.paste(face, (left, 70))
        left += face.width + 60
    path.parent.mkdir(parents=True, exist_ok=True)
    photo.rotate(tilt, Image.Resampling.BICUBIC, fillcolor=(70, 70, 70)).save(path)
    return path

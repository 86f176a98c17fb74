"""Render the sample of poses: figures with known joint angles, in varied clothes, builds and surroundings.

python data/build_pose_estimation.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

SAMPLE = Path(__file__).parent / "samples" / "pose_estimation"
N_FIGURES = 1000
# In degrees. A shoulder or hip is 0 when the limb hangs, and an elbow when the arm is straight.
RANGES = {"shoulder": (10, 150), "elbow": (0, 110), "hip": (0, 45)}
_CANVAS, _SIDE = 256, 64


def render(angles: dict[str, float], random: np.random.Generator) -> Image.Image:
    def shade(low: int, high: int) -> tuple[int, ...]:
        return tuple(random.integers(low, high, 3).tolist())

    picture = Image.new("RGB", (_CANVAS, _CANVAS), shade(190, 256))
    canvas, build = ImageDraw.Draw(picture), random.uniform(0.8, 1.25)
    for _ in range(3):  # furniture
        corner = random.uniform(-40, _CANVAS, 2)
        canvas.rectangle([*corner, *(corner + random.uniform(30, 110, 2))], shade(165, 256))
    shirt, trousers, skin = (
        shade(0, 150),
        shade(0, 110),
        tuple((np.array([200, 150, 115]) * random.uniform(0.4, 1)).astype(int).tolist()),
    )

    def limb(
        start: np.ndarray, side: int, degrees: float, length: float, width: float, colour: tuple[int, ...]
    ) -> np.ndarray:
        end = start + length * np.array([side * np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
        canvas.line([*start, *end], colour, round(width * build))
        for joint in (start, end):
            canvas.circle(tuple(joint), width * build / 2, colour)
        return end

    neck, sleeves = np.array([128.0, 92]) + random.normal(0, 2.5, 2), shirt if random.random() < 0.5 else skin
    for name, side in (("left", 1), ("right", -1)):
        limb(neck + np.array([10 * side, 66]), side, angles[f"{name}_hip"], 82, 18, trousers)
    limb(neck + np.array([0, 12]), 1, 0, 44, 38, shirt)
    limb(neck - np.array([0, 28]), 1, 0, 5, 26, skin)
    for name, side in (("left", 1), ("right", -1)):
        elbow = limb(neck + np.array([21 * side, 4]), side, angles[f"{name}_shoulder"], 44, 13, shirt)
        limb(elbow, side, angles[f"{name}_shoulder"] + angles[f"{name}_elbow"], 42, 11, sleeves)
    return picture.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS)


def main() -> None:
    random, rows = np.random.default_rng(0), []
    (SAMPLE / "images").mkdir(parents=True, exist_ok=True)
    for number in range(N_FIGURES):
        angles = {
            f"{side}_{joint}": round(random.uniform(*span), 1)
            for joint, span in RANGES.items()
            for side in ("left", "right")
        }
        render(angles, random).save(SAMPLE / (name := f"images/{number:04}.webp"), quality=80)
        rows.append({"image": name, **angles})
    pd.DataFrame(rows).to_csv(SAMPLE / "poses.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()

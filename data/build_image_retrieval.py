"""Build the sample of images by class from the photo tagging sample, by its uploaders' keywords.

python data/build_image_retrieval.py
"""

import shutil
from pathlib import Path

import pandas as pd

SAMPLES = Path(__file__).parent / "samples"
KEYWORDS = ("animal", "building", "computer", "flag", "food", "people", "plant", "sports", "tool", "transport")
MOST_A_CLASS = 45


def main() -> None:
    drawings, sample = (
        pd.read_csv(SAMPLES / "photo_tagging" / "tags.csv").dropna(subset="tags"),
        SAMPLES / "image_retrieval",
    )
    classes = [set(tags.split(";")).intersection(KEYWORDS) for tags in drawings["tags"]]
    drawings = drawings.assign(label=[own.pop() if len(own) == 1 else None for own in classes]).dropna(subset="label")
    # Artists contribute in turns, so that none fills a class.
    drawings = drawings.assign(turn=drawings.groupby(["label", "artist"]).cumcount()).sort_values("turn", kind="stable")
    drawings = drawings.groupby("label").head(MOST_A_CLASS).sort_values(["label", "image"])
    names = [f"{label}/{Path(image).name}" for label, image in zip(drawings["label"], drawings["image"], strict=True)]
    for image, name in zip(drawings["image"], names, strict=True):
        (sample / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(SAMPLES / "photo_tagging" / image, sample / name)
    drawings.assign(image=names)[["image", "label", "artist"]].to_csv(
        sample / "images.csv", index=False, lineterminator="\n"
    )


if __name__ == "__main__":
    main()

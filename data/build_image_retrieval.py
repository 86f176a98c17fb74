"""Build the sample of images by class from Open Clip Art, which build_photo_tagging.py says how to get.

python -m data.build_image_retrieval unpacked/usr/share/openclipart
"""

import argparse
from itertools import islice
from pathlib import Path

import pandas as pd

from data.build_photo_tagging import distinct_pictures, read_library, save_picture

SAMPLES = Path(__file__).parent / "samples"
KEYWORDS = ("animal", "building", "computer", "flag", "food", "people", "plant", "sports", "tool", "transport")
N_CONSIDERED = 1200
MOST_A_CLASS = 45


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("openclipart", type=Path, help="the folder that holds svg/ and png/")
    found = list(islice(distinct_pictures(read_library(parser.parse_args().openclipart)), N_CONSIDERED))
    pictures, sample = {name: picture for name, picture, _ in found}, SAMPLES / "image_retrieval"
    classes = {name: (set(drawing.tags).intersection(KEYWORDS), drawing.artist) for name, _, drawing in found}
    rows = sorted((name, own.pop(), artist) for name, (own, artist) in classes.items() if len(own) == 1)
    drawings = pd.DataFrame(rows, columns=["image", "label", "artist"])
    # Artists contribute in turns, so that none fills a class.
    drawings = drawings.assign(turn=drawings.groupby(["label", "artist"]).cumcount()).sort_values("turn", kind="stable")
    drawings = drawings.groupby("label").head(MOST_A_CLASS).sort_values(["label", "image"])
    names = [f"{label}/{image}" for label, image in zip(drawings["label"], drawings["image"], strict=True)]
    for image, name in zip(drawings["image"], names, strict=True):
        save_picture(pictures[image], sample / name)
    drawings.assign(image=names)[["image", "label", "artist"]].to_csv(
        sample / "images.csv", index=False, lineterminator="\n"
    )


if __name__ == "__main__":
    main()

"""Small collections of drawn photos, whose tags say their colour and pattern."""

import csv
import json

import numpy as np
from PIL import Image

COLOURS = {"red": (210, 40, 40), "green": (40, 180, 60), "blue": (40, 70, 210)}
PATTERNS = ("stripes", "bars", "plain")
ONE_CANDIDATE = {"method": "RCA", "params": {"shrinkage": 0.5}}


def draw(colour, pattern, seed):
    pixels = np.random.default_rng(seed).normal(COLOURS[colour], 12, size=(40, 48, 3))
    if pattern != "plain":
        along = np.indices((40, 48))[int(pattern == "bars")]
        pixels[(along + seed) % 8 < 3] *= 0.4
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write_photos(folder, count=45, first_seed=0):
    """Return each file's name with its tags."""
    folder.mkdir(parents=True, exist_ok=True)
    tags = {}
    for seed in range(first_seed, first_seed + count):
        colour, pattern = list(COLOURS)[seed % 3], PATTERNS[seed // 3 % 3]
        draw(colour, pattern, seed).save(folder / f"p{seed:03}.png")
        tags[f"p{seed:03}.png"] = [colour, pattern]
    return tags


def packet(subject=(), lightroom=(), digikam=(), more=""):
    """XMP with keywords in any of the three lists."""
    lists = {"dc:subject": subject, "lr:hierarchicalSubject": lightroom, "digiKam:TagsList": digikam}
    entries = {name: "".join(f"<rdf:li>{tag}</rdf:li>" for tag in tags) for name, tags in lists.items() if tags}
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" '
        'xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:digiKam="http://www.digikam.org/ns/1.0/">'
        + "".join(f"<{name}><rdf:Bag>{own}</rdf:Bag></{name}>" for name, own in entries.items())
        + f"{more}</rdf:Description></rdf:RDF></x:xmpmeta>"
    )


def write_list(path, tags, **columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = zip(tags, map(";".join, tags.values()), *columns.values(), strict=True)
        csv.writer(file).writerows([("image", "tags", *columns), *rows])


def write_collection(folder, count=45, first_seed=0):
    write_list(folder / "tags.csv", tags := write_photos(folder, count, first_seed))
    return tags


def write_split_list(path, tags):
    """With a given split, so that a run has one fold and is soon over."""
    write_list(path, tags, split=["train" if row < 22 else "test" for row in range(len(tags))])


def write_few_photos(folder):
    write_split_list(folder / "tags.csv", tags := write_photos(folder, 30))
    return tags


def read_metrics(out):
    return json.loads((out / "metrics.json").read_bytes())


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}

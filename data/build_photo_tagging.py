"""Rebuild samples/photo_tagging from Debian's Open Clip Art packages (version 1:0.18+dfsg-19).

apt-get download openclipart-svg openclipart-png
for package in openclipart-*.deb; do dpkg-deb -x "$package" unpacked; done
python data/build_photo_tagging.py unpacked/usr/share/openclipart
"""

import argparse
import csv
import hashlib
import re
import shutil
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from defusedxml import ElementTree
from PIL import Image

from pipelines._errors import UnreadableItem
from pipelines.io.images import read_image

N_TAGGED = 120
N_UNTAGGED = 40
FEWEST_ARTISTS = 8
SIDE = 160
DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
EXPORT_DEBRIS = re.compile(r"hash|.*0x[0-9a-f]+.*|[\W\d_]*")
NOBODY = re.compile(r"|unknown|anonymous|none|hash\(.*")
# Artists who signed in several ways, by the part that the signatures share.
SIGNATURES = "ashton rollandin fitzsimon andrew.dun?han balin hevia jonadab vasamaa nur?bldoff alcalde anonmoos"


@dataclass(frozen=True)
class Drawing:
    picture: Path
    artist: str
    tags: tuple[str, ...]


def read_drawing(root: Path, svg: Path) -> Drawing | None:
    picture = root / "png" / svg.relative_to(root / "svg").with_suffix(".png")
    try:
        document = ElementTree.parse(svg)
    except (ElementTree.ParseError, ValueError):
        return None
    subject = document.find(f".//{DUBLIN_CORE}subject")
    creator = document.find(f".//{DUBLIN_CORE}creator")
    if subject is None or creator is None or not picture.is_file():
        return None
    words = (word.strip() for text in subject.itertext() for word in re.split("[,;|]", text))
    tags = tuple(dict.fromkeys(word for word in words if not EXPORT_DEBRIS.fullmatch(word.lower())))
    artist = " ".join(re.sub(r"\S+@\S+", "", " ".join(creator.itertext())).split())
    return None if len(tags) < 2 or NOBODY.fullmatch(artist.lower()) else Drawing(picture, artist, tags)


def artist_key(name: str) -> str:
    """One key for the spellings of a name: its first two words, in any order, without accents."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    for signature in SIGNATURES.split():
        if re.search(signature, plain):
            return signature
    return " ".join(sorted(re.findall("[a-z]{2,}", plain)[:2]))


def in_turns_by_artist(drawings: list[Drawing]) -> list[Drawing]:
    """Order the drawings so that any prefix caps all artists alike."""
    by_artist = defaultdict(list)
    for drawing in sorted(drawings, key=lambda d: hashlib.sha256(d.picture.read_bytes()).digest()):
        by_artist[artist_key(drawing.artist)].append(drawing)
    turns = [
        (turn, key, Drawing(drawing.picture, own[0].artist, drawing.tags))
        for key, own in by_artist.items()
        for turn, drawing in enumerate(own)
    ]
    return [drawing for _, _, drawing in sorted(turns, key=lambda entry: entry[:2])]


def read_library(root: Path) -> list[Drawing]:
    found = (read_drawing(root, svg) for svg in sorted(root.glob("svg/**/*.svg")) if not svg.is_symlink())
    return [drawing for drawing in found if drawing]


def with_shared_keywords(drawings: list[Drawing]) -> list[Drawing]:
    """Keep the keywords that many artists use. Leave out the flags, which would fill a third of the sample."""
    artists = defaultdict(set)
    for drawing in drawings:
        for tag in drawing.tags:
            artists[tag].add(artist_key(drawing.artist))
    kept = (
        replace(one, tags=tuple(tag for tag in one.tags if len(artists[tag]) >= FEWEST_ARTISTS)) for one in drawings
    )
    return [drawing for drawing in kept if len(drawing.tags) >= 2 and "flag" not in drawing.tags]


def distinct_pictures(drawings: list[Drawing]) -> Iterator[tuple[str, Image.Image, Drawing]]:
    """Yield a file name and a small picture for each drawing that is neither blank nor a repeat."""
    names, seen = set(), set()
    for drawing in in_turns_by_artist(drawings):
        try:
            picture = read_image(drawing.picture, longest_side=SIDE)
        except UnreadableItem:
            continue
        name = re.sub("[^a-z0-9]+", "_", drawing.picture.stem.lower())[:40].strip("_") + ".webp"
        if name not in names and picture.tobytes() not in seen and picture.entropy() >= 1.7:
            names.add(name)
            seen.add(picture.tobytes())
            yield name, picture, drawing


def save_picture(picture: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=80, method=6)


def write_sample(drawings: list[Drawing], folder: Path) -> None:
    """The last drawings go without their tags, for the pipeline to suggest some."""
    shutil.rmtree(folder, ignore_errors=True)
    rows: list[tuple[str, str, str]] = []
    for name, picture, drawing in islice(distinct_pictures(drawings), N_TAGGED + N_UNTAGGED):
        part, tags = ("images", drawing.tags) if len(rows) < N_TAGGED else ("untagged", ())
        save_picture(picture, folder / part / name)
        rows.append((f"{part}/{name}", drawing.artist, ";".join(tags)))
    with (folder / "tags.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("image", "artist", "tags"), *sorted(rows)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("openclipart", type=Path, help="the folder that holds svg/ and png/")
    drawings = with_shared_keywords(read_library(parser.parse_args().openclipart))
    write_sample(drawings, Path(__file__).parent / "samples" / "photo_tagging")


if __name__ == "__main__":
    main()

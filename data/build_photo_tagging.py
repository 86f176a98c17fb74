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
from dataclasses import dataclass
from pathlib import Path

from defusedxml import ElementTree

from pipelines._errors import UnreadableItem
from pipelines.io.images import read_image

N_IMAGES = 1200
N_UNTAGGED = 60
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


def write_sample(drawings: list[Drawing], folder: Path) -> None:
    """The last drawings go without their tags, for the pipeline to suggest some."""
    for part in ("images", "untagged"):
        shutil.rmtree(folder / part, ignore_errors=True)
        (folder / part).mkdir(parents=True)
    rows: dict[str, tuple[str, str]] = {}
    seen = set()
    for drawing in drawings:
        try:
            picture = read_image(drawing.picture, longest_side=SIDE)
        except UnreadableItem:
            continue
        stem = re.sub("[^a-z0-9]+", "_", drawing.picture.stem.lower())[:40].strip("_")
        is_tagged = len(rows) < N_IMAGES
        name = f"{'images' if is_tagged else 'untagged'}/{stem}.webp"
        if name in rows or picture.tobytes() in seen or picture.entropy() < 1.7:  # the last are blank
            continue
        seen.add(picture.tobytes())
        picture.save(folder / name, quality=80, method=6)
        rows[name] = (drawing.artist, ";".join(drawing.tags) if is_tagged else "")
        if len(rows) == N_IMAGES + N_UNTAGGED:
            break
    with (folder / "tags.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("image", "artist", "tags"))
        writer.writerows((name, *rows[name]) for name in sorted(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("openclipart", type=Path, help="the folder that holds svg/ and png/")
    root = parser.parse_args().openclipart
    found = (read_drawing(root, svg) for svg in sorted(root.glob("svg/**/*.svg")) if not svg.is_symlink())
    drawings = in_turns_by_artist([drawing for drawing in found if drawing])
    write_sample(drawings, Path(__file__).parent / "samples" / "photo_tagging")


if __name__ == "__main__":
    main()

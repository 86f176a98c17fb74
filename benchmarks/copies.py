"""Near-copies: how many altered photos and clips are recognised, and how many distinct ones are merged."""

import argparse
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from benchmarks.recording import publish
from pipelines._progress import show_progress
from pipelines.datasets.dataset import Dataset, file_item
from pipelines.io.sources import Sources
from pipelines.media.audio import Tracks
from pipelines.media.copies import find_near_copies
from pipelines.media.images import Images
from pipelines.options.settings import Settings

Alteration = Callable[[Path, Path], Path]  # from an original and a name without a suffix, to the copy


def resave(
    original: Path,
    name: Path,
    *,
    edit: Callable[[Image.Image], Image.Image] = Image.Image.copy,
    suffix: str = ".jpg",
    quality: int = 85,
) -> Path:
    with Image.open(original) as picture:
        edit(picture.convert("RGB")).save(name.with_suffix(suffix), quality=quality)
    return name.with_suffix(suffix)


def resized(picture: Image.Image, factor: float) -> Image.Image:
    return picture.resize((round(factor * picture.width), round(factor * picture.height)), Image.Resampling.LANCZOS)


def cropped(picture: Image.Image, share: float) -> Image.Image:
    return picture.crop((round(share * picture.width), round(share * picture.height), *picture.size))


def encode(original: Path, name: Path, *, suffix: str, flags: str) -> Path:
    copy = name.with_suffix(suffix)
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", original, *flags.split(), copy], check=True)
    return copy


PHOTOS: dict[str, Alteration] = {
    "JPEG quality 95": partial(resave, quality=95),
    "JPEG quality 60": partial(resave, quality=60),
    "JPEG quality 30": partial(resave, quality=30),
    "WebP quality 60": partial(resave, suffix=".webp", quality=60),
    "GIF": partial(resave, suffix=".gif"),
    "Half the size": partial(resave, edit=partial(resized, factor=0.5)),
    "Twice the size": partial(resave, edit=partial(resized, factor=2)),
    "Half the size, quality 30": partial(resave, edit=partial(resized, factor=0.5), quality=30),
    "Sharpened": partial(resave, edit=lambda picture: picture.filter(ImageFilter.UnsharpMask(1, 80, 2))),
    "15% brighter": partial(resave, edit=lambda picture: ImageEnhance.Brightness(picture).enhance(1.15)),
    "15% darker": partial(resave, edit=lambda picture: ImageEnhance.Brightness(picture).enhance(0.85)),
    "Cropped by 5%": partial(resave, edit=partial(cropped, share=0.05)),
}
CLIPS: dict[str, Alteration] = {
    "MP3, 32 kbit/s": partial(encode, suffix=".mp3", flags="-b:a 32k"),
    "MP3, 16 kbit/s at 11 kHz": partial(encode, suffix=".mp3", flags="-b:a 16k -ar 11025"),
    "Vorbis, lowest quality": partial(encode, suffix=".ogg", flags="-q:a -1"),
    "Opus, 24 kbit/s": partial(encode, suffix=".opus", flags="-b:a 24k"),
    "Stereo at 44 kHz, 10 dB quieter": partial(encode, suffix=".wav", flags="-ac 2 -ar 44100 -af volume=-10dB"),
}


def measure_copies(
    name: str,
    originals: Sequence[Path],
    alterations: dict[str, Alteration],
    n_copies: int,
    medium: Images | Tracks,
    folder: Path,
) -> str:
    """Search the originals and all the copies at once. No original is copied twice."""
    chosen = np.random.default_rng(0).permutation(len(originals))[: len(alterations) * n_copies]
    copied = chosen.reshape(len(alterations), n_copies)
    folder.mkdir()
    paths = list(originals)
    for alter, rows in zip(alterations.values(), copied, strict=True):
        paths += [alter(originals[row], folder / str(row)) for row in rows]
    items = [file_item(path, path.parent, Sources()) for path in paths]
    recipe = medium.recipe(Settings(features="classic"))
    medium.fill_store(Dataset(items), recipe, folder, show_progress)
    sets = find_near_copies(items, medium.likeness(), medium.feature_store(recipe, folder).preview, show_progress)

    found = sets[len(originals) :].reshape(copied.shape) == sets[copied]
    results = "; ".join(f"{kind}: {hits.sum()}" for kind, hits in zip(alterations, found, strict=True))
    sizes = Counter(sets[: len(originals)])
    merged = [number for number, size in sizes.items() if size > 1]
    for number in merged:
        print("Merged:", *(path.name for path, own in zip(originals, sets, strict=False) if own == number))
    n_merged = sum(sizes[number] for number in merged)
    return f"- {name}, of {n_copies} each. {results}. Of {len(originals):,} originals, {n_merged} were joined."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds photo_tagging/ and music/")
    data = parser.parse_args().data
    photos = sorted((data / "photo_tagging" / "corel5k" / "images").glob("*.jpg"))
    clips = sorted((data / "music" / "game_soundtracks" / "audio").rglob("*.ogg"))
    if not photos or not clips:
        parser.error(f"{data} lacks photo_tagging/corel5k or music/game_soundtracks")
    with tempfile.TemporaryDirectory() as folder:
        of_photos = measure_copies("Corel5k", photos, PHOTOS, 400, Images(), Path(folder) / "photos")
        of_clips = measure_copies("Game soundtracks", clips, CLIPS, 40, Tracks(), Path(folder) / "clips")
    publish("copies", f"{of_photos}\n{of_clips}")


if __name__ == "__main__":
    main()

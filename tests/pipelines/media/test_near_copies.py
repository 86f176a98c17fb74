"""Files that were resized, saved again or encoded again are marked as copies, and look-alikes are not."""

import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile
import soxr
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from pipelines._progress import quietly
from pipelines.datasets.dataset import Dataset, file_item
from pipelines.encoders.faces.cascades import FRAMING
from pipelines.encoders.faces.recipes import CLASSIC as FACES
from pipelines.encoders.images.recipes import LAYOUT, choose_image_recipe
from pipelines.io.sources import Sources
from pipelines.media.audio import MUSIC, Tracks
from pipelines.media.faces import Faces
from pipelines.media.images import Images
from pipelines.media.medium import extract_features
from pipelines.pose_estimation.reading import PosedImages
from tests.media import write_tune
from tests.photos import write_photos

CLASSIC = choose_image_recipe("classic", "")


def scene(seed):
    random = np.random.default_rng(seed)
    coarse, fine = (
        Image.fromarray(random.integers(256, size=(cells, cells, 3), dtype=np.uint8)).resize((160, 120))
        for cells in (4, 24)
    )
    return Image.blend(coarse, fine, 0.3)


def extract(folder, medium=None, recipe=CLASSIC, labelled=True):
    paths = sorted(path for path in folder.rglob("*.*") if path.suffix != ".safetensors")
    items = [file_item(path, folder, Sources()) for path in paths]
    for item in items:
        item.label = item.id if labelled else None
    extract_features(medium or Images(), Dataset(items), recipe, cache=folder / "cache", track=quietly)
    return items


def sets_of_copies(items):
    leaders = {item.copy_of for item in items} - {""}
    return sorted([item.id for item in items if item.copy_of == leader] for leader in leaders)


@pytest.mark.parametrize(
    ("medium", "recipe"),
    [
        (Images(), CLASSIC),
        (PosedImages(), LAYOUT),
        (Faces(), FACES | {"faces": "crops", "framing": list(FRAMING)}),
    ],
)
def test_altered_photos_join_their_original(medium, recipe, tmp_path):
    photo = scene(0)
    photo.save(tmp_path / "a.png")
    photo.save(tmp_path / "b.jpg", quality=30)
    photo.resize((80, 60)).save(tmp_path / "c.webp")
    photo.filter(ImageFilter.SHARPEN).save(tmp_path / "d.jpg")
    ImageEnhance.Brightness(photo).enhance(1.15).save(tmp_path / "e.jpg")
    scene(1).save(tmp_path / "other.png")
    (tmp_path / "damaged.png").write_text("no picture")
    items = extract(tmp_path, medium, recipe)
    assert sets_of_copies(items) == [["a.png", "b.jpg", "c.webp", "d.jpg", "e.jpg"]]
    assert len({item.digest for item in items}) == len(items)
    assert items[0].copy_of in {item.digest for item in items if item.copy_of}


def test_exact_copies_share_a_digest_and_a_set(tmp_path):
    scene(0).save(tmp_path / "a.png")
    scene(0).save(tmp_path / "b.bmp")
    scene(0).save(tmp_path / "c.jpg")
    shutil.copy(tmp_path / "c.jpg", tmp_path / "d.jpg")
    a, b, c, d = extract(tmp_path)
    assert a.digest == b.digest != c.digest == d.digest
    assert a.copy_of == b.copy_of == c.copy_of == d.copy_of == min(a.digest, c.digest)


def test_more_copies_than_candidates_make_one_set(tmp_path):
    for quality in range(30, 100):
        scene(0).save(tmp_path / f"{quality}.jpg", quality=quality)
    assert [len(names) for names in sets_of_copies(extract(tmp_path))] == [70]


def test_simple_pictures_that_look_alike_stay_apart(tmp_path):
    write_photos(tmp_path)
    for level in (0, 100, 110, 255):
        Image.new("RGB", (60, 40), (level,) * 3).save(tmp_path / f"blank{level}.png")
    for name, colour, emblem in (("a", "red", False), ("b", "red", True), ("c", (0, 130, 0), False)):
        flag = Image.new("RGB", (120, 80), "white")
        ImageDraw.Draw(flag).rectangle((0, 0, 40, 80), colour)
        if emblem:
            ImageDraw.Draw(flag).ellipse((70, 35, 78, 43), "black")
        flag.save(tmp_path / f"flag_{name}.png")
    assert sets_of_copies(extract(tmp_path)) == []


def test_a_slow_fade_is_not_chained_into_one_set(tmp_path):
    for frame in range(60):
        Image.blend(scene(0), scene(1), frame / 59).save(tmp_path / f"{frame:02}.bmp")
    items = extract(tmp_path)
    sizes = Counter(item.copy_of or item.digest for item in items)
    assert 1 < max(sizes.values()) < 40
    assert items[0].copy_of != items[-1].copy_of


def test_items_without_labels_are_not_searched(tmp_path):
    scene(0).save(tmp_path / "a.png")
    scene(0).save(tmp_path / "b.jpg")
    assert sets_of_copies(extract(tmp_path, labelled=False)) == []


@pytest.mark.slow
def test_a_tune_encoded_again_joins_its_original(tmp_path):
    sound, rate = soundfile.read(write_tune(tmp_path / "a.wav", "Reed", 0, rate=44_100, channels=2))
    soundfile.write(tmp_path / "b.mp3", sound, rate, compression_level=0.95, bitrate_mode="CONSTANT")
    soundfile.write(tmp_path / "c.ogg", 0.3 * soxr.resample(sound[:, 0], rate, 16_000), 16_000, compression_level=1)
    soundfile.write(tmp_path / "d.flac", np.pad(sound[:, 0], (1_105, 0)), rate)  # an encoder's delay
    soundfile.write(tmp_path / "reversed.wav", sound[::-1], rate)  # the same spectrum
    write_tune(tmp_path / "other.wav", "Reed", 1)
    assert sets_of_copies(extract(tmp_path, Tracks(), MUSIC)) == [["a.wav", "b.mp3", "c.ogg", "d.flac"]]

"""Pictures, sound and video as devices and editors leave them."""

import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from pipelines.io.images import read_image
from pipelines.io.sounds import RATE, read_excerpts
from pipelines.io.videos import read_frames
from tests.media import write_tune, write_video
from tests.photos import draw
from tests.reading import read_whole

PICTURE = draw("red", "bars", 0).quantize(64).convert("RGB")


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.tif"])
def test_an_animation_gives_its_first_frame(name, tmp_path):
    PICTURE.save(tmp_path / name, save_all=True, append_images=[draw("blue", "bars", 1)], lossless=True)
    assert_array_equal(read_image(tmp_path / name), PICTURE)


def test_palettes_cmyk_and_a_wrong_extension(tmp_path):
    PICTURE.quantize(64).save(tmp_path / "palette.JPG", "PNG")
    PICTURE.convert("CMYK").save(tmp_path / "print.jpg", quality=100, subsampling=0)
    PICTURE.save(tmp_path / "bad exif.jpg", quality=100, subsampling=0, exif=b"Exif\0\0not a directory")
    for path in tmp_path.iterdir():
        assert_allclose(np.asarray(read_image(path), int), PICTURE, atol=5)


@pytest.mark.parametrize(("name", "order"), [("a.tif", ">u2"), ("a.tif", "<u2"), ("a.pgm", "<u2")])
def test_sixteen_bits_in_either_byte_order(name, order, tmp_path):
    grey = PICTURE.convert("L")
    Image.fromarray((np.asarray(grey, int) * 257).astype(order)).save(tmp_path / name)
    assert_array_equal(read_image(tmp_path / name), grey.convert("RGB"))


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    return path


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".mp3"])
def test_sound_that_is_cut_off_keeps_its_beginning(suffix, tmp_path):
    whole = read_excerpts(path := write_tune(tmp_path / f"a{suffix}", "Reed", 0, seconds=5))[0]
    (part,) = read_excerpts(cut(path, 0.7))
    assert 2 * RATE < len(part) < 4 * RATE
    assert_allclose(part[:RATE], whole[:RATE], atol=1e-3)


@pytest.mark.parametrize("rate", [8000, 37_913])
def test_an_odd_rate_keeps_length_and_pitch(rate, tmp_path):
    usual, odd = (read_excerpts(write_tune(tmp_path / "a.wav", "Flute", 0, rate=one))[0] for one in (RATE, rate))
    assert abs(len(odd) - len(usual)) <= 2
    assert np.corrcoef(usual[: 2 * RATE], odd[: 2 * RATE])[0, 1] > 0.95


@pytest.mark.slow  # a fresh librosa compiles its kernels
@pytest.mark.parametrize("rate", [8000, RATE, 37_913, 44_100, 48_000])
def test_sound_is_resampled_to_librosas_very_numbers(rate, tmp_path):
    import librosa
    import soundfile

    for extra in range(3):  # the length is rounded up
        sound = np.random.default_rng(0).uniform(-1, 1, 2 * rate + extra).astype(np.float32)
        soundfile.write(tmp_path / "a.wav", sound, rate, subtype="FLOAT")
        (excerpt,) = read_excerpts(tmp_path / "a.wav")
        assert_array_equal(excerpt, librosa.resample(sound, orig_sr=rate, target_sr=RATE), strict=True)


def test_a_video_that_is_cut_off_keeps_its_beginning(tmp_path):
    whole = list(read_frames(path := write_video(tmp_path / "a.avi", ["walk"], 0)))
    part = list(read_frames(cut(path, 0.6)))
    assert 15 < len(part) < len(whole)
    assert_array_equal(part[:15], whole[:15])


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg writes the sample")
def test_a_variable_frame_rate_keeps_time(tmp_path):
    whole = np.array(list(read_frames(path := write_video(tmp_path / "a.avi", ["walk"], 0))), int)
    thinned = ["-vf", r"select=gte(n\,20)+not(mod(n\,4))", "-vsync", "vfr", "-c:v", "ffv1", tmp_path / "b.mkv"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", path, *thinned], check=True)
    frames = np.array(list(read_frames(tmp_path / "b.mkv")), int)
    assert abs(len(frames) - len(whole)) <= 1
    assert [np.abs(whole - frames[n]).sum(axis=(1, 2, 3)).argmin() for n in (8, 25, 35)] == [8, 25, 35]


def test_equal_titles_make_one_track_only_on_one_album(tmp_path):
    tags = [("Rain", "Live"), ("rain", "Live"), ("Rain", "Studio"), ("Track 01", "Live"), ("Track 01", "Live")]
    for seed, (title, album) in enumerate(tags):
        write_tune(tmp_path / f"A/{seed}.flac", "Reed", seed, seconds=0.1, title=title, album=album)
    for seed in (7, 8, 9):
        write_tune(tmp_path / f"B/{seed}.flac", "Reed", seed, seconds=0.1, title="Suite", tracknumber=str(seed))
    items = read_whole("music_similarity", tmp_path, label_column="artist").items
    keys, groups = [item.content["key"] for item in items], [item.group for item in items]
    assert list(map(keys.index, keys)) == [0, 0, 2, 3, 4, 5, 6, 7]
    assert list(map(groups.index, groups[:5])) == [0, 0, 0, 3, 4]  # two releases may hold one recording

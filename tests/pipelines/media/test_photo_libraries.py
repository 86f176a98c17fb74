"""Photos as phones, photo managers and network drives leave them."""

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

import pipelines
from pipelines._errors import UnreadableItem
from pipelines.io.images import read_image
from pipelines.io.sources import Sources, unchanged
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import KeywordLists
from tests.photos import draw, packet, write_list, write_photos
from tests.reading import read_photos


def tags_in(folder, exclude=(), **flags):
    return {item.id: item.label for item in read_photos(folder, Sources(exclude=exclude), **flags).items}


@pytest.mark.parametrize(("name", "kind"), [("a.HEIC", "HEIF"), ("a.avif", "AVIF"), ("from a phone.jpg", "HEIF")])
def test_heic_and_avif_are_read_upright_with_their_keywords(name, kind, tmp_path):
    pillow_heif.register_heif_opener()
    upright, exif = Image.linear_gradient("L").resize((64, 96)).convert("RGB"), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright.rotate(90, expand=True).save(tmp_path / name, kind, exif=exif.tobytes(), xmp=packet(["sea"]).encode())
    assert np.abs(np.asarray(read_image(tmp_path / name), float) - np.asarray(upright)).mean() < 3
    assert tags_in(tmp_path) == {name: ["sea"]}


def test_a_raw_file_is_never_taken_for_its_thumbnail(tmp_path):
    for name in ("a.jpg", "a.NEF", "lone.dng"):
        draw("red", "bars", 0).save(tmp_path / name, "JPEG" if name == "a.jpg" else "TIFF")
    (tmp_path / "a.xmp").write_text(packet(["sea"]))
    dataset = read_photos(tmp_path)
    assert [(item.id, item.label) for item in dataset.items] == [("a.jpg", ["sea"])]
    assert [name for name, _ in dataset.skipped] == ["lone.dng"]
    with pytest.raises(UnreadableItem, match="raw"):
        read_image(tmp_path / "lone.dng")


@pytest.mark.parametrize("depth", [8, 10, 12, 14, 16])
def test_a_deep_picture_has_its_full_range(depth, tmp_path):
    shades = np.tile(np.arange(256), (8, 1))
    Image.fromarray((shades / 255 * (2**depth - 1)).astype(np.uint16)).save(tmp_path / "deep.png")
    assert np.abs(np.asarray(read_image(tmp_path / "deep.png"))[..., 0] - shades).max() <= 1


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        (
            (["changed", "darktable", "jpg", "format", "moss"], ["darktable|changed", "darktable|format|jpg", "moss"]),
            ["moss"],
        ),
        ((["changed"], ["darktable|changed", "Life|changed"]), ["Life|changed"]),
        ((["darktable|exported"], []), []),
        (([], ["darktable|exported", "Places|Coast"]), ["Places|Coast"]),
        (([], [], ["Places/Coast", "darktable/exported", "boat"]), ["Places|Coast", "boat"]),
    ],
)
def test_keywords_are_the_owners_in_whichever_list(lists, expected):
    assert KeywordLists(Packet.to_read(packet(*lists))).tags() == expected


def test_bins_and_excluded_files_are_passed_over_even_if_listed(tmp_path):
    folders = ("trip", "#recycle/trip", "@Recycle", "#snapshot/1", "Scans/old", "trip/[draft]")
    for folder in folders:
        write_photos(tmp_path / folder, 1)
        (tmp_path / folder / "p000.txt").write_text("sea")
    assert list(tags_in(tmp_path)) == ["Scans/old/p000.png", "trip/[draft]/p000.png", "trip/p000.png"]
    write_list(tmp_path / "tags.csv", {"Scans/old/p000.png": ["paper"]})
    for patterns in (["scans/*", "trip/[draft]"], ["./Scans/", "*draft*"], ["Scans\\old", "trip/*/*.png"]):
        assert list(tags_in(tmp_path, patterns)) == ["trip/p000.png"]

    sources = Sources(exclude=["scans"])
    read_photos(tmp_path, sources)
    write_photos(tmp_path / "Scans/new", 1)
    assert unchanged(sources.state)


def test_a_date_of_zeros_is_a_missing_date(tmp_path):
    for name, date in {
        "dated.jpg": "2024:03:10 12:00:00",
        "zeros.jpg": "0000:00:00 00:00:00",
        "blank.jpg": "    :  :  ",
    }.items():
        exif = Image.Exif()
        exif[ExifTags.Base.DateTime] = date
        draw("red", "bars", 0).save(tmp_path / name, exif=exif, xmp=packet(["sea"]).encode())
    dataset = read_photos(tmp_path, split="time")
    assert [item.id for item in dataset.items] == ["dated.jpg"]
    assert {reason for _, reason in dataset.skipped} == {"it has no date, which --split time needs"}


def test_a_photo_whose_keywords_were_edited_replaces_its_entry(finished, tmp_path):
    model = pipelines.load(finished.model)
    for tag, seed in (("first", 700), ("second", 700), ("another picture", 701)):
        draw("red", "bars", seed).save(tmp_path / "photo.jpg", xmp=packet([tag]).encode())
        model.add(tmp_path)
    gallery = model._contents.predictor.gallery
    assert [gallery.classes[code] for code in gallery.labels[45:].indices] == ["second", "another picture"]

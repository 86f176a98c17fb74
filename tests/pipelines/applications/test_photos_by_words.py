"""Finding photos by words, under a network that has a tower for each."""

import shutil
from types import SimpleNamespace

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import ExifTags, Image

import pipelines
from pipelines import InputError
from pipelines.encoders.images.recipes import choose_image_recipe, image_encoder
from pipelines.io.images import read_image
from tests.photos import COLOURS, ONE_CANDIDATE, PATTERNS, draw
from tests.towers import save_tiny_towers

N_PHOTOS, N_TAGGED = 30, 24
NAMES = [
    f"{('trips/Coast', 'trips/Alps', 'home')[n % 3]}/p{chr(97 + n % 26)}{'x' * (n // 26)}.jpg" for n in range(N_PHOTOS)
]
REX = NAMES[:24:5]


def write_photo(path, number, year=None):
    exif = Image.Exif()
    if year:
        exif[ExifTags.Base.DateTime] = f"{year}:12:31 23:59:59"
    path.parent.mkdir(parents=True, exist_ok=True)
    draw(list(COLOURS)[number % 3], PATTERNS[number // 3 % 3], number).save(path, exif=exif)


def direct_cosines(parts, paths, phrase, **padding):
    """By the network's own forward pass."""
    import torch

    network, processor, tokenizer = parts
    pixels = processor([read_image(path) for path in paths], return_tensors="pt")["pixel_values"]
    with torch.inference_mode():
        outputs = network(tokenizer([phrase], return_tensors="pt", **padding)["input_ids"], pixels)
    return (outputs.image_embeds @ outputs.text_embeds[0]).numpy()


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    parts = save_tiny_towers(folder / "net")
    for number, name in enumerate(NAMES):
        write_photo(folder / "photos" / name, number, (2023, 2024, None, None)[number % 4])
    tags = [f"hue {n % 3}; {'Pets|Rex' if name in REX else 'nobody'}" for n, name in enumerate(NAMES[:N_TAGGED])]
    pd.DataFrame({"image": NAMES[:N_TAGGED], "tags": tags}).to_csv(folder / "photos/tags.csv", index=False)
    flags = {"data": folder / "photos", "backbone": folder / "net", "out": folder / "out", **ONE_CANDIDATE}

    def cosines(phrase, names=NAMES):
        paths = [folder / "photos" / name for name in names]
        return pd.Series(direct_cosines(parts, paths, phrase, padding="max_length", max_length=8), names)

    return SimpleNamespace(folder=folder, model=pipelines.run("photo_tagging", **flags).model, cosines=cosines)


def scores(model, phrase, **options):
    return model.search(phrase, top_k=100, **options).set_index("item")["score"]


@pytest.mark.parametrize(("kind", "padding"), [("siglip", {"padding": "max_length", "max_length": 8}), ("clip", {})])
def test_the_towers_give_the_networks_own_cosines(kind, padding, tmp_path):
    parts, paths = save_tiny_towers(tmp_path / "net", kind), [tmp_path / f"{n}.jpg" for n in range(4)]
    for number, path in enumerate(paths):
        write_photo(path, number)
    encoder = image_encoder(choose_image_recipe("auto", str(tmp_path / "net")) | {"layers": "middle"})
    features = encoder.encode([read_image(path) for path in paths])
    found = features.vectors[:, : features.blocks[0]] @ encoder.encode_words(["RED Stripes"])[0]
    assert_allclose(found, direct_cosines(parts, paths, "red stripes", **padding), atol=1e-5)
    assert features.blocks[1:] == [16] * 3


def test_words_rank_all_photos_tagged_or_not(library):
    found = scores(pipelines.load(library.model), "on the beach")
    assert found.is_monotonic_decreasing
    assert_allclose(found[NAMES], library.cosines("on the beach"), atol=1e-5)


def test_a_tag_that_the_phrase_names_raises_its_photos_and_is_kept_from_the_network(library):
    model, cosines = pipelines.load(library.model), library.cosines("on the beach")
    raised = (scores(model, "Rex on the beach")[NAMES] - cosines) / (2 * cosines.std(ddof=0))
    assert_allclose(raised[REX], 1, atol=1e-3)
    assert raised.drop(REX).between(-1e-3, 0.9).all()
    assert_allclose(scores(model, "Rexford")[NAMES], library.cosines("rexford"), atol=1e-5)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"folder": "trips/coast"}, NAMES[::3]),
        ({"folder": "trips/"}, NAMES[::3] + NAMES[1::3]),
        ({"folder": "trip"}, []),
        ({"year": 2024}, NAMES[1::4]),
        ({"year": [2023], "folder": "home"}, NAMES[8::12]),
        ({"tag": "rex"}, REX),
        ({"tags": "Pets"}, REX),
    ],
)
def test_where_keeps_a_folder_a_year_or_a_tag(library, where, expected):
    assert sorted(scores(pipelines.load(library.model), "beach", where=where).index) == sorted(expected)


def test_added_photos_are_found_and_removed_ones_are_not(library, tmp_path):
    write_photo(tmp_path / "more/new.jpg", 77, 2030)
    (tmp_path / "more/new.txt").write_text("Pets|Rex, hue 1")
    pipelines.load(library.model).add(tmp_path / "more").remove(NAMES[-1]).save(tmp_path / "model")
    model = pipelines.load(tmp_path / "model")
    assert set(scores(model, "beach").index) == {*NAMES[:-1], "new.jpg"}
    found = scores(model, "beach", where={"year": 2030})
    assert_allclose(found, library.cosines("beach", [tmp_path / "more/new.jpg"]), atol=1e-5)


def test_a_folder_without_labels_gives_a_model_to_search(library, tmp_path):
    (tmp_path / "flat").mkdir()
    for name in NAMES:
        shutil.copy(library.folder / "photos" / name, tmp_path / "flat")
    result = pipelines.run(
        "image_retrieval", data=tmp_path / "flat", backbone=library.folder / "net", out=tmp_path / "out"
    )
    assert (result.metrics["verdict"], result.metrics["results"]) == ("unlearned", {})
    assert "No image has a class" in result.report.read_text(encoding="utf-8")
    model, best = pipelines.load(result.model), library.cosines("beach").idxmax()
    assert model.search("beach")["item"][0] == best.rpartition("/")[2]
    assert len(model.search(like="pa.jpg", top_k=100)) == N_PHOTOS - 1
    assert model.predict(library.folder / "photos" / NAMES[1])["prediction"][0] == "pb.jpg"


def test_features_that_know_no_words_say_so(finished):
    with pytest.raises(InputError, match=r"know no words.*--backbone"):
        pipelines.load(finished.model).search("beach")


def test_a_network_without_its_tokenizer_is_named(tmp_path):
    save_tiny_towers(tmp_path)
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(InputError, match="no tokenizer"):
        image_encoder(choose_image_recipe("auto", str(tmp_path))).encode_words(["beach"])

"""Two copies of one item stay on one side of every split."""

import shutil

import pandas as pd
import pytest
import soundfile

from pipelines._progress import quietly
from pipelines.activity_recognition import ActivityRecognition
from pipelines.datasets.dataset import GALLERY, Dataset, Item, file_item
from pipelines.datasets.examples import item_groups
from pipelines.domain_adaptation import DomainAdaptation
from pipelines.encoders.images.recipes import choose_image_recipe
from pipelines.face_verification import FaceVerification
from pipelines.io.sources import Sources
from pipelines.media.audio import MUSIC, Tracks
from pipelines.media.images import Images
from pipelines.media.medium import extract_features
from pipelines.media.recordings import RECORDINGS, Recordings
from pipelines.music_similarity import MusicSimilarity
from pipelines.photo_tagging import PhotoTagging
from pipelines.text_retrieval import TextRetrieval
from pipelines.training.reading import read_dataset
from tests.media import write_signals, write_tune
from tests.photos import draw


@pytest.mark.parametrize(
    ("task", "suffix"),
    [
        (PhotoTagging, "jpg"),
        (FaceVerification, "jpg"),
        (MusicSimilarity, "wav"),
        (ActivityRecognition, "mp4"),
        (TextRetrieval, "txt"),
    ],
)
def test_copies_under_other_names_and_labels_stay_together(task, suffix, tmp_path):
    names = [f"class {n // 4}/{n}.{suffix}" for n in range(64)]
    copies = {name: names[n + 8] for n, name in enumerate(names[:56]) if n % 16 < 8}
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"the words of {name}")
    for original, copy in copies.items():
        shutil.copy(tmp_path / original, tmp_path / copy)
        if suffix == "txt":
            (tmp_path / copy).write_text((tmp_path / copy).read_text().replace(" ", "\r\n"), encoding="utf-16")
    if task is PhotoTagging:
        pd.DataFrame({"image": names, "tags": [f"tag{n // 4}" for n in range(64)]}).to_csv(tmp_path / "tags.csv")
    application = task(data=tmp_path).configured
    dataset = read_dataset(application)
    for fold in application.problem.split(dataset, application.settings).folds:
        for sides in ((fold.train, fold.test), *fold.inner):
            for rows in sides:
                ids = {dataset.items[row].id for row in rows}
                assert ids and all((original in ids) == (copy in ids) for original, copy in copies.items())


def groups_by_features(folder, medium, recipe):
    items = [file_item(path, folder, Sources()) for path in sorted(folder.iterdir())]
    assert len(set(item_groups(items))) == len(items)
    extract_features(medium, Dataset(items), recipe, cache=folder / "cache", track=quietly)
    return [list(groups).index(group) for groups in [item_groups(items)] for group in groups]


def test_a_picture_in_another_format_or_with_other_metadata(tmp_path):
    picture = draw("red", "bars", 0)
    for name, how in {"a.png": {}, "b.bmp": {}, "c.jpg": {}, "d.jpg": {"comment": "tagged"}}.items():
        picture.save(tmp_path / name, **how)
    draw("red", "bars", 1).save(tmp_path / "e.png")
    assert groups_by_features(tmp_path, Images(), choose_image_recipe("classic", "")) == [0, 0, 2, 2, 4]


def test_a_sensors_table_saved_another_way(tmp_path):
    pd.read_csv(write_signals(tmp_path / "a.csv", ["walk"], 0)).to_csv(tmp_path / "b.csv", sep=";", decimal=",")
    write_signals(tmp_path / "c.csv", ["walk"], 1)
    recipe = RECORDINGS | {"medium": "sensors", "channels": list("xyz"), "rate": 50, "window": 2}
    assert groups_by_features(tmp_path, Recordings(), recipe) == [0, 0, 2]


@pytest.mark.slow
def test_a_tune_in_another_lossless_format(tmp_path):
    soundfile.write(tmp_path / "b.flac", *soundfile.read(write_tune(tmp_path / "a.wav", "Reed", 0), dtype="int16"))
    write_tune(tmp_path / "c.wav", "Reed", 1)
    assert groups_by_features(tmp_path, Tracks(), MUSIC) == [0, 0, 2]


def test_a_target_image_that_the_source_holds_is_never_tested():
    target = [Item(f"target/{n}", "ab"[n % 2], digest=str(n)) for n in range(20)]
    dataset = Dataset([*target, Item("source/x", "a", digest="4", split=GALLERY)])
    application = DomainAdaptation(target="elsewhere", source="elsewhere").configured
    split = application.problem.split(dataset, application.settings)
    tested = {row for fold in split.folds for rows in (fold.test, *(b for _, b in fold.inner)) for row in rows}
    assert tested == set(range(20)) - {4}

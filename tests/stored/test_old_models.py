"""Models saved in each format version open, and answer as they did."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mlcore
import pipelines
from pipelines import InputError
from pipelines.workflow.registry import APPLICATIONS
from tests.examples import NEW_LABEL, TARGETS, write_labelled
from tests.stored.write import MODELS, answers

HERE = Path(__file__).parent
FOLDERS = sorted(path.parent for path in HERE.glob("version*/*/model"))


def named(path):
    return str(path.relative_to(HERE).with_suffix(""))


@pytest.mark.parametrize("path", sorted(HERE.glob("version*/mlcore/*.safetensors")), ids=named)
def test_an_estimator_answers_as_it_did(path):
    record = json.loads((path.parent / "answers.json").read_text())
    assert_allclose(answers(mlcore.load(path), np.array(record["rows"])), record[path.stem], rtol=1e-5, atol=1e-6)


def items_of(folder):
    (items,) = (folder / "items").iterdir()
    return items


def saved_again(model, path):
    model.save(path)
    return pipelines.load(path)


@pytest.mark.parametrize("folder", [*FOLDERS, *sorted(HERE.glob("version*/further/*"))], ids=named)
def test_a_model_answers_as_it_did_and_so_after_saving(folder, tmp_path):
    model, expected = pipelines.load(folder / "model"), pd.read_csv(folder / "answers.csv")
    found = model.predict(items_of(folder), top_k=2)
    written = pd.read_csv(io.StringIO(found.to_csv(index=False)))
    if "path" in expected:  # of tracks, which an answer now gives from the root
        written["path"] = [path[-len(stored) :] for path, stored in zip(written["path"], expected["path"], strict=True)]
    # Releases add columns, and their decoders differ a little.
    pd.testing.assert_frame_equal(written[expected.columns], expected, rtol=1e-2, atol=1e-2)
    again = saved_again(model, tmp_path / "again")
    pd.testing.assert_frame_equal(again.predict(items_of(folder), top_k=2), found)


@pytest.mark.parametrize("folder", FOLDERS, ids=named)
def test_a_model_takes_more_items(folder, tmp_path):
    model, items = pipelines.load(folder / "model"), items_of(folder)
    known, gallery, before = model.tags, model._contents.predictor.gallery, model.predict(items, top_k=2)
    model.add(write_labelled(model.application, items, tmp_path / "more"))
    grown = model._contents.predictor.gallery
    assert len(grown) > len(gallery)
    assert_array_equal(grown.points[: len(gallery)], gallery.points)
    assert model.tags == (known if model.application in TARGETS else [*known, NEW_LABEL])
    after = model.predict(items, top_k=2)
    # Clusters stay in place, and a track is never recommended for itself.
    is_unmoved = after[["prediction", "score"]].equals(before[["prediction", "score"]])
    assert is_unmoved == (model.application in ("clustering", "music_similarity"))
    pd.testing.assert_frame_equal(saved_again(model, tmp_path / "grown").predict(items, top_k=2), after)


def test_every_kind_has_a_stored_model():
    kinds = [name for name in mlcore.__all__ if hasattr(getattr(mlcore, name), "get_params")]
    lacking = [name for name in kinds if not list(HERE.glob(f"version*/mlcore/{name}[-.]*"))]
    lacking += [name for name in APPLICATIONS if not (MODELS / name).is_dir()]
    assert lacking == [], "Add them: python -m tests.stored.write"


@pytest.mark.parametrize("folder", FOLDERS, ids=named)
def test_a_model_is_searched_and_gives_up_items(folder, tmp_path):
    model = pipelines.load(folder / "model")
    contents = model._contents
    first = (contents.predictor.gallery or contents.others or contents.predictor.source).ids[0]
    if model.application in ("clustering", "domain_adaptation") and not (
        contents.others or contents.predictor.gallery.points.size
    ):
        with pytest.raises(InputError, match="Train it again"):  # earlier formats did not keep the items' points
            model.search(like=first)
        return
    nearest, second = model.search(like=first, top_k=2)["item"]
    assert first not in (nearest, second)
    smaller = saved_again(model.remove(nearest), tmp_path / "smaller")
    assert smaller.search(like=first, top_k=1)["item"].tolist() == [second]


def test_a_model_that_tags_by_name_answers_as_it_did():
    folder = Path(__file__).parent / "version3/by_name/photo_tagging"
    model = pipelines.load(folder / "model", backbone=str(folder / "network"))
    found, expected = model.predict(next((folder / "items").iterdir()), top_k=2), pd.read_csv(folder / "answers.csv")
    assert list(found["prediction"]) == list(expected["prediction"])
    assert found[["score", "probability"]].to_numpy() == pytest.approx(expected[["score", "probability"]], abs=1e-3)
    assert len(model.search("red", top_k=3)) == 3


def test_a_model_with_a_tuned_network_answers_as_it_did():
    folder = Path(__file__).parent / "version3/tuned/image_retrieval"
    model = pipelines.load(folder / "model", backbone=str(folder / "network"))
    found, expected = model.predict(folder / "items/marked", top_k=2), pd.read_csv(folder / "answers.csv")
    assert model.method == "Tuned network"
    assert list(found["prediction"]) == list(expected["prediction"])
    assert list(found["score"]) == pytest.approx(list(expected["score"]), abs=1e-3)

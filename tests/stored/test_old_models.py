"""Models saved in each format version open, and answer as they did."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mlcore
import pipelines
from pipelines.workflow.registry import APPLICATIONS
from tests.datasets import write
from tests.stored.write import MODELS, answers

HERE = Path(__file__).parent
FOLDERS = sorted(path.parent for path in HERE.glob("version*/*/model"))
NEW_LABEL = "added"
TARGETS = {"kernel_regression": {"price": 9}, "pose_estimation": {"right_hand": 89, "left_hand": 89}}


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


@pytest.mark.parametrize("folder", FOLDERS, ids=named)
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


def write_labelled(application, items, folder):
    """The items that the model is asked about, with a new label, in a form that `add` takes."""
    labels = TARGETS.get(application, {"tags" if application == "photo_tagging" else "label": NEW_LABEL})
    if items.suffix == ".jsonl":
        table = pd.read_json(items, lines=True)
    elif items.suffix == ".gct":
        table = pd.read_csv(items, sep="\t", skiprows=2, index_col="NAME").drop(columns="Description").T
        table, labels = table.reset_index(drop=True), {"tissue": NEW_LABEL}
    elif application in ("clustering", "kernel_regression", "ranking"):
        table = pd.read_csv(items)
    elif application == "table_classification":
        table, labels = pd.read_csv(items), {"Churn": NEW_LABEL}
    elif application in ("photo_tagging", "pose_estimation"):
        table = pd.DataFrame({"image": [str(path) for path in sorted(items.iterdir())]})
    else:
        (folder / NEW_LABEL).mkdir(parents=True)
        for path in items.rglob("*.*") if items.is_dir() else [items]:
            shutil.copy(path, folder / NEW_LABEL)
        return folder
    return write(table.assign(**labels), folder / "labelled.csv")


@pytest.mark.parametrize("folder", FOLDERS, ids=named)
def test_a_model_takes_more_items(folder, tmp_path):
    model, items = pipelines.load(folder / "model"), items_of(folder)
    known, gallery, before = model.tags, model._contents.predictor.gallery, model.predict(items, top_k=2)
    model.add(write_labelled(model.application, items, tmp_path / "more"))
    grown = model._contents.predictor.gallery
    assert len(grown) > len(gallery)
    assert_array_equal(grown.points[: len(gallery)], gallery.points)
    assert model.tags == (known if model.application in (*TARGETS, "clustering") else [*known, NEW_LABEL])
    after = model.predict(items, top_k=2)
    # Clusters stay in place, and a track is never recommended for itself.
    assert after.equals(before) == (model.application in ("clustering", "music_similarity"))
    pd.testing.assert_frame_equal(saved_again(model, tmp_path / "grown").predict(items, top_k=2), after)


def test_every_kind_has_a_stored_model():
    kinds = [name for name in mlcore.__all__ if hasattr(getattr(mlcore, name), "get_params")]
    lacking = [name for name in kinds if not list(HERE.glob(f"version*/mlcore/{name}[-.]*"))]
    lacking += [name for name in APPLICATIONS if not (MODELS / name).is_dir()]
    assert lacking == [], "Add them: python -m tests.stored.write"

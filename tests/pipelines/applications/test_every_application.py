"""What all the applications promise. Each is run once, and the tests share its model."""

import html
import shutil
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import luigi
import numpy as np
import pandas as pd
import pytest

import pipelines
from pipelines import InputError
from pipelines.training.verdict import judge
from pipelines.workflow.registry import APPLICATIONS
from pipelines.workflow.search import Search
from tests.examples import NEW_LABEL, TARGETS, write_example, write_labelled
from tests.serving import Client


@pytest.fixture(scope="module", params=APPLICATIONS)
def finished(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    flags, new_items = write_example(request.param, folder)
    result = pipelines.run(request.param, out=folder / "out", **flags)
    return SimpleNamespace(name=request.param, result=result, new_items=new_items)


@pytest.fixture
def model(finished):
    return pipelines.load(finished.result.model)


def known_ids(model):
    galleries = (model._contents.predictor.gallery, model._contents.others)
    return list(dict.fromkeys(name for gallery in galleries if gallery for name in gallery.ids))


def test_the_report_opens_with_the_verdict_on_the_figures(finished):
    metrics = finished.result.metrics
    learned, unlearned = (metrics["results"][metrics[side]][metrics["measure"]] for side in ("method", "baseline"))
    assert metrics["gain"]["mean"] == pytest.approx((learned - unlearned) * (1 if metrics["higher_is_better"] else -1))
    assert metrics["gain"]["ci95"][0] <= metrics["gain"]["mean"] <= metrics["gain"]["ci95"][1]
    page, verdict = html.unescape(finished.result.report.read_text(encoding="utf-8")), judge(metrics)
    purpose = import_module(f"pipelines.{finished.name}").__doc__
    places = [page.index(sentence) for sentence in (purpose, *verdict.opening, verdict.evidence, "Predict --model")]
    assert places == sorted(places)


def test_a_copy_of_the_model_gives_the_same_answers(finished, model, tmp_path):
    answers = model.predict(finished.new_items)
    assert [*answers.columns[:4], answers.columns[-1]] == ["item", "rank", "prediction", "score", "note"]
    assert answers["prediction"].notna().all()
    shutil.copytree(finished.result.model, tmp_path / "copy")
    copied = pipelines.load(tmp_path / "copy", cache_dir=tmp_path / "empty").predict(finished.new_items)
    pd.testing.assert_frame_equal(
        copied.drop(columns="path", errors="ignore"), answers.drop(columns="path", errors="ignore")
    )


def test_a_search_by_a_known_item_finds_all_the_others_in_order(model):
    first, *others = known_ids(model)
    found = model.search(like=first, top_k=10_000)
    assert list(found.columns) == ["rank", "item", "score"]
    assert sorted(found["item"]) == sorted(others)
    assert found["rank"].tolist() == list(range(1, len(others) + 1))
    assert found["score"].is_monotonic_decreasing and found["score"].nunique() > 1
    pd.testing.assert_frame_equal(model.search(like=first, top_k=3), found[:3])


def test_the_search_task_writes_what_the_model_finds(finished, model, tmp_path):
    first = known_ids(model)[0]
    task = Search(model=finished.result.model, like=first, top_k=3, csv=tmp_path / "found.csv")
    assert luigi.build([task], local_scheduler=True)
    written, expected = pd.read_csv(tmp_path / "found.csv", dtype={"item": str}), model.search(like=first, top_k=3)
    assert written["item"].tolist() == expected["item"].tolist()
    np.testing.assert_allclose(written["score"], expected["score"], atol=1e-3)


def test_a_removed_item_is_gone_and_the_rest_stay_as_they_were(finished, model, tmp_path):
    first = known_ids(model)[0]
    before = model.search(like=first, top_k=10_000)["item"].tolist()
    with pytest.raises(InputError, match=r"no item.*absent"):
        model.remove([before[0], "absent"])
    model.remove(before[:2]).save(tmp_path / "smaller")
    smaller = pipelines.load(tmp_path / "smaller")
    assert smaller.search(like=first, top_k=10_000)["item"].tolist() == before[2:]
    assert not set(before[:2]) & set(smaller.predict(finished.new_items, top_k=10_000)["prediction"])


def test_a_dataframe_is_added_and_found(finished, model, tmp_path):
    labelled, before = write_labelled(finished.name, finished.new_items, tmp_path / "more"), known_ids(model)
    if labelled.is_dir():
        label = {"music_similarity": "artist", "activity_recognition": "activity"}.get(finished.name, "label")
        frame = pd.DataFrame({"path": [str(path) for path in sorted(labelled.rglob("*.*"))], label: NEW_LABEL})
    else:
        frame = pd.read_json(labelled, lines=True) if labelled.suffix == ".jsonl" else pd.read_csv(labelled)
    model.add(frame).save(tmp_path / "grown")
    grown = pipelines.load(tmp_path / "grown")
    found = grown.search(like=before[0], top_k=10_000)["item"]
    added = set(found) - set(before)
    assert len(added) == len(frame)
    if finished.name not in (*TARGETS, "clustering"):
        assert set(grown.search(like=before[0], where={"label": NEW_LABEL})["item"]) == added


def test_the_server_answers_as_the_model_does_and_shows_its_items(finished, model):
    client, first = Client(finished.result.out), known_ids(model)[0]
    assert client.ask("search", like=first, top_k=3) == model.search(like=first, top_k=3).to_dict("records")
    assert sorted(client.listed()) == sorted(known_ids(model))
    card = client.ask("item", item=first)["card"]
    assert not card["media"] or client.get("/api/media", params={"item": first}).status_code == 200
    new = Path(finished.new_items)
    path = new if new.is_file() else min(one for one in new.rglob("*") if one.is_file() and one.stem != "labels")
    answers = client.post("/api/predict", files={"files": (path.name, path.read_bytes())}).json()
    assert [row["prediction"] for row in answers] == model.predict(path)["prediction"].tolist()


def test_a_review_of_classes_or_tags_learns_a_new_label(finished, model, tmp_path):
    out = shutil.copytree(finished.result.out, tmp_path / "out")
    client, first = Client(out), known_ids(model)[0]
    decided = [{"item": first, "label": NEW_LABEL, "decision": "accept"}]
    is_reviewed = (out / "review/suggestions.csv").exists()
    assert client.post("/api/decisions", json=decided).status_code == (200 if is_reviewed else 409)
    if is_reviewed:
        client.refit()
        assert NEW_LABEL in client.served.current().model.tags

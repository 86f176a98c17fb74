"""`model.search`: by words, by a new item, and among the items that a filter keeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pipelines
from pipelines import InputError
from tests.datasets import QUICK, classified, documents, split_at

TEXTS = documents(60).assign(year=2020 + np.arange(60) % 3, shelf=np.where(np.arange(60) % 2, "Top", "low"))
ROWS = classified(60)


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    return pipelines.run("text_retrieval", data=split_at(TEXTS, 44), out=tmp_path_factory.mktemp("out")).model


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    flags = {"out": tmp_path_factory.mktemp("out"), "method": "MLR", **QUICK["ranking"]}
    return pipelines.run("ranking", data=split_at(ROWS, 44), **flags).model


def test_words_find_what_predict_finds(texts):
    model, words = pipelines.load(texts), TEXTS["text"][7]
    found, answers = model.search(words, top_k=5), model.predict(query=words, top_k=5)
    assert found["item"].tolist() == answers["prediction"].tolist()
    assert found["item"][0] == TEXTS["id"][7]
    assert_allclose(found["score"], answers["score"], atol=1e-4)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"year": 2021}, "year == 2021"),
        ({"year": "2021", "Shelf": "top"}, "year == 2021 and shelf == 'Top'"),
        ({"year": [2020, 2022]}, "year != 2021"),
        ({"year": 1999}, "year == 1999"),
    ],
)
def test_a_filter_keeps_the_order_of_the_items_that_match(texts, where, kept):
    model, first = pipelines.load(texts), TEXTS["id"][0]
    everything, matching = model.search(like=first, top_k=100)["item"], set(TEXTS.query(kept)["id"])
    assert (
        model.search(like=first, top_k=5, where=where)["item"].tolist()
        == [one for one in everything if one in matching][:5]
    )


def test_added_items_bring_their_columns(texts):
    model = pipelines.load(texts).add(documents(2, seed=1).assign(year=2030))
    assert set(model.search(like=TEXTS["id"][0], where={"year": 2030})["item"]) == set(documents(2, seed=1)["id"])


def test_a_new_row_finds_its_nearest_by_brute_force(rows):
    model, new = pipelines.load(rows), classified(3, seed=1).drop(columns="label")[:1]
    distances = np.linalg.norm(model.embed(ROWS.drop(columns="label")) - model.embed(new), axis=1)
    assert model.search(like=new, top_k=5)["item"].tolist() == ROWS["id"][np.argsort(distances)[:5]].tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either a query"),
        ({"query": "red", "like": ROWS["id"][0]}, "either a query"),
        ({"query": "red"}, "cannot read words"),
        ({"like": "nobody"}, "'nobody' is neither"),
        ({"like": ROWS[:2]}, "one item"),
        ({"like": ROWS["id"][0], "where": {"colour": "red"}}, "no column 'colour'"),
        ({"like": ROWS["id"][0], "top_k": 0}, "top-k"),
    ],
)
def test_a_search_that_cannot_be_made_names_the_cause(rows, arguments, cause):
    with pytest.raises(InputError, match=cause):
        pipelines.load(rows).search(**arguments)


def test_the_last_item_cannot_be_removed(rows):
    with pytest.raises(InputError, match="nothing was removed"):
        pipelines.load(rows).remove(ROWS["id"])


def test_an_ignored_column_is_never_stored(tmp_path):
    def with_secrets(table):
        return table.assign(passport=[f"SECRET-{name}" for name in table["id"]])

    flags = {"ignore_columns": "passport", "method": "RCA", "out": tmp_path / "out"}
    result = pipelines.run("ranking", data=split_at(with_secrets(ROWS), 44), **flags)
    pipelines.load(result.model).add(with_secrets(classified(3, seed=1))).save(tmp_path / "grown")
    for folder in (result.model, tmp_path / "grown"):
        stored = b"".join(path.read_bytes() for path in folder.iterdir())
        assert ROWS["id"][0].encode() in stored and b"SECRET" not in stored

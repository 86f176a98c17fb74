"""The review learns from each decision, and from none to begin with."""

import numpy as np
import pandas as pd
import pytest

import pipelines
from pipelines.serve.background import Repeater
from tests.datasets import documents, write
from tests.end_to_end.processes import wait_until
from tests.photos import write_photos
from tests.serving import Client
from tests.towers import save_tiny_towers


def first_suggestions(client, items):
    return [next(iter(client.suggested(item)), None) for item in items]


def test_the_first_suggestions_are_the_runs(rows):
    listed = pd.read_csv(rows.out / "review/suggestions.csv").query("item == 'r0-70' and probability > 0")
    served = pd.DataFrame(Client(rows.out).ask("suggestions", item="r0-70"))
    assert list(served.columns) == list(listed.columns)
    assert served["prediction"].tolist() == listed["prediction"].tolist()
    assert served["probability"].tolist() == pytest.approx(listed["probability"].tolist(), abs=1e-4)
    assert served["similar_cases"][0] == listed["similar_cases"].iloc[0]


def test_a_new_tag_goes_at_once_to_similar_photos_and_to_no_others(library):
    client = Client(library.out)
    client.decide(("p027.png", "Rex", "accept"))
    alike, unlike = client.suggested("p036.png"), client.suggested("p031.png")
    assert library.truth["p036.png"] == library.truth["p027.png"]
    assert alike["Rex"] > 5 * unlike.get("Rex", 0)
    assert "Rex" not in client.suggested("p027.png")
    client.decide(("p000.png", "Rex", "reject"), ("p009.png", "Rex", "reject"), ("p031.png", "green", "reject"))
    assert client.suggested("p036.png").get("Rex", 0) < alike["Rex"]
    assert "green" in unlike and "green" not in client.suggested("p031.png")

    assert "Rex" not in client.served.current().model.tags
    client.refit()
    assert "Rex" in client.served.current().model.tags
    assert "green" not in client.suggested("p031.png")
    assert "Rex" not in pipelines.load(library.out).tags  # only a run changes the saved model


def test_a_refit_keeps_the_calibration_of_each_class_when_a_new_one_sorts_first(rows):
    client, items = Client(rows.out), rows.truth.index[100:130]
    client.decide(("r0-60", "a new class", "accept"))
    client.refit()
    assert client.served.current().model.tags == ["class 0", "class 1", "class 2", "a new class"]
    assert first_suggestions(client, items) == rows.truth[items].tolist()
    client.call("undo")
    assert first_suggestions(client, ["r0-60"]) == [rows.truth["r0-60"]]


@pytest.fixture
def messages(tmp_path):
    table = documents(160)
    table["text"] = [" ".join(word for word in text.split() if word[:5] != "theme") for text in table["text"]]
    flags = {"data": write(table.drop(columns="label"), tmp_path / "texts.csv"), "features": "classic"}
    return table.set_index("id")["label"], lambda: pipelines.run("text_classification", out=tmp_path / "out", **flags)


def test_from_no_labels_to_a_validated_model(messages):
    truth, run = messages
    result = run()
    client = Client(result.out)
    assert [topic["name"] for topic in client.ask("topics")] == [topic["name"] for topic in result.metrics["topics"]]
    assert len(set(truth[client.listed(view="topic", topic=0)[:10]])) == 1
    asked = []
    for _ in range(5):
        offered = client.ask("next", n=10)
        assert offered == client.ask("next", n=10)
        client.decide(*((row["item"], truth[row["item"]], "accept") for row in offered))
        asked += offered
        client.refit()
    assert (len({row["item"] for row in asked}), sum(row["drawn"] for row in asked)) == (50, 10)
    rest = truth.drop([row["item"] for row in asked])
    assert first_suggestions(client, rest.index) == rest.tolist()
    assert client.call("predict", {"texts": ["topic2x1 topic2x3 topic2x4 topic2x5 new"]})[0]["prediction"] == "class 2"

    result = run()
    assert "validation chose on 50 labels" in result.metrics["basis"] and result.metrics["results"] == {}
    listed = pd.read_csv(result.out / "review/suggestions.csv").query("rank == 1 and prediction != 'unknown'")
    assert len(listed) > 100 and (listed["prediction"] == rest[listed["item"]].to_numpy()).all()


@pytest.mark.parametrize("n_given", [0, 1, 5])
def test_a_table_starts_from_an_empty_column_of_classes(n_given, tmp_path):
    """The loud column is noise, so the suggestions are right only if the columns are scaled."""
    random, truth = np.random.default_rng(0), pd.Series(np.resize(["low", "middle", "high"], 150))
    sizes = truth.map({"low": 0, "middle": 1, "high": 2})
    table = pd.DataFrame({"id": "r" + truth.index.astype(str), "loud": random.normal(0, 1000, 150)})
    table = table.assign(size=sizes + random.normal(0, 0.05, 150), kind=sizes.map(dict(enumerate("abc"))))
    table = table.assign(
        comment=[f"it felt {name} on visit {row} of {random.integers(99)}" for row, name in truth.items()]
    )
    flags = {"data": write(table.assign(label=truth[:n_given]), tmp_path / "rows.csv"), "out": tmp_path / "out"}
    truth.index = table["id"]
    result = pipelines.run("table_classification", **flags)
    assert (result.metrics["results"], result.metrics["deployed"]) == ({}, "Standardised")
    model = pipelines.load(result.model)
    assert set(truth[model.search(like="r9", top_k=5)["item"]]) == {"low"}
    assert model.predict(table[:1], top_k=1)["prediction"].fillna("").tolist() == ["low" if n_given else ""]

    client = Client(result.out)
    for count in (10, 35):
        client.decide(*((row["item"], truth[row["item"]], "accept") for row in client.ask("next", n=count)))
        client.refit()
        rest = truth[n_given:].drop([row["item"] for row in client.ask("decisions")])
        assert np.mean(rest == first_suggestions(client, rest.index)) > 0.9
    result = pipelines.run("table_classification", **flags)
    assert "validation chose on" in result.metrics["basis"]
    assert pipelines.load(result.model).predict(table, top_k=1)["prediction"].tolist() == truth.tolist()


def test_labels_that_were_accepted_in_bulk_judge_no_model(messages):
    truth, run = messages
    Client(run().out).decide(*((item, label, "accept") for item, label in truth[:60].items()), bulk=True)
    result = run()
    assert "validation" not in result.metrics["basis"]
    assert pd.read_csv(result.out / "review/suggestions.csv")["probability"].max() < 0.5


def test_only_random_items_count_in_the_estimate_and_by_what_was_suggested_before(rows):
    client = Client(rows.out)
    offered = client.ask("next", n=50)
    drawn, chosen = ([row["item"] for row in offered if row["drawn"] is is_drawn] for is_drawn in (True, False))
    client.decide(*((item, rows.truth[item], "accept") for item in chosen))
    assert client.ask("status")["estimate"] is None
    guesses = first_suggestions(client, drawn)
    client.decide(*((item, guess, "accept") for item, guess in zip(drawn[:8], guesses, strict=False)))
    client.decide((drawn[8], "another", "accept"), (drawn[9], guesses[9], "reject"))
    wilson = {"accuracy": 0.8, "low": 0.4902, "high": 0.9433, "checks": 10}
    assert Client(rows.out).ask("status")["estimate"] == pytest.approx(wilson, abs=1e-4)
    client.call("undo")
    assert client.ask("status")["estimate"]["checks"] == 8


def test_an_untagged_library_learns_a_typed_tag_and_is_searched_by_it(tmp_path):
    truth = write_photos(tmp_path / "photos", 27)
    save_tiny_towers(tmp_path / "network", taught=True)
    flags = {"data": tmp_path / "photos", "out": tmp_path / "out", "backbone": tmp_path / "network"}
    client = Client(pipelines.run("photo_tagging", **flags).out)
    client.decide(*((name, "Rex", "accept") for name in ("p000.png", "p003.png", "p006.png")))
    client.refit()
    assert {truth[row["item"]][0] for row in client.ask("search", q="rex", top_k=6)} == {"red"}
    assert "Rex" in client.suggested("p009.png") and "Rex" not in client.suggested("p010.png")


def test_images_without_classes_take_a_few_and_then_learn_a_metric(tmp_path):
    truth = write_photos(tmp_path / "images", 54)
    quick = {"features": "classic", "params": {"gamma": 0.1, "n_directions": 8}}

    def run():
        return pipelines.run("image_retrieval", data=tmp_path / "images", out=tmp_path / "out", **quick)

    client = Client(run().out)
    client.decide(("p000.png", "red", "accept"))
    client.refit()
    assert labels_of_model(run(), "p000.png") == ["red"]
    assert first_suggestions(client, ["p009.png"]) == ["red"]
    client.decide(*((name, truth[name][0], "accept") for name in list(truth)[:45]))
    client.refit()
    assert client.served.current().review.suggester.fit.guesses
    assert "validation chose" in run().metrics["basis"]
    assert first_suggestions(client, list(truth)[45:]) == [truth[name][0] for name in list(truth)[45:]]


def labels_of_model(result, item):
    return Client(result.model).labels(item)


def test_marked_results_are_judgements(tmp_path):
    from tests.encoders import save_tiny_encoder

    table = documents(60).drop(columns="label")
    save_tiny_encoder(tmp_path / "encoder")
    flags = {"data": write(table, tmp_path / "texts.csv"), "out": tmp_path / "out", "backbone": tmp_path / "encoder"}
    client = Client(pipelines.run("text_retrieval", **flags).out)
    first, second = client.call("items", {"q": "unique0x7", "limit": 2})["cards"]
    client.decide(
        *((one["item"], "unique0x7", word, one["span"]) for one, word in ((first, "accept"), (second, "reject")))
    )
    assert [card["is_right"] for card in client.call("items", {"q": "Unique0x7", "limit": 3})["cards"]] == [
        True,
        False,
        None,
    ]
    assert client.get("/api/next").status_code == 409
    before = client.ask("search", q="topic1x1")
    assert pipelines.run("text_retrieval", **flags).metrics["counts"]["marked"] == 2
    assert client.ask("search", q="topic1x1") == before

    client.decide(*((f"d0-{row}", f"about unique0x{row}", "accept") for row in range(45)))
    client.refit()
    assert client.served.current().model._contents.schema.judged
    assert len(client.ask("search", q="topic1x1")) == 10
    (tmp_path / "marks.csv").write_bytes(client.get("/api/decisions.csv").content)
    result = pipelines.run("text_retrieval", **flags | {"out": tmp_path / "b"}, corrections=tmp_path / "marks.csv")
    assert "validation chose on 46" in result.metrics["basis"] and result.metrics["results"] == {}
    assert set(pipelines.load(result.model).search("topic1x1", top_k=99)["item"]) == set(table["id"])


def test_filters_and_accepting_all_go_by_the_decisions(library):
    client = Client(library.out)
    client.decide(("p000.png", "red", "reject"), ("p031.png", "red", "accept"))
    red = {name for name, tags in list(library.truth.items())[:27] if "red" in tags} - {"p000.png"} | {"p031.png"}
    assert set(client.listed(label="red")) == red
    assert set(client.listed(like="p003.png", label="red")) == red - {"p003.png"}
    assert set(client.listed(undecided=True)) == set(list(library.truth)[27:]) - {"p031.png"}
    assert len(client.listed(like="p003.png", skip=["p004.png"])) == 43
    assert client.listed(q="P04") == [f"p04{digit}.png" for digit in range(5)]
    chances = np.array([row["probability"] for row in client.call("selection", {"view": "suggestions"})])
    assert len(chances) > 10 and chances.min() >= 0.2


def test_work_in_the_background_is_repeated_for_later_requests_and_outlives_a_failure(monkeypatch):
    monkeypatch.setattr("pipelines.serve.background._PAUSE", 0)
    calls = []

    def work():
        calls.append(1)
        if len(calls) == 1:
            repeater.request()
        raise pipelines.InputError(f"try {len(calls)}")

    repeater = Repeater(work)
    repeater.request()
    wait_until(lambda: not repeater.is_busy)
    assert repeater.failure == "try 2"

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import pipelines
from pipelines import InputError
from pipelines.model.strangers import Boundary, nearest_distances
from pipelines.text_classification.classifier import LinearProbe
from tests.encoders import save_tiny_encoder

WORDS = {
    "billing": ["invoice", "refund", "charge", "payment", "price", "receipt"],
    "login issue": ["password", "account", "locked", "reset", "username", "token"],
    "delivery": ["parcel", "courier", "shipping", "tracking", "late", "address"],
}
OFF_TOPIC = "volcano giraffe sonata"


def tickets(count, seed=0, n_labels=1):
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        labels = [list(WORDS)[(number + shift) % 3] for shift in range(1 + number // 3 % n_labels)]
        words = [word for label in labels for word in random.choice(WORDS[label], 5)]
        rows.append(
            (f"t{seed}-{number}", " ".join([*words, f"ref{seed}x{number}"]), labels if n_labels > 1 else labels[0])
        )
    return pd.DataFrame(rows, columns=["id", "text", "label"])


@pytest.fixture
def run(tmp_path):
    def run_on(table, application="text_classification", **flags):
        if isinstance(table, pd.DataFrame):
            table.to_csv(tmp_path / "tickets.csv", index=False)
        data = tmp_path / "tickets.csv" if isinstance(table, pd.DataFrame) else table
        return pipelines.run(application, data=data, out=tmp_path / "out", **({"features": "classic"} | flags))

    return run_on


def suggestions(result):
    return pd.read_csv(result.out / "review/suggestions.csv")


def with_unlabelled(table, *texts):
    return pd.concat([table, pd.DataFrame({"id": [f"u{n}" for n in range(len(texts))], "text": texts})])


def test_classes_come_with_reasons_and_an_off_topic_text_is_unknown(run):
    table = tickets(90)
    result = run(with_unlabelled(table, OFF_TOPIC, table["text"][0]))
    model, new = pipelines.load(result.model), tickets(30, 1)
    answers = model.predict(new[["id", "text"]])
    assert list(answers.columns) == [
        "item",
        "rank",
        "prediction",
        "score",
        "decision",
        "similar_cases",
        "similar_in",
        "note",
    ]
    first = answers[answers["rank"] == 1].reset_index()
    assert (first["prediction"] == new["label"]).mean() >= 0.85
    assert (first["prediction"] == first["decision"]).all()
    cases = table.set_index("id").loc[first["similar_cases"][0].split("; ")]
    assert set(cases["label"]) == {new["label"][0]} and first["similar_in"][0] == " | ".join(cases["text"])

    stranger = model.predict([OFF_TOPIC])
    assert stranger["prediction"][0] == "unknown" and stranger["score"][1] < 0.5 < stranger["score"][0]
    assert list(suggestions(result).query("rank == 1")["prediction"]) == ["unknown", "billing"]
    assert "By class" in result.report.read_text(encoding="utf-8")


@pytest.mark.parametrize("application", ["text_retrieval", "table_classification"])
def test_other_applications_suggest_unknown_too(run, application):
    table = with_unlabelled(tickets(60), OFF_TOPIC, "invoice refund charge payment price")
    flags = {}
    if application == "table_classification":
        sizes = [*(np.arange(60) % 3 + np.linspace(0, 0.2, 60)), 500, 0.1]
        table, flags = table.drop(columns="text").assign(size=sizes), {"method": "LDA"}
    assert list(suggestions(run(table, application, **flags)).query("rank == 1")["prediction"]) == [
        "unknown",
        "billing",
    ]


def test_a_probe_that_validates_best_is_deployed_and_learns_an_added_class(run, monkeypatch, tmp_path):
    from pipelines.problems.classification.cases import CaseClassifier

    with monkeypatch.context() as patch:  # so that every vote is at chance
        patch.setattr(CaseClassifier, "uncalibrated_scores", lambda self, X: np.full((X.shape[0], 3), 1 / 3))
        result = run(tickets(45), cache_dir=tmp_path / "cache")
    model = pipelines.load(result.model)
    assert model.method == result.metrics["deployed"] == "Linear probe"
    more = pd.DataFrame({"text": [f"refund parcel password {n}" for n in range(10, 16)], "label": "mixed"})
    assert model.add(more).predict(["password refund parcel"])["prediction"][0] == "mixed"


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_probe_gives_scikit_learns_probabilities(n_classes):
    from types import SimpleNamespace

    X, codes = np.random.default_rng(0).normal(size=(40, 5)), 1 + np.arange(40) % n_classes
    shares = LinearProbe.fit(X, codes, 10).shares(X, SimpleNamespace(classes="abcdef", labels=codes))
    assert_allclose(shares[:, 1 : 1 + n_classes], LogisticRegression(C=10).fit(X, codes).predict_proba(X), atol=1e-6)
    assert np.isnan(shares[:, 0]).all()


def test_about_three_in_a_hundred_valid_items_lie_beyond_the_boundary():
    known, new = np.random.default_rng(0).normal(size=(2, 2000, 8))
    boundary = Boundary.around(np.vstack([known, known]), np.tile(np.arange(2000), 2))  # copies do not count
    assert 0.02 < np.mean(boundary.chances(nearest_distances(new, known)) > 0.5) < 0.045


def studio_json(table, path):
    def task(row):
        done = {"result": [{"value": {"choices": row.label}}]}
        return {"id": row.id, "data": {"text": row.text}, "annotations": [done, {"was_cancelled": True, "result": []}]}

    path.write_text(json.dumps(list(map(task, table.itertuples()))))
    return path


FORMS = {
    "semicolons": lambda table, _: table.assign(label=table["label"].str.join("; ")),
    "commas": lambda table, _: table.assign(label=table["label"].str.join(",")).rename(columns={"label": "tags"}),
    "lists": lambda table, _: table,
    "a row each": lambda table, _: table.explode("label"),
    "a row each, without ids": lambda table, _: table.explode("label").drop(columns="id"),
    "Label Studio's CSV": lambda table, _: table.assign(
        label=[json.dumps({"choices": own}) if own[1:] else own[0] for own in table["label"]]
    ),
    "Label Studio's JSON": studio_json,
}


@pytest.mark.parametrize("form", FORMS)
def test_several_labels_make_a_tagger(run, form, tmp_path):
    result = run(FORMS[form](tickets(36, n_labels=2), tmp_path / "export.json"), method="RCA")
    model = pipelines.load(result.model)
    assert (sorted(model.tags), result.metrics["counts"]["items"]) == (sorted(WORDS), 36)
    assert set(model.predict(["invoice refund price parcel courier late"], top_k=2)["prediction"]) == {
        "billing",
        "delivery",
    }
    new = tickets(12, 1, n_labels=2)
    assert model.score(new)["results"]["precision@1"] == 1
    assert "urgent" in model.add(new.assign(label="urgent")).tags


def test_without_labels_the_texts_get_topics_which_a_few_labels_then_name(run, tmp_path):
    table = tickets(60)
    result = run(table.drop(columns="label"))
    topics = result.metrics["topics"]
    assert sorted(sorted(topic["words"][:6]) for topic in topics) == sorted(map(sorted, WORDS.values()))
    assert all(len(topic["typical"]) == 3 for topic in topics)
    found = suggestions(result).query("rank == 1")["prediction"].to_numpy()
    assert len(set(zip(found, table["label"], strict=True))) == 3
    assert len(pipelines.load(result.model).search("invoice", top_k=5)) == 5

    table[:3].rename(columns={"id": "item"}).assign(decision="accept")[["item", "label", "decision"]].to_csv(
        tmp_path / "d.csv", index=False
    )
    named = run(table.drop(columns="label"), corrections=tmp_path / "d.csv")
    first = suggestions(named).query("rank == 1")
    assert (first["prediction"].to_numpy() == table["label"][3:]).mean() > 0.9
    assert named.metrics["results"] == {} and first["probability"].max() < 0.5


@pytest.mark.parametrize("uses_encoder", [False, True])
@pytest.mark.parametrize(("n_texts", "n_labelled"), [(1, 0), (3, 0), (12, 1), (6, 6), (30, 12)])
def test_any_number_of_texts_and_labels_will_do(run, tmp_path, n_texts, n_labelled, uses_encoder):
    table = tickets(n_texts)
    table.loc[n_labelled:, "label"] = None
    flags = {"features": "auto", "backbone": save_tiny_encoder(tmp_path / "encoder")} if uses_encoder else {}
    answers = pipelines.load(run(table, **flags).model).predict([table["text"][0]])
    assert answers["score"].between(0, 1).all()


def test_a_column_of_ids_is_not_taken_for_classes(run):
    with pytest.raises(InputError, match="one item only"):
        run(tickets(40).assign(label=[f"n{number}" for number in range(40)]))

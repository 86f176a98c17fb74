"""Suggestions, suspects and corrections, in each application that has classes or tags."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipelines
from pipelines import InputError
from pipelines.model.calibration import ChanceCurve
from pipelines.photo_tagging import Predict
from tests import media
from tests.datasets import MAKERS, classified, measured, run_on, split_at, write
from tests.examples import write_classed_images
from tests.photos import ONE_CANDIDATE, draw, snapshot, write_photos, write_split_list

WITH_CLASSES = ["table_classification", "ranking", "text_retrieval", "microarray_classification", "program_debugging"]


def listed(result, name):
    return pd.read_csv(result.out / "review" / f"{name}.csv", keep_default_na=False, na_values={"rank": ""})


def write_decisions(path, *rows):
    pd.DataFrame(rows, columns=["item", "label", "decision"]).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("application", WITH_CLASSES)
def test_the_unlabelled_get_suggestions_a_wrong_label_is_disputed_and_decisions_hold(application, tmp_path):
    table = split_at(MAKERS[application](90), 60)
    ids, truth = table["id" if "id" in table else "sample"], table["label"].copy()
    table.loc[10:15, "label"] = ""
    table.loc[20, "label"] = truth[21]
    first = run_on(application, table, tmp_path)
    suggestions = listed(first, "suggestions")
    predicted = pipelines.load(first.model).predict(next(tmp_path.glob("data.*")), top_k=1)
    assert list(suggestions.columns) == [
        *predicted.columns.drop(["note", "probability"], errors="ignore"),
        "probability",
        "note",
    ]
    best = suggestions[suggestions["rank"] == 1]
    assert best[["item", "prediction"]].to_numpy().tolist() == [[ids[row], truth[row]] for row in range(10, 16)]
    assert best["probability"].mean() > 0.7
    assert listed(first, "suspects").drop(columns="suspicion").iloc[0].tolist() == [ids[20], truth[21], truth[20]]

    decisions = write_decisions(
        tmp_path / "decisions.csv",
        (ids[10], truth[10], "accept"),
        (ids[11], truth[11].upper(), "reject"),
        (ids[12], "typed", "accept"),
        (ids[20], truth[21], "reject"),
        (ids[22], truth[23], "accept"),
    )
    second = run_on(application, table, tmp_path, corrections=decisions)
    suggestions, counts = listed(second, "suggestions"), second.metrics["counts"]
    assert set(suggestions["item"]) == set(ids[[11, 13, 14, 15, 20]])
    offered = set(zip(suggestions["item"], suggestions["prediction"], strict=True))
    assert not offered & {(ids[11], truth[11]), (ids[20], truth[21])}
    assert ids[22] not in set(listed(second, "suspects")["item"])  # wrong, but the user's word
    assert (counts["items"], counts["accepted"], counts["corrected"], counts["tested"]) == (85, 2, 2, 30)
    assert "typed" in pipelines.load(second.model).tags


@pytest.fixture
def half_tagged(tmp_path):
    """Return the true tags. The list leaves nine photos out."""
    tags = write_photos(tmp_path / "photos", 45)
    write_split_list(tmp_path / "photos/tags.csv", dict(list(tags.items())[:36]))
    return tags


def test_accepted_tags_train_the_model_and_never_the_figures(run, half_tagged, decoded, tmp_path):
    first = run(**ONE_CANDIDATE)
    suggestions = listed(first, "suggestions")
    sure = suggestions[suggestions["rank"] <= 2]
    assert sure.groupby("item")["prediction"].agg(set).to_dict() == {
        n: set(half_tagged[n]) for n in list(half_tagged)[36:]
    }
    assert len(decoded) == 45

    # The file lies among the photos, where it must not pass for a list of tags.
    rows = [(item, tag, "accept") for item, tag in zip(sure["item"], sure["prediction"], strict=True)]
    decisions = write_decisions(tmp_path / "photos/decisions.csv", *rows[2:], (*rows[0][:2], "reject"))
    second = run(**ONE_CANDIDATE, corrections=decisions)
    assert len(decoded) == 45
    assert second.metrics["results"] == first.metrics["results"]
    assert len(pipelines.load(second.model)._contents.predictor.gallery) == 44
    again = listed(second, "suggestions")
    offered = set(zip(again["item"], again["prediction"], strict=True))
    assert set(again["item"]) == set(list(half_tagged)[36:])  # accepting a tag does not end a photo's suggestions
    assert again[["item", "prediction"]].iloc[0].tolist() == [rows[0][0], rows[1][1]]
    assert not offered & {row[:2] for row in (rows[0], *rows[2:])}


def test_a_tagged_photo_is_offered_the_tag_that_it_lacks(run, tmp_path):
    tags = write_photos(tmp_path / "photos", 45)
    write_split_list(tmp_path / "photos/tags.csv", tags | {"p004.png": tags["p004.png"][:1]})
    suggestions = listed(run(**ONE_CANDIDATE), "suggestions")
    likely = suggestions[suggestions["probability"] > 0.5]
    assert likely[["item", "prediction"]].to_numpy().tolist() == [["p004.png", tags["p004.png"][1]]]


def test_guesses_and_reviews_among_the_photos_never_become_data(run, half_tagged, tmp_path):
    photos = tmp_path / "photos"
    first = run(**ONE_CANDIDATE, out=photos / "out")
    Predict(model=first.model, items=photos, csv=photos / "predictions.csv", xmp_dir=photos).run()
    assert len(list(photos.glob("*.xmp"))) == 45
    second = run(**ONE_CANDIDATE, out=photos / "out")
    assert (second.metrics["counts"], second.metrics["results"]) == (first.metrics["counts"], first.metrics["results"])


def test_predict_gives_the_suggestions_probabilities(run, half_tagged, tmp_path):
    result = run(**ONE_CANDIDATE)
    answers = pipelines.load(result.model).predict(tmp_path / "photos", exclude="p0[0-2]*,p03[0-5].png")
    assert answers["probability"].to_numpy() == pytest.approx(listed(result, "suggestions")["probability"], abs=1e-4)


def test_a_damaged_untagged_photo_is_listed_and_a_users_review_is_kept(run, half_tagged, tmp_path):
    draw("red", "bars", 99).save(broken := tmp_path / "photos/broken.jpg")
    broken.write_bytes(broken.read_bytes()[:-200])
    result = run(**ONE_CANDIDATE)
    assert [one["item"] for one in result.metrics["skipped"]] == ["broken.jpg"]
    assert "damaged" in listed(result, "suggestions").set_index("item")["note"]["broken.jpg"]

    before = snapshot(result.out / "review")
    (result.out / "review/items.safetensors").unlink()
    run(**ONE_CANDIDATE)
    assert snapshot(result.out / "review").keys() == before.keys()
    (tmp_path / "mine/review").mkdir(parents=True)
    (tmp_path / "mine/review/suggestions.csv").write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        run(**ONE_CANDIDATE, out=tmp_path / "mine")


def test_unlabelled_images_and_tracks_are_found_by_search(tmp_path):
    write_classed_images(tmp_path / "images", 18)
    loose = next(write_classed_images(tmp_path / "more", 1, 900).rglob("*.png")).rename(tmp_path / "images/loose.png")
    flags = {"features": "classic", "params": {"gamma": 0.1, "n_directions": 8}}
    result = pipelines.run("image_retrieval", data=tmp_path / "images", out=tmp_path / "out", **flags)
    assert pipelines.load(result.model).predict(loose)[["prediction", "label"]].iloc[0].tolist() == ["loose.png", ""]
    assert listed(result, "suggestions")["prediction"][0] == "stripes"
    assert result.metrics["counts"]["items"] == 18

    for seed in range(12):
        timbre = list(media.TIMBRES)[seed % 2]
        media.write_tune(tmp_path / f"music/{timbre}/{seed}.flac", timbre, seed, seconds=1.5)
    media.write_tune(tmp_path / "music/loose.flac", timbre, 50, seconds=1.5)
    result = pipelines.run("music_similarity", data=tmp_path / "music", out=tmp_path / "out", method="RCA")
    assert "loose.flac" in set(
        pipelines.load(result.model).predict(tmp_path / f"music/{timbre}/11.flac", top_k=7)["prediction"]
    )
    assert listed(result, "suggestions")["prediction"][0] == timbre


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,label\nr0-1,x\n", "needs the columns item, label and decision"),
        ("item,label,decision\nr0-1,x,maybe\n", "row 2: the decision must be accept or reject"),
        ("item,label,decision\nr0-1,,accept\n", "row 2: it names no label"),
        ("item,label,decision\nother,x,accept\n", "none of its items, such as 'other'"),
    ],
)
def test_bad_corrections_are_named(text, message, tmp_path):
    (tmp_path / "decisions.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        run_on("ranking", classified(), tmp_path, corrections=tmp_path / "decisions.csv")


def test_corrections_are_refused_where_there_are_no_labels_to_correct(tmp_path):
    with pytest.raises(InputError, match="--corrections has no use"):
        run_on("kernel_regression", measured(), tmp_path, corrections=write_decisions(tmp_path / "decisions.csv"))


def test_of_the_suggestions_stated_at_a_probability_that_share_is_right(tmp_path):
    table = classified(3600, 2)
    table[["f0", "f1"]] += np.random.default_rng(0).normal(size=(3600, 2)).round(3)
    truth = table.set_index("id")["label"].copy()
    table.loc[1200:, "label"] = ""
    result = run_on("ranking", table, tmp_path, method="LDA", params={})
    suggestions = listed(result, "suggestions")
    is_right = suggestions["prediction"] == truth[suggestions["item"]].to_numpy()
    for low in (0, 0.2, 0.4, 0.6):
        band = suggestions["probability"].between(low, low + 0.2)
        assert is_right[band].mean() == pytest.approx(suggestions["probability"][band].mean(), abs=0.06)
    named = result.metrics["suggestions"]["recommended"]
    made = (suggestions["probability"] >= named["threshold"]) & (suggestions["rank"] == 1)
    assert (is_right[made].mean(), made.sum() / 2400) == pytest.approx(
        (named["precision"], named["coverage"]), abs=0.08
    )


@given(st.integers(0, 1000), st.integers(1, 300), st.integers(0, 3))
def test_the_curve_rises_and_stays_between_0_and_1(seed, count, decimals):
    random = np.random.default_rng(seed)
    scores = random.normal(size=count).round(decimals)
    chances = ChanceCurve.fit(np.append(scores, np.nan), random.logistic(size=count + 1) < np.append(scores, 9))(
        np.linspace(-9, 9, 99)
    )
    assert (np.diff(chances) >= 0).all() and chances[0] > 0 and chances[-1] < 1


def test_a_test_on_new_classes_says_nothing_of_suggestions_among_the_known_ones(tmp_path):
    codes = np.arange(120) % 6
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)) + 9 * codes[:, None]).add_prefix("x")
    table = table.assign(label=[f"kind {code}" for code in codes], split=np.where(codes < 4, "train", "test"))
    table.loc[:3, "label"] = None
    result = pipelines.run("ranking", data=write(table, tmp_path / "rows.csv"), out=tmp_path / "out", method="LDA")
    firsts = pd.read_csv(result.out / "review/suggestions.csv").query("rank == 1")
    assert firsts["prediction"].tolist() == [f"kind {code}" for code in range(4)]
    assert firsts["probability"].between(0.4, 0.5).all() and "suggestions" not in result.metrics

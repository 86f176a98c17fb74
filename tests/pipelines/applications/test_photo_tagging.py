import shutil

import numpy as np
import pandas as pd
import pytest

import pipelines
from pipelines import InputError, SkippedItemWarning
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import KeywordLists
from pipelines.photo_tagging import Predict
from pipelines.reporting.export import predictions_csv
from tests.photos import snapshot, write_list, write_photos

ONE_SETTING = {"shrinkage": 0.9, "emphasis": 0}


def test_a_moved_model_tags_new_photos(finished, tmp_path):
    model = pipelines.load(shutil.copytree(finished.model, tmp_path / "moved"))
    tags = write_photos(tmp_path / "new/trip", 9, first_seed=900)
    (tmp_path / "new/broken.jpg").write_bytes(b"no image")
    table = model.predict(tmp_path / "new", top_k=2)

    assert list(table.columns) == ["item", "rank", "prediction", "score", "probability", "note"]
    assert table.iloc[0].isna().tolist() == [False, True, True, True, True, False]
    assert "damaged" in table.note[0]
    assert table[1:].groupby("item").prediction.agg(set).to_dict() == {f"trip/{n}": set(t) for n, t in tags.items()}
    assert table["rank"][1:].tolist() == [1, 2] * 9
    assert model.predict([tmp_path / "new/trip/p900.png"], min_score=9).note.tolist() == ["no answer scores 9"]


def test_added_photos_bring_new_tags_and_survive_saving(finished, tmp_path):
    names = list(write_photos(tmp_path / "more", 27, first_seed=600))[::9]
    write_list(tmp_path / "more/tags.csv", {**{name: ["RED", "sunset"] for name in names}, "gone.png": ["x"]})
    model = pipelines.load(finished.model)
    for _ in range(2):
        with pytest.warns(SkippedItemWarning, match="gone.png"):
            model.add(tmp_path / "more")
    model.save(tmp_path / "grown")
    grown = pipelines.load(tmp_path / "grown")
    assert len(grown._contents.predictor.gallery) == 48
    assert set(grown.tags) - set(pipelines.load(finished.model).tags) == {"sunset"}
    assert set(grown.predict(tmp_path / "more" / names[0], top_k=3).prediction) == {"red", "plain", "sunset"}
    pd.testing.assert_frame_equal(grown.predict(tmp_path / "more"), model.predict(tmp_path / "more"))


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("gallery-*", lambda content: content[:-9], "damaged or altered"),
        ("model.json", lambda content: content[:-9], "damaged"),
        ("model.json", lambda content: content.replace(b'"format_version": 3', b'"format_version": 9'), "version 9"),
        ("model.json", lambda content: content.replace(b'"gallery"', b'"../gallery"'), "altered"),
    ],
)
def test_a_damaged_model_is_refused(finished, tmp_path, pattern, change, message):
    (path,) = shutil.copytree(finished.model, tmp_path / "model").glob(pattern)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        pipelines.load(tmp_path / "model")


def test_sidecars_hold_the_tags_and_overwrite_nothing(finished, tmp_path):
    write_photos(folder := tmp_path / "new", 3, first_seed=900)
    shutil.copy(folder / "p902.png", folder / "p902.jpg")
    (folder / "p901.xmp").write_text("mine")
    before = snapshot(folder)
    Predict(model=finished.model, items=folder, csv=tmp_path / "answers.csv", xmp_dir=folder, top_k=2).run()
    after = snapshot(folder)
    assert before.items() <= after.items()
    assert {path.name for path in after.keys() - before} == {"p900.xmp", "p902.png.xmp", "p902.jpg.xmp"}
    assert (
        KeywordLists(Packet((folder / "p900.xmp").read_bytes())).guesses()
        == pd.read_csv(tmp_path / "answers.csv").prediction[:2].tolist()
    )


def test_predictions_never_replace_a_list_of_tags(finished):
    new = finished.out.with_name("new")
    with pytest.raises(InputError, match="holds labels of yours"):
        Predict(model=finished.model, items=new, csv=new / "tags.csv").run()


def test_a_result_shows_its_report_in_a_notebook(finished):
    assert "&lt;h1&gt;Photo tagging" in finished._repr_html_()


def test_text_never_becomes_a_formula():
    table = pd.DataFrame({"prediction": ["=1+1", "@x", "-5", "-a", "sea"], "score": [-0.5] * 5})
    assert predictions_csv(table).decode().split()[1:] == [
        f"{text},-0.5" for text in ("'=1+1", "'@x", "-5", "'-a", "sea")
    ]


def test_a_model_on_embeddings_asks_for_them(run, tags, tmp_path):
    vectors = pd.DataFrame(
        [[tag in own for tag in ("red", "green", "bars", "plain")] for own in tags.values()], list(tags)
    )
    vectors.astype(float).to_csv(tmp_path / "vectors.csv")
    model = pipelines.load(run(embeddings=tmp_path / "vectors.csv", method="PRCA", params=ONE_SETTING).model)
    with pytest.raises(InputError, match="--embeddings"):
        model.predict(tmp_path / "photos")
    table = model.predict(tmp_path / "photos", embeddings=tmp_path / "vectors.csv", top_k=2)
    assert table.groupby("item").prediction.agg(set).to_dict() == {name: set(own) for name, own in tags.items()}
    np.savez(tmp_path / "pickled.npz", ids=np.array(list(tags), dtype=object), vectors=vectors)
    with pytest.raises(InputError, match="pickled"):
        model.predict(tmp_path / "photos", embeddings=tmp_path / "pickled.npz")


def test_an_unlearned_distance_is_deployed_when_validation_prefers_it(run, tags):
    result = run(method="RCA", params={"n_components": 1})
    assert result.metrics["deployed"] == result.metrics["baseline"]
    assert "Validation preferred the unlearned" in result.report.read_text(encoding="utf-8")
    assert not list(result.model.glob("metric-*"))


def test_noise_lowers_the_curve_and_spares_the_saved_model(run, tags, tmp_path):
    clean = run(method="PRCA", params=ONE_SETTING)
    model = (clean.model / "model.json").read_bytes()
    noisy = run(method="PRCA", params=ONE_SETTING, tag_noise=[0, 0.9])
    curve = noisy.metrics["curve"]
    assert curve["values"] == [0, 0.9]
    assert curve["results"]["PRCA"][0] == clean.metrics["results"]["PRCA"]["precision@5"]
    assert curve["results"]["PRCA"][1] < curve["results"]["PRCA"][0] - 0.03
    assert (noisy.model / "model.json").read_bytes() == model
    assert "Tag noise" in noisy.report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "tags", [["sea", "hill"] * 6, [f"tag {number}" for number in range(12)]], ids=["two", "none shared"]
)
def test_a_small_library_gives_a_model(tags, run, tmp_path):
    names = write_photos(tmp_path / "photos", 12)
    write_list(tmp_path / "photos/tags.csv", {name: [tag] for name, tag in zip(names, tags, strict=True)})
    result = run(tag_separator="none")
    assert set(pipelines.load(result.model).tags) == set(tags)
    assert ("PRCA" in result.metrics["results"]) == (len(set(tags)) == 2)
    assert result.metrics["verdict"] != "helped"

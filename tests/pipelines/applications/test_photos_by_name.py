"""Tagging photos by the tags' names, from no tags upward. The tiny network knows three colours."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pipelines
from pipelines import InputError
from pipelines.encoders.images.recipes import WORDS_BACKBONE
from pipelines.labels.everyday_words import EVERYDAY_WORDS
from pipelines.photo_tagging import WriteTags
from pipelines.workflow.registry import find_application
from tests.photos import ONE_CANDIDATE, draw, write_list, write_photos
from tests.towers import save_tiny_towers

# Importing the hub's library here would keep the tests' offline setting from it.
HUB = Path(
    os.environ.get("HF_HUB_CACHE") or Path(os.environ.get("HF_HOME", "~/.cache/huggingface"), "hub")
).expanduser()
REAL_NETWORKS = [
    path.parent for path in HUB.glob(f"models--{WORDS_BACKBONE.replace('/', '--')}/snapshots/*/tokenizer.json")
]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("by-name")
    save_tiny_towers(folder / "net", taught=True)
    (folder / "words.txt").write_text("Red\n\ngreen \r\nColours|blue\nred\n")
    return folder


@pytest.fixture
def truth(tmp_path):
    return write_photos(tmp_path / "photos", 27)


@pytest.fixture
def run(shared, tmp_path):
    flags = {"data": tmp_path / "photos", "out": tmp_path / "out", "cache_dir": shared / "cache", **ONE_CANDIDATE}
    flags |= {"backbone": shared / "net", "vocabulary": shared / "words.txt"}
    return lambda **own: pipelines.run("photo_tagging", **flags | own)


def suggestions(result):
    return pd.read_csv(result.out / "review/suggestions.csv", keep_default_na=False, na_values={"rank": ""})


def first_words(result):
    table = suggestions(result)
    return {
        item: word.lower().rpartition("|")[2]
        for item, word in table[table["rank"] == 1][["item", "prediction"]].to_numpy()
    }


def decide(path, *rows):
    pd.DataFrame(rows, columns=["item", "label", "decision"]).to_csv(path, index=False)
    return path


def test_photos_without_tags_are_tagged_and_found_and_nothing_is_claimed(run, truth, tmp_path, capsys):
    result = run()
    assert first_words(result) == {name: tags[0] for name, tags in truth.items()}
    assert suggestions(result)["probability"].between(0, 0.5, inclusive="left").all()
    assert (result.metrics["results"], result.metrics["counts"]["tested"]) == ({}, 0)
    assert "Nothing could be measured" in result.report.read_text(encoding="utf-8")
    assert re.search(r"Next: .* Search .* --query \w", capsys.readouterr().out)

    model = pipelines.load(result.model)
    assert sorted(model.tags) == ["Colours|blue", "Red", "green"]
    assert {truth[name][0] for name in model.search("green", top_k=9)["item"]} == {"green"}
    assert {truth[name][0] for name in model.search(like="p000.png", top_k=8)["item"]} == {"red"}
    assert model.predict(tmp_path / "photos")["score"].to_numpy() == pytest.approx(
        suggestions(result)["score"], abs=1e-5
    )


def test_the_built_in_words_serve_without_a_vocabulary(run, truth):
    table = suggestions(run(vocabulary=""))
    assert set(table["prediction"]) <= set(EVERYDAY_WORDS)
    assert table.groupby("item").size().to_dict() == dict.fromkeys(truth, 5)


def test_the_built_in_words_are_several_hundred_and_judge_nobody():
    judging = "fat thin old young ugly pretty sexy man woman black white asian sick disabled pregnant muslim monkey"
    assert len(set(EVERYDAY_WORDS)) == len(EVERYDAY_WORDS) >= 300
    assert not set(EVERYDAY_WORDS) & set(judging.split())


@pytest.mark.parametrize(("n_photos", "n_tagged"), [(1, 0), (1, 1), (2, 1), (27, 1), (27, 9), (9, 9)])
def test_any_number_of_tagged_photos_will_do(run, tmp_path, n_photos, n_tagged):
    truth = write_photos(tmp_path / "photos", n_photos)
    for name in list(truth)[:n_tagged]:
        (tmp_path / "photos" / name).with_suffix(".txt").write_text(truth[name][0].upper())
    result = run()
    found = first_words(result)
    assert [found[name] for name in list(truth)[n_tagged:]] == [tags[0] for tags in list(truth.values())[n_tagged:]]
    assert ("RED" in pipelines.load(result.model).tags) == bool(n_tagged)  # in the user's spelling
    assert result.metrics["results"] == {}


def test_copies_that_leave_too_few_photos_to_test_on_do_not_stop_the_run(run, truth, tmp_path):
    for number in range(12):
        shutil.copy(tmp_path / "photos/p000.png", tmp_path / f"photos/copy {chr(97 + number)}.png")
        (tmp_path / f"photos/copy {chr(97 + number)}.txt").write_text("red")
    assert run().metrics["results"] == {}


def test_the_report_opens_with_a_ladder(run, tmp_path, capsys):
    truth = write_photos(tmp_path / "photos", 45)
    write_list(tmp_path / "photos/tags.csv", dict(list(truth.items())[:36]))
    result = run()
    ladder, figures = result.metrics["ladder"], result.metrics["results"]
    assert [rung["name"] for rung in ladder] == ["names alone", "with your tags", "with a learned metric"]
    assert [rung["value"] for rung in ladder[1:]] == pytest.approx(
        [figures[result.metrics[role]]["precision@5"] for role in ("baseline", "method")]
    )
    assert all(rung["ci95"][0] <= rung["value"] <= rung["ci95"][1] for rung in ladder)
    assert ladder[1]["gain"]["mean"] == pytest.approx(ladder[1]["value"] - ladder[0]["value"])
    page = result.report.read_text(encoding="utf-8")
    assert page.index('id="ladder"') < page.index('id="job"')
    assert "names alone" in capsys.readouterr().out


def test_a_pets_name_is_learned_from_three_decisions_and_found_in_untagged_photos(run, truth, tmp_path):
    greens = [name for name, tags in truth.items() if tags[0] == "green"]
    result = run(corrections=decide(tmp_path / "d.csv", *((name, "Rex", "accept") for name in greens[:3])))
    table = suggestions(result)
    scores = table[table["prediction"] == "Rex"].set_index("item")["score"]
    assert scores[greens[3:]].min() > 0.4 > 0.15 > scores.drop(greens[3:]).max()
    assert {first_words(result)[name] for name in greens[:3]} == {"green"}  # their suggestions go on
    assert set(pipelines.load(result.model).search("Rex", top_k=9)["item"]) == set(greens)


def test_a_rejection_teaches_although_the_photo_has_no_tag(run, truth, tmp_path):
    def score(result):
        return suggestions(result).set_index(["item", "prediction"])["score"]

    before = score(run())
    after = score(run(corrections=decide(tmp_path / "d.csv", ("p000.png", "red", "reject"))))
    assert ("p000.png", "Red") not in after
    assert after["p009.png", "Red"] < 0.7 * before["p009.png", "Red"]
    assert after["p001.png", "green"] == pytest.approx(before["p001.png", "green"], abs=0.02)


def test_a_model_without_tags_takes_tagged_photos_and_reads_their_names(run, truth, shared, tmp_path):
    (tmp_path / "few.txt").write_text("red\ngreen\n")
    model = pipelines.load(run(vocabulary=tmp_path / "few.txt").model)
    write_list(tmp_path / "more/tags.csv", {name: ["blue"] for name in write_photos(tmp_path / "more", 1, 902)})
    model.add(tmp_path / "more").save(tmp_path / "grown")
    answers = pipelines.load(tmp_path / "grown").predict(tmp_path / "photos", top_k=1)
    assert list(answers["prediction"]) == [tags[0] for tags in truth.values()]


def test_only_new_photos_are_decoded_and_marked_until_others_arrive(run, truth, decoded, tmp_path):
    def marked(result):
        table = suggestions(result)
        return set(table["item"][table["note"] == "new"])

    photos = tmp_path / "photos"
    assert marked(run()) == set()
    decoded.clear()
    draw("red", "bars", 5001).save(photos / "=new.png")
    (photos / "p000.png").rename(photos / "moved.png")
    assert marked(run()) == {"'=new.png"}
    assert marked(run(corrections=decide(tmp_path / "d.csv", ("p001.png", "green", "accept")))) == {"'=new.png"}
    draw("blue", "bars", 5002).save(photos / "newer.png")
    assert marked(run()) == {"newer.png"}
    assert decoded == ["=new.png", "newer.png"]


def test_takeout_gives_people_and_dates_and_a_rejected_person_stays_out(run, truth, shared, tmp_path):
    photos = tmp_path / "photos"
    for name, year in (("p000.png.supplemental-metadata.json", 2019), ("p003.png.json", 2021)):
        taken = {"timestamp": str(int(pd.Timestamp(year, 6, 1).timestamp()))}
        (photos / name).write_text(json.dumps({"people": [{"name": "Zoë Roe"}], "photoTakenTime": taken}))
    (photos / "p000.txt").write_text("red")
    (photos / "p004.png.json").write_text("{cut short")
    result = run(out=photos / "out")
    model = pipelines.load(result.model)
    assert set(model.search("red", where={"tag": "Zoë Roe"})["item"]) == {"p000.png", "p003.png"}
    assert list(model.search("red", where={"tag": "red", "year": 2019})["item"]) == ["p000.png"]
    assert any("p004.png.json" in line for line in result.metrics["cautions"])

    decisions = decide(tmp_path / "d.csv", ("p003.png", "Zoë Roe", "reject"))
    WriteTags(data=photos, corrections=decisions, cache_dir=shared / "cache").run()
    assert list(pipelines.load(run().model).search("red", where={"tag": "Zoë Roe"})["item"]) == ["p000.png"]


@pytest.mark.parametrize(
    ("content", "message"),
    [("\n \n", "empty"), ("red, green, blue", "each line"), ("\n".join(map(str, range(5001))), "at most")],
    ids=["empty", "one line", "long"],
)
def test_a_faulty_vocabulary_is_named(run, truth, tmp_path, content, message):
    (tmp_path / "bad.txt").write_text(content)
    with pytest.raises(InputError, match=rf"bad\.txt.*{message}"):
        run(vocabulary=tmp_path / "bad.txt")


def test_features_that_know_no_words_are_refused_before_any_photo_is_decoded(run, truth, decoded):
    with pytest.raises(InputError, match=r"--vocabulary.*know no words"):
        run(backbone="", features="classic")
    with pytest.raises(InputError, match=r"no item has tags.*know no words"):
        run(backbone="", features="classic", vocabulary="")
    assert not decoded


def test_a_folder_of_damaged_photos_is_refused(run, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.jpg").write_text("not a photo")
    with pytest.raises(InputError, match=r"none of its images.*a\.jpg"):
        run()


@pytest.mark.slow
@pytest.mark.skipif(not REAL_NETWORKS, reason=f"{WORDS_BACKBONE} has not been downloaded")
def test_the_real_network_names_drawings_and_finds_them_in_another_language(tmp_path):
    sample, kinds = find_application("image_retrieval").sample, ("animal", "flag", "food")
    for kind in kinds:
        (tmp_path / "photos" / kind).mkdir(parents=True)
        for path in sorted((sample / kind).iterdir())[:4]:
            shutil.copy(path, tmp_path / "photos" / kind)
    (tmp_path / "words.txt").write_text("\n".join(kinds))
    flags = {"data": tmp_path / "photos", "vocabulary": tmp_path / "words.txt", "out": tmp_path / "out"}
    result = pipelines.run("photo_tagging", backbone=REAL_NETWORKS[0], **flags)
    assert np.mean([name.startswith(word) for name, word in first_words(result).items()]) >= 0.75
    assert pipelines.load(result.model).search("une image d'un drapeau", top_k=3)["item"].str.startswith("flag").all()

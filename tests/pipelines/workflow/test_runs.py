"""What a run does again, what it leaves alone, and what it refuses."""

import shutil

import pytest

import pipelines
from pipelines import InputError
from pipelines.io import atomic
from tests.photos import snapshot, write_list, write_photos, write_split_list


def test_only_what_changed_is_done_again(quick_run, few_tags, decoded, tmp_path):
    first = quick_run()
    assert sorted(decoded) == sorted(few_tags)
    before = snapshot(tmp_path)
    decoded.clear()
    assert quick_run().metrics == first.metrics
    assert snapshot(tmp_path) == before

    few_tags["p000.png"].append("favourite")
    write_split_list(tmp_path / "photos/tags.csv", few_tags)
    assert "favourite" in pipelines.load(quick_run().model).tags
    assert decoded == []

    write_split_list(tmp_path / "photos/tags.csv", few_tags | write_photos(tmp_path / "photos", 1, first_seed=500))
    assert quick_run().metrics["counts"]["items"] == 31
    assert decoded == ["p500.png"]


def test_lost_outputs_and_a_damaged_cache_are_made_again(quick_run, tmp_path):
    expected = quick_run().metrics["results"]
    shutil.rmtree(tmp_path / "out/model")
    for entry in (tmp_path / "cache").rglob("*.safetensors"):
        entry.write_bytes(entry.read_bytes()[:-3] + b"???")
    result = quick_run()
    assert result.metrics["results"] == expected
    assert pipelines.load(result.model).tags


def test_bad_images_are_skipped_named_and_listed(quick_run, tmp_path, capsys):
    (tmp_path / "photos/p001.png").write_bytes(b"\x89PNG broken")
    (tmp_path / "photos/p002.png").unlink()
    write_photos(tmp_path / "photos", 2, first_seed=700)
    result = quick_run()
    assert {key: result.metrics["counts"][key] for key in ("items", "skipped", "untagged")} == {
        "items": 28,
        "skipped": 2,
        "untagged": 2,
    }
    for text in (capsys.readouterr().err, result.report.read_text(encoding="utf-8").partition("Skipped items")[2]):
        assert "p001.png" in text
        assert "p002.png" in text


def test_a_failed_run_leaves_the_last_results_and_the_users_files(quick_run, few_tags, tmp_path, monkeypatch):
    quick_run()
    for name in ("notes.txt", "model/mine.safetensors"):
        (tmp_path / "out" / name).write_text("mine")
    before = snapshot(tmp_path / "out")
    write_list(tmp_path / "few.csv", {f"photos/{name}": few_tags[name] for name in list(few_tags)[:4]})
    with pytest.raises(InputError, match="too few to split"):
        quick_run(data=tmp_path / "few.csv")

    syncs = iter(range(2))

    def disk_fills_up(_):
        if next(syncs, None) is None:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(atomic.os, "fsync", disk_fills_up)
        quick_run(seed=1)
    assert snapshot(tmp_path / "out") == before

    assert quick_run(seed=1).metrics["seed"] == 1
    assert (tmp_path / "out/notes.txt").read_text() == (tmp_path / "out/model/mine.safetensors").read_text() == "mine"
    assert len(list((tmp_path / "out/model").glob("gallery-*"))) == 1


@pytest.mark.parametrize("name", ["report.html", "metrics.json", "model", "model/model.json"])
def test_a_file_of_the_users_is_never_replaced(run, few_tags, tmp_path, name):
    (theirs := tmp_path / "out" / name).parent.mkdir(parents=True)
    theirs.write_text("mine")
    with pytest.raises(InputError, match=name):
        run()
    assert theirs.read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"data": "nowhere"}, "nowhere does not exist"),
        ({"method": "magic"}, "--method magic is unknown.*PRCA"),
        ({"params": "{bad"}, "--params must be a JSON object"),
        ({"params": {"colour": 1}}, "colour is not a parameter"),
        ({"params": {"gamma": -1}}, "gamma must be a number"),
        ({"params": {"n_components": 999}}, "cannot be fitted.*n_components"),
        ({"tag_noise": 2}, "--tag-noise must be a number from 0 to 1"),
        ({"seed": "x"}, "--seed"),
        ({"encoding": "klingon"}, "--encoding must name a text encoding"),
        ({"group_column": "camera"}, "no column 'camera'"),
        ({"group_pattern": "^p", "split": "folds"}, "1 group.*too few to split"),
        ({"split": "time"}, "p000.png has no time"),
        ({"features": "pretrained", "backbone": "./nowhere"}, "does not exist"),
        ({"colour": 1}, "no flag 'colour'"),
    ],
)
def test_a_bad_flag_gets_a_plain_error(run, few_tags, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        run(**flags)
    assert not (tmp_path / "out").exists()


def test_methods_and_parameters_can_be_chosen(run, few_tags):
    metrics = run(method="rca,Prca", params={"n_components": [3, 9], "PRCA": {"gamma": 0.2}}).metrics
    assert list(metrics["results"]) == ["RCA", "PRCA", "Cosine", "Euclidean", "Frequency"]
    assert {one["params"]["n_components"] for one in metrics["searched"]} == {3, 9}
    assert metrics["parameters"]["PRCA"]["gamma"] == 0.2

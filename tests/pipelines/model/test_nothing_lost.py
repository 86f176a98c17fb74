"""Additions, saves and edits that meet a run or a reader."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

import pipelines
from pipelines import InputError, PipelineError
from pipelines.media import images
from pipelines.model import folder
from pipelines.workflow.stages import MakeSplit
from tests.datasets import classified, run_on, split_at, write

TABLE = split_at(classified(45), 30)


def known_rows(model):
    return model.predict(classified(1, seed=9), top_k=1000)["prediction"].tolist()


@pytest.mark.parametrize("name", [None, "index", "Row"])
def test_row_numbers_are_no_ids(name, tmp_path):
    TABLE.drop(columns="id").to_csv(tmp_path / "data.csv", index_label=name)
    classified(10, seed=1).drop(columns="id").to_csv(tmp_path / "more.csv", index_label=name)
    run = pipelines.run("ranking", data=tmp_path / "data.csv", out=tmp_path / "out", method="rca")
    assert sorted(map(int, known_rows(pipelines.load(run.model).add(tmp_path / "more.csv")))) == list(range(55))


def test_a_rerun_does_not_reset_a_model_that_was_added_to(tmp_path):
    run = run_on("ranking", TABLE, tmp_path, method="rca", params={})
    pipelines.load(run.model).save(run.model)
    run_on("ranking", TABLE, tmp_path, method="rca", params={})
    pipelines.load(run.model).add(write(classified(5, seed=1), tmp_path / "more.csv")).save(run.model)
    pipelines.load(run.model).save(run.model)
    with pytest.raises(InputError, match="would lose them"):
        run_on("ranking", TABLE, tmp_path, method="rca", params={})
    assert len(known_rows(pipelines.load(run.model))) == 50


def test_nor_one_of_format_1(tmp_path, request):
    shutil.copytree(request.config.rootpath / "tests/stored/version1/ranking/model", tmp_path / "out/model")
    n_rows = len(pipelines.load(tmp_path / "out/model")._contents.predictor.gallery)
    (metrics := tmp_path / "out/metrics.json").write_text(f'{{"counts": {{"items": {n_rows - 1}}}}}')
    with pytest.raises(InputError, match="would lose them"):
        run_on("ranking", TABLE, tmp_path, method="rca", params={})
    metrics.write_text(f'{{"counts": {{"items": {n_rows}}}}}')
    assert run_on("ranking", TABLE, tmp_path, method="rca", params={}).metrics["method"] == "RCA"


@pytest.mark.parametrize("has_locks", [True, False])
def test_a_reader_gets_the_old_model_or_the_new(has_locks, tmp_path, monkeypatch):
    path = run_on("ranking", TABLE, tmp_path, method="rca", params={}).model
    models = [pipelines.load(path), pipelines.load(path).add(write(classified(5, seed=1), tmp_path / "more.csv"))]
    if not has_locks:
        monkeypatch.setattr(folder, "folder_lock", lambda *_, **__: nullcontext())
    sizes = set()
    with ThreadPoolExecutor(1) as apart:
        saving = apart.submit(lambda: [models[turn % 2].save(path) for turn in range(60)])
        while not saving.done():
            sizes.add(len(pipelines.load(path)._contents.predictor.gallery))
    saving.result()
    assert sizes and sizes <= {45, 50}


def test_a_table_that_is_edited_during_a_run_ends_it_in_plain_words(tmp_path, monkeypatch):
    compute = MakeSplit.compute
    with monkeypatch.context() as patch:
        patch.setattr(MakeSplit, "compute", lambda stage: write(TABLE[1:], tmp_path / "data.csv") and compute(stage))
        with pytest.raises(PipelineError, match="changed during the run"):
            run_on("ranking", TABLE, tmp_path, method="rca", params={})
    assert not (tmp_path / "out").exists()
    assert run_on("ranking", TABLE[1:], tmp_path, method="rca", params={}).metrics["counts"]["items"] == 44


def test_a_photo_that_is_replaced_during_a_run_leaves_no_wrong_features_in_the_cache(quick_run, tmp_path, monkeypatch):
    first, second, *_ = sorted((tmp_path / "photos").glob("*.png"))
    original, read_image = first.read_bytes(), images.read_image
    with monkeypatch.context() as patch:
        patch.setattr(
            images, "read_image", lambda path: read_image(shutil.copy(second, path) if path == first else path)
        )
        with pytest.raises(PipelineError, match=f"{first.name} changed during the run"):
            quick_run()
    first.write_bytes(original)
    assert quick_run().metrics["counts"].get("copies", 0) == 0

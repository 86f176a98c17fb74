import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pipelines
from tests.media import ACTIONS, CODECS, write_signals, write_study, write_video

QUICK = {"params": {"alpha": 100}}


@pytest.mark.parametrize("masks", [False, True], ids=["colour", "masks"])
def test_videos_by_folder_are_labelled_and_a_long_one_is_cut(masks, tmp_path):
    for actor in range(5):
        for action, suffix in zip(ACTIONS, np.roll(list(CODECS), actor), strict=True):
            write_video(tmp_path / f"data/{action}/actor{actor}{suffix}", [action], actor, masks=masks)
    (tmp_path / "data/walk/actor0-damaged.mp4").write_bytes(b"no video" * 99)
    write_video(tmp_path / "data/walk/actor1-short.avi", ["walk"], 1, seconds=0.1)
    result = pipelines.run(
        "activity_recognition", data=tmp_path / "data", out=tmp_path / "out", group_pattern=r"actor\d", **QUICK
    )
    assert result.metrics["results"]["LMNN"]["accuracy"] == 1
    assert (result.metrics["counts"]["folds"], result.metrics["counts"]["skipped"]) == (5, 2)

    write_video(tmp_path / "new/a.mp4", ["walk"], 2, masks=masks, rate=30, mirrored=True)
    write_video(tmp_path / "new/b.avi", ["jump", "wave"], 3, masks=masks, seconds=8)
    answers = pipelines.load(result.model).predict(tmp_path / "new")
    assert answers[["item", "prediction"]].to_numpy().tolist() == [
        ["a.mp4", "walk"],
        ["b.avi", "jump"],
        ["b.avi", "wave"],
    ]
    assert_allclose(answers[["start", "end"]][1:].astype(float), [[0, 8], [8, 16]], atol=0.7)


def test_sensors_give_a_timeline_reject_the_unknown_and_enrol_it(tmp_path):
    write_study(tmp_path / "data")
    result = pipelines.run(
        "activity_recognition", data=tmp_path / "data", out=tmp_path / "out", classes="still,walk,Run", **QUICK
    )
    assert result.metrics["features"]["channels"] == ["x", "y", "z"]
    assert result.metrics["results"]["LMNN"]["accuracy"] > 0.95
    new, model = (
        write_signals(tmp_path / "new/a.csv", ["run", "still", "shake", "walk"], 2, 20),
        pipelines.load(result.model),
    )
    pd.read_csv(new).iloc[:, ::-1].to_csv(new, index=False)
    pd.read_csv(new).drop(columns="y").to_csv(tmp_path / "new/b.csv", index=False)
    answers = model.predict(tmp_path / "new")
    assert answers["prediction"][:4].tolist() == ["run", "still", "unknown", "walk"]
    assert_allclose(answers["start"][:4].astype(float), [0, 20, 40, 60], atol=2.6)
    assert "lacks 1 of the 3 columns" in answers["note"][4]
    assert len(model.predict(new, timeline="no")) == 1
    model.add(write_signals(tmp_path / "more/shake/a.csv", ["shake"], 1, 30).parents[1]).save(tmp_path / "grown")
    assert "shake" in set(pipelines.load(tmp_path / "grown").predict(new)["prediction"])


def test_own_embeddings_of_listed_clips(tmp_path):
    clips = pd.DataFrame(
        {"video": [f"{n}.mp4" for n in range(24)], "action": list("abc") * 8, "actor": np.arange(24) // 6}
    )
    clips.to_csv(tmp_path / "clips.csv", index=False)
    vectors = np.eye(3)[np.arange(24) % 3] + 0.05 * np.random.default_rng(0).normal(size=(24, 3))
    np.savez(tmp_path / "v.npz", ids=clips["video"].tolist(), vectors=vectors)
    result = pipelines.run(
        "activity_recognition", data=tmp_path, embeddings=tmp_path / "v.npz", out=tmp_path / "out", **QUICK
    )
    answers = pipelines.load(result.model).predict(tmp_path / "clips.csv", embeddings=tmp_path / "v.npz")
    assert answers["prediction"].tolist() == clips["action"].tolist()

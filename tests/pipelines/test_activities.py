import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pipelines
from pipelines import InputError
from pipelines.activity_recognition._windows import timeline
from pipelines.io.sources import Sources
from pipelines.media.recordings.motion import MotionExtractor
from pipelines.media.recordings.reading import RecordingReader
from pipelines.media.recordings.video import read_frames
from tests.media import ACTIONS, CODECS, GAITS, write_signals, write_video

QUICK = {"params": {"alpha": 100}}


def write_study(folder, subjects=5):
    rows = []
    for subject in range(subjects):
        write_signals(folder / f"r{subject}.csv", GAITS, subject)
        rows += [(f"r{subject}.csv", f"p{subject}", gait, 500 * n, 500 * n + 500) for n, gait in enumerate(GAITS)]
    segments = pd.DataFrame(rows, columns=["recording", "subject", "activity", "start", "stop"])
    segments.to_csv(folder / "segments.csv", index=False)
    return segments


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


@pytest.mark.parametrize("rate", [10, 25, 60])
def test_frames_come_at_one_rate(rate, tmp_path):
    assert len(list(read_frames(write_video(tmp_path / "a.avi", ["walk"], 0, seconds=2, rate=rate)))) == 50


def test_a_mirrored_video_is_described_alike(tmp_path):
    def describe(action, **how):
        return np.hstack(
            MotionExtractor({"window": 1.2}).prepare(write_video(tmp_path / "a.avi", [action], 0, **how)).input
        )[0]

    walk = describe("walk")
    assert np.linalg.norm(describe("walk", mirrored=True) - walk) < 0.5 * np.linalg.norm(describe("jump") - walk)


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


def test_shuffled_activities_score_at_chance(tmp_path):
    segments = write_study(tmp_path, 20)
    segments.assign(activity=np.random.default_rng(0).permutation(segments["activity"])).to_csv(
        tmp_path / "segments.csv", index=False
    )
    results = pipelines.run("activity_recognition", data=tmp_path, out=tmp_path / "out", **QUICK).metrics["results"]
    assert all(figures["accuracy"] < 1 / 4 + 0.12 for figures in results.values())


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


def test_faults_of_a_study_are_named(tmp_path):
    segments = write_study(tmp_path)
    for changed, flags, message in (
        (segments.assign(subject="me"), {}, "1 actor.*At least 4"),
        (segments.assign(stop=0), {}, r"segments\.csv, row 2: a segment needs a start before its stop"),
        (segments.assign(stop=2.5), {}, "row 2: start and stop count rows"),
        (segments, {"classes": ["swim"]}, "'swim'.*It has run, shake, still, walk"),
    ):
        changed.to_csv(tmp_path / "segments.csv", index=False)
        with pytest.raises(InputError, match=message):
            RecordingReader(**flags).read(tmp_path, Sources())


def test_rows_may_have_thousands_separators(tmp_path):
    (tmp_path / "s.csv").write_text('recording,activity,start,stop\nr.csv,run,"1,600",2400.0\n')
    assert RecordingReader().labelled(tmp_path, Sources())[0][0].content == [32, 48]


def test_the_timeline_passes_over_a_blip():
    shares, spans = np.eye(2)[[0, 0, 0, 1, 0, 0, 1, 1, 1, 1]], np.arange(10)[:, None] + [0, 2]
    assert timeline(shares, spans) == [(0, slice(0, 6), 0, 6.5), (1, slice(6, 10), 6.5, 11)]

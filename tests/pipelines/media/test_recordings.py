import numpy as np
import pytest

from pipelines import InputError
from pipelines.encoders.motion import MotionEncoder
from pipelines.io.videos import read_frames
from tests.media import write_study, write_video
from tests.reading import read_labelled, read_whole


@pytest.mark.parametrize("rate", [10, 25, 60])
def test_frames_come_at_one_rate(rate, tmp_path):
    assert len(list(read_frames(write_video(tmp_path / "a.avi", ["walk"], 0, seconds=2, rate=rate)))) == 50


def test_a_mirrored_video_is_described_alike(tmp_path):
    def describe(action, **how):
        frames = read_frames(write_video(tmp_path / "a.avi", [action], 0, **how))
        return MotionEncoder({"window": 1.2}).encode([frames]).vectors[0]

    walk = describe("walk")
    assert np.linalg.norm(describe("walk", mirrored=True) - walk) < 0.5 * np.linalg.norm(describe("jump") - walk)


def test_faults_of_a_study_are_named(tmp_path):
    segments = write_study(tmp_path)
    for changed, flags, message in (
        (segments.assign(stop=0), {}, r"segments\.csv, row 2: a segment needs a start before its stop"),
        (segments.assign(stop=2.5), {}, "row 2: start and stop count rows"),
        (segments, {"classes": ["swim"]}, "'swim'.*It has run, shake, still, walk"),
    ):
        changed.to_csv(tmp_path / "segments.csv", index=False)
        with pytest.raises(InputError, match=message):
            read_whole("activity_recognition", tmp_path, **flags)


def test_rows_may_have_thousands_separators(tmp_path):
    (tmp_path / "s.csv").write_text('recording,activity,start,stop\nr.csv,run,"1,600",2400.0\n')
    assert read_labelled("activity_recognition", tmp_path, needs_content=False).items[0].content == [32, 48]

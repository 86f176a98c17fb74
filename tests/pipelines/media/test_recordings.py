import numpy as np
import pytest

from pipelines import InputError
from pipelines.io.sources import Sources
from pipelines.media.recordings.motion import MotionExtractor
from pipelines.media.recordings.reading import RecordingReader
from pipelines.media.recordings.video import read_frames
from tests.media import write_study, write_video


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


def test_faults_of_a_study_are_named(tmp_path):
    segments = write_study(tmp_path)
    for changed, flags, message in (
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

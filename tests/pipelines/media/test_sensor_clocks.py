import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pipelines._errors import UnreadableItem
from pipelines.datasets.reading import Reading
from pipelines.encoders.sensors.statistics import SignalEncoder
from pipelines.io.sources import Sources
from pipelines.media.recordings.sensors import read_signals, recipe_signals, usual_rate
from tests.reading import planned, read_whole

TIMES = np.arange(200) / 20
MOMENTS = pd.Timestamp("2024-03-10 12:00") + pd.to_timedelta(TIMES, "s")


def write(path, times=TIMES, **columns):
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame({**columns, "x": np.sin(times)}).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    ("name", "stamps"),
    [
        ("time", TIMES),
        ("Time (ms)", TIMES * 1000),
        ("t", TIMES * 1000 + 70),
        ("seconds_elapsed", TIMES + 3),
        ("timestamp", (TIMES + 1.7e9) * 1e3),
        ("timestamp", np.arange(200) * 50_000_000 + 17 * 10**17),
        ("timestamp", np.floor(TIMES + 1.7e9)),
        ("datetime", MOMENTS),
        ("time", MOMENTS.strftime("%H:%M:%S.%f")),
    ],
)
def test_the_rate_is_read_from_any_clock_and_even_rows_stay(name, stamps, tmp_path):
    path = write(tmp_path / "a.csv", **{name: stamps})
    assert usual_rate([path], Sources()) == 20
    assert_array_equal(read_signals(path, ["x"], 20).values, read_signals(path, ["x"]).values)


@pytest.mark.parametrize("columns", [{}, {"time": np.arange(200)}, {"time": 5}])
def test_a_counter_or_a_stopped_clock_tells_no_rate(columns, tmp_path):
    assert usual_rate([write(tmp_path / "a.csv", **columns)], Sources()) is None


@pytest.mark.parametrize("times", [np.arange(996) / 100, np.delete(TIMES, [5, 6, 50, 90])], ids=["fast", "dropped"])
def test_other_rates_and_lost_rows_are_resampled(times, tmp_path):
    path = write(tmp_path / "a.csv", times, time=times)
    assert_allclose(read_signals(path, ["x"], 20).values[:, 0], np.sin(TIMES), atol=0.01)
    recipe = {"channels": ["x"], "rate": 20, "window": 1}
    timed, untimed = (recipe_signals(path, one, "").values for one in (recipe | {"timed": True}, recipe))
    assert SignalEncoder(recipe).encode([timed]).windows[-1, 2] == 10
    assert SignalEncoder(recipe).encode([untimed]).windows[-1, 2] != 10


@pytest.mark.parametrize(
    "order",
    [np.r_[:70, 71, 70, 72:200], np.r_[100:200, :100], np.r_[199:-1:-1], np.random.default_rng(0).permutation(200)],
    ids=["swapped", "halves", "newest first", "shuffled"],
)
def test_rows_out_of_order_are_sorted_by_time(order, tmp_path):
    path = write(tmp_path / "a.csv", TIMES[order], time=TIMES[order])
    values, note = read_signals(path, ["x"], 20)
    assert_allclose(values[:, 0], np.sin(TIMES))
    assert "sorted by time" in note
    assert usual_rate([path], Sources()) == 20


@pytest.mark.parametrize("stamps", [TIMES % 3, (TIMES + 86_395) % 86_400], ids=["restarts", "midnight"])
def test_a_clock_that_starts_again_keeps_the_rows_in_order(stamps, tmp_path):
    values, note = read_signals(write(tmp_path / "a.csv", seconds=stamps), ["x"], 20)
    assert_allclose(values[:, 0], np.sin(TIMES))
    assert "starts again" in note


def test_a_recording_that_is_mostly_a_pause_is_refused(tmp_path):
    with pytest.raises(UnreadableItem, match=r"cover 10 s of the 3,610 s.*cut it at the pauses"):
        read_signals(write(tmp_path / "a.csv", time=TIMES + 3600 * (TIMES > 5)), ["x"], 20)


def test_segments_follow_each_files_clock_unless_a_rate_is_given(tmp_path):
    for n in range(4):
        write(tmp_path / f"r/{n}.csv", time=TIMES / (4 if n == 3 else 1))
    rows = "".join(f"r/{n}.csv,{n},walk,0,40\nr/{n}.csv,{n},sit,40,200\n" for n in range(4))
    (tmp_path / "segments.csv").write_text("recording,subject,activity,start,stop\n" + rows)
    timed, told = (read_whole("activity_recognition", tmp_path, **flags) for flags in ({}, {"rate": 10}))
    assert timed.recipe.items() >= {"rate": 20, "timed": True}.items()
    assert timed.recipe["channels"] == ["x"]
    assert_allclose([timed.items[n].content for n in (1, 6)], [[2, 10], [0, 0.5]])
    assert not told.recipe["timed"]
    assert [told.items[n].content for n in (1, 6)] == [[4, 20], [0, 4]]


def test_a_videos_segment_may_be_given_as_a_player_shows_it(tmp_path):
    (tmp_path / "s.csv").write_text("video,action,start,stop\na.mp4,run,1:05.5,1:00:00\n")
    assert planned("activity_recognition").medium.open(tmp_path, Reading(labelled=True)).items[0].content == [
        65.5,
        3600,
    ]

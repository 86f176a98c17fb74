"""Sensors as phones export them, of one person, and with features for any orientation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import pipelines
from pipelines._errors import UnreadableItem
from pipelines.encoders.sensors.channels import parse_channel
from pipelines.encoders.sensors.statistics import SignalEncoder
from pipelines.media.recordings.sensors import read_signals, recipe_signals
from tests.media import write_signals
from tests.reading import read_whole

PACES = {"walk": 1.7, "run": 3.1, "cycle": 0.9}
CHANNELS = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
QUICK = {"params": {"alpha": 100}}


def readings(gait, seed, times):
    """Acceleration in g with gravity along x, and rotation."""
    random = np.random.default_rng(seed)
    waves = np.sin(2 * np.pi * PACES[gait] * (1 + 0.01 * seed) * times[:, None] + np.arange(6))
    return 0.1 * PACES[gait] * waves + 0.02 * random.normal(size=waves.shape) + np.eye(6)[0]


def write_table(path, gait, seed, seconds=12, rate=50, change=np.eye(6), timed=False):  # noqa: B008
    path.parent.mkdir(parents=True, exist_ok=True)
    times = np.arange(seconds * rate) / rate
    table = pd.DataFrame(readings(gait, seed, times) @ change, columns=CHANNELS)
    (table.assign(time=times) if timed else table).to_csv(path, index=False)
    return path


def write_export(folder, gait, seed):
    """As Sensor Logger does: each sensor at its own moments and rate, in nanoseconds, with z first."""
    folder.mkdir(parents=True)
    (folder / "Metadata.csv").write_text("version,device name,sampleRateMs\n2,phone,20\n")
    for name, first, start, rate in (("Accelerometer", 0, 0.0, 50), ("Gyroscope", 3, 0.013, 100)):
        times = start + np.arange(12 * rate) / rate
        x, y, z = readings(gait, seed, times)[:, first : first + 3].T
        stamps = 17 * 10**17 + (times * 1e9).astype(np.int64)
        table = pd.DataFrame({"time": stamps, "seconds_elapsed": times, "z": z, "y": y, "x": x})
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


def train(folder, **flags):
    return pipelines.run("activity_recognition", data=folder / "data", out=folder / "out", **QUICK, **flags)


@pytest.fixture(scope="module")
def untimed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("untimed")
    for gait in PACES:
        for person in range(4):
            write_table(folder / f"data/{gait}/p{person}.csv", gait, person, seconds=20)
    return pipelines.load(train(folder, group_pattern=r"p\d").model)


@pytest.mark.parametrize("name", ["acc_x", "accX", "ax", "Acceleration x (m/s^2)", "X-axis accel", "ACCEL_X"])
def test_spellings_of_a_channel(name):
    assert parse_channel(name) == ("accelerometer", "x")


def test_an_exports_sensors_are_joined_on_time_and_matched_by_name(tmp_path):
    values, _ = read_signals(write_export(tmp_path / "a", "run", 1), CHANNELS, 50)
    assert_allclose(values[1:], readings("run", 1, np.arange(len(values)) / 50)[1:], atol=0.15)
    (tmp_path / "a/Gyroscope.csv").unlink()
    with pytest.raises(UnreadableItem, match="lack the channels gyro_x"):
        read_signals(tmp_path / "a", CHANNELS, 50)


def test_one_persons_exports_train_split_by_recording(tmp_path):
    for gait in PACES:
        for day in range(4):
            write_export(tmp_path / f"data/{gait}/day{day}", gait, day)
    result = train(tmp_path)
    assert (result.metrics["counts"]["items"], len(result.metrics["features"]["channels"])) == (12, 6)
    assert "alone, and say nothing of anyone else" in result.metrics["cautions"][0]
    answers = pipelines.load(result.model).predict(write_export(tmp_path / "today", "run", 2))
    assert answers[["item", "prediction"]].to_numpy().tolist() == [["today", "run"]]


@pytest.mark.parametrize("split", ["auto", "time"])
def test_one_recording_an_activity_is_split_in_time(split, tmp_path):
    for gait in PACES:
        write_table(tmp_path / f"data/{gait}.csv", gait, 0, seconds=60)
    rows = "".join(f"{gait}.csv,me,{gait}\n" for gait in PACES)
    (tmp_path / "data/list.csv").write_text("recording,subject,activity\n" + rows)
    metrics = train(tmp_path, split=split).metrics
    assert metrics["results"][metrics["deployed"]]["accuracy"] > 0.95
    assert "hold for this person alone" in metrics["cautions"][0]
    spans = [item.content for item in read_whole("activity_recognition", tmp_path / "data").items[:5]]
    assert spans == [[start, start + 12] for start in range(0, 60, 12)]


def test_a_model_of_tables_without_times_follows_a_new_ones_clock(untimed, tmp_path):
    answers = untimed.predict(write_table(tmp_path / "a.csv", "walk", 1, seconds=30, rate=100, timed=True))
    assert answers["prediction"].tolist() == ["walk"]
    assert answers["end"][0] == pytest.approx(30, abs=1.3)


def test_sorting_is_noted_in_the_answer(untimed, tmp_path):
    path = write_table(tmp_path / "a.csv", "walk", 1, timed=True)
    pd.read_csv(path)[::-1].to_csv(path, index=False)
    assert "sorted by time" in untimed.predict(path)["note"][0]


@pytest.mark.parametrize("seed", range(3))
def test_features_for_any_orientation_are_the_same_under_any_rotation(seed, tmp_path):
    def describe(orientation, change):
        recipe = {"channels": CHANNELS, "rate": 50, "window": 2.56, "orientation": orientation}
        signals, _ = recipe_signals(write_table(tmp_path / "a.csv", "run", 0, change=change), recipe, "")
        return SignalEncoder(recipe).encode([signals]).vectors

    turned = np.kron(np.eye(2), Rotation.random(random_state=seed).as_matrix())
    assert_allclose(describe("any", turned), describe("any", np.eye(6)), atol=1e-6)
    assert np.abs(describe("fixed", turned) - describe("fixed", np.eye(6))).max() > 0.5


def test_any_orientation_needs_three_axes(tmp_path):
    for gait in ("walk", "run"):
        path = write_signals(tmp_path / f"data/{gait}/a.csv", [gait], 0)
        pd.read_csv(path).drop(columns="z").to_csv(path, index=False)
    with pytest.raises(pipelines.InputError, match="--orientation any needs a sensor's x, y and z"):
        train(tmp_path, orientation="any")

"""Sensor recordings in other units than training's, and from a device that is worn another way round."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import pipelines
from pipelines._errors import UnreadableItem
from pipelines.encoders.sensors.statistics import SignalEncoder
from pipelines.media.recordings.sensors import read_signals
from pipelines.media.recordings.turning import UNKNOWN, TurnSearch

CHANNELS = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
# Each activity's pace, its vigour, and where gravity points.
ACTIVITIES = {
    "walk": (1.7, 0.2, [1, 0, 0]),
    "run": (2.9, 0.45, [1, 0, 0]),
    "stand": (0.3, 0.004, [1, 0, 0]),
    "lie": (0.3, 0.004, [0, 0.6, 0.8]),
    "crawl": (0.9, 0.2, [0, 0, -1]),
}
TRAINED = ["walk", "run", "stand", "lie"]
DAY = ["stand", "walk", "lie", "run"]
G, DEGREES = 9.80665, 180 / np.pi
SAME = np.eye(6)


def units(acceleration, rotation):
    return np.diag([acceleration] * 3 + [rotation] * 3)


def turn(axes, degrees):
    return np.kron(np.eye(2), Rotation.from_euler(axes, degrees, degrees=True).as_matrix())


UPSIDE_DOWN = turn("z", 180)


def readings(activity, person, gravity=1):
    """Twenty seconds in g and rad/s. Each axis has a wave of its own, as in a real gait."""
    pace, vigour, down = ACTIVITIES[activity]
    random = np.random.default_rng([person, len(activity)])
    phase = 2 * np.pi * pace * (1 + 0.01 * person) * np.arange(1000)[:, None] / 50
    waves = np.sin(phase + np.arange(6)) + 0.4 * np.sin(2 * phase + np.arange(6) ** 2)
    sizes = vigour * np.array([1, 0.6, 0.35, 2, 1.2, 0.7]) * random.uniform(0.85, 1.15, 6)
    lean = np.array(down) + 0.04 * random.normal(size=3)
    noise = (0.004 + 0.1 * vigour) * random.normal(size=waves.shape)
    return sizes * waves + noise + gravity * np.append(lean, [0, 0, 0])


def write(path, activities, person=2, change=SAME, columns=CHANNELS, gravity=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = np.vstack([readings(activity, person, gravity) for activity in activities])
    pd.DataFrame(values @ change, columns=columns).to_csv(path, index=False)
    return path


def write_study(folder, changes, first_person=0, gravity=1):
    """A recording of each person's day, and the list of its segments."""
    rows = ["recording,subject,activity,start,stop"]
    for person, change in enumerate(changes, start=first_person):
        write(folder / f"p{person}.csv", DAY, person, change, gravity=gravity)
        rows += [f"p{person}.csv,{person},{name},{1000 * n},{1000 * n + 1000}" for n, name in enumerate(DAY)]
    (folder / "segments.csv").write_text("\n".join(rows))
    return folder


def train(folder, changes, gravity=1, **flags):
    data = write_study(folder / "data", changes, gravity=gravity)
    return pipelines.run("activity_recognition", data=data, out=folder / "out", params={"alpha": 100}, **flags)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return train(tmp_path_factory.mktemp("worn"), [SAME] * 6).model


@pytest.fixture
def model(saved):
    return pipelines.load(saved)


def points(model):
    return model._contents.predictor.gallery.points


def refusal(answers):
    assert answers["prediction"].isna().all()
    return answers["note"][0]


@pytest.mark.parametrize("activity", TRAINED)
def test_an_ordinary_recording_is_left_alone(model, activity, tmp_path):
    answers = model.predict(write(tmp_path / "a.csv", [activity], person=7))
    assert answers[["prediction", "note"]].to_numpy().tolist() == [[activity, ""]]


@pytest.mark.parametrize("activities", [DAY, ["stand"], ["run"]], ids="-".join)
@pytest.mark.parametrize("factors", [(G, 1), (1000, 1), (1, DEGREES), (G, DEGREES)], ids=str)
def test_other_units_give_the_same_answers(model, activities, factors, tmp_path):
    expected = model.predict(write(tmp_path / "a.csv", activities))
    answers = model.predict(write(tmp_path / "a.csv", activities, change=units(*factors)))
    assert answers["prediction"].tolist() == activities
    assert_allclose(answers[["score", "start", "end"]], expected[["score", "start", "end"]], atol=1e-3)
    assert "converted" in answers["note"][0]


@pytest.mark.parametrize("orientation", ["fixed", "any"])
def test_a_model_of_large_units_takes_small_ones(orientation, tmp_path):
    model = pipelines.load(train(tmp_path, [units(G, DEGREES)] * 4, orientation=orientation).model)
    assert model.predict(write(tmp_path / "a.csv", ["walk", "run"]))["prediction"].tolist() == ["walk", "run"]


@pytest.mark.parametrize(
    ("given", "wanted", "factor"),
    [
        ("Acceleration x (m/s^2)", "acc_x (g)", 1 / G),
        ("acc_x [mg]", "acc_x [m/s²]", G / 1000),
        ("gyro_x (°/s)", "gyro_x (rad/s)", 1 / DEGREES),
        ("mag_x (mG)", "mag_x (µT)", 0.1),
        ("acc_x (m/s^2)", "acc_x", 1),
    ],
)
def test_units_that_both_columns_name_are_converted(given, wanted, factor, tmp_path):
    pd.DataFrame({"time": [0, 0.02, 0.04], given: [1.5, 2.5, 4.5]}).to_csv(tmp_path / "a.csv", index=False)
    assert_allclose(read_signals(tmp_path / "a.csv", [wanted]).values[:, 0], factor * np.array([1.5, 2.5, 4.5]))


def test_training_recordings_of_mixed_units_give_the_same_model(model, tmp_path):
    changes = [SAME, units(G, 1), SAME, units(1000, DEGREES), SAME, units(G, DEGREES)]
    mixed = pipelines.load(train(tmp_path, changes).model)
    assert_allclose(points(mixed), points(model), atol=1e-2)


def test_a_training_recording_in_unknown_units_is_skipped(tmp_path):
    counts = train(tmp_path, [SAME] * 4 + [units(16384, 1)]).metrics["counts"]
    assert counts["items"] == 4 * len(DAY)


@pytest.mark.parametrize(
    "change",
    [UPSIDE_DOWN, turn("z", 90), turn("x", 180), turn("zx", [130, 40]), UPSIDE_DOWN @ units(G, DEGREES)],
    ids=["upside down", "quarter turn", "back to front", "odd angle", "and other units"],
)
def test_a_turned_device_is_turned_back(model, change, tmp_path):
    answers = model.predict(write(tmp_path / "a.csv", DAY, change=change))
    assert answers["prediction"].tolist() == DAY
    assert "turned back" in answers["note"][0]


def test_a_still_device_upside_down_gets_no_known_activity(model, tmp_path):
    answers = model.predict(write(tmp_path / "a.csv", ["stand"], change=UPSIDE_DOWN))
    assert "--orientation any" in refusal(answers)


def test_a_device_that_is_turned_midway_is_refused(model, tmp_path):
    day = np.vstack([readings(name, 2) for name in DAY])
    values = np.vstack([day, day, day @ UPSIDE_DOWN])
    pd.DataFrame(values, columns=CHANNELS).to_csv(tmp_path / "a.csv", index=False)
    assert "part of the way" in refusal(model.predict(tmp_path / "a.csv"))


def test_taking_the_device_off_costs_the_rest_nothing_if_that_is_answered_unknown(model):
    wear, extractor = model._contents.predictor.wear, SignalEncoder(model.features)
    windows, _ = extractor.cut(np.vstack([*(readings(name, 2) for name in DAY), readings("walk", 2) @ turn("y", 90)]))

    def describe(chosen, rotation):
        return extractor.describe_changed(windows, chosen, np.kron(np.eye(2), rotation))

    def search(answer_when_tilted):
        vectors = describe(np.arange(len(windows)), np.eye(3))
        return TurnSearch(wear, vectors, describe, lambda own: np.where(wear.are_tilted(own), answer_when_tilted, 0))

    assert search(UNKNOWN).find() is None
    with pytest.raises(UnreadableItem, match="part of the way"):
        search(1).find()


@pytest.mark.parametrize("flaw", [{"gravity": 0}, {"change": units(16384, 1)}], ids=["no gravity", "raw counts"])
def test_readings_that_show_no_known_gravity_are_refused_alone(model, flaw, tmp_path):
    write(tmp_path / "new/a.csv", ["walk"], **flaw)
    write(tmp_path / "new/b.csv", ["run"], change=units(G, 1))
    answers = model.predict(tmp_path / "new")
    assert "gravity" in refusal(answers[:1])
    assert answers["prediction"][1:].tolist() == ["run"]


def test_a_model_without_gravity_refuses_what_it_cannot_convert(tmp_path):
    model = pipelines.load(train(tmp_path, [SAME] * 4, gravity=0).model)
    assert model.predict(write(tmp_path / "a.csv", ["walk"], gravity=0))["prediction"].tolist() == ["walk"]
    assert "includes gravity" in refusal(model.predict(write(tmp_path / "a.csv", ["walk"])))
    assert "units" in refusal(model.predict(write(tmp_path / "a.csv", ["walk"], change=units(G, 1), gravity=0)))


def test_score_converts_and_turns_back(model, tmp_path):
    expected = model.score(write_study(tmp_path / "usual", [SAME] * 2, first_person=6))["results"]
    changed = write_study(tmp_path / "changed", [units(G, DEGREES), UPSIDE_DOWN], first_person=6)
    assert model.score(changed)["results"] == pytest.approx(expected)
    assert expected["accuracy"] > 0.95


def test_score_counts_a_refused_recording_as_wrong(model, tmp_path):
    scores = model.score(write_study(tmp_path, [SAME, units(16384, 1)], first_person=6))
    assert scores["results"]["accuracy"] == pytest.approx(0.5, abs=0.02)
    assert any("gravity" in note for note in scores["notes"])


def test_add_converts_and_turns_back(model, saved, tmp_path):
    expected = pipelines.load(saved).add(write_study(tmp_path / "usual", [SAME] * 2, first_person=6))
    model.add(write_study(tmp_path / "changed", [units(G, DEGREES), UPSIDE_DOWN], first_person=6))
    assert_allclose(points(model), points(expected), atol=1e-2)
    with pytest.raises(pipelines.InputError, match="gravity"):
        model.add(write_study(tmp_path / "counts", [units(16384, 1)], first_person=8))


def test_an_added_activity_may_have_a_posture_of_its_own(model, tmp_path):
    for person in range(3):
        write(tmp_path / f"more/crawl/{person}.csv", ["crawl"], person)
    model.add(tmp_path / "more").save(tmp_path / "grown")
    answers = pipelines.load(tmp_path / "grown").predict(write(tmp_path / "a.csv", ["crawl"], person=3))
    assert answers[["prediction", "note"]].to_numpy().tolist() == [["crawl", ""]]

"""Items that are no independent cases give no flattering figure, and ordinary data is left as it is."""

import numpy as np
import pandas as pd
import pytest

import pipelines
from benchmarks import noise
from pipelines import InputError
from pipelines.training.reading import read_dataset
from pipelines.workflow.registry import find_application
from tests.datasets import classified, documents, write
from tests.photos import draw

RANDOM = np.random.default_rng


def read(table, folder, application="table_classification", **flags):
    data = folder if table is None else write(table, folder / "data.csv")
    configured = find_application(application).with_texts({"data": str(data), **flags})
    return read_dataset(configured)


@pytest.mark.parametrize("kind", noise.NOISES, ids=lambda kind: kind.title)
def test_noise_scores_about_as_the_trivial_answer(kind, tmp_path):
    data = kind.write(0, tmp_path)
    metrics = pipelines.run(kind.application, data=data, out=tmp_path / "out", method=kind.method).metrics
    assert metrics["verdict"] != "helped"
    assert metrics["job"]["advantage"]["mean"] < 0.15


@pytest.mark.parametrize("name", ["customer_id", "UserID", "id", "account no", "speaker", "Kunde"])
def test_an_id_that_repeats_is_a_group_and_no_feature(name, tmp_path):
    table = noise.repeated_customers(RANDOM(0)).drop(columns=list("def"))
    dataset = read(table.rename(columns={"customer_id": name}).assign(store_id=np.arange(200) % 7), tmp_path)
    assert (dataset.grouped_by, dataset.schema.features.names) == (name, list("abc"))


def test_so_it_is_in_a_list_of_texts(tmp_path):
    assert read(documents().assign(thread=np.arange(120) // 4), tmp_path, "text_retrieval").grouped_by == "thread"


def test_a_category_and_the_labels_own_number_are_no_groups(tmp_path):
    table = classified(200, n_classes=5).assign(device=["phone", "desk"] * 100, class_id=np.arange(200) % 5)
    dataset = read(table.assign(city=[f"city {row % 25}" for row in range(200)]), tmp_path)
    assert not dataset.grouped_by and {"device", "city"} < set(dataset.schema.features.names)


@pytest.mark.parametrize(
    ("numbers", "is_feature"),
    [
        (RANDOM(0).permutation(90) + 500, False),
        (7000 + RANDOM(0).integers(1, 9, 90).cumsum(), False),
        (50_000 + np.arange(90) // 2, False),
        (np.sort(RANDOM(0).choice(900_000, 90, replace=False)), True),
        (RANDOM(0).integers(18, 80, 90), True),
        (np.arange(90) * 5, True),
    ],
    ids=["shuffled", "with gaps", "two rows each", "sorted prices", "ages", "doses"],
)
def test_a_running_number_is_no_feature_unless_kept(numbers, is_feature, tmp_path):
    table = classified().assign(value=numbers)
    dataset = read(table, tmp_path)
    assert ("value" in dataset.schema.features.names) == is_feature != any("value" in one for one in dataset.cautions)
    assert "value" in read(table, tmp_path, keep_columns="value").schema.features.names


@pytest.mark.parametrize(
    ("name", "form"), [("date", "%Y-%m-%d"), ("seen on", "%d/%m/%Y"), ("when", "%m/%d/%Y"), ("date", "%Y%m%d")]
)
def test_neighbours_in_time_are_tested_on_later_rows_in_any_order_of_the_file(name, form, tmp_path):
    table = noise.days_in_order(RANDOM(0))
    table = table.drop(columns="date").assign(**{name: table["date"].dt.strftime(form)}).sample(frac=1, random_state=0)
    dataset, application = read(table, tmp_path), find_application("table_classification")
    days = table.index.to_numpy()
    folds = application.problem.split(dataset, application.settings).folds
    assert len(folds) == 5 and all(days[fold.train].max() < days[fold.test].min() for fold in folds)
    features = dataset.schema.features
    assert name not in features.names or not features.dates[name]["has_trend"]
    assert not read(table, tmp_path, split="folds").time_memory


def test_dates_and_durations_that_put_nothing_in_order_are_left(tmp_path):
    table = classified().assign(date=pd.date_range("2024-01-01", periods=90))
    dataset = read(table.assign(time=table["f0"]).sort_values("f5"), tmp_path)
    assert not dataset.time_memory and "time" in dataset.schema.features.names


def test_classes_that_follow_each_other_in_time_are_refused(tmp_path):
    table = classified(n_classes=2).sort_values("label").assign(date=pd.date_range("2024-01-01", periods=90))
    with pytest.raises(InputError, match="--split folds"):
        pipelines.run("ranking", data=table, out=tmp_path / "out", method="LDA")


def test_texts_that_quote_or_reword_another_stay_with_it_but_a_signature_joins_none(tmp_path):
    table = documents(60)
    first, second = table["text"][0], table["text"][1].split()
    table.loc[4, "text"] = f"{table['text'][4]}\n\nOn Monday, Ann wrote:\n> {first}"
    table.loc[5, "text"] = " ".join([*second[:10], "changed", *second[11:]])
    table["text"] += (
        " kind regards from all of us at the help desk, which is open from nine to five on every working day"
    )
    items = read(table, tmp_path, "text_retrieval").items
    assert [row for row, item in enumerate(items) if item.copy_of] == [0, 1, 4, 5]
    assert items[0].copy_of == items[4].copy_of != items[1].copy_of == items[5].copy_of


def test_a_header_that_names_the_class_is_left_out(tmp_path):
    table = documents(60)
    table["text"] = "From: ann\nNewsgroups: " + table["label"] + ",misc\nSubject: hello\n\n" + table["text"]
    assert {item.content[:25] for item in read(table, tmp_path, "text_retrieval").items} == {
        "From: ann\nSubject: hello\n"
    }


@pytest.mark.parametrize("n_videos", [1, 6])
def test_the_frames_of_one_video_do_not_straddle_a_split(n_videos, tmp_path):
    names = [f"video{frame * n_videos // 60}_{frame}.png" for frame in range(60)]
    for seed, name in enumerate(names):
        draw("red", "bars", seed).save(tmp_path / name)
    poses = pd.DataFrame({"image": names, "elbow": 40 + 30 * np.sin(np.arange(60) / 4)}).sample(frac=1, random_state=0)
    dataset, application = read(poses, tmp_path, "pose_estimation"), find_application("pose_estimation")
    frames = poses.index.to_numpy()
    for fold in application.problem.split(dataset, application.settings).folds:
        train, test = frames[fold.train], frames[fold.test]
        assert train.max() < test.min() if n_videos == 1 else set(train // 10).isdisjoint(test // 10)

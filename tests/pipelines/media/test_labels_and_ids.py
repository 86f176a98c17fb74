"""Every row keeps its own name and its own label, or the cause is named."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pipelines
from pipelines import InputError
from pipelines.io.listings import read_listing
from pipelines.io.sheets.merges import Merge, _ods_merges
from pipelines.io.sources import Sources
from pipelines.photo_tagging import Predict
from tests.datasets import classified, documents, measured, run_on, split_at, write
from tests.photos import write_photos
from tests.pipelines.review.test_loop import listed, write_decisions
from tests.pipelines.training.test_dependence import read


def labelled(*labels):
    return classified().assign(label=np.resize(np.array(labels, object), 90))


def train(table, folder, application="ranking", **flags):
    quick = {"method": "LDA", "params": {}} if application == "ranking" else {}
    return run_on(application, split_at(table, 2 * len(table) // 3), folder, **quick | flags)


@pytest.mark.parametrize("application", ["ranking", "text_retrieval"])
def test_an_id_that_repeats_or_is_empty_is_named(application, tmp_path):
    table = (classified() if application == "ranking" else documents(90)).assign(id=np.arange(1, 91).astype(object))
    table.loc[30, "id"] = 20
    with pytest.raises(InputError, match="id '20'"):
        read(table, tmp_path, application)
    table.loc[30, "id"] = ""
    dataset = read(table, tmp_path, application)
    assert [item.id for item in dataset.items[29:32]] == ["30", "row 32", "32"]
    assert "row 32" in dataset.cautions[0]


def test_corrections_never_take_a_customers_number_for_a_rows(tmp_path):
    table = classified().drop(columns="id").assign(customer_id=np.arange(90) // 2)
    with pytest.raises(InputError, match="customer_id '0' too"):
        read(table, tmp_path, corrections=str(write_decisions(tmp_path / "decisions.csv", (5, "x", "accept"))))


def test_decisions_follow_a_row_without_an_id(tmp_path):
    table = classified().drop(columns="id")
    table.loc[[10, 11, 12], "label"] = ""
    train(table, tmp_path)
    decisions = write_decisions(tmp_path / "decisions.csv", (10, "class 1", "accept"), (12, "class 0", "accept"))
    result = train(table.drop(index=[0, 12]), tmp_path, corrections=decisions)
    assert set(listed(result, "suggestions")["item"]) == {10}  # which was row 11
    assert any("match nothing in the data, and were not applied: 12." in one for one in result.metrics["cautions"])


@pytest.mark.parametrize("name", ["id", "code", "No."])
def test_ids_keep_their_leading_zeros(name, tmp_path):
    table = classified().drop(columns="id")
    table.insert(0, name, [f"{7 * row:05}" for row in range(90)])
    model = pipelines.load(train(table[:80], tmp_path).model).add(write(table[80:], tmp_path / "more.csv"))
    answers = model.predict(write(table, tmp_path / "new.csv"), top_k=1)
    assert answers["item"].tolist() == answers["prediction"].tolist() == table[name].tolist()


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["NA", "EMEA", "APAC"], {"NA", "EMEA", "APAC"}),
        (["NA", "DE", "FR"], {"NA", "DE", "FR"}),
        (["NA", "cat", "dog", ""], {"NA", "cat", "dog"}),
        (["NA", "cat", "dog"], {"cat", "dog"}),
        ([-1, 0, 1, 2], {"0", "1", "2"}),
        ([-1, "cat", "dog"], {"cat", "dog"}),
        ([-1, 0, 1], {"-1", "0", "1"}),
        ([-1, 1], {"-1", "1"}),
        (["Smith, John", "Smith, Jane", "Stage I", "Stage I, late"], None),
        (['{"choices": ["cat"]}', "cat", "['dog']"], {"cat", "dog"}),
    ],
)
def test_which_cells_are_classes(labels, classes, tmp_path):
    assert {item.label for item in read(labelled(*labels), tmp_path).items} == (classes or set(labels))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["NA", "ALL", "AML"], "NA may be a class or a gap"),
        (["bill;login", "login", "post"], "several labels"),
        (["bill, login", "login", "bill"], "several labels"),
        (["a|b", "b|c", "a|c"], "several labels"),
        (['{"choices": ["a", "b"]}', "a", "b"], "several labels"),
        (["['a', 'b']", "['a']", "['c']"], "several labels"),
    ],
)
def test_doubtful_classes_are_refused(labels, cause, tmp_path):
    with pytest.raises(InputError, match=f"row 2: .*{cause}"):
        read(classified().assign(label=labels * 30), tmp_path, "ranking")
    if cause == "several labels":
        assert len(read(documents(90).assign(label=labels * 30), tmp_path, "text_retrieval").items[0].label) == 2


def test_minus_one_on_every_test_row_means_unlabelled(tmp_path):
    table = split_at(labelled(0, 1), 60)
    table.loc[60:, "label"] = -1
    assert len(read(table, tmp_path).unlabelled.items) == 30


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["patient", "a", "label"])
    for row in range(40):
        book.active.append([f"P{row // 4}", row * 7 % 11 / 3, "ill" if row // 4 % 2 else "well"])
    for top in range(2, 42, 4):
        for column in "AC":
            book.active.merge_cells(f"{column}{top}:{column}{top + 3}")
    book.save(tmp_path / "visits.xlsx")
    items = read(None, tmp_path).items
    assert [(item.group, item.label) for item in items] == [
        (f"p{r // 4}", ("well", "ill")[r // 4 % 2]) for r in range(40)
    ]


def test_and_so_in_opendocument(tmp_path):
    cells = '<t:table-cell t:number-columns-repeated="2"/><t:table-cell t:number-rows-spanned="3"/>'
    rows = f'<t:table-row t:number-rows-repeated="4"/><t:table-row>{cells}</t:table-row>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        namespace = "urn:oasis:names:tc:opendocument:xmlns:table:1.0"
        archive.writestr("content.xml", f'<t:table xmlns:t="{namespace}" t:name="one">{rows}</t:table>')
    assert list(_ods_merges(tmp_path / "a.ods", "one")) == [Merge(4, 6, 2)]


@pytest.mark.parametrize("delimiter", "\t,;")
def test_stray_quotation_marks_swallow_no_rows(delimiter, tmp_path):
    texts = ["one", "two", '"three', "four", 'five"', "six"]
    lines = ["text,label", *(f"{text},{'ab'[row % 2]}" for row, text in enumerate(texts))]
    (tmp_path / "list.csv").write_text("\n".join(lines).replace(",", delimiter))
    assert [row.cells[0] for row in read_listing(tmp_path / "list.csv", ["text"], Sources()).rows] == texts


def test_a_text_of_several_lines_stays_one(tmp_path):
    (tmp_path / "list.csv").write_text('text,label\n"roses, red\nviolets, blue\nend",a\nplain,b\n')
    assert len(read_listing(tmp_path / "list.csv", ["text"], Sources()).rows) == 2


def test_another_row_under_a_known_id_replaces_it_only_on_purpose(tmp_path):
    model = pipelines.load(train(classified(), tmp_path).model)
    gallery = lambda: model._contents.predictor.gallery  # noqa: E731
    model.add(write(classified()[:5].assign(label="relabelled"), tmp_path / "same.csv"))
    others = write(classified(5, seed=1).assign(id=classified(5)["id"]), tmp_path / "others.csv")
    with pytest.raises(InputError, match=r"r0-0.*replace=True"):
        model.add(others)
    assert [gallery().classes[code] for code in gallery().labels[-5:]] == ["relabelled"] * 5
    assert len(model.add(others, replace=True)._contents.predictor.gallery) == 90
    assert "relabelled" not in {gallery().classes[code] for code in gallery().labels}


def test_every_table_of_a_folder_is_added(tmp_path):
    model = pipelines.load(train(classified(), tmp_path).model)
    for seed, name in enumerate(["train", "val", "test"], start=1):
        write(classified(4, seed=seed), tmp_path / f"more/{name}.csv")
    assert len(model.add(tmp_path / "more")._contents.predictor.gallery) == 102


def test_images_that_a_list_omits_are_kept_and_another_under_a_known_name_is_refused(tmp_path):
    tags = write_photos(tmp_path / "images", 24)
    write(
        pd.DataFrame([(name, own[0]) for name, own in tags.items()][:18], columns=["image", "label"]),
        tmp_path / "images/labels.csv",
    )
    flags = {"features": "classic", "params": {"gamma": 0.1, "n_directions": 8}}
    model = pipelines.load(
        pipelines.run("image_retrieval", data=tmp_path / "images", out=tmp_path / "out", **flags).model
    )
    assert set(model.predict(tmp_path / "images/p000.png", top_k=99)["prediction"]) == set(tags)
    write_photos(tmp_path / "more", 1, 900)
    (tmp_path / "more/p900.png").rename(tmp_path / "more/p000.png")
    with pytest.raises(InputError, match="replace=True"):
        model.add(tmp_path / "more")


@pytest.mark.parametrize(
    ("trained", "given", "expected"),
    [
        ("{share}", "45%", 45),
        ("{percent}", "45%", 45),
        ("{percent}%", "45", 45),
        ("{percent}%", "0.45", "%"),
        ("${percent}", "€45", "$"),
        ("{share}", "45", "another unit"),
    ],
)
def test_a_new_row_is_read_on_the_training_scale_or_gets_no_answer(trained, given, expected, tmp_path):
    percents = np.random.default_rng(0).uniform(0, 100, 150).round(1)
    table = pd.DataFrame(
        {"x": [trained.format(share=round(one / 100, 3), percent=one) for one in percents], "target": percents}
    )
    model = pipelines.load(train(table, tmp_path, "kernel_regression").model)
    (answer,) = model.predict(pd.DataFrame({"x": [given]})).to_dict("records")
    if isinstance(expected, str):
        assert answer["prediction"] is None and expected in answer["note"]
    else:
        assert answer["prediction"] == pytest.approx(expected, abs=3)


def test_the_target_with_the_largest_unit_does_not_decide(tmp_path):
    table = measured().assign(other=lambda own: np.cos(own["f3"] / 3))
    figures = [
        train(
            table.assign(other=table["other"] * unit), tmp_path, "kernel_regression", label_column="target,other"
        ).metrics
        for unit in (1, 1e6)
    ]
    for name in ("RMSE", "RMSE of target"):
        assert figures[0]["results"]["MLKR"][name] == pytest.approx(figures[1]["results"]["MLKR"][name], rel=0.01)
    assert "standard deviations" in figures[0]["job"]["sentence"]


@pytest.mark.parametrize(("start", "period"), [(0, 360), (-180, 360), (-np.pi, 2 * np.pi)])
def test_angles_are_averaged_on_a_circle(start, period, tmp_path):
    turns = np.random.default_rng(0).uniform(size=150)
    table = pd.DataFrame(
        {"x": np.cos(2 * np.pi * turns), "y": np.sin(2 * np.pi * turns), "heading": start + period * turns}
    )
    result = train(table, tmp_path, "kernel_regression", label_column="heading")
    (estimate,) = pipelines.load(result.model).predict(pd.DataFrame({"x": [1.0], "y": [0.0]}))["prediction"]
    assert min(estimate - start, start + period - estimate) == pytest.approx(0, abs=0.02 * period)
    assert result.metrics["results"]["MLKR"]["RMSE"] < 0.02 * period


def test_a_pose_that_may_be_an_angle_is_refused(tmp_path):
    poses = pd.DataFrame(
        {"image": list(write_photos(tmp_path, 30)), "wrist": np.linspace(0, 358, 30)[np.arange(30) * 7 % 30]}
    )
    with pytest.raises(InputError, match="--angle-columns"):
        read(poses, tmp_path, "pose_estimation")
    assert read(poses, tmp_path, "pose_estimation", angle_columns="wrist").schema.angles == {"wrist": [0, 360]}
    assert read(poses, tmp_path, "pose_estimation", angle_columns="none").schema.angles == {}


def test_dropped_columns_are_said_on_the_terminal(tmp_path, capsys):
    train(classified().assign(comment=[f"remark {row} here" for row in range(90)]), tmp_path)
    assert "comment" in capsys.readouterr().out


def test_a_model_trained_in_another_encoding_does_not_guess_at_new_files(tmp_path):
    table = split_at(classified(), 60).assign(city=["Москва", "Казань"] * 45)
    table.to_csv(data := tmp_path / "data.csv", index=False, encoding="cp1251")
    result = pipelines.run("ranking", data=data, out=tmp_path / "out", method="LDA", encoding="cp1251")
    with pytest.raises(InputError, match="cp1251"):
        Predict(model=result.model, items=data, csv=tmp_path / "answers.csv").run()

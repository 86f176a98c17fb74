"""--encoding reaches the readers from a run, from Predict and from `add`."""

import pandas as pd
import pytest

import pipelines
from pipelines import InputError
from pipelines.workflow.predict import Predict
from tests.datasets import classified

WORD = "海、空"  # in Shift JIS, it has a byte that Windows-1252 lacks


def write_table(path, label, encoding, count=36, seed=0):
    """The first class has the label given, and so has the start of every id."""
    table = classified(count, 3, seed).replace({"class 0": label})
    table["id"] = label + table["id"]
    table["split"] = ["train" if row < 27 else "test" for row in range(count)]
    table.to_csv(path, index=False, encoding=encoding)
    return path


def run_ranking(data, **flags):
    return pipelines.run("ranking", data=data, out=data.parent / "out", method="RCA", **flags)


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    return run_ranking(write_table(tmp_path_factory.mktemp("told") / "data.csv", WORD, "shift_jis"), encoding="SJIS")


def test_a_run_follows_the_flag_and_does_not_remember_it(told):
    assert WORD in pipelines.load(told.model).tags
    assert not any("Windows-1252" in note for note in told.metrics["notes"])
    with pytest.raises(InputError, match=r"data\.csv is not plain text.*--encoding"):
        run_ranking(told.out.parent / "data.csv")


def test_predict_follows_the_flag(told, tmp_path):
    items = write_table(tmp_path / "new.csv", WORD, "shift_jis", count=2, seed=1)
    flags = {"model": told.model, "items": items, "csv": tmp_path / "answers.csv", "top_k": 1}
    with pytest.raises(InputError, match=r"new\.csv is not plain text.*--encoding"):
        Predict(**flags).run()
    Predict(**flags, encoding="shift_jis").run()
    expected = [f"{WORD}r1-0", f"{WORD}r1-1"]
    assert pd.read_csv(tmp_path / "answers.csv")["item"].tolist() == expected
    assert pipelines.load(told.model).predict(items, top_k=1, encoding="shift_jis")["item"].tolist() == expected


def test_add_follows_the_flag_whatever_the_run_was_told(told, tmp_path):
    more = write_table(tmp_path / "more.csv", "море", "cp1251", count=3, seed=1)
    model = pipelines.load(told.model)
    assert model.add(more, encoding="cp1251").tags == [*pipelines.load(told.model).tags, "море"]


def test_a_guess_of_windows_1252_is_noted(tmp_path):
    result = run_ranking(write_table(tmp_path / "data.csv", "café", "cp1252"))
    (note,) = (note for note in result.metrics["notes"] if "Windows-1252" in note)
    assert note.startswith("data.csv") and "--encoding" in note
    assert "café" in pipelines.load(result.model).tags

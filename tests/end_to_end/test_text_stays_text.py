"""Markup and formulas in labels, ids and column names, through reports, charts and CSV files."""

import base64
import csv
import io

import luigi
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import pipelines
from pipelines.reporting.export import predictions_csv
from pipelines.workflow.predict import Predict
from tests.datasets import MAKERS, run_on
from tests.end_to_end.test_report_in_browser import CHROMIUM
from tests.media import GAITS, write_signals

# Short enough for a chart to show them whole.
TEXTS = ["<script>", "{{7*7}}", "$x^$", "=1+1", "_a\x01&b"]
SHOWN = TEXTS[:3]
CHARTS_NAME_THEM = ("kernel_regression", "microarray_classification", "activity_recognition")


def marked_up(application):
    table = MAKERS[application](60).assign(split=["train"] * 44 + ["test"] * 16)
    ids = "id" if "id" in table else "sample"
    table[ids] = "@" + ("".join(SHOWN) if application == "ranking" else "<script>") + table[ids]  # it shows few labels
    if "label" in table:
        codes = pd.factorize(table["label"])[0]
        texts = TEXTS if codes.max() > 1 else ["<script>{{7*7}}", "$x^$"]
        table["label"] = [texts[code] for code in codes]
    if "text" in table:
        table["text"] = " ".join(SHOWN) + " " + table["text"]
    return table


def run_marked_up(application, folder):
    flags = {"method": "rca", "params": {}}
    if application == "activity_recognition":
        rows = []
        for person in range(4):
            write_signals(folder / f"data/@{person}.csv", GAITS, person)
            rows += [(f"@{person}.csv", f"p{person}", text, 500 * n, 500 * n + 500) for n, text in enumerate(TEXTS[:4])]
        columns = ["recording", "subject", "activity", "start", "stop"]
        pd.DataFrame(rows, columns=columns).to_csv(folder / "data/segments.csv", index=False)
        return pipelines.run(application, data=folder / "data", out=folder / "out", **flags), folder / "data/@0.csv"
    table = marked_up(application)
    if application == "kernel_regression":
        table = table.rename(columns={"f0": TEXTS[0], "f1": TEXTS[1], "f3": TEXTS[4], "target": TEXTS[2]})
        flags = {"label_column": TEXTS[2]}
    if application == "domain_adaptation":
        table.to_csv(folder / "data.csv", index=False)
        table.assign(id=table.index, f0=table["f0"] + 0.1).drop(columns="split").to_csv(folder / "s.csv", index=False)
        flags["source"] = folder / "s.csv"
    return run_on(application, table, folder, **flags), next(folder.glob("data.*"))


@pytest.fixture(scope="module")
def page():
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_page()


@pytest.mark.slow
@pytest.mark.parametrize("application", [*MAKERS, "activity_recognition"])
def test_markup_shows_literally_and_no_formula_is_exported(application, page, tmp_path):
    result, items = run_marked_up(application, tmp_path)
    page.goto(result.report.as_uri())
    assert page.locator("script").count() == 0
    body, drawn = page.inner_text("body"), ""
    for source in page.eval_on_selector_all("figure img", "images => images.map(image => image.src)"):
        (tmp_path / "chart.svg").write_bytes(base64.b64decode(source.partition(",")[2]))
        page.goto((tmp_path / "chart.svg").as_uri())
        assert page.locator("script, parsererror").count() == 0
        drawn += " ".join(page.locator("text").all_text_contents())
    seen = drawn if application in CHARTS_NAME_THEM else body + drawn
    assert [text for text in SHOWN if text not in seen] == []
    assert "mathdefault" not in drawn

    task = Predict(model=result.model, items=items, csv=tmp_path / "answers.csv")
    assert luigi.build([task], local_scheduler=True, log_level="CRITICAL")
    assert pipelines.load(result.model).predict(items)["item"].str.startswith("@").all()
    written = pd.read_csv(tmp_path / "answers.csv")
    assert written["item"].str.startswith("'@").all()
    assert not written.select_dtypes(exclude="number").stack().str.match("[-=+@]").any()


def test_no_cell_of_a_csv_starts_a_formula_and_numbers_stay_numbers():
    texts = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "\r=a", "\n=a", "-1+1", "-１"]
    harmless = ["a\r=1+1", "a\n=1+1", "a,=1", 'a"=1', "-5", "+1.5e3"]
    table = pd.DataFrame({"item": [*texts, *harmless], "prediction": pd.Series([-2.5, "x"] * 8), "score": -0.5})
    before = table.copy()
    rows = list(csv.reader(io.StringIO(predictions_csv(table).decode(), newline="")))[1:]
    assert [row[0] for row in rows] == [*(f"'{text}" for text in texts), *harmless]
    assert rows[0][1:] == ["-2.5", "-0.5"]
    pd.testing.assert_frame_equal(table, before)

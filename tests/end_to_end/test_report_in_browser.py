import shutil

import pytest
from playwright.sync_api import sync_playwright

import pipelines
from tests.datasets import expression, run_on
from tests.photos import write_photos, write_split_list

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = "<script>alert(1)</script> {{ 7*7 }} $x^$"


def opened_at_two_widths(report):
    """Check that the page is whole, silent and self-contained at a phone's and a desktop's width, and yield it."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        for width in (360, 1280):
            page, complaints, requests = browser.new_page(viewport={"width": width, "height": 740}), [], []
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda complaint, seen=complaints: seen.append(complaint))
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.goto(report.as_uri())

            assert complaints == []
            assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate("document.images.length && [...document.images].every(i => i.naturalWidth)")
            verdict = page.locator("#verdict")
            assert "95% interval" in verdict.inner_text()
            assert verdict.bounding_box()["y"] + verdict.bounding_box()["height"] < 740
            yield page
        browser.close()


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
def test_the_report_is_self_contained_and_fits_a_phone(tmp_path):
    tags = write_photos(tmp_path / "photos")
    tags = {name: [*own, MARKUP, "long" * 30] for name, own in tags.items()} | {"<b>gone.png": ["red"]}
    write_split_list(tmp_path / "photos/tags.csv", tags)
    result = pipelines.run("photo_tagging", data=tmp_path / "photos", out=tmp_path / "out", features="classic")

    for page in opened_at_two_widths(result.report):
        assert page.evaluate("document.images.length") > 50
        assert MARKUP in page.inner_text("body")
        assert "<b>gone.png" in page.inner_text("body")


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
def test_labels_and_names_stay_text_in_charts(tmp_path):
    table = expression().replace({"ALL": MARKUP, "AML": "_白血病\x01"}).rename(columns={"G200": MARKUP})
    table["split"] = ["train"] * 26 + ["test"] * 10
    for page in opened_at_two_widths(run_on("microarray_classification", table, tmp_path, method="itml").report):
        assert MARKUP in page.inner_text("body")

import shutil

import pytest
from playwright.sync_api import sync_playwright

import pipelines
from tests.photos import write_list, write_photos

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = "<script>alert(1)</script> {{ 7*7 }} $x^$"


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
def test_the_report_is_self_contained_and_fits_a_phone(tmp_path):
    tags = write_photos(tmp_path / "photos")
    tags = {name: [*own, MARKUP, "long" * 30] for name, own in tags.items()} | {"<b>gone.png": ["red"]}
    write_list(tmp_path / "photos/tags.csv", tags)
    result = pipelines.run("photo_tagging", data=tmp_path / "photos", out=tmp_path / "out", features="classic")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        for width in (360, 1280):
            page, complaints, requests = browser.new_page(viewport={"width": width, "height": 740}), [], []
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda complaint, seen=complaints: seen.append(complaint))
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.goto(result.report.as_uri())

            assert complaints == []
            assert [url for url in requests if not url.startswith("data:")] == [result.report.as_uri()]
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate("document.images.length > 50 && [...document.images].every(i => i.naturalWidth)")
            verdict = page.locator("#verdict")
            assert "95% interval" in verdict.inner_text()
            assert verdict.bounding_box()["y"] + verdict.bounding_box()["height"] < 740
            assert MARKUP in page.inner_text("body")
            assert "<b>gone.png" in page.inner_text("body")
        browser.close()

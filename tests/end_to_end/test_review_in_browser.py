"""The whole loop: a run, its page in Chromium, the saved decisions, a second run, and the sidecars."""

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import pipelines
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import KeywordLists
from tests.datasets import classified, run_on, split_at
from tests.end_to_end.processes import BIN, call
from tests.end_to_end.test_report_in_browser import CHROMIUM, MARKUP
from tests.photos import ONE_CANDIDATE, packet, write_photos

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")]
HOSTILE = f'=1+1,"</script>{MARKUP}'


@pytest.fixture
def open_page():
    """No page may complain, reach the network, or be wider than its window."""
    with sync_playwright() as playwright:
        browser, complaints = playwright.chromium.launch(executable_path=CHROMIUM), []

        def opened(path, width=1280):
            page = browser.new_page(viewport={"width": width, "height": 740}, has_touch=width < 500)
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda complaint: complaints.append(complaint))
            page.on("request", lambda sent: sent.url.startswith(("file:", "data:")) or complaints.append(sent.url))
            page.goto(path.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            return page

        yield opened
        browser.close()
    assert complaints == []


def card(page, name):
    return page.locator("#cards .card").filter(has=page.get_by_text(name, exact=True))


def saved(page, path):
    with page.expect_download() as download:
        page.locator("#save").click()
    download.value.save_as(path)
    return set(pd.read_csv(path).drop(columns="fingerprint").dropna().itertuples(index=False, name=None))


def test_from_a_half_tagged_library_to_its_sidecars(open_page, tmp_path):
    photos = tmp_path / "photos"
    tags = write_photos(photos, 63)
    for name in list(tags)[:54]:
        (photos / f"{name}.xmp").write_text(packet(["blue", "stripes"] if name == "p000.png" else tags[name]))
    flags = {"data": photos, "out": tmp_path / "out", "features": "classic", **ONE_CANDIDATE}
    index = pipelines.run("photo_tagging", **flags).out / "review/index.html"

    page = open_page(index)
    expect(page.locator("#cards .card")).to_have_count(9)
    assert (
        page.locator("#cards img").first.evaluate("picture => picture.decode().then(() => picture.naturalWidth)") == 48
    )
    likely = page.locator("#cards .choice").count()
    page.locator("#threshold").fill("0")
    expect(page.locator("#cards .choice")).to_have_count(45)
    page.locator("#threshold").fill("0.5")
    assert page.locator("#cards .choice").count() == likely == 18

    # The mouse, then the keyboard.
    card(page, "p054.png").get_by_label("reject red").click()
    card(page, "p054.png").get_by_placeholder("Type a label").fill(HOSTILE)
    page.keyboard.press("Enter")
    card(page, "p055.png").focus()
    for key in ("r", "u", "a"):
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    assert page.locator("#alike .cards").first.locator(".own").first.inner_text() == "Labelled: green, stripes"
    page.locator("#alike .cards .face").first.click()  # search by example goes on from there
    assert "its own" in page.locator("#alike").inner_text()
    page.keyboard.press("Escape")

    page.locator("#label").select_option("blue")
    expect(page.locator("#cards .choice")).to_have_count(3)
    page.locator("#accept-shown").click()
    page.get_by_role("button", name="Suspects").click()
    assert "p000.png" in page.locator("#cards .card").first.inner_text()
    for name in ("reject blue", "accept red"):
        card(page, "p000.png").get_by_label(name).click()
    page.reload()
    expect(card(page, "p054.png").locator(".accepted .word")).to_have_text(HOSTILE)
    decided = saved(page, tmp_path / "decisions.csv")
    assert decided == {
        ("p054.png", "red", "reject"),
        ("p054.png", f"'{HOSTILE}", "accept"),
        *(("p055.png", tag, "accept") for tag in tags["p055.png"]),
        *((f"p0{number}.png", "blue", "accept") for number in (56, 59, 62)),
        ("p000.png", "blue", "reject"),
        ("p000.png", "red", "accept"),
    }

    # On a phone, which has none of these decisions in its browser.
    result = pipelines.run("photo_tagging", **flags, corrections=tmp_path / "decisions.csv")
    assert HOSTILE in pipelines.load(result.model).tags
    page = open_page(index, 360)
    expect(page.locator("#cards .card")).to_have_count(4)
    card(page, "p057.png").get_by_label("accept bars").tap()
    assert saved(page, tmp_path / "decisions.csv") == decided | {("p057.png", "bars", "accept")}

    command = (BIN / "luigi", "--module", "pipelines.photo_tagging", "WriteTags", "--data", photos)
    dry = call(*command, "--dry-run", "--corrections", tmp_path / "decisions.csv")
    assert (dry.returncode, "p000.png.xmp: +red, -blue" in dry.stdout) == (0, True), dry.stderr
    assert not (photos / "p054.png.xmp").exists()
    assert call(*command, "--corrections", tmp_path / "decisions.csv").returncode == 0
    written = {
        name: KeywordLists(Packet((photos / f"{name}.png.xmp").read_bytes())).tags()
        for name in ("p000", "p054", "p057")
    }
    assert written == {"p000": ["stripes", "red"], "p054": [HOSTILE], "p057": ["bars"]}


def test_rows_get_one_class_and_only_a_page_of_them_is_drawn(open_page, tmp_path):
    table = split_at(classified(300), 60).rename(columns={"f7": HOSTILE})
    table.loc[100:, "label"] = ""
    page = open_page(run_on("table_classification", table, tmp_path).out / "review/index.html", 360)
    page.locator("#threshold").fill("0")
    expect(page.locator("#cards .card")).to_have_count(60)
    first = page.locator("#cards .card").first
    assert HOSTILE in first.inner_text()
    first.focus()
    for key in ("1", "2"):
        page.keyboard.press(key)
    expect(first.locator(".accepted")).to_have_count(1)
    page.locator("#accept-shown").click()
    expect(page.locator("#save")).to_contain_text("60 decisions")
    page.locator("#next").click()
    page.locator("#accept-everywhere").click()
    assert len({item for item, _, _ in saved(page, tmp_path / "decisions.csv")}) == 200
    page.locator("#undo").click()
    expect(page.locator("#save")).to_contain_text("60 decisions")

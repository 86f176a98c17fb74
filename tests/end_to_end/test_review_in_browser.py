"""The live review in Chromium, through rounds of deciding, killing the server and running again."""

import re
import subprocess
import sys
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

import pipelines
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import KeywordLists
from tests import media
from tests.datasets import classified, documents, run_on, split_at, write
from tests.end_to_end.processes import free_port, running
from tests.end_to_end.test_report_in_browser import CHROMIUM, MARKUP
from tests.photos import ONE_CANDIDATE, packet, write_photos
from tests.pipelines.applications.test_people import PHOTOS, paste
from tests.serving import Client

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")]
HOSTILE = f'=1+1 "</script><img src=x onerror=alert(1)>{MARKUP}'
expect.set_options(timeout=30_000)


class Browser:
    """No page may raise an error, or reach any other address than its server's."""

    def __init__(self, stack):
        self._stack, self.port, self.complaints, self.server = stack, free_port(), [], None
        self._chromium = stack.enter_context(sync_playwright()).chromium.launch(executable_path=CHROMIUM)

    def serve(self, out):
        self.kill()
        command = (sys.executable, "-m", "pipelines.serve", out, "--port", str(self.port), "--no-browser")
        self.server = self._stack.enter_context(running(*command, stdout=subprocess.PIPE))
        self.link = next(line.split()[-1] for line in self.server.stdout if "http://" in line)

    def kill(self):
        if self.server:
            self.server.kill()
            self.server.wait()

    def open(self, width=1280, **options):
        page = self._chromium.new_page(viewport={"width": width, "height": 740}, **options)
        for event in ("pageerror", "dialog"):
            page.on(event, lambda complaint: self.complaints.append(complaint))
        page.on("console", lambda said: "Failed to load" in said.text or self.complaints.append(said.text))
        own = re.compile(rf"(blob:)?http://127\.0\.0\.1:{self.port}/|data:")
        page.on("request", lambda sent: own.match(sent.url) or self.complaints.append(sent.url))
        page.goto(self.link)
        expect(page.locator("#cards .card").first).to_be_focused()
        assert "token" not in page.url and page.evaluate("document.documentElement.scrollWidth") <= width
        return page


@pytest.fixture
def browser(monkeypatch):
    monkeypatch.setenv("MLCORE_TOKEN", "the+same/after a restart")
    with ExitStack() as stack:
        yield (opened := Browser(stack))
    assert opened.complaints == []


def card(page, name):
    return page.locator("#cards").get_by_role("article", name=name, exact=True)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def answer(page, text):
    page.locator("#question").get_by_role("button", name=text).click()


def saved(page, out):
    """Return the store's decisions, once the page has sent all of its own."""
    page.evaluate("import('./deciding.js').then(({ change }) => change(() => true))")
    return {row[:3] for row in Client(out).decisions()}


def names(page):
    return page.locator("#cards .card").evaluate_all("cards => cards.map(card => card.ariaLabel)")


def test_from_a_half_tagged_library_to_its_sidecars(browser, tmp_path):
    photos, out = tmp_path / "photos", tmp_path / "out"
    tags = write_photos(photos, 63)
    for name in list(tags)[:54]:
        (photos / f"{name}.xmp").write_text(packet(["blue", "stripes"] if name == "p000.png" else tags[name]))
    flags = {"data": photos, "out": out, "features": "classic", **ONE_CANDIDATE}
    pipelines.run("photo_tagging", **flags)
    browser.serve(out)
    page = browser.open()
    assert page.locator("#cards img").first.evaluate("one => one.decode().then(() => one.naturalWidth)") == 48

    # Commas separate tags, leaving the field takes them, a slip is caught, and a new tag is confirmed.
    card(page, "p054.png").get_by_placeholder("Type a tag").fill(f"RED, strips,{HOSTILE}")
    page.locator("#about").click()
    answer(page, "Use “stripes”")
    answer(page, "Create")
    expect(card(page, "p054.png").locator(".accepted")).to_have_count(3)
    card(page, "p055.png").focus()
    press(page, "r", "u")
    expect(page.locator("#toast")).to_contain_text("Took back")
    expect(card(page, "p055.png").locator(".rejected")).to_have_count(0)
    press(page, "a", "a")
    decided = {("p054.png", tag, "accept") for tag in ("red", "stripes", HOSTILE)}
    decided |= {("p055.png", tag, "accept") for tag in tags["p055.png"]}
    assert saved(page, out) == decided

    # A kill loses nothing, a click that is not saved says so, and a reload returns to the same place.
    shown = names(page)
    browser.kill()
    card(page, "p057.png").get_by_label("Accept red").click()
    expect(page.locator("#toast")).to_contain_text("Not saved")
    browser.serve(out)
    card(page, "p056.png").get_by_placeholder("Type a tag").fill("half a wo")
    page.reload()
    expect(card(page, "p056.png")).to_be_focused()
    assert names(page) == shown
    expect(card(page, "p056.png").get_by_placeholder("Type a tag")).to_have_value("half a wo")
    press(page, "t", "Escape", "Enter")
    expect(page.locator("#large .similar .card").first).to_contain_text("blue")
    press(page, "Escape")
    expect(card(page, "p056.png")).to_be_focused()
    press(page, "s")
    expect(page.locator("#about")).to_contain_text("1 to 48 of 62 photos")
    press(page, "n")
    expect(page.locator("#cards .card")).to_have_count(14)

    page.get_by_role("button", name="Suspects").click()
    for name in ("Remove blue", "Accept red"):
        card(page, "p000.png").get_by_label(name).click()
    page.get_by_role("button", name="Suggestions").click()
    page.locator("#label").select_option("blue")
    page.locator("#bulk").click()
    expect(page.locator("#question")).to_contain_text("3 suggestions on 3 photos")
    answer(page, "Accept them")
    expect(page.locator("#toast")).to_contain_text("Saved 3")
    decided |= {("p000.png", "blue", "reject"), ("p000.png", "red", "accept")}
    decided |= {(f"p0{number}.png", "blue", "accept") for number in (56, 59, 62)}
    assert saved(page, out) == decided

    # The next run uses the decisions, and the server goes over to it. A phone in the dark joins in.
    write_photos(photos / "later", 1, 90)
    assert HOSTILE in pipelines.load(pipelines.run("photo_tagging", **flags).model).tags
    phone = browser.open(320, color_scheme="dark", has_touch=True)
    phone.get_by_label("New", exact=True).tap()
    expect(phone.locator("#cards .card")).to_have_count(1)
    card(phone, "later/p090.png").get_by_label("Accept red").tap()
    expect(page.locator("#progress")).to_contain_text("60 of 64")
    phone.locator("#write").tap()
    expect(phone.locator("#question")).to_contain_text("p000.png.xmp: +red, −blue")
    assert not (photos / "p054.png.xmp").exists()
    answer(phone, "Write them")
    expect(phone.locator("#toast")).to_contain_text("Wrote 7 sidecars")
    assert KeywordLists(Packet((photos / "p054.png.xmp").read_bytes())).tags() == ["red", "stripes", HOSTILE]


def test_rows_are_labelled_by_keyboard_beside_their_similar_cases(browser, tmp_path):
    table = split_at(classified(150, 3), 45).rename(columns={"f2": HOSTILE})
    table.loc[60:, "label"] = ""
    out = run_on("table_classification", table, tmp_path, method="LDA", params={}).out
    browser.serve(out)
    page = browser.open(320)
    offered = names(page)
    press(page, "Enter")
    expect(page.locator("#large tbody th")).to_have_text(["Label", "f0", "f1", HOSTILE, "split"])
    assert page.evaluate("document.querySelector('#large').scrollWidth") <= 320
    press(page, "Escape")
    expect(card(page, offered[0])).to_be_focused()
    press(page, *"a" * len(offered))
    expect(page.locator("#progress")).to_contain_text("from 3 random checks")
    expect(card(page, offered[0])).to_have_count(0)
    assert {item for item, *_ in saved(page, out)} == set(offered)

    item = names(page)[0]
    for label in ("class 1", "class 2"):
        card(page, item).get_by_placeholder("Type a class").fill(label)
        press(page, "Enter")
        expect(card(page, item).locator(".accepted .word")).to_have_text([label])
        expect(card(page, item).get_by_placeholder("Type a class")).to_have_value("")
    page.reload()
    expect(card(page, item).locator(".accepted .word")).to_have_text(["class 2"])
    press(page, "u")
    expect(card(page, item).locator(".accepted .word")).to_have_text(["class 1"])
    press(page, "?")
    with page.expect_download() as download:
        page.locator("#export").click()
    assert download.value.path().read_text().count("accept") == len(offered) + 1


def test_a_topic_is_named_a_result_is_judged_and_a_track_plays(browser, tmp_path):
    texts = write(documents(100).drop(columns="label"), tmp_path / "texts.csv")
    browser.serve(pipelines.run("text_classification", data=texts, out=tmp_path / "a", features="classic").out)
    page = browser.open()
    press(page, "t")
    page.locator("#question").get_by_label("The class").fill("billing")
    press(page, "Enter")
    answer(page, "Create")
    expect(page.locator("#cards .card").first).to_contain_text("billing (15)")
    page.close()

    browser.serve(out := pipelines.run("text_retrieval", data=texts, out=tmp_path / "b", features="classic").out)
    page = browser.open()
    press(page, "/")
    page.keyboard.type("unique0x7 topic3x1\n")
    expect(page.locator(".passage").first).to_be_focused()
    press(page, "a", "r")
    assert {(item == "d0-7", word) for item, _, word in saved(page, out)} == {(True, "accept"), (False, "reject")}
    page.reload()
    expect(page.locator(".passage .accepted")).to_have_count(1)
    page.close()

    for seed in range(3):
        media.write_tune(tmp_path / f"music/{seed} #.flac", "Flute", seed, seconds=6)
    browser.serve(pipelines.run("music_similarity", data=tmp_path / "music", out=tmp_path / "c").out)
    playing = "async audio => { audio.muted = true; await audio.play(); return audio.duration }"
    assert browser.open().locator("audio").first.evaluate(playing) == pytest.approx(6, abs=0.1)


def test_groups_of_faces_are_named_merged_and_corrected(browser, tmp_path):
    for pose, (name, people) in enumerate(PHOTOS.items(), start=1):
        paste(tmp_path / "photos" / name, *people, pose=pose)
    browser.serve(pipelines.run("face_verification", data=tmp_path / "photos", out=tmp_path / "out").out)
    page = browser.open()
    cards = page.locator("#cards .card")
    assert cards.first.locator("img").first.evaluate("one => one.decode().then(() => one.naturalWidth)") == 128
    press(page, "t")
    page.keyboard.type("Ann\n")
    answer(page, "Create")
    expect(cards.last).to_contain_text("Ann 3 faces")
    for name in ("Ann", "No name yet"):
        cards.filter(has_text=name).first.get_by_role("button", name="Merge").click()
    expect(cards.last).to_contain_text("Ann 6 faces")
    cards.last.get_by_role("button", name="Open").click()
    expect(cards).to_have_count(6)
    press(page, "x")
    expect(cards).to_have_count(5)
    page.get_by_role("button", name="Set aside").click()
    page.get_by_role("button", name="Take back").click()
    expect(cards).to_have_count(0)
    page.locator("#write").click()
    expect(page.locator("#question")).to_contain_text("a.jpg.xmp: +Ann")

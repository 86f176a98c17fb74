"""A library's tags stay the owner's, whichever program wrote them last."""

import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

import pipelines
from pipelines import InputError
from pipelines.io.sources import Sources
from pipelines.labels.photos.keywords import embedded_keywords
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_editing import add_tags, remove_tags, with_guesses
from pipelines.labels.photos.xmp_reading import DIGIKAM, FLAT, LIGHTROOM, KeywordLists
from pipelines.labels.tag_names import keys_of
from pipelines.photo_tagging import Predict, WriteTags
from tests.photos import ONE_CANDIDATE, draw, packet, snapshot, write_list
from tests.pipelines.review.test_loop import write_decisions
from tests.pipelines.review.test_write_tags import EXIFTOOL, exiftool_reads, needs_exiftool
from tests.reading import read_photos


@pytest.fixture
def photos(tmp_path):
    """a.jpg has no tags yet. Another photo has one, as a library without any is refused."""
    (folder := tmp_path / "photos").mkdir()
    draw("red", "bars", 0).save(folder / "a.jpg")
    draw("red", "bars", 1).save(folder / "other.jpg", xmp=packet(["other"]).encode())
    return folder


def tags_of(photos, name="a.jpg", **flags):
    return next((set(item.label) for item in read_photos(photos, **flags).items if item.id == name), set())


def decide(photos, *rows, **flags):
    decisions = write_decisions(photos.parent / "decisions.csv", *(("a.jpg", *row)[-3:] for row in rows))
    WriteTags(data=photos, corrections=decisions, **flags).run()
    return str(decisions)


def edit(sidecar, lists):
    """As a manager does, which keeps the fields that it does not know."""
    content = Packet(sidecar.read_bytes())
    for field, entries in lists.items():
        content.set_entries(field, entries)
    sidecar.write_bytes(content.to_bytes())


@pytest.mark.parametrize(
    ("xmp", "expected"),
    [
        (packet(["Paris"], ["Places|Paris", "People|Paris"]), {"Places|Paris", "People|Paris"}),
        (packet(["Places", "Coast", "sun"], ["Places|Coast"]), {"Places|Coast", "sun"}),
        (packet(["AC/DC"]), {"AC/DC"}),
        (packet(["AC/DC"], [], ["Bands/AC/DC"]), {"Bands|AC/DC"}),
        (packet([], [], ["Bands/AC|DC"]), {"Bands|AC/DC"}),
        (packet(["sea, hill;sun"]), {"sea", "hill", "sun"}),
        (packet(["Smith, John", "sea"]), {"Smith, John", "sea"}),
        (packet(["Smith, John"], ["People|Smith, John"]), {"People|Smith, John"}),
        (packet().replace('rdf:about=""', 'rdf:about="" dc:subject="sea, hill"'), {"sea", "hill"}),
        (packet(["sea", "Unknown"], [], ["sea", "People/Unknown", "People/Ignored"]), {"sea"}),
        (packet(["Unknown"], ["Plants|Unknown"]), {"Plants|Unknown"}),
        (packet(["beach", "dog"], ["beach", "dog"], ["beach", "cat"]), {"beach", "cat"}),
        (packet(["dog"], [], ["cat"]), {"dog", "cat"}),
        (
            packet(["beach", "cat"], ["beach", "cat"], ["beach", "dog"]).replace(
                'meta/"', 'meta/" x:xmptk="Adobe XMP"'
            ),
            {"beach", "cat"},
        ),
    ],
)
def test_a_sidecar_gives_the_owners_tags(photos, xmp, expected):
    (photos / "a.jpg.xmp").write_text(xmp)
    assert tags_of(photos) == expected


def test_no_sidecar_hides_another(photos):
    (photos / "a.NEF").write_bytes(b"raw")
    for name, tag in {"a.NEF.xmp": "raw", "a.xmp": "shared", "a.jpg.xmp": "own"}.items():
        (photos / name).write_text(packet([tag]))
    (photos / "a.txt").write_text("short")
    (photos / "a.jpg.txt").write_text("long")
    assert tags_of(photos) == {"raw", "shared", "own", "short", "long"}


def raw_profile(kind, content):
    return f"\n{kind}\n{len(content):8}\n{content.hex()}\n"


@pytest.mark.parametrize("form", ["xmp profile", "iptc profile", "large", "late"])
def test_a_pngs_keywords_however_stored(photos, form):
    chunks, xmp = PngImagePlugin.PngInfo(), packet(["sea", "café"], more=" " * 2_000_000 if form == "large" else "")
    if form == "iptc profile":
        records = b"".join(b"\x1c\x02\x19" + struct.pack(">H", len(word)) + word for word in (b"sea", "café".encode()))
        chunks.add_text("Raw profile type iptc", raw_profile("iptc", records), zip=True)
    elif form == "xmp profile":
        chunks.add_text("Raw profile type xmp", raw_profile("xmp", xmp.encode()), zip=True)
    elif form == "large":
        chunks.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    draw("red", "bars", 0).save(photos / "b.png", pnginfo=chunks)
    if form == "late":
        body, plain = b"iTXtXML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(xmp.encode()), (photos / "b.png").read_bytes()
        chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
        (photos / "b.png").write_bytes(plain[:-12] + chunk + plain[-12:])
    assert tags_of(photos, "b.png") == {"sea", "café"}


@needs_exiftool
@pytest.mark.parametrize(("name", "n_more"), [("b.gif", 0), ("b.tif", 0), ("b.jpg", 3000)])
def test_keywords_that_exiftool_embeds(photos, name, n_more):
    """So many fill more than one of a JPEG's segments."""
    tags = {"sea", "hill", *(f"keyword number {number}" for number in range(n_more))}
    draw("red", "bars", 0).save(photos / name)
    arguments = "\n".join(f"-XMP-dc:Subject={tag}" for tag in tags)
    subprocess.run([EXIFTOOL, "-q", "-@", "-", photos / name], input=arguments, text=True, check=True)
    assert tags_of(photos, name) == tags


def test_a_rejection_takes_that_tag_alone_out_of_every_field(photos):
    others = (
        '<m:LastKeywordXMP xmlns:m="http://ns.microsoft.com/photo/1.0/"><rdf:Bag><rdf:li>Months/July</rdf:li>'
        "</rdf:Bag></m:LastKeywordXMP><lr:weightedFlatSubject><rdf:Bag><rdf:li>July</rdf:li></rdf:Bag>"
        '</lr:weightedFlatSubject><p:Keywords xmlns:p="http://ns.adobe.com/pdf/1.3/">July, Julie</p:Keywords>'
        '<a:categories xmlns:a="http://ns.acdsee.com/iptc/1.0/">&lt;Categories>&lt;Category Assigned="0">Months'
        '&lt;Category Assigned="1">July&lt;/Category>&lt;/Category>&lt;/Categories></a:categories>'
    )
    paths = ["Months|July", "Julie", "Places|Paris", "People|Paris"]
    for name in ("a.jpg.xmp", "a.xmp"):
        slashed = [path.replace("|", "/") for path in paths]
        (photos / name).write_text(packet(["Months", "July", "Julie", "Paris"], paths, slashed, others))
    decide(photos, ("july", "reject"), ("People|Paris", "reject"))
    assert tags_of(photos) == {"Julie", "Places|Paris"}
    for name in ("a.jpg.xmp", "a.xmp"):
        text = (photos / name).read_text()
        assert [word for word in ("July", "Months", "People") if word in text] == []
        assert Packet(text.encode()).entries(FLAT) == ["Julie", "Paris"]


def test_a_name_that_two_paths_share_is_refused(photos):
    (photos / "a.xmp").write_text(packet(["Paris"], ["Places|Paris", "People|Paris"]))
    with pytest.raises(InputError, match=r"Places\|Paris or People\|Paris"):
        decide(photos, ("Paris", "reject"))
    assert tags_of(photos) == {"Places|Paris", "People|Paris"}


@pytest.mark.parametrize("source", ["text", "list", "raw file", "photo"])
def test_a_rejected_tag_stays_gone_wherever_it_came_from(photos, source):
    if source == "text":
        (photos / "a.txt").write_text("sea, desert")
    elif source == "list":
        write_list(photos / "tags.csv", {"a.jpg": ["sea", "desert"]})
    elif source == "raw file":
        (photos / "a.NEF").write_bytes(b"raw")
        (photos / "a.xmp").write_text(packet(["sea", "desert"]))
    else:
        draw("red", "bars", 0).save(photos / "a.jpg", xmp=packet(["sea", "desert"]).encode())
    before = snapshot(photos)
    decide(photos, ("desert", "reject"), ("boat", "accept"))
    assert tags_of(photos) == {"sea", "boat"}
    assert before.items() <= snapshot(photos).items()


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ({DIGIKAM: ["beach", "cat"]}, {"beach", "cat"}),
        ({DIGIKAM: []}, set()),
        ({FLAT: ["beach", "cat"], LIGHTROOM: ["beach", "Pets|cat"]}, {"beach", "Pets|cat"}),
        ({FLAT: ["beach", "cat"], LIGHTROOM: [], DIGIKAM: []}, {"beach", "cat"}),
        ({FLAT: ["beach", "sand"], LIGHTROOM: ["beach", "sand"], DIGIKAM: ["beach", "sand"]}, {"beach", "sand"}),
    ],
    ids=["Immich", "Immich, all", "Lightroom", "flat alone", "digiKam"],
)
def test_a_later_edit_in_a_manager_holds_even_against_the_same_decisions(photos, lists, expected):
    (photos / "a.jpg.xmp").write_text(packet(["beach", "sand"]))
    rows = [("dog", "accept"), ("sand", "reject")]
    decisions = decide(photos, *rows)
    edit(photos / "a.jpg.xmp", lists)
    assert tags_of(photos) == tags_of(photos, corrections=decisions) == expected
    decide(photos, *rows, ("sun", "accept"))
    assert tags_of(photos) == expected | {"sun"}
    assert "dog" not in Packet((photos / "a.jpg.xmp").read_bytes()).entries(next(iter(lists)))


@needs_exiftool
@pytest.mark.parametrize("beside", ["nothing", "a sidecar", "a raw file"])
def test_lightroom_gets_our_decisions_and_nothing_else(photos, beside):
    tags = [
        "-Subject=Anna",
        "-Subject=typo",
        "-HierarchicalSubject=People|Anna",
        "-Keywords=typo",
        "-XPKeywords=typo;x",
    ]
    subprocess.run([EXIFTOOL, "-q", "-overwrite_original", *tags, "-Rating=4", photos / "a.jpg"], check=True)
    if beside != "nothing":
        (photos / "a.xmp").write_text(packet(["elsewhere"]))
    if beside == "a raw file":
        (photos / "a.NEF").write_bytes(b"raw")
    before, pixels = snapshot(photos), Image.open(photos / "a.jpg").tobytes()
    odd = "-execute $x & 白"

    decide(photos, (odd, "accept"), ("typo", "reject"), into_photos=True, dry_run=True)
    assert snapshot(photos) == before
    decide(photos, (odd, "accept"), ("typo", "reject"), into_photos=True)
    assert exiftool_reads(photos / "a.jpg")[:2] == [["Anna", odd], ["People|Anna", odd]]
    assert embedded_keywords(photos / "a.jpg")[1:] == ([], ["x"])
    assert Image.open(photos / "a.jpg").tobytes() == pixels and b"Rating>4" in (photos / "a.jpg").read_bytes()
    assert (photos / "a.jpg_original").read_bytes() == before[photos / "a.jpg"][1]
    changed = {path.name for path in before if snapshot(photos)[path] != before[path]}
    assert changed == ({"a.jpg", "a.xmp"} if beside == "a sidecar" else {"a.jpg"})

    decided = tags_of(photos)
    in_lightroom = [f"-{field}={tag}" for field in ("Subject", "HierarchicalSubject") for tag in ("new",)]
    subprocess.run([EXIFTOOL, "-q", *in_lightroom, photos / "a.jpg"], check=True)
    assert odd in decided and tags_of(photos) == (decided - {odd, "People|Anna"}) | {"new"}


def test_two_writers_at_once_lose_nothing(photos):
    names = [f"p{number}.jpg" for number in range(60)]
    for name in names:
        os.link(photos / "a.jpg", photos / name)
    files = [write_decisions(photos.parent / f"{tag}.csv", *((name, tag, "accept") for name in names)) for tag in "xyz"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda decisions: WriteTags(data=photos, corrections=decisions).run(), files))
    found = read_photos(photos).items
    assert [set(item.label) for item in found if item.id in names] == [set("xyz")] * 60


def test_a_read_only_folder_stops_no_other(photos):
    (photos / "0 locked").mkdir()
    draw("red", "bars", 5).save(photos / "0 locked/b.jpg")
    (photos / "0 locked").chmod(0o555)
    with pytest.raises(InputError, match=r"b\.jpg\.xmp was not written.*read-only"):
        decide(photos, ("0 locked/b.jpg", "sea", "accept"), ("sea", "accept"))
    assert tags_of(photos) == {"sea"}


def test_a_sidecar_keeps_its_owner_its_mode_and_its_links(photos):
    (sidecar := photos / "a.xmp").write_text(packet(["sea"]))
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(sidecar, *owner)
    sidecar.chmod(0o660)
    decide(photos, ("sun", "accept"))
    assert (sidecar.stat().st_uid, sidecar.stat().st_gid, sidecar.stat().st_mode & 0o777) == (*owner, 0o660)
    os.link(sidecar, photos.parent / "link")
    decide(photos, ("sun", "reject"))
    assert sidecar.samefile(photos.parent / "link") and tags_of(photos) == {"sea"}


def test_a_kill_and_a_rerun_leave_no_draft(photos):
    decisions = write_decisions(photos.parent / "first.csv", ("other.jpg", "sea", "accept"))
    killed = (
        "import os, sys; from pipelines.photo_tagging import WriteTags; os.fsync = lambda _: os._exit(9);"
        "WriteTags(data=sys.argv[1], corrections=sys.argv[2]).run()"
    )
    assert subprocess.run([sys.executable, "-c", killed, photos, decisions]).returncode == 9
    assert len(list(photos.glob(".*"))) == 1
    decide(photos, ("sun", "accept"))
    assert sorted(path.name for path in photos.iterdir()) == ["a.jpg", "a.jpg.xmp", "other.jpg"]


@pytest.mark.parametrize("kept", [[FLAT], [FLAT, LIGHTROOM], [DIGIKAM]])
def test_guesses_stay_guesses_whichever_lists_a_manager_keeps(photos, kept):
    guessed, rewritten = Packet(with_guesses(["sea", "Places|Coast"])), Packet()
    for field in kept:
        rewritten.set_entries(field, [*guessed.entries(field), "mine"])
    (photos / "a.xmp").write_bytes(rewritten.to_bytes())
    assert tags_of(photos) == {"mine"}


def test_only_likely_guesses_are_written(finished, tmp_path):
    def guesses(folder, **flags):
        new = finished.out.with_name("new")
        Predict(model=finished.model, items=new, csv=tmp_path / "all.csv", xmp_dir=folder, **flags).run()
        return {
            (f"{path.stem}.png", tag)
            for path in folder.iterdir()
            for tag in KeywordLists(Packet(path.read_bytes())).guesses()
        }

    written = guesses(tmp_path / "likely")
    answers = pd.read_csv(tmp_path / "all.csv")
    likely = answers[answers["probability"] >= 0.5]
    assert written == set(zip(likely["item"], likely["prediction"], strict=True))
    assert 0 < len(written) < len(answers) == len(guesses(tmp_path / "any", min_score=-9))


def test_decisions_follow_a_photo_that_has_moved(run, few_tags, tmp_path, capsys):
    photos = tmp_path / "photos"
    for seed, name in enumerate(("a.png", "b.png")):
        draw("red", "bars", 700 + seed).save(photos / name)
    run(**ONE_CANDIDATE)
    decisions = write_decisions(tmp_path / "decisions.csv", ("a.png", "boat", "accept"), ("gone.png", "x", "accept"))
    (photos / "trip").mkdir()
    (photos / "a.png").rename(photos / "trip/boat.png")
    (photos / "b.png").rename(photos / "a.png")

    for _ in range(2):  # the second time, the cache has seen the new names too
        result = run(**ONE_CANDIDATE, corrections=decisions, exclude=f"none{_}")
        model = pipelines.load(result.model)
        assert list(model.search(like="a.png", where={"tag": "boat"})["item"]) == ["trip/boat.png"]
        assert result.metrics["counts"]["untagged"] == 1
        assert "gone.png" in capsys.readouterr().out
    WriteTags(data=photos, corrections=decisions, cache_dir=tmp_path / "cache").run()
    assert [path.name for path in photos.rglob("*.xmp")] == ["boat.png.xmp"]
    assert "gone.png" in capsys.readouterr().err


def test_a_saved_fingerprint_needs_no_cache(photos):
    fingerprint = Sources().digest(photos / "a.jpg")
    (photos.parent / "saved.csv").write_text(
        f"item,label,decision,fingerprint\nold/name.jpg,sea,accept,{fingerprint}\n"
    )
    assert tags_of(photos, corrections=str(photos.parent / "saved.csv")) == {"sea"}


TAGS = st.lists(
    st.lists(st.sampled_from(["a", "B", "c d", "e/f", "é"]), min_size=1, max_size=3).map("|".join), max_size=5
)


@given(TAGS, TAGS)
def test_a_packet_holds_what_was_added_and_not_removed(added, removed):
    content = Packet()
    add_tags(content, added)
    remove_tags(content, removed)
    lists = KeywordLists(Packet(content.to_bytes()))
    assert [keys_of(tags) for tags in (lists.tags(), *lists.owned.values())] == [keys_of(added) - keys_of(removed)] * 4


@needs_exiftool
def test_decisions_follow_a_moved_photo_that_write_tags_then_changed(photos, capsys):
    fingerprint = Sources().digest(photos / "a.jpg")
    (saved := photos.parent / "saved.csv").write_text(
        f"item,label,decision,fingerprint\nold.jpg,sea,accept,{fingerprint}\n"
    )
    for _ in range(2):
        WriteTags(data=photos, corrections=saved, into_photos=True, cache_dir=photos.parent / "cache").run()
    assert Sources().digest(photos / "a.jpg") != fingerprint
    assert tags_of(photos) == {"sea"} and "old.jpg" not in capsys.readouterr().err

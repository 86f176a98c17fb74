import json
import shutil
import subprocess

import pytest
from lxml import etree

from pipelines import InputError
from pipelines.datasets.dataset import REVIEWED
from pipelines.labels.photos.xmp_editing import with_guesses
from pipelines.photo_tagging import WriteTags
from tests.photos import draw, packet, snapshot
from tests.pipelines.review.test_loop import write_decisions
from tests.reading import read_photos

EXIFTOOL = shutil.which("exiftool")
needs_exiftool = pytest.mark.skipif(not EXIFTOOL, reason="exiftool is not on the PATH")
EDITS = """<!-- kept --><dt:history xmlns:dt="http://darktable.sf.net/"><rdf:Seq>
<rdf:li dt:operation="exposure" dt:params="a&#xA;b"/></rdf:Seq></dt:history>"""
MARKUP = "</rdf:li><x> & 白"


@pytest.fixture
def library(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for seed, name in enumerate(["edited.jpg", "bare.jpg", "short.jpg", "twin.jpg", "guessed.jpg"]):
        draw("red", "bars", seed).save(folder / name)
    draw("red", "bars", 9).save(folder / "embedded.jpg", xmp=packet(["Anna", "typo"], ["People|Anna", "typo"]).encode())
    hierarchy = ["Places|Coast", "wrong", "darktable|format|jpg"]
    (folder / "edited.jpg.xmp").write_text(packet(["Places", "Coast", "wrong", "jpg"], hierarchy, more=EDITS))
    (folder / "short.xmp").write_text(packet(digikam=["Things/Boat"]), encoding="utf-16")
    (folder / "twin.NEF").write_bytes(b"raw")
    (folder / "twin.xmp").write_text(packet(["raw's"]))
    (folder / "guessed.xmp").write_bytes(with_guesses(["sun", "rain", "fog"]))
    write_decisions(
        tmp_path / "decisions.csv",
        *((name, "sun", "accept") for name in ("edited.jpg", "short.jpg", "twin.jpg", "embedded.jpg", "guessed.jpg")),
        ("bare.jpg", "Coast", "accept"),
        ("bare.jpg", MARKUP, "accept"),
        ("bare.jpg", "never there", "reject"),
        ("edited.jpg", "Wrong", "reject"),
        ("embedded.jpg", "typo", "reject"),
        ("guessed.jpg", "rain", "reject"),
    )
    return folder


def write_tags(library, **flags):
    WriteTags(data=library, corrections=library.parent / "decisions.csv", **flags).run()


def exiftool_reads(path):
    fields = ["Subject", "HierarchicalSubject", "TagsList", "Warning", "Error"]
    output = subprocess.run(
        [EXIFTOOL, "-j", "-struct", *(f"-{name}" for name in fields), path], capture_output=True, check=True
    )
    (found,) = json.loads(output.stdout)
    assert not found.keys() & fields[3:], found
    return [found.get(name) for name in fields[:3]]


def test_the_next_run_reads_what_was_decided_and_nothing_else_changes(library):
    before = snapshot(library)
    write_tags(library, dry_run=True)
    assert snapshot(library) == before
    (library / "edited.jpg.xmp").chmod(0o640)
    write_tags(library)
    after = snapshot(library)
    assert {path.name for path in after.keys() - before} == {"bare.jpg.xmp", "twin.jpg.xmp", "embedded.jpg.xmp"}
    assert {path.name for path in before if after[path] != before[path]} == {
        "edited.jpg.xmp",
        "short.xmp",
        "guessed.xmp",
    }
    edited = library / "edited.jpg.xmp"
    assert etree.parse(edited).xpath("//@*[local-name() = 'params']") == ["a\nb"]
    assert "<!-- kept -->" in edited.read_text() and edited.stat().st_mode & 0o777 == 0o640

    items = read_photos(library).items
    assert {item.id: sorted(item.label) for item in items} == {
        "bare.jpg": sorted(["Places|Coast", MARKUP]),
        "edited.jpg": ["Places|Coast", "sun"],
        "embedded.jpg": ["People|Anna", "sun"],
        "guessed.jpg": ["sun"],
        "short.jpg": ["Things|Boat", "sun"],
        "twin.jpg": ["raw's", "sun"],
    }
    assert [item.id for item in items if item.split == REVIEWED] == ["bare.jpg", "guessed.jpg"]
    write_tags(library)
    assert snapshot(library) == after


@needs_exiftool
def test_exiftool_finds_the_tags_in_each_managers_field(library):
    write_tags(library)
    assert exiftool_reads(library / "bare.jpg.xmp") == [
        ["Coast", MARKUP],
        ["Places|Coast", MARKUP],
        ["Places/Coast", MARKUP.replace("/", "|")],
    ]
    assert exiftool_reads(library / "edited.jpg.xmp") == [
        ["Places", "Coast", "jpg", "sun"],
        ["Places|Coast", "darktable|format|jpg", "sun"],
        ["Places/Coast", "sun"],
    ]
    assert exiftool_reads(library / "embedded.jpg.xmp") == [
        ["Anna", "sun"],
        ["People|Anna", "sun"],
        ["People/Anna", "sun"],
    ]
    assert exiftool_reads(library / "short.xmp")[1:] == [["Things|Boat", "sun"], ["Things/Boat", "sun"]]


@pytest.mark.parametrize("content", ["<x:xmpmeta", "<notes/>", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', ""])
def test_a_sidecar_that_cannot_be_parsed_is_refused_and_the_rest_are_written(library, content):
    (library / "edited.jpg.xmp").write_text(content)
    with pytest.raises(InputError, match=r"edited\.jpg\.xmp was not written"):
        write_tags(library)
    assert (library / "edited.jpg.xmp").read_text() == content
    assert (library / "bare.jpg.xmp").exists()


def test_a_photo_whose_tags_were_all_rejected_stays_untagged(library):
    write_decisions(library.parent / "decisions.csv", *(("embedded.jpg", tag, "reject") for tag in ("Anna", "typo")))
    write_tags(library)
    assert "embedded.jpg" in [item.id for item in read_photos(library).unlabelled.items]


def test_nothing_is_written_outside_the_folder(library, capsys):
    draw("red", "bars", 0).save(library.parent / "outside.jpg")
    write_decisions(library.parent / "decisions.csv", ("../outside.jpg", "x", "accept"), ("bare.jpg", "x", "accept"))
    write_tags(library)
    assert not list(library.parent.glob("*.xmp"))
    assert "../outside.jpg" in capsys.readouterr().err

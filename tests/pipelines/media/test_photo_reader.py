import json
import struct
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import PngImagePlugin

from pipelines import InputError
from pipelines.io.sources import Sources, unchanged
from pipelines.labels.tag_names import split_tags, unify_spellings
from tests.photos import draw
from tests.reading import read_photos

EXPECTED = {"a.jpg": ["café", "new york"], "sub dir/é.png": ["sea"]}
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<r:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><r:Bag>{}</r:Bag></dc:subject>'
    "</r:Description></r:RDF></x:xmpmeta>"
)
CLEAN = "image,tags\na.jpg,café;new york\nsub dir/é.png,sea\n"
PICTURE = draw("red", "plain", 0)


def xmp(name):
    return XMP.format("".join(f"<r:li>{tag}</r:li>" for tag in EXPECTED[name]))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sub dir").mkdir()
    for name in (*EXPECTED, "untagged.JPG"):
        PICTURE.save(tmp_path / name)
    (tmp_path / "._a.jpg").write_bytes(b"resource fork")
    (tmp_path / "sub dir" / "loop").symlink_to(tmp_path)
    return tmp_path


def assert_read_rightly(folder):
    dataset = read_photos(folder)
    assert {item.id: item.label for item in dataset.items} == EXPECTED
    assert (dataset.skipped, dataset.counts["untagged"]) == ([], 1)


LISTS = {
    "clean": CLEAN.encode(),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    **{
        name: text.encode()
        for name, text in {
            "crlf": CLEAN.replace("\n", "\r\n"),
            "decomposed": unicodedata.normalize("NFD", CLEAN),
            "semicolons": "image;tags\na.jpg;café, new york\nsub dir/é.png;sea\n",
            "tabs and bars": CLEAN.replace(",", "\t").replace(";", "|"),
            "title and gaps": "My photos, 2024\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
            "excel hint": "sep=,\n" + CLEAN,
            "no header": CLEAN.partition("\n")[2],
            "index column": ", File Name , KEYWORDS\n0, a.jpg, café; new york\n1, sub dir/é.png, sea\n",
            "unquoted commas": CLEAN.replace(";", ","),
            "a row a tag": "image,tag\na.jpg,café\na.jpg,new york\nsub dir/é.png,sea\n",
            "pandas lists": "image,tags\na.jpg,\"['café', 'new york']\"\nsub dir/é.png,['sea']\nuntagged.JPG,[]\n",
            "windows paths": CLEAN.replace("a.jpg", r"C:\Photos\A.JPG").replace("/", "\\"),
            "bare names": CLEAN.replace("sub dir/é.png", "é"),
            "missing marks": CLEAN + "untagged.JPG,N/A\n",
        }.items()
    },
}


@pytest.mark.parametrize("content", LISTS.values(), ids=LISTS)
def test_a_list_however_saved(folder, content):
    (folder / "tags.csv").write_bytes(content)
    assert_read_rightly(folder)


def test_json_lines(folder):
    (folder / "export.jsonl").write_text("\n".join(json.dumps({"file": n, "tags": t}) for n, t in EXPECTED.items()))
    assert_read_rightly(folder)


def test_sidecars(folder):
    (folder / "a.txt").write_text("café\nnew york\n", encoding="utf-16")
    (folder / "sub dir/é.png.XMP").write_text(xmp("sub dir/é.png"), encoding="utf-8")
    assert_read_rightly(folder)


@pytest.mark.parametrize("standard", ["xmp", "iptc"])
def test_embedded_keywords(folder, standard):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", xmp("sub dir/é.png"))
    PICTURE.save(folder / "sub dir/é.png", pnginfo=chunks)
    if standard == "xmp":
        PICTURE.save(folder / "a.jpg", xmp=xmp("a.jpg").encode())
    else:
        fields = b"".join(b"\x1c\x02\x19" + struct.pack(">H", len(t.encode())) + t.encode() for t in EXPECTED["a.jpg"])
        block = b"Photoshop 3.0\x008BIM\x04\x04\x00\x00" + struct.pack(">I", len(fields)) + fields + b"\0"
        plain = (folder / "a.jpg").read_bytes()
        (folder / "a.jpg").write_bytes(plain[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + plain[2:])
    assert_read_rightly(folder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tags.csv", "image,colour\na.jpg,red\n", "no column of tags.*image, colour.*--label-column"),
        ("tags.csv", 'image,tags\na.jpg,"sea\nb.jpg,sky\n', "row 2: a quotation mark"),
        ("tags.csv", "image,tags,split\na.jpg,sea,sky,train\n", "row 2: 4 cells under 3 columns"),
        ("tags.csv", "image,tags,split\na.jpg,sea,maybe\n", "row 2: the split 'maybe'"),
        ("tags.csv", "image,tags\na.jpg,sea\n,sky\n", "row 3: the row names no image"),
        ("tags.jsonl", '{"image": "a.jpg", "tags": []}\n{oops\n', "row 2: not valid JSON"),
    ],
)
def test_faults_name_the_file_and_the_row(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_photos(folder, split="auto")


@given(st.text("ab.jpgimetas,;\"\n\t[]'\\/\0 ", max_size=60))
def test_any_list_is_read_or_refused_plainly(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("fuzz")
    PICTURE.save(folder / "a.jpg")
    (folder / "tags.csv").write_text("image,tags\na.jpg,sea\n" + text)
    try:
        assert "sea" in read_photos(folder).items[0].label
    except InputError as error:
        assert "tags.csv" in str(error)


def test_spaces_separate_only_where_the_words_combine_freely():
    combined = [f"{colour} {pattern}" for colour in ("red", "green", "blue") for pattern in ("bars", "dots", "plain")]
    assert split_tags(combined)[0] == ["red", "bars"]
    assert split_tags(["city mountain sky sun"]) == [["city", "mountain", "sky", "sun"]]
    assert split_tags(["new york", "black cat"] * 2)[:2] == [["new york"], ["black cat"]]
    assert split_tags(["sea, sky", "new york"]) == [["sea", "sky"], ["new york"]]
    assert split_tags(["new york"], "none") == [["new york"]]
    assert split_tags(["海、空"]) == [["海", "空"]]
    for doubtful in (["sea sky", "sun"], ["new york", "new delhi", "black cat"] * 4):
        with pytest.raises(InputError, match="--tag-separator"):
            split_tags(doubtful)


def test_spellings_of_one_word_merge_and_different_words_never_do():
    merged = unify_spellings([["Café", "New York"], ["CAFE\u0301", "new york"], ["Café", "New York"]])
    assert merged == [["Café", "New York"]] * 3
    distinct = ["Julie", "July", "glass", "glasses", "re-cover", "re cover", "#1", "1", "a|b", "b", "a/b"]
    assert sorted(unify_spellings([distinct])[0]) == sorted(distinct)


@pytest.mark.parametrize("change", ["edit", "add", "remove", "sidecar"])
def test_any_change_to_the_input_is_noticed(folder, change):
    (folder / "tags.csv").write_text(CLEAN, encoding="utf-8")
    read_photos(folder, sources := Sources())
    (folder / "a.jpg").touch()
    assert unchanged(sources.state)
    {
        "edit": lambda: (folder / "tags.csv").write_text(CLEAN.replace("sea", "sky"), encoding="utf-8"),
        "add": lambda: PICTURE.save(folder / "b.png"),
        "remove": (folder / "a.jpg").unlink,
        "sidecar": lambda: (folder / "untagged.txt").write_text("sun"),
    }[change]()
    assert not unchanged(sources.state)

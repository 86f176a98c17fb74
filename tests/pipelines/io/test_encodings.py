import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pipelines import InputError
from pipelines.io.sources import Sources
from pipelines.io.text import decode, decode_leniently, parse_encoding, printable
from pipelines.reporting.export import check_csv_destination

TABLE = "id,höhe,label\n1,2.5,café\n2,€3,“tea”\n"
PIECES = [
    "a",
    "sea",
    " ",
    ",",
    "\n",
    "1.5",
    "é",
    "ü",
    "€",
    "東京",
    "😀",
    "✓",
    "\x1b[0m",
    "\x01",
    "\x85",
    "charset=cp1252",
]


@given(st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8", exclude_characters="\0\ufeff")).map("".join))
@example("ü\tofYork;a\n€;µm\tÅ\tprice ")
@example("✓ 😀\n")
@example("\x01;")
@example("one stray zero, é\0")
@example("1,café\0\0\0\0\0\0,sea sky\n" * 10)  # a fixed-width export
def test_utf_8_is_never_read_as_anything_else(text):
    assert decode(text.encode()).text == decode(text.encode("utf-8-sig")).text == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("n_copies", [1, 1000])
def test_unicode_and_windows_1252_need_no_flag(encoding, n_copies):
    assert decode((TABLE * n_copies).encode(encoding)).text == TABLE * n_copies


@pytest.mark.parametrize("word", ["café", "Köln", "é", "ÉTÉ,", "£5"])
def test_one_word_of_windows_1252_is_not_taken_for_utf_16(word):
    assert decode(word.encode("cp1252")) == (word, "cp1252")


def test_an_accent_far_into_a_file_counts():
    text = "1,2\n" * 100_000 + "é,3\n" + "1,2\n" * 7
    assert decode(text.encode()).text == decode(text.encode("cp1252")).text == text


def test_an_explicit_encoding_overrides_detection_and_drops_a_mark():
    assert decode("é".encode(), "cp1252").text == "Ã©"
    assert decode("é".encode("utf-8-sig"), "utf-8").text == "é"


@pytest.mark.parametrize(("encoding", "tried"), [("", "UTF-8, UTF-16 or Windows-1252"), ("utf-8", "utf-8")])
def test_bytes_that_do_not_decode_name_the_file_and_the_flag(encoding, tried, tmp_path):
    (path := tmp_path / "t.csv").write_bytes("海、空".encode("shift_jis"))
    with pytest.raises(InputError, match=rf"t\.csv is not plain text in {tried}\..*--encoding"):
        Sources(encoding=encoding).read_text(path)
    assert Sources(encoding="shift_jis").read_text(path) == "海、空"


def test_a_guess_of_windows_1252_is_said_once(tmp_path):
    def notes(contents, encoding=""):
        sources = Sources(encoding=encoding)
        for name, content in [*contents.items()] * 2:
            (tmp_path / name).write_bytes(content)
            sources.read_text(tmp_path / name)
        return sources.notes

    assert notes({"a": b"plain", "b": b"\x01\x02", "c": b"", "d": "é".encode(), "e": "é".encode("utf-16")}) == []
    assert notes({"a": b"caf\xe9"}, "cp1252") == []
    (note,) = notes({"a": b"caf\xe9", "b": b"plain"})
    assert note.startswith("a was read as Windows-1252") and "--encoding" in note
    (note,) = notes(dict.fromkeys("abcde", b"caf\xe9"))
    assert note.startswith("a, b, c and 2 more were read as Windows-1252")


def test_the_flag_takes_any_spelling_of_a_text_encoding():
    assert [parse_encoding("--encoding", text) for text in ("", "Windows-1251", "UTF8")] == ["", "cp1251", "utf-8"]


@pytest.mark.parametrize("text", ["klingon", "base64", "rot13", "undefined", "a\0"])
def test_the_flag_refuses_anything_else(text):
    with pytest.raises(InputError, match="--encoding must name a text encoding"):
        parse_encoding("--encoding", text)


def test_names_and_keywords_are_never_refused():
    assert printable("cafe\u0301.jpg") == printable("caf\udce9.jpg") == "caf\xe9.jpg"
    assert printable("a\udc81.jpg") == decode_leniently(b"a\x81.jpg") == "a\ufffd.jpg"


def test_a_long_list_of_labels_is_not_overwritten_wherever_its_accents_fall(tmp_path):
    for padding in ("", "a"):
        (tmp_path / "t.csv").write_text(f"tags,image\n{padding}{'é' * 50_000},a.jpg\n", encoding="utf-8-sig")
        with pytest.raises(InputError, match="holds labels of yours"):
            check_csv_destination(tmp_path / "t.csv")

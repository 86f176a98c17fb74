import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines._errors import UnreadableItem
from pipelines.io.documents import read_document
from pipelines.io.sources import Sources
from pipelines.media.text.passages import passage_spans
from tests.documents import write_docx, write_locked_pdf, write_pdf, write_scan

PAGE = (
    "<html><head>{}<title>Title</title><style>p {{}}</style><script>var x</script></head>"
    "<body><p>un<b>{}</b></p><ul><li>a<li>b &amp; c</ul><!-- no --></body>"
)


def read(path):
    return read_document(path, Sources())


@pytest.mark.parametrize(
    ("declared", "encoding", "word"),
    [
        ("", "utf-8", "café"),
        ("", "cp1252", "café"),
        ("", "utf-16", "кот"),
        ("windows-1251", "cp1251", "кот"),
        ("iso-8859-1", "utf-8", "café"),
        ("no-such", "cp1252", "café"),
    ],
)
def test_html_gives_what_a_reader_sees_in_any_encoding(tmp_path, declared, encoding, word):
    (tmp_path / "a.HTML").write_bytes(PAGE.format(declared and f'<meta charset="{declared}">', word).encode(encoding))
    assert read(tmp_path / "a.HTML") == f"Title\nun{word}\na\nb & c"


def test_markdown_loses_its_marks(tmp_path):
    (tmp_path / "a.md").write_text(
        "# Head\n\nSee [the *page*](http://x.example).\n\n<script>no</script>\n\n    a < b\n"
    )
    assert read(tmp_path / "a.md") == "Head\nSee the page.\na < b"


def test_plain_text_is_the_files_own(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffcafe\u0301\r\nend".encode())
    assert read(tmp_path / "a.txt") == "cafe\u0301\r\nend"


def test_a_pdf_keeps_its_pages_and_a_docx_its_tables_and_footers(tmp_path):
    write_pdf(tmp_path / "a.pdf", ["one café\ntwo", "", "three"])
    write_docx(tmp_path / "a.docx", "body", "cell", "foot")
    assert [page.split() for page in read(tmp_path / "a.pdf").split("\f")] == [["one", "café", "two"], [], ["three"]]
    assert read(tmp_path / "a.docx") == "body\ncell\nfoot"


def write_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 51_000_000)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.pdf", write_scan, "scan"),
        ("a.pdf", write_locked_pdf, "password"),
        ("a.pdf", lambda path: path.write_bytes(b"%PDF-1.4 cut"), "damaged"),
        ("a.pdf", lambda path: write_pdf(path, ["x"] * 4), "MLCORE_MAX_PAGES"),
        ("a.docx", lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99)), "password"),
        ("a.docx", lambda path: path.write_bytes(b"PK cut"), "damaged"),
        ("a.docx", write_bomb, "MLCORE_MAX_DOCUMENT_MB"),
        ("a.odt", lambda path: path.write_bytes(b"PK"), "not plain text"),
    ],
)
def test_a_file_without_text_says_why(tmp_path, monkeypatch, name, write, cause):
    monkeypatch.setenv("MLCORE_MAX_PAGES", "3")
    write(tmp_path / name)
    with pytest.raises(UnreadableItem, match=cause):
        read(tmp_path / name)


@given(st.lists(st.tuples(st.sampled_from(["word ", "語", "x" * 99, "\r\n", "\f"]), st.integers(0, 400)), max_size=6))
def test_passages_are_short_keep_to_a_page_and_leave_nothing_out(runs):
    text = "".join(piece * count for piece, count in runs)
    covered = set()
    for start, end, page in passage_spans(text):
        assert 0 < len(text[start:end].split()) <= 180
        assert "\f" not in text[start:end]
        assert page == 1 + text[:start].count("\f")
        covered.update(range(start, end))
    assert all(place in covered for place, character in enumerate(text) if not character.isspace())

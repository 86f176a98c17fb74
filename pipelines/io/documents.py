"""The text of a document: plain, Markdown, HTML, PDF or DOCX."""

import io
import re
import warnings
import zipfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pipelines._errors import InputError, UnreadableItem
from pipelines.io.limits import DOCUMENT_MB, PAGES, OverLimit, check_growth
from pipelines.io.sources import Sources
from pipelines.io.text import UndecodableFile, composed, parse_encoding, read_bytes, suffix_of

PAGE_BREAK = "\f"  # between the pages of a PDF's text

_NOT_READ = frozenset({".doc", ".odt", ".rtf", ".epub", ".zip", ".jpg", ".jpeg", ".png", ".xls", ".xlsx", ".pptx"})
_PARTS_OF_A_PAGE = frozenset({".css", ".js"})  # which a browser saves beside it
_BLOCKS = re.compile(
    "^(p|div|br|hr|li|d[dt]|t[dhr]|h[1-6]|title|pre|blockquote|section|article|header|footer|nav|aside|figcaption|caption|option|summary)$"
)
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MARKS = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}tab": " ", f"{_WORD}noBreakHyphen": "-"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_OLE_FILE = b"\xd0\xcf\x11\xe0"  # how a Word document with a password begins


def read_document(path: Path, sources: Sources) -> str:
    """Return the text, or raise UnreadableItem with the reason why there is none."""
    suffix = suffix_of(path)
    if suffix in _NOT_READ | _PARTS_OF_A_PAGE:
        raise UnreadableItem("it is not plain text, Markdown, HTML, PDF or DOCX")
    try:
        sources.use(path)
        if suffix in (".pdf", ".docx"):
            return composed(_pdf_text(path) if suffix == ".pdf" else _docx_text(path))
        DOCUMENT_MB.check(path.stat().st_size / 1e6, path)
        text = (
            _html_source(path, sources)
            if suffix in (".html", ".htm", ".xhtml")
            else sources.read_text(path, as_written=True)
        )
        DOCUMENT_MB.check(len(text) / 1e6, path)
        if "\0" in text:
            raise UnreadableItem("it is not plain text")
        if suffix in (".md", ".markdown"):
            from markdown_it import MarkdownIt

            return _html_text(MarkdownIt().enable("table").render(text))
        return _html_text(text) if suffix in (".html", ".htm", ".xhtml") else text
    except (OverLimit, UndecodableFile) as error:
        raise UnreadableItem(str(error).replace(str(path), "it").removesuffix(".")) from None
    except (UnreadableItem, MemoryError):
        raise
    except Exception as error:  # each library raises errors of its own on damaged bytes
        raise UnreadableItem("the file is damaged, or cannot be read") from error


def _html_source(path: Path, sources: Sources) -> str:
    """Decode the page as it declares. One that was saved again as UTF-8 often still declares its old encoding."""
    from bs4.dammit import EncodingDetector

    content = read_bytes(path)
    declared = EncodingDetector.find_declared_encoding(content, is_html=True)
    for encoding in ("utf-8-sig", declared) if declared and not sources.encoding else ():
        with suppress(UnicodeError, InputError):
            return content.decode(parse_encoding("", encoding))
    return sources.read_text(path)


def _html_text(source: str) -> str:
    """Return what a reader would see, with a line for each block."""
    from bs4 import BeautifulSoup

    with warnings.catch_warnings(action="ignore"):  # it remarks on XHTML, and on a page that looks like a file's name
        page = BeautifulSoup(source, "lxml")
    for unseen in page.select("script, style, template, noscript, [hidden]"):
        unseen.extract()
    for block in page.find_all(_BLOCKS):
        block.insert(0, "\0")
        block.append("\0")
    lines = (" ".join(line.split()) for line in page.get_text().split("\0"))
    return composed("\n".join(filter(None, lines)))


def _pdf_text(path: Path) -> str:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise UnreadableItem("it is locked by a password") from None
        raise
    pages, size = [], 0
    with closing(document):
        PAGES.check(len(document), path)
        for page in document:
            with closing(page):
                text = page.get_textpage().get_text_range()
            # PDFium puts U+FFFE where it has joined a word that was hyphenated at the end of a line.
            pages.append(re.sub("[\ufffe\x02\f\r]", "", text))
            size += len(text)
            DOCUMENT_MB.check(size / 1e6, path)
    if not any(page.strip() for page in pages):
        raise UnreadableItem("it is a scan, or has no text: run it through OCR first")
    return PAGE_BREAK.join(pages)


def _docx_text(path: Path) -> str:
    """Return the body with its tables and text boxes, and then the notes, headers and footers."""
    import docx
    from docx.oxml import parse_xml

    with path.open("rb") as file:
        if file.read(len(_OLE_FILE)) == _OLE_FILE:
            raise UnreadableItem("it is locked by a password, or is in Word's old format")
        with zipfile.ZipFile(file) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        check_growth(file.seek(0, io.SEEK_END), sum(sizes.values()), path)
        DOCUMENT_MB.check(sum(size for name, size in sizes.items() if name.endswith(".xml")) / 1e6, path)
        document = docx.Document(file)
    kinds = ("/footnotes", "/endnotes", "/header", "/footer")
    notes = [parse_xml(link.target_part.blob) for link in document.part.rels.values() if link.reltype.endswith(kinds)]
    lines = "".join(map(_text_in_word_xml, (document.element.body, *notes))).split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))


def _text_in_word_xml(element: Any) -> str:
    """The library's own `text` would leave out tracked insertions, text boxes and content controls."""
    for copy in list(element.iter(_FALLBACK)):  # a text box again, for older programs
        copy.clear()
    return "".join(_MARKS.get(node.tag, node.text or "") for node in element.iter(f"{_WORD}t", *_MARKS))

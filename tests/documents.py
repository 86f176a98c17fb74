"""Small PDF and DOCX files."""

import docx
from PIL import Image


def write_pdf(path, pages, *, trailer=b""):
    """A page for each text, or a blank one for "". `trailer` may add keys, as a locked file has."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"",
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for text in pages:
        lines = b"".join(b"(%s) '" % line.encode("cp1252") for line in text.splitlines())
        stream = b"BT /F 8 Tf 10 TL 20 780 Td %s ET" % lines
        objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(stream), stream))
        page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
        objects.append(page % len(objects))
    kids = b" ".join(b"%d 0 R" % number for number in range(5, len(objects) + 1, 2))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids)
    content, offsets = b"%PDF-1.4\n", []
    for number, body in enumerate(objects, start=1):
        offsets.append(len(content))
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table = b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1) + b"".join(
        b"%010d 00000 n \n" % one for one in offsets
    )
    end = b"trailer<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, trailer, len(content))
    path.write_bytes(content + table + end)


def write_locked_pdf(path):
    key = b"<" + b"ab" * 32 + b">"
    write_pdf(path, ["secret"], trailer=b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O%s/U%s>>/ID[<00><00>]" % (key, key))


def write_scan(path):
    Image.new("RGB", (50, 70), "white").save(path, "PDF")


def write_docx(path, paragraph, cell, footer):
    document = docx.Document()
    document.add_paragraph(paragraph)
    document.add_table(1, 1).cell(0, 0).text = cell
    document.sections[0].footer.paragraphs[0].text = footer
    document.save(path)

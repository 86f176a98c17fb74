"""Each reader's sample, saved again as people save it, gives the clean file's result."""

import csv
import io
import json
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

from pipelines import InputError
from pipelines.datasets.schema import Columns
from pipelines.io.embeddings import read_embeddings
from pipelines.io.sources import Sources
from pipelines.labels.classes import settle_classes
from pipelines.labels.judgements import read_qrels
from pipelines.labels.tag_names import split_tags
from pipelines.media.expression.reading import dated_genes
from pipelines.media.faces.pairs import list_faces
from pipelines.media.images.listing import list_photos
from pipelines.media.recordings.reading import list_recordings
from pipelines.media.recordings.sensors import read_signals
from tests.pipelines.media.test_expression import CURATED, FAMILY, GCT, SERIES
from tests.reading import read_labelled, read_photos, read_queries, read_table, read_whole

N = range(14)
TABLE = [["id", "höhe", "price", "count", "town", "label"]] + [
    [
        f"{n + 3:04}",
        0.25 * n - 1,
        None if n == 5 else 1000.5 * n,
        1111 * n,
        ("Köln", "New York")[n % 2],
        "éa"[n % 2] * 3,
    ]
    for n in N
]
JUDGEMENTS = [[f"q{n % 3}", f"d{n:03}", n % 3 / 2] for n in N]
PAIRS = [[f"Zoé {n % 7}/1.jpg", f"Zoé {(n + n // 7) % 7}/2.jpg", 1 - n // 7] for n in N]


def facts(dataset):
    rows = [(item.id, item.label, item.group, item.fault, bool(item.digest)) for item in dataset.items]
    values = None if dataset.values is None else np.nan_to_num(dataset.values, nan=-99).tolist()
    return rows, values, dataset.skipped, dataset.links


def contents(dataset):
    return facts(dataset), [item.content for item in dataset.items]


def expression(path, label="tissue"):
    name = "microarray_classification"
    return facts(read_labelled(name, path, label_column=label) if label else read_queries(name, path))


LISTS = {
    "table": (TABLE, lambda path: facts(settle_classes(read_table(path), path))),
    "new rows": (
        TABLE,
        lambda path: facts(
            read_queries("table_classification", path, features=Columns(TABLE[0][1:5], {"town": ["Köln", "New York"]}))
        ),
    ),
    "signals": (TABLE, lambda path: read_signals(path, ["höhe", "price"]).values.tolist()),
    "samples": ([[*TABLE[0][:4], "tissue"]] + [[*row[:4], row[5]] for row in TABLE[1:]], expression),
    "embeddings": (
        [["id", "e0", "e1"]] + [[row[0], row[1], 1000.5 * n] for n, row in enumerate(TABLE[1:])],
        lambda path: [np.asarray(part).tolist() for part in read_embeddings(path)],
    ),
    "tags": (
        [["image", "tags", "artist"]] + [[left, "sea; new york; café", left[4]] for left, _, _ in PAIRS[:7]],
        lambda path: facts(read_photos(path)),
    ),
    "documents": (
        [["id", "text", "label"]] + [[row[0], f'Said "{row[4]}", then; left', row[5]] for row in TABLE[1:]],
        lambda path: contents(read_whole("text_retrieval", path)),
    ),
    "judgements": (
        [["query", "item", "relevance"], *JUDGEMENTS],
        lambda path: [one[1:] for one in read_qrels(path, Sources())],
    ),
    "pairs": ([["left", "right", "same"], *PAIRS], lambda path: facts(read_whole("face_verification", path))),
    "new pairs": (
        [["left", "right", "same"], *PAIRS],
        lambda path: [ids for _, _, ids in list_faces(path, Sources()).extras["comparisons"]],
    ),
    "tracks": (
        [["path", "artist", "title"]] + [[f"Zoé 0/{n}.wav", ("Björk", "Ben Lee")[n % 2], f"Song {n}"] for n in N],
        lambda path: facts(read_whole("music_similarity", path)),
    ),
    "segments in rows": (
        [["recording", "subject", "activity", "start", "stop"]]
        + [[f"Zoé 0/{n % 7}.npy", n % 7, ("walk", "sit")[n % 2], 800 * n, 800 * n + 800] for n in N],
        lambda path: contents(read_labelled("activity_recognition", path, needs_content=False)),
    ),
    "segments in seconds": (
        [["video", "actor", "action", "start_s", "end_s"]]
        + [[f"Zoé 0/{n % 7}.mp4", n % 7, ("walk", "sit")[n % 2], 800.5 * n, 800.5 * n + 2.25] for n in N],
        lambda path: contents(read_labelled("activity_recognition", path, needs_content=False)),
    ),
}


def written(rows, *, number=str, gap="", **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(
        [gap if cell is None else cell if isinstance(cell, str) else number(cell) for cell in row] for row in rows
    )
    return text.getvalue()


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def with_text(rows, change):
    return written([[change(cell) if isinstance(cell, str) else cell for cell in row] for row in rows])


LAYOUTS = {
    "semicolons": lambda rows: written(rows, delimiter=";"),
    "tabs": lambda rows: written(rows, delimiter="\t"),
    "all quoted": lambda rows: written(rows, quoting=csv.QUOTE_ALL),
    "decimal commas": lambda rows: written(rows, delimiter=";", number=lambda n: str(n).replace(".", ",")),
    "thousands commas": lambda rows: written(rows, number="{:,}".format),
    "thousands points": lambda rows: written(rows, delimiter=";", number=german),
    "thousands points, quoted": lambda rows: written(rows, number=german),
    "thousands spaces": lambda rows: written(rows, number=lambda n: f"{n:,}".replace(",", "\xa0")),
    "exponents": lambda rows: written(rows, number="{:.8E}".format),
    "a title": lambda rows: written([["Export of 3 May"], [], *rows]),
    "empty rows": lambda rows: written([*rows[:3], [], [""] * len(rows[0]), *rows[3:], [""] * len(rows[0])]),
    "empty columns": lambda rows: written([[*row, "", ""] for row in rows]),
    "an index": lambda rows: written([["" if n < 0 else n, *row] for n, row in enumerate(rows, start=-1)]),
    "capital headers": lambda rows: written([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "padded cells": lambda rows: with_text(rows, " {} ".format),
    "backslashes": lambda rows: with_text(rows, lambda cell: cell.replace("/", "\\")),
    **{f"gaps as {gap}": lambda rows, gap=gap: written(rows, gap=gap) for gap in ("NA", "N/A", "?")},
}
ENCODINGS = {
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 unmarked": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "split accents": lambda text: unicodedata.normalize("NFD", text).encode(),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my données")
    for name in {*(name for pair in PAIRS for name in pair[:2]), *(f"Zoé 0/{n}.wav" for n in N), "Zoé 0/0.mp4"}:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name, encoding="utf-8")
    return folder


def differing(path, read, clean, forms):
    """The names of the forms that give another result than the clean text."""
    found = {}
    for name, content in {"clean": clean, **forms}.items():
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found[name] = read(path)
    assert found["clean"]
    return [name for name in forms if found[name] != found["clean"]]


@pytest.mark.parametrize("kind", LISTS)
def test_a_list_however_saved(kind, folder):
    rows, read = LISTS[kind]
    forms = {name: form(rows) for name, form in LAYOUTS.items()}
    forms |= {name: form(written(rows)) for name, form in ENCODINGS.items()}
    assert differing(folder / "LIST.CSV", read, written(rows), forms) == []


@pytest.mark.parametrize("kind", LISTS)
def test_json_lines_with_escaped_accents_equal_the_csv(kind, folder):
    (head, *body), read = LISTS[kind]
    (folder / "LIST.CSV").write_text(written([head, *body]), encoding="utf-8")
    lines = (json.dumps(dict(zip(head, row, strict=True)), ensure_ascii=False) for row in body)
    escaped = (json.dumps(json.loads(unicodedata.normalize("NFD", line))) for line in lines)
    (folder / "list.jsonl").write_text("\n".join(escaped))
    assert read(folder / "list.jsonl") == read(folder / "LIST.CSV")


LFW = "1\t6\n" + "".join(f"Zoé_{n}\t1\t2\n" for n in range(6)) + "Zoé_0\t1\tZoé_1\t2\n" * 6
LOG = 'Traceback (most recent call last):\n  File "é.py", line 2, in f\n    1/0\nZeroDivisionError: by zero\n'
TABBED = {
    "e.gct": (GCT, lambda path: expression(path, "")),
    "series.txt": (SERIES, expression),
    "family.soft": (FAMILY, expression),
    "curated.soft": (CURATED, expression),
    "pairs.txt": (LFW, lambda path: facts(read_whole("face_verification", path))),
    "qrels.txt": (written([[q, 0, d, g] for q, d, g in JUDGEMENTS], delimiter="\t"), LISTS["judgements"][1]),
    "crash.log": (LOG, lambda path: read_queries("program_debugging", path).items[0].content),
}


@pytest.mark.parametrize("name", TABBED)
def test_a_fields_own_format_after_a_spreadsheet_or_an_editor(name, tmp_path):
    text, read = TABBED[name]
    forms = {name: form(text) for name, form in ENCODINGS.items()} | {"no last line end": text.rstrip("\n")}
    forms["empty lines"] = f"\n{text}\n\n"
    if name == "crash.log":
        forms["colours"] = text.replace('"é.py"', '\x1b[35m"é.py"\x1b[0m')
    else:
        forms["padded rows"] = text.replace("\n", "\t\t\n")
        forms["decimal commas"] = re.sub(r"(?<=\t\d)\.(?=\d)", ",", text)
    if name in ("pairs.txt", "qrels.txt"):
        forms |= {mark: text.replace("\t", mark) for mark in (" ", ",", ";", ", ")}
    assert differing(tmp_path / name.upper(), read, text, forms) == []


def test_a_grade_with_a_decimal_comma_is_not_a_fourth_column(tmp_path):
    (tmp_path / "qrels").write_text("qid docno rel\nq1 d1 0,5\n")
    assert read_qrels(tmp_path / "qrels", Sources())[0][1:4] == ("q1", "d1", 0.5)


def test_a_workbook_of_numbers_typed_as_text(tmp_path):
    for name, number in (("true.xlsx", float), ("typed.xlsx", german)):
        rows = [[cell if cell is None or isinstance(cell, str) else number(cell) for cell in row] for row in TABLE]
        pd.DataFrame(rows).to_excel(tmp_path / name, index=False, header=False)
    assert LISTS["table"][1](tmp_path / "typed.xlsx") == LISTS["table"][1](tmp_path / "true.xlsx")


def test_units_under_the_header_and_other_ways_to_write_a_number(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,label\n[mm],kg,\n0.5-,１２,x\n(2),−3,y\n", encoding="utf-8")
    assert read_table(path).values.tolist() == [[-0.5, 12], [-2, -3]]


def test_lists_of_files_without_a_header_are_read_or_named(folder):
    (path := folder / "bare.csv").write_text(written(PAIRS), encoding="utf-8")
    assert [list(link[:3]) for link in read_whole("face_verification", path).links] == PAIRS
    path.write_text("Zoé 0/0.mp4\n", encoding="utf-8")
    assert [item.id for item in list_recordings(path, Sources(), medium="video").items] == ["Zoé 0/0.mp4"]
    path.write_text("Zoé 0/0.wav,Björk\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"bare\.csv has no header"):
        read_whole("music_similarity", path)
    path.unlink()


def test_a_name_is_found_from_the_folder_above_and_with_odd_spaces(folder):
    (path := folder / "new.txt").write_text(f"{folder.name}/Zoé 1/1.jpg\nZoé\xa02/1.JPG\n", encoding="utf-8")
    assert [item.path for item in list_photos(path, Sources()).items] == [
        str(folder / f"Zoé {n}/1.jpg") for n in (1, 2)
    ]


@pytest.mark.parametrize("mark", [",", "; ", "|", "，", "、", "｜", "،"])
def test_tags_of_several_words_and_any_script(mark):
    cell = mark.join(["new york", "東京タワー", "cafe\u0301"])
    assert split_tags([cell]) == [["new york", "東京タワー", "caf\xe9"]]


def test_genes_turned_into_dates_in_any_locale_but_not_entrez_ids():
    assert "4 gene name(s)" in dated_genes(["TP53", "SEPT9", "01. Mrz", "9/2/2024", "02.09.2024", "45537"])[0]
    assert dated_genes(["7157", "45537", "40001"]) == []


def test_clutter_and_looping_links_are_passed_over(tmp_path):
    (data := tmp_path / "data/a b").mkdir(parents=True)
    for name in ("one.TXT", "._one.TXT", ".DS_Store", "Thumbs.db", "desktop.ini", "~$one.txt", "../../beside.txt"):
        (data / name).write_text("words")
    for name, target in (("self", "self"), ("here", "."), ("up", ".."), ("far up", "../..")):
        (data / name).symlink_to(target)
    assert Sources().files_in(data.parent, ()) == [data / "one.TXT"]

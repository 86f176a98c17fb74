import gzip
import json
import struct
import subprocess
import sys
import zipfile
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse
from scipy.io import savemat

from pipelines import InputError
from pipelines._errors import UnreadableItem
from pipelines._progress import quietly
from pipelines.datasets.dataset import Dataset, file_item
from pipelines.encoders.images.recipes import CLASSIC_IMAGES
from pipelines.io.embeddings import read_embeddings
from pipelines.io.images import open_image, quiet_decoders, read_image
from pipelines.io.limits import LIMITS
from pipelines.io.sheets.files import open_sheet
from pipelines.io.sources import Sources, unchanged
from pipelines.io.videos import read_frames
from pipelines.media.images import Images
from pipelines.media.medium import extract_features
from tests.media import write_video
from tests.reading import read_queries

ZEROS = np.zeros((500, 8))
FRAME = pd.DataFrame(ZEROS).add_prefix("c")
WRITERS = {
    "t.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "t.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "t.parquet": lambda path: FRAME.to_parquet(path, use_dictionary=False),
    "t.npz": lambda path: np.savez_compressed(path, X=ZEROS),
    "t.mat": lambda path: savemat(path, {"X": ZEROS}, do_compression=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_limit_of_a_table_refuses_and_can_be_raised(name, tmp_path, monkeypatch):
    WRITERS[name](path := tmp_path / name)
    limits = {"UNPACKED_GB": (1e-5, 1e-3), "CELLS": (3999, 4008), "ROWS": (499, 501), "COLUMNS": (7, 8)}
    for thing, (low, _) in limits.items():
        with monkeypatch.context() as patch, pytest.raises(InputError, match=rf"{name}.*raise.*MLCORE_MAX_{thing}"):
            patch.setenv(f"MLCORE_MAX_{thing}", str(low))
            open_sheet(path, Sources())
    for thing, (_, enough) in limits.items():
        monkeypatch.setenv(f"MLCORE_MAX_{thing}", str(enough))
    assert len(open_sheet(path, Sources()).lines) == 500


def test_small_files_that_stand_for_huge_tables(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "corner.xlsx")
    savemat(tmp_path / "sparse.mat", {"X": sparse.csc_array((10**6, 10**3))})
    with (tmp_path / "header.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    (tmp_path / "keys.jsonl").write_text("".join(f'{{"key {n}": 1}}\n' for n in range(15_000)))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"more than 200,000,000 cells"):
            open_sheet(path, Sources())


def write_ods(path, n_rows):
    """Equal rows of 1,000 ones, and empty cells to the sheet's edges, as LibreOffice writes them."""
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table"))
    empty = '<table:table-cell table:number-columns-repeated="15384"/>'
    ones = '<table:table-cell table:number-columns-repeated="1000" office:value-type="float" office:value="1"/>'
    rows = "".join(
        f'<table:table-row table:number-rows-repeated="{count}">{cells}</table:table-row>'
        for count, cells in ((n_rows, ones + empty), (2**20 - n_rows, empty))
    )
    body = f'<office:body><office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f"<office:document-content {names}>{body}</office:body></office:document-content>")
    return path


def test_repeated_cells_of_an_ods_count_unless_empty(tmp_path):
    assert len(open_sheet(write_ods(tmp_path / "t.ods", 3), Sources()).lines) == 3
    with pytest.raises(InputError, match="MLCORE_MAX_UNPACKED_GB"):
        open_sheet(write_ods(tmp_path / "t.ods", 90_000), Sources())


def test_embeddings_and_documents_are_held_to_the_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setenv("MLCORE_MAX_UNPACKED_GB", "1e-5")
    np.savez_compressed(tmp_path / "v.npz", ids=np.arange(500), vectors=ZEROS)
    with pytest.raises(InputError, match="MLCORE_MAX_UNPACKED_GB"):
        read_embeddings(tmp_path / "v.npz")
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"word " * 10_000))
    (item,) = read_queries("text_retrieval", tmp_path / "a.txt.gz").items
    assert "MLCORE_MAX_UNPACKED_GB" in item.fault


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_json_is_refused(depth, tmp_path):
    (path := tmp_path / "t.jsonl").write_text('{"a": 1}\n{"a": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(InputError, match=r"row 2: it is nested too deeply.*MLCORE_MAX_JSON_DEPTH"):
        open_sheet(path, Sources())


def test_brackets_in_text_or_side_by_side_are_no_depth(tmp_path):
    (path := tmp_path / "t.jsonl").write_text(json.dumps({"a": "[" * 500, "b": [[]] * 500}))
    assert open_sheet(path, Sources()).names == ["a", "b"]


def claiming(path, width, height):
    Image.new("L", (1, 1)).save(path)
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    return path


def test_a_phones_largest_photo_passes_and_a_larger_picture_is_not_decoded(tmp_path):
    with quiet_decoders():
        with open_image(claiming(tmp_path / "a.png", 16_384, 12_288)) as image:
            assert image.width == 16_384
        for side in (14_500, 10**5):
            with pytest.raises(UnreadableItem, match=r"too many pixels.*Scale it down.*MLCORE_MAX_PIXELS"):
                read_image(claiming(tmp_path / "a.png", side, side))


def test_a_videos_frames_are_held_to_the_pixels(tmp_path, monkeypatch):
    monkeypatch.setenv("MLCORE_MAX_PIXELS", "1000")
    with pytest.raises(UnreadableItem, match="MLCORE_MAX_PIXELS"):
        next(read_frames(write_video(tmp_path / "a.avi", ["walk"], 0, seconds=0.2)))


def test_no_cache_remembers_a_refusal_once_the_limit_is_raised(tmp_path, monkeypatch):
    Image.new("RGB", (40, 40)).save(tmp_path / "a.png")
    describe = partial(extract_features, Images(), recipe=CLASSIC_IMAGES, cache=tmp_path / "cache", track=quietly)
    monkeypatch.setenv("MLCORE_MAX_PIXELS", "1000")
    items = [file_item(tmp_path / "a.png", tmp_path, sources := Sources())]
    record = Dataset(items).to_record().data
    assert unchanged(sources.state) and describe(Dataset(items)).rows == []
    monkeypatch.setenv("MLCORE_MAX_PIXELS", "1600")
    assert not unchanged(sources.state) and describe(Dataset(items)).rows == [0]
    assert Dataset(items).to_record().data != record


@pytest.mark.parametrize("text", ["lots", "0", "nan"])
def test_a_limit_that_is_no_number_is_named(text, monkeypatch):
    monkeypatch.setenv("MLCORE_MAX_CELLS", text)
    with pytest.raises(InputError, match="MLCORE_MAX_CELLS must be a number above 0"):
        Sources()


def test_the_manual_states_each_default():
    page = (Path(__file__).parents[3] / "docs/limits.md").read_text(encoding="utf-8")
    assert all(f"| `{limit.variable}` | {limit.default:,} |" in page for limit in LIMITS)


_REFUSE = """
import sys, pathlib, tracemalloc
from pipelines import InputError
from pipelines.io.sources import Sources
from pipelines.io.sheets.files import open_sheet
tracemalloc.start()
try:
    open_sheet(pathlib.Path(sys.argv[1]), Sources())
except InputError as error:
    print(tracemalloc.get_traced_memory()[1], error)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("name", "unit", "thing"), [("t.jsonl.gz", b" ", "UNPACKED_GB"), ("t.csv.gz", b"1\n", "ROWS")])
def test_gigabytes_in_a_small_file_are_refused_in_little_memory(name, unit, thing, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(unit * 2**23) * 400)
    said = subprocess.run([sys.executable, "-c", _REFUSE, tmp_path / name], capture_output=True, text=True).stdout
    assert f"MLCORE_MAX_{thing}" in said
    assert int(said.split()[0]) < 200e6

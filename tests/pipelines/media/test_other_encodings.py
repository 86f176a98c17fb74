"""Every reader follows the encoding that it is given, and without one says that the file does not decode."""

import pytest
from numpy.testing import assert_array_equal

from pipelines import InputError
from pipelines._errors import UnreadableItem
from pipelines.datasets.dataset import Dataset, Item
from pipelines.io.embeddings import read_embeddings
from pipelines.io.sources import Sources
from pipelines.labels.judgements import read_qrels
from pipelines.labels.links import read_links
from pipelines.media.expression.gct import read_cls
from pipelines.media.expression.reading import read_samples
from pipelines.media.recordings import RECORDINGS, Recordings, decode_readings
from tests.photos import draw
from tests.reading import read_labelled, read_photos, read_queries, read_table, read_whole

WORD = "海、空"  # in Shift JIS, it has a byte that Windows-1252 lacks
LOG = f'Traceback (most recent call last):\n  File "a.py", line 2, in f\nKeyError: {WORD}\n'
SERIES = f"!Series_title\tx\n!series_matrix_table_begin\nID_REF\tGSM1\n{WORD}\t1\n!series_matrix_table_end\n"


def label(path, sources):
    return read_table(path, sources).items[0].label


def gene(path, sources):
    return read_samples(path, sources, None, [])[0].names[-1]


FILES = {
    "table.csv": (f"x,label\n1,{WORD}\n", label),
    "table.jsonl": (f'{{"x": 1, "label": "{WORD}"}}', label),
    "e.gct": (f"#1.2\n1\t1\nName\tDescription\ts1\n{WORD}\tna\t1\n", gene),
    "series.txt": (SERIES, gene),
    "e.cls": (f"1 1 1\n# {WORD}\n0\n", lambda path, sources: read_cls(path, 1, sources)[0]),
    "qrels.txt": (f"{WORD} 0 d1 1\n", lambda path, sources: read_qrels(path, sources)[0][1]),
    "vectors.csv": (f"id,e0\n{WORD},1\n", lambda path, sources: read_embeddings(path, sources.encoding)[0][0]),
    "links.csv": (
        f"left,right,link\n{WORD},b,must\n",
        lambda path, sources: read_links([path], Dataset([Item(WORD), Item("b")]), sources)[0][0],
    ),
    "pairs.txt": (
        "".join(f"{name}\t1\t2\n" for name in (WORD, *"abcde")),
        lambda path, sources: read_whole("face_verification", path, sources).items[0].label,
    ),
    "tags.csv": (
        f"image,tags\na.jpg,{WORD}\n",
        lambda path, sources: read_photos(path, sources, separator="none", needs_content=False).items[0].label[0],
    ),
    "tracks.csv": (
        f"path,artist\na.wav,{WORD}\n",
        lambda path, sources: read_labelled("music_similarity", path, sources).items[0].label,
    ),
    "documents.csv": (
        f"id,text\n1,{WORD}\n",
        lambda path, sources: read_queries("text_retrieval", path, sources).items[0].content,
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_table_or_a_list(name, tmp_path):
    text, read = FILES[name]
    (path := tmp_path / name).write_text(text, encoding="shift_jis")
    assert read(path, Sources(encoding="shift_jis")) == WORD
    with pytest.raises(InputError, match=rf"{name} is not plain text.*--encoding"):
        read(path, Sources())


@pytest.mark.parametrize("application", ["text_retrieval", "program_debugging"])
def test_a_file_that_is_one_item_is_skipped(application, tmp_path):
    (tmp_path / "a.txt").write_text(LOG, encoding="shift_jis")
    (item,) = read_queries(application, tmp_path, Sources(encoding="shift_jis")).items
    assert WORD in str(item.content) and not item.fault
    (item,) = read_queries(application, tmp_path).items
    assert item.fault.startswith("it is not plain text") and item.fault.endswith("--encoding")


def test_a_sidecar_costs_only_its_photo(tmp_path):
    for name, text in (("a", WORD), ("b", "sea")):
        draw("red", "plain", 0).save(tmp_path / f"{name}.jpg")
        (tmp_path / f"{name}.txt").write_text(text, encoding="shift_jis")
    told = read_photos(tmp_path, Sources(encoding="shift_jis"))
    assert [item.label for item in told.items] == [["海", "空"], ["sea"]]
    untold = read_photos(tmp_path)
    ((name, reason),) = untold.skipped
    assert [item.id for item in untold.items] == ["b.jpg"]
    assert name == "a.jpg" and "sidecar" in reason and "--encoding" in reason


def test_a_sensors_table_is_extracted_in_the_encoding_it_was_read_in(tmp_path):
    text = f"time,{WORD}\n" + "".join(f"{row / 20},{row % 7}\n" for row in range(100))
    for name in (f"{activity}/{n}.csv" for activity in ("sit", "walk") for n in range(3)):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="shift_jis")
    recipe = read_whole("activity_recognition", tmp_path, Sources(encoding="shift_jis")).recipe
    assert (recipe["channels"], recipe["rate"]) == ([WORD], 20)
    told = Recordings().feature_store(RECORDINGS | recipe, tmp_path / "cache", "shift_jis")
    item = Item("a", path=str(path))
    signals = decode_readings(told.recipe, item).content
    with pytest.raises(UnreadableItem, match="--encoding"):
        decode_readings(recipe, item)
    path.write_text(text, encoding="utf-8")
    assert_array_equal(decode_readings(recipe, item).content, signals)


def test_a_pickle_is_named_as_one_although_it_does_not_decode(tmp_path):
    (tmp_path / "e.pkl").write_bytes(b"\x80\x04\x81")
    with pytest.raises(InputError, match="pickle"):
        read_samples(tmp_path / "e.pkl", Sources(), None, [])

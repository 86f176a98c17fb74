import pytest

from pipelines import InputError
from pipelines.encoders.text.terms import analyser
from tests.datasets import documents, write_judged
from tests.reading import read_whole


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("The CATS were running_fast", ["cat", "run", "fast"]),
        ("Привет, мир", ["привет", "мир"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("GPU加速器", ["gpu", "加速", "速器", "加", "速", "器"]),
        ("cafe\u0301 ﬁsh", ["café", "fish"]),
    ],
)
def test_words_in_any_script(text, terms):
    assert list(analyser("english")(text)) == terms


def test_folders_by_class_list_what_they_cannot_use(tmp_path):
    for name, label, text in documents(12)[["id", "label", "text"]].itertuples(index=False):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{name}.txt").write_text(text, encoding="utf-16")
    (tmp_path / "class 0/blank.txt").write_text(" \n")
    (tmp_path / "class 0/scan.pdf").write_bytes(b"%PDF")
    (tmp_path / "loose.txt").write_text("some words")
    dataset = read_whole("text_retrieval", tmp_path)
    assert [(item.id, item.label) for item in dataset.items[:2]] == [
        (f"class 0/d0-{row}.txt", "class 0") for row in (0, 4)
    ]
    assert dict(dataset.skipped) == {
        "class 0/blank.txt": "the document is empty",
        "class 0/scan.pdf": "the file is damaged, or cannot be read",
    }
    assert [item.id for item in dataset.unlabelled.items] == ["loose.txt"]


@pytest.mark.parametrize(
    ("qrels", "message"),
    [
        ("q0 0 x 1\nq0 0 y 1\nq0 0 d0-1 1\n", "2 judgements name unknown ids.*row 1.*'x'"),
        ("q0 0 d0-1 1\nq0 0 d0-2 high\n", "row 2: the relevance 'high' is not a number"),
        ("q0 0 d0-1 1\nq0 0\n", "row 2: a judgement is"),
        ("", "0 do not"),
    ],
)
def test_faulty_qrels_are_named(qrels, message, tmp_path):
    judged = write_judged(tmp_path)
    (judged / "qrels.txt").write_text(qrels)
    with pytest.raises(InputError, match=message):
        read_whole("text_retrieval", judged)

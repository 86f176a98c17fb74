import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from pipelines import InputError
from pipelines.datasets.schema import Columns
from pipelines.encoders.tables.encoding import Encoding
from pipelines.labels.classes import settle_classes
from tests.reading import read_queries, read_table

TABLE = pd.DataFrame(
    {
        "id": [f"00{row}" for row in range(12)],
        "höhe": np.arange(12) * 1.25 - 3,
        "price": np.arange(12) * 1000.5 + 7,
        "label": ["café", "tea"] * 6,
    }
)
NUMBERS = TABLE[["höhe", "price"]].to_numpy()
CSV = TABLE.to_csv(index=False)
SAVED = {
    "plain.csv": CSV.encode(),
    "tabs.tsv": TABLE.to_csv(index=False, sep="\t").encode(),
    "packed.CSV.gz": gzip.compress(CSV.encode()),
    "german.csv": TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
    "thousands.csv": TABLE.assign(price=TABLE["price"].map("{:,.2f}".format)).to_csv(index=False).encode(),
    "unicode.txt": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "titled.csv": f"Drinks, 2024\n\n{CSV}\n,,,\n".encode("utf-8-sig"),
    "indexed.csv": TABLE.to_csv().encode(),
    "padded.csv": CSV.replace("\n", ",,\n").replace("label", " Label ").encode(),
    "lines.jsonl": TABLE.to_json(orient="records", lines=True).encode(),
    "book.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2),
    "columns.parquet": TABLE.set_index("id").to_parquet,
    "arrays.npz": lambda path: np.savez(path, X=NUMBERS, y=TABLE["label"].tolist(), ids=TABLE["id"].tolist()),
    "matlab.mat": lambda path: savemat(
        path, {"fts": NUMBERS.T, "labels": TABLE["label"].tolist(), "id": TABLE["id"].tolist()}
    ),
}


@pytest.fixture
def read(tmp_path):
    def read_text(text, **flags):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "t.csv", **flags)

    return read_text


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_clean_result(name, tmp_path):
    SAVED[name](tmp_path / name) if callable(SAVED[name]) else (tmp_path / name).write_bytes(SAVED[name])
    dataset = read_table(tmp_path)
    assert [(item.id, item.label) for item in dataset.items] == list(zip(TABLE["id"], TABLE["label"], strict=True))
    assert_allclose(dataset.values, NUMBERS)


@pytest.mark.parametrize("name", ["bare.npy", "bare.csv", "bare.txt"])
def test_a_bare_matrix_needs_its_label_named(name, tmp_path):
    matrix = np.column_stack([NUMBERS, np.arange(12) % 2])
    np.save(tmp_path / name, matrix) if name.endswith("npy") else np.savetxt(
        tmp_path / name, matrix, delimiter=" ,"[name.endswith("csv")]
    )
    with pytest.raises(InputError, match=r"--label-column. It has no header.* 0 to 2"):
        read_table(tmp_path / name)
    dataset = read_table(tmp_path / name, label_column="last")
    assert [item.label for item in dataset.items] == ["0", "1"] * 6
    assert_allclose(dataset.values, NUMBERS)


def test_pickles_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], dtype=object))
    TABLE.to_pickle(tmp_path / "frame.pkl")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="never read"):
            read_table(path)


def test_ids_and_free_text_are_kept_out_and_said(read):
    rows = "".join(f"{row + 1},{row % 3},{900 + row},note {row},{row % 4},{row % 2}\n" for row in range(30))
    dataset = read("no,CustomerID,order_id,comment,BID,class\n" + rows)
    assert dataset.schema.features.names == ["BID"]
    assert "The rows are named by no." in dataset.notes
    assert "Not a feature, as it is an id: CustomerID, order_id." in dataset.cautions
    assert any("seldom repeats: comment" in caution for caution in dataset.cautions)


def test_gaps_and_categories_are_encoded_from_training_rows_alone(read):
    dataset = read("size,colour,label\n1,red,a\n2,Red,a\n9,blue,b\nN/A,?,b\n1000,green,a\n")
    assert "2 missing values, in size, colour" in dataset.notes[-1]
    encoding = Encoding.fit(dataset.values[:3], dataset.schema.features)
    assert_allclose(encoding.apply(dataset.values[2:]), [[9, 0, 1], [2, 2 / 3, 1 / 3], [1000, 0, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("-1.75", "oops"), r"t.csv, row 3: 'oops' is not a finite number.*höhe"),
        (CSV.replace("-1.75", "inf"), r"row 3: 'inf' is not a finite"),
        (CSV.replace("-1.75,", ""), r"t.csv, row 3: it has 3 cells, but the header has 4"),
        (CSV.replace("-1.75", "-1,75"), r"row 3: it has 5 cells"),
        ('a,label\n"1,234",x\n"2,500",y\n7,x\n', r"row 2: '1,234' in a.*--decimal"),
        ("a,label\n", "no rows"),
        ("", "is empty"),
        ("id,label\na,x\nb,y\n", "no column to learn from"),
    ],
)
def test_faults_name_file_row_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_row_of_totals_is_listed_and_not_learned_from(read):
    dataset = read(CSV + "Total,46.5,66117,12\n").without_faults()
    assert dataset.skipped == [("Total", "it is a summary of the other rows (row 14)")]


def test_the_decimal_flag_settles_a_doubt(read):
    text = 'a,label\n"1,234",x\n7,y\n'
    assert [read(text, decimal=mark).values[0, 0] for mark in ("comma", "point")] == [1.234, 1234]
    assert_array_equal(read("a;b;label\n1.234;0,5;x\n7;1;y\n").values, [[1234, 0.5], [7, 1]])


def test_labels_that_differ_by_case_or_spaces_are_one_class(read):
    labels = ["Sick", "sick ", "Sick", "well", "well", "a", "A", "a", "A", ""]
    dataset = settle_classes(
        read("x,label\n" + "".join(f"{row * 3},{label}\n" for row, label in enumerate(labels))), ""
    )
    assert [item.label for item in dataset.items] == ["Sick"] * 3 + labels[3:-1]
    assert dataset.skipped == [("9", "it has no label")]


def test_a_class_too_small_to_split_is_named(read):
    with pytest.raises(InputError, match="'rare' has two items"):
        settle_classes(read("x,label\n" + "5,common\n" * 20 + "7,rare\n" * 2), "")


def test_train_and_test_files_are_matched_by_name(tmp_path):
    TABLE[:8].to_csv(tmp_path / "train.csv", index=False)
    TABLE[8:].iloc[:, ::-1].to_excel(tmp_path / "test.xlsx", index=False)
    dataset = read_table(tmp_path, split="auto")
    assert [item.split for item in dataset.items] == ["train"] * 8 + ["test"] * 4
    assert_allclose(dataset.values, NUMBERS)


def test_new_rows_are_matched_by_name_and_faults_stay_in_their_row(tmp_path):
    columns = Columns(["size", "colour"], {"colour": ["blue", "red"]})
    (path := tmp_path / "new.csv").write_text("other,Colour ,size\n1,red,3\n1,pink,\n1,red,big\n1,,\n")
    dataset = read_queries("table_classification", path, features=columns)
    assert_array_equal(dataset.values[:2], [[3, 1], [np.nan, -1]])
    assert [item.fault for item in dataset.items] == [
        "",
        "",
        "'big' in size is not a finite number (row 4)",
        "all its values are missing",
    ]
    assert dataset.items[1].note == "the model has not seen colour 'pink'; 1 missing value(s) filled in"
    with pytest.raises(InputError, match=r"lacks 1 of the 2 columns.*: weight\. Its columns are: other"):
        read_queries("table_classification", path, features=Columns(["size", "weight"]))


@given(
    st.lists(st.sampled_from(["label", "id", "1", "2,5", ",", ";", "\n", "\n", '"', " ", "x", "#", "."]), max_size=40)
)
def test_any_text_is_read_or_refused_plainly(tmp_path_factory, parts):
    (path := tmp_path_factory.getbasetemp() / "fuzz.csv").write_text("".join(parts))
    with suppress(InputError):
        dataset = read_table(path, label_column="last")
        assert len(dataset.values) == len(dataset.items)

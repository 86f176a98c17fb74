import gzip
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pipelines import InputError
from pipelines.encoders.genes.selection import Normalisation, rank_genes
from pipelines.io.sources import Sources
from pipelines.media.expression.gct import read_cls
from pipelines.media.expression.reading import dated_genes
from tests.datasets import expression
from tests.reading import read_labelled

VALUES, TISSUES = [[1.5, 10], [2.5, 20], [3.5, np.nan]], ["liver", "lung", "liver"]
GCT = "#1.2\n2\t3\nNAME\tDescription\tGSM1\tGSM2\tGSM3\ng1\tone\t1.5\t2.5\t3.5\ng2\tna\t10\t20\t\n"
MATRIX = "ID_REF\tGSM1\tGSM2\tGSM3\ng1\t1.5\t2.5\t3.5\ng2\t10\t20\tnull\n"
SERIES = (
    '!Series_title\t"A study"\n!Sample_title\t"a"\t"b"\t"c"\n'
    '!Sample_characteristics_ch1\t"tissue: liver"\t"age: 40"\t"Tissue: liver"\n'
    '!Sample_characteristics_ch1\t"age: 31"\t"tissue: lung"\t"age: 55"\n'
    f"!series_matrix_table_begin\n{MATRIX}!series_matrix_table_end\n"
)
FAMILY = "^SERIES = GSE1\n^PLATFORM = GPL1\n!platform_table_begin\nID\tSymbol\ng1\n!platform_table_end\n" + "".join(
    f"^SAMPLE = GSM{row + 1}\n!Sample_characteristics_ch1 = tissue: {TISSUES[row]}\n#VALUE = signal\n"
    f"!sample_table_begin\nID_REF\tVALUE\tCALL\ng1\t{first}\tP\ng2\t{second}\tA\n!sample_table_end\n"
    for row, (first, second) in enumerate(VALUES)
)
CURATED = (
    "^DATASET = GDS1\n"
    + "".join(
        f"^SUBSET = GDS1_{name}\n!subset_description = {name}\n!subset_sample_id = {ids}\n!subset_type = tissue\n"
        for name, ids in (("liver", "GSM1,GSM3"), ("lung", "GSM2"))
    )
    + "^DATASET = GDS1\n!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\tGSM2\tGSM3\n"
    + "g1\tA\t1.5\t2.5\t3.5\ng2\tB\t10\t20\tnull\n!dataset_table_end\n"
)
STUDIES = {
    "rows": {"e.csv": "sample,tissue,g1,g2\nGSM1,liver,1.5,10\nGSM2,lung,2.5,20\nGSM3,liver,3.5,\n"},
    "columns": {"e.tsv": MATRIX.replace("\ng1", "\ntissue\tliver\tlung\tliver\ng1")},
    "columns and samples": {"e.txt": MATRIX, "samples.csv": "age,id,tissue\n1,GSM3,liver\n2,GSM2,lung\n3,GSM1,liver\n"},
    "gct": {"e.gct": GCT.replace("\n", "\r\n"), "e.cls": "3 2 1\n# lung liver\n1 0 1\n"},
    "gct 1.3": {
        "e.gct": GCT.replace("1.2\n2\t3", "1.3\n2\t3\t1\t1").replace("\ng1", "\ntissue\tna\tliver\tlung\tliver\ng1")
    },
    "series matrix": {"GSE1_series_matrix.txt.gz": SERIES},
    "family": {"GSE1_family.soft.gz": FAMILY},
    "curated": {"GDS1.soft": CURATED},
}


def read(folder, files, label="tissue"):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return read_labelled("microarray_classification", folder, label_column=label)


@pytest.mark.parametrize("layout", STUDIES)
def test_every_format_gives_the_same_study(layout, tmp_path):
    dataset = read(tmp_path, STUDIES[layout], "" if layout == "gct" else "tissue")
    assert [(item.id, item.label) for item in dataset.items] == [
        (f"GSM{n + 1}", name) for n, name in enumerate(TISSUES)
    ]
    assert dataset.schema.features.names == ["g1", "g2"]
    assert_allclose(dataset.values, VALUES)


@pytest.mark.parametrize("labels", ["B A B", "1 0 1"])
def test_cls_labels_by_name_or_number(labels, tmp_path):
    (tmp_path / "e.cls").write_text(f"3 2 1\n#A B\n{labels}\n")
    assert read_cls(tmp_path / "e.cls", 3, Sources()) == ["B", "A", "B"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"s.txt": SERIES}, "--label-column. Its annotations are: sample, title, tissue, age"),
        ({"s.txt": SERIES[:-26]}, "row 5: the table .* cut off"),
        ({"e.gct": GCT.replace("2\t3", "5\t3", 1)}, "promises 5 genes"),
        ({"e.gct": GCT, "e.cls": "2 2 1\n# a b\n0 1\n"}, "2 labels, but the matrix has 3"),
        ({"e.gct": GCT.replace("\t2.5", "")}, "row 4: it has 4 cells"),
    ],
)
def test_faults_are_named(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files, "")


@given(
    st.sampled_from(list(STUDIES)),
    st.integers(0, 400),
    st.integers(0, 60),
    st.sampled_from(["", "\t", "\n", "^", "!", "9"]),
)
def test_damaged_files_are_read_or_refused_plainly(tmp_path_factory, layout, start, length, filler):
    files = {
        name: text[: start % len(text)] + filler + text[start % len(text) + length :]
        for name, text in STUDIES[layout].items()
    }
    with suppress(InputError):
        dataset = read(tmp_path_factory.mktemp("fuzz"), files)
        assert len(dataset.values) == len(dataset.items)


def test_gene_names_turned_into_dates_are_noted():
    assert "2 gene name(s)" in dated_genes(["TP53", "2-Sep", "Mar-01", "MARCH1"])[0]


def test_logarithms_are_taken_of_intensities_only():
    values = expression().iloc[:, 2:].to_numpy()
    assert Normalisation.fit(values, "auto", per_sample=True).offset > 0
    assert Normalisation.fit(np.log2(values), "auto", per_sample=True).offset is None


def test_each_class_gets_its_marker_gene():
    random, codes = np.random.default_rng(0), np.arange(60) % 3
    values = random.normal(size=(60, 50))
    values[:, :10] += 9 * (codes == 0)[:, None]
    values[:, 20] += 30 * (codes == 1)
    values[:, 30] += 30 * (codes == 2)
    assert {20, 30} < set(rank_genes(values, codes)[:3])

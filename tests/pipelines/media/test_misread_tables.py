"""Tables that could be misread without a word."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pipelines
from pipelines import InputError
from tests.datasets import classified, documents, expression, split_at, write
from tests.examples import write_classed_images
from tests.reading import read_whole

RANDOM = np.random.default_rng(0)
SHOPS = pd.DataFrame(
    {
        "name": [f"shop {n}" for n in range(40)],
        **{name: RANDOM.uniform(5, 90, 40).round(1) for name in ("a", "b", "target")},
    }
)


def read(path, application="kernel_regression", **flags):
    return read_whole(application, path, **flags)


def summary(name, rows, how):
    return pd.DataFrame([rows.drop(columns="name").agg(how).round(2)]).assign(name=name)


@pytest.mark.parametrize(
    "parts",
    [
        [SHOPS, summary("Summe", SHOPS, "sum"), summary("Mittel", SHOPS, "mean")],
        [SHOPS, summary("平均", SHOPS, "mean")],
        [
            SHOPS,
            summary("Итого", SHOPS, {"a": "mean", "b": "sum", "target": "sum"}),
            pd.DataFrame({"name": ["Source"]}),
        ],
        [summary("Ensemble", SHOPS, "sum"), SHOPS],
        [
            SHOPS[:15],
            summary("Nord", SHOPS[:15], "sum"),
            SHOPS[15:],
            summary("Sud", SHOPS[15:], "sum"),
            summary("Tout", SHOPS, "sum"),
        ],
    ],
)
def test_summary_rows_are_skipped_in_any_language(parts, tmp_path):
    dataset = read(write(pd.concat(parts)[SHOPS.columns], tmp_path / "a.csv"))
    assert [item.id for item in dataset.items] == list(SHOPS["name"])
    assert len(dataset.skipped) == len(parts) - sum(len(part) > 1 for part in parts)


@pytest.mark.parametrize("seed", range(6))
def test_no_ordinary_row_is_taken_for_a_summary(seed, tmp_path):
    random = np.random.default_rng(seed)
    values = [random.poisson(0.7, (300, 3)), random.lognormal(0, 2, (300, 4)), random.normal(size=(30, 3))][seed % 3]
    assert (
        read(write(pd.DataFrame(values).add_prefix("f").rename(columns={"f0": "target"}), tmp_path / "a.csv")).skipped
        == []
    )


def with_column(cells, tmp_path, separator=","):
    table = pd.DataFrame({"x": np.resize(cells, 24), "target": np.arange(24) % 7})
    table.to_csv(tmp_path / "a.csv", index=False, sep=separator)
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["₹1,23,456.50", "₹70.25"], [123456.5, 70.25]),
        (["₩1500", "₩20"], [1500, 20]),
        (["R$ 12,50", "R$ 1.300,00"], [12.5, 1300]),
        (["12.5 zł", "-"], [12.5, np.nan]),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3]),
        (["45%", "50"], [45, 50]),
        (["1.234", "950"], [1.234, 950]),
    ],
)
def test_amounts_are_numbers(cells, values, tmp_path):
    np.testing.assert_array_equal(read(with_column(cells, tmp_path)).values[:2, 0], values)


@pytest.mark.parametrize(
    ("cells", "separator", "cause"),
    [
        (["412.500 €", "950 €"], ",", "--decimal"),
        (["412.500", "950"], ";", "--decimal"),
        (["30%", "0.3"], ",", "'0.3' beside '30%'"),
        (["$30", "€30"], ",", "another scale"),
    ],
)
def test_numbers_that_could_mean_two_things_are_refused(cells, separator, cause, tmp_path):
    path = with_column(cells, tmp_path, separator)
    with pytest.raises(InputError, match=cause):
        read(path)
    if cause == "--decimal":
        assert read(path, decimal="comma").values[0, 0] == 412500


@pytest.mark.parametrize(
    ("cells", "n_levels"), [(["+", "-"], 2), (["-", "+", "++"], 3), (["x", "-"], 2), (["a", "b", "-"], 2)]
)
def test_a_dash_is_a_category_beside_a_plus_and_else_a_gap(cells, n_levels, tmp_path):
    assert len(read(with_column(cells, tmp_path)).schema.features.levels["x"]) == n_levels


def test_features_are_listed_and_leaks_draw_cautions(tmp_path):
    assert read(write(SHOPS, tmp_path / "a.csv")).cautions == []
    dataset = read(write(SHOPS.assign(gross=SHOPS["target"] * 1.2, OrderNo=RANDOM.permutation(40)), tmp_path / "a.csv"))
    assert "The features are a, b, gross." in dataset.notes
    assert len(dataset.cautions) == 2
    assert "gross gives the answer away" in dataset.cautions[0] and "OrderNo" in dataset.cautions[1]
    table = classified().assign(shelf=lambda table: table["label"].str[-1])
    assert "shelf gives the answer away" in read(write(table, tmp_path / "a.csv"), "ranking").cautions[0]


def test_the_visible_sheet_with_the_named_column_is_read(tmp_path):
    sold, book = SHOPS.rename(columns={"target": "price"}), openpyxl.Workbook()
    codebook = pd.DataFrame({"variable": [*sold.columns] * 30, "label": "what it means"})
    for name, table in {"old": pd.concat([sold] * 2), "codes": codebook, "sold": sold}.items():
        page = book.create_sheet(name)
        for row in [table.columns, *table.to_numpy()]:
            page.append(list(row))
    book["old"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    dataset = read(tmp_path / "a.xlsx", label_column="price")
    assert len(dataset.items) == 40
    assert "Of a.xlsx, the sheet sold was read, and not old (hidden), codes." in dataset.notes


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl"])
def test_a_column_of_vectors_is_read_as_numbers(suffix, tmp_path):
    table, path = (
        pd.DataFrame({"v": SHOPS[["a", "b"]].to_numpy().tolist(), "target": SHOPS["target"]}),
        tmp_path / f"a{suffix}",
    )
    table.to_parquet(path) if suffix == ".parquet" else table.to_json(path, orient="records", lines=True)
    np.testing.assert_allclose(read(path).values, SHOPS[["a", "b"]])


def test_the_levels_of_an_index_name_the_rows(tmp_path):
    SHOPS.assign(year=2020).set_index(["name", "year"]).to_parquet(tmp_path / "a.parquet")
    dataset = read(tmp_path / "a.parquet")
    assert (dataset.items[1].id, dataset.schema.features.names) == ("shop 1/2020", ["a", "b"])


@pytest.mark.parametrize("application", ["ranking", "microarray_classification"])
@pytest.mark.parametrize(("name", "kind"), [("a.RData", "an R data file"), ("a.sav", "SPSS"), ("a.csv.zip", "archive")])
def test_an_unsupported_format_is_named(application, name, kind, tmp_path):
    (tmp_path / name).write_bytes(b'RDX3\nX\n"\x01\x02')
    for path in (tmp_path / name, tmp_path):
        with pytest.raises(InputError, match=kind):
            read(path, application)


def test_an_arrays_header_is_checked_before_the_rest_is_read(tmp_path, monkeypatch):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**4)})
    monkeypatch.setattr("pipelines.io.sheets.arrays.read_bytes", lambda path: pytest.fail("It was read whole."))
    with pytest.raises(InputError, match="MLCORE_MAX"):
        read(tmp_path / "a.npy")


def test_a_label_is_cut_out_of_a_column_or_an_id(tmp_path):
    samples = expression(12).rename(columns={"label": "title"})
    samples["title"] = "marrow, " + samples["title"] + " patient " + samples["sample"]
    path = write(samples, tmp_path / "a.csv")
    dataset = read(path, "microarray_classification", label_column="title", label_pattern=r", (\w+)")
    assert [item.label for item in dataset.items] == ["ALL", "AML"] * 6
    with pytest.raises(InputError, match="--label-pattern 'ALL' does not match 'marrow, AML patient s1'"):
        read(path, "microarray_classification", label_column="title", label_pattern="ALL")

    texts = documents(12).assign(id=[f"{'ab'[n % 2]}-{n}" for n in range(12)]).drop(columns="label")
    assert read(write(texts, tmp_path / "b.csv"), "text_retrieval", label_pattern="^.").counts["classes"] == 2
    images = read(write_classed_images(tmp_path / "images", 12), "image_retrieval", label_pattern=r"^(.).*/")
    assert all(item.label == item.id[0] for item in images.items)


def test_a_model_remembers_its_label_pattern(tmp_path):
    def titled(table):
        return table.assign(label=table["label"] + " of " + table["id"])

    flags = {"label_pattern": r"class \d", "method": "rca", "out": tmp_path / "out"}
    model = pipelines.load(pipelines.run("ranking", data=titled(split_at(classified(45), 30)), **flags).model)
    assert model.add(write(titled(classified(6, seed=1)), tmp_path / "a.csv")).tags == ["class 0", "class 1", "class 2"]
    with pytest.raises(InputError, match="--label-pattern cuts out classes"):
        pipelines.run("kernel_regression", data=SHOPS, **flags | {"method": "mlkr"})


def write_series(path, lines):
    cells = {
        "!Series_title": ["x"],
        **lines,
        "!series_matrix_table_begin": [],
        '"ID_REF"': [f"GSM{n}" for n in range(12)],
    }
    cells |= {f'"g{gene}"': RANDOM.normal(size=12) for gene in range(5)} | {"!series_matrix_table_end": []}
    path.write_bytes(
        "".join("\t".join([key, *(f'"{one}"' for one in own)]) + "\n" for key, own in cells.items()).encode()
    )
    return path


@pytest.mark.parametrize(
    "lines",
    [
        {
            "!Sample_characteristics_ch1": ["organ: pool"] * 12,
            "!Sample_characteristics_ch2": ["organ: gut", "organ: eye"] * 6,
        },
        {
            "!Sample_characteristics_ch1": ["organ: gut", "organ: eye"] * 6,
            "!Sample_characteristics_ch2": ["organ: pool"] * 12,
        },
        {"!Sample_characteristics_ch1": ["organ:\rgut", "organ: eye\r"] * 6},
    ],
)
def test_geos_characteristics_survive_a_second_channel_and_stray_line_ends(lines, tmp_path):
    dataset = read(write_series(tmp_path / "a.txt", lines), "microarray_classification", label_column="organ")
    assert [item.label for item in dataset.items] == ["gut", "eye"] * 6


@pytest.mark.parametrize(("labels", "is_doubtful"), [("1 0", True), ("0 1", False)])
def test_a_cls_file_that_gsea_would_read_otherwise_draws_a_caution(labels, is_doubtful, tmp_path):
    (classes := tmp_path / "a.cls").write_text(f"12 2 1\n# sick well\n{f'{labels} ' * 6}\n")
    dataset = read(write_series(tmp_path / "a.txt", {}), "microarray_classification", labels=str(classes))
    assert dataset.items[0].label == ("well" if is_doubtful else "sick")
    assert any("GSEA" in caution for caution in dataset.cautions) == is_doubtful


def test_ms_marco_and_trec_collections_are_read_or_refused_by_name(tmp_path):
    (tmp_path / "collection.tsv").write_text("".join(f'{n}\t"A, b; passage {n}\n' for n in range(12)))
    (tmp_path / "qrels.tsv").write_text("".join(f"{50 + n}\t0\t{n}\t1\n" for n in range(12)))
    topics = (
        f"<top>\n<num> Number: 0{50 + n}\n<title> Topic: of {n}\n\n<desc> Description:\nlong\n</top>\n"
        for n in range(12)
    )
    (tmp_path / "topics.txt").write_text("".join(topics))
    items = {item.id: item for item in read(tmp_path, "text_retrieval").items}
    assert (items["3"].content, items["query 53"].content, items["query 53"].label) == (
        '"A, b; passage 3',
        "of 3",
        {"3": 1},
    )
    (tmp_path / "collection.tsv").unlink()
    (tmp_path / "ap880212").write_text("<DOC>\n<DOCNO> 1 </DOCNO>\n<TEXT>words</TEXT>\n</DOC>\n")
    with pytest.raises(InputError, match="TREC's SGML"):
        read(tmp_path, "text_retrieval")


def test_a_row_of_units_may_be_all_dashes(tmp_path):
    dataset = read(
        write(pd.concat([pd.DataFrame([["", "-", "-", "-"]], columns=SHOPS.columns), SHOPS]), tmp_path / "a.csv")
    )
    assert (len(dataset.items), dataset.skipped) == (40, [])

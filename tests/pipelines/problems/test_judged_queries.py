"""What a judged query may find, and what its training may know."""

import pytest

from pipelines.problems.retrieval.relevance import searched_rows
from tests.datasets import classified, write, write_judged
from tests.pipelines.problems.evaluating import evaluate_files, evaluation_of, split_files


def write_qrels(folder, pairs):
    (folder / "qrels.txt").write_text("".join(f"{query} 0 {item} 1\n" for query, item in pairs))


def test_a_query_that_is_also_a_document_does_not_find_itself(tmp_path):
    questions = {f"q{n}": f"shared{n}a shared{n}b asked{n}" for n in range(20)}
    answers = {f"a{n}": f"shared{n}a shared{n}b answered{n}" for n in range(20)}
    rows = "".join(f"{name},{text}\n" for name, text in (questions | answers).items())
    (tmp_path / "documents.csv").write_text(f"id,text\n{rows}")
    (tmp_path / "queries.tsv").write_text("".join(f"{name}\t{text}\n" for name, text in questions.items()))
    write_qrels(tmp_path, zip(questions, answers, strict=True))
    metrics = evaluate_files("text_retrieval", data=tmp_path, params={"gamma": 0.3})
    assert metrics["results"]["BM25"]["MAP"] == metrics["results"]["TF-IDF cosine"]["MAP"] == 1


def test_queries_whose_items_no_training_query_points_to_are_reported_apart(tmp_path):
    table = classified(60).drop(columns="label")
    ids = table["id"].tolist()
    write(table, tmp_path / "items.csv")
    with_own_items = [(ids[n], ids[30 + n]) for n in range(8)]
    write_qrels(tmp_path, with_own_items + [(ids[n], ids[59]) for n in range(8, 30)])
    run = evaluation_of("ranking", data=tmp_path, method="ITML")
    metrics, results = run.evaluation.metrics, run.evaluation.results["Euclidean"]
    is_fresh = [run.experiment.examples.items[row].id in ids[:8] for row in results.rows]
    assert metrics["counts"]["queries_with_fresh_documents"] == 8
    assert metrics["results"]["Euclidean"]["fresh_document_MAP"] == pytest.approx(results.score[is_fresh].mean())


def test_the_gallery_holds_every_row_that_is_no_query_whatever_the_test_judged(tmp_path):
    table = classified(60).drop(columns="label")
    ids = table["id"].tolist()
    write(table, tmp_path / "items.csv")
    write_qrels(tmp_path, [(ids[n], ids[30 + n % 10]) for n in range(30)])
    experiment = evaluation_of("ranking", data=tmp_path, method="ITML").experiment
    for fold in experiment.split.folds:
        gallery = searched_rows(experiment.examples.subset(fold.train))
        assert sorted(item.id for item in gallery.items) == sorted(ids[30:])


def test_a_qrels_folder_with_train_and_test_files_is_followed(tmp_path):
    lines = (write_judged(tmp_path) / "qrels.txt").read_text().splitlines(keepends=True)
    (tmp_path / "qrels.txt").unlink()
    (tmp_path / "qrels").mkdir()
    for name, own in {"train": lines[:450], "dev": lines[450:541], "test": lines[540:]}.items():
        (tmp_path / "qrels" / f"{name}.tsv").write_text("".join(own))
    dataset, split = split_files("text_retrieval", data=tmp_path)
    (fold,) = split.folds
    assert [dataset.items[row].id for row in fold.test] == [f"query q{n}" for n in range(18, 24)]
    assert (len(fold.train), dataset.counts["judgements"]) == (18, 720)

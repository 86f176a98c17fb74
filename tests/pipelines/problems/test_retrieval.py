import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pipelines.datasets.examples import Examples
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.problems.retrieval.measures import interpolated_precisions
from pipelines.ranking.report import cutting_planes
from pipelines.text_retrieval.searchers import DocumentSearcher
from tests.datasets import classified, flags_for, split_at
from tests.examples import write_classed_images
from tests.pipelines.problems.evaluating import configured, evaluate_files, evaluation_of


def test_bm25_by_hand():
    counts = sparse.csr_array([[2.0, 0, 1], [1, 5, 0], [0, 0, 3]])
    entries = Gallery.of(Examples.of_arrays(counts, list("abc")).everything)
    searcher = DocumentSearcher(space=Space([]), gallery=entries, similarity="bm25").over(entries, counts)
    first, second = (count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / 4)) for count, length in ((2, 3), (1, 6)))
    assert searcher.scores(sparse.csr_array([[1.0, 0, 0]]))[0] == pytest.approx([1, second / first, 0])


def test_interpolated_precision_by_hand():
    assert interpolated_precisions(np.array([[False, True, True, False, False, True]]))[0] == pytest.approx(
        [2 / 3] * 7 + [0.5] * 4
    )


@pytest.mark.parametrize("loss", ["auc", "precision", "mrr", "ndcg"])
def test_each_loss_reaches_mlr(loss, tmp_path):
    table = split_at(classified(66), 36)
    run = evaluation_of("ranking", **flags_for("ranking", table, tmp_path), loss=loss.upper(), method="mlr")
    metrics = run.evaluation.metrics
    assert metrics["parameters"]["MLR"]["loss"] == loss
    assert metrics["results"]["MLR"]["MAP"] > metrics["results"]["Euclidean"]["MAP"]
    space = configured("ranking", loss=loss).problem.fit_deployed(run.evaluation, run.experiment).space
    assert space.learned.loss == loss
    (charts,) = cutting_planes(space).parts
    assert "working set" in charts.charts[1].caption


def test_a_list_of_images_with_shuffled_labels_scores_at_chance(tmp_path):
    names = [
        path.relative_to(tmp_path / "data")
        for path in sorted(write_classed_images(tmp_path / "data", 90).rglob("*.png"))
    ]
    pd.DataFrame({"File": names, "Class": np.random.default_rng(0).permutation(90) % 3}).to_csv(
        tmp_path / "data/list.csv", sep=";", index=False
    )
    params = {"n_directions": 16, "gamma": 1}
    results = evaluate_files("image_retrieval", data=tmp_path / "data", features="classic", params=params)["results"]
    assert max(figures["MAP"] for figures in results.values()) < 0.45

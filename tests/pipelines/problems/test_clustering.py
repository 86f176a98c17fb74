import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from pipelines.problems.clustering import GuidedClustering, constraints
from pipelines.problems.clustering.agreement import pair_counts, row_scores
from tests.datasets import classified, write
from tests.examples import links_among
from tests.pipelines.problems.evaluating import evaluate_files

TABLE = classified(120, 4)


def evaluate(folder, table, links, **flags):
    write(table, folder / "table.csv")
    write(links, folder / "pairs.csv")
    return evaluate_files("clustering", data=folder, method="mmc", **flags)


@given(st.integers(0, 999), st.integers(2, 40), st.integers(1, 5))
def test_the_rows_scores_average_to_scikit_learns_index(seed, count, n_clusters):
    truth, clusters = np.random.default_rng(seed).integers(n_clusters, size=(2, count))
    own = pair_counts(truth, clusters)
    assert row_scores(own.sum(axis=0) / 2, own).mean() == pytest.approx(adjusted_rand_score(truth, clusters))


def test_the_rows_scores_spread_as_the_index_does():
    random, indices, errors = np.random.default_rng(0), [], []
    for _ in range(300):
        truth = random.integers(3, size=60)
        own = pair_counts(truth, np.where(random.random(60) < 0.3, random.integers(3, size=60), truth))
        scores = row_scores(own.sum(axis=0) / 2, own)
        indices.append(scores.mean())
        errors.append(scores.std() / 60**0.5)
    assert np.mean(errors) == pytest.approx(np.std(indices), rel=0.15)


def test_shuffled_labels_score_at_chance(tmp_path):
    shuffled = TABLE.assign(label=np.random.default_rng(0).permutation(TABLE["label"]))
    results = evaluate(tmp_path, shuffled, links_among(shuffled, 250), follow_up=False)["results"]
    assert max(figures["ARI"] for figures in results.values()) < 0.1


def test_no_scored_row_is_in_a_training_constraint(tmp_path, monkeypatch):
    validate, checked = GuidedClustering.validate, []

    def watched(problem, clusterer, held_out):
        train = held_out.examples.subset(clusterer.gallery.rows)
        checked.append(np.intersect1d(train.rows[constraints(train).indices], held_out.rows).size)
        return validate(problem, clusterer, held_out)

    monkeypatch.setattr(GuidedClustering, "validate", watched)
    evaluate(tmp_path, TABLE.drop(columns="label"), links_among(TABLE, 250), n_clusters=3)
    assert set(checked) == {0}

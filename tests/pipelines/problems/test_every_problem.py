"""What holds for the problems of all the applications of text, tables and traces."""

import numpy as np
import pytest

from tests.datasets import MAKERS, label_of, split_at
from tests.pipelines.problems.evaluating import evaluate_table

CHANCE = {
    "table_classification": 1 / 3,
    "ranking": 0.37,  # a random ranking's average precision is a little above the class's share
    "microarray_classification": 1 / 2,
    "text_retrieval": 0.28,
    "program_debugging": 1 / 5,
    "domain_adaptation": 1 / 4,
}


@pytest.mark.parametrize("application", MAKERS)
def test_shuffled_labels_score_at_chance(application, tmp_path):
    table = split_at(MAKERS[application](216), 96)
    table[label_of(table)] = np.random.default_rng(0).permutation(table[label_of(table)])
    metrics = evaluate_table(application, table, tmp_path)
    assert metrics["counts"]["tested"] == 120
    for figures in metrics["results"].values():
        assert figures["R2"] < 0.05 if "R2" in figures else figures[metrics["measure"]] < CHANCE[application] + 0.1
    if application == "microarray_classification":
        assert len(metrics["permutation_test"]["shuffled"]) == 19
        assert metrics["permutation_test"]["p_value"] > 0.05
    else:
        assert "permutation_test" not in metrics

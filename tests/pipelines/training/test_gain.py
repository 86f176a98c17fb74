import numpy as np
import pytest

from pipelines.training.verdict import judge
from tests.datasets import noisy_vectors
from tests.photos import write_list
from tests.pipelines.problems.evaluating import evaluate_files


def test_learning_wins_where_it_can_and_scores_at_chance_on_shuffled_tags(tmp_path):
    tags, flags = noisy_vectors(tmp_path / "photos", 640)
    sides = ["train"] * 240 + ["test"] * 400
    write_list(tmp_path / "photos/tags.csv", tags, split=sides)
    metrics = evaluate_files("photo_tagging", **flags)
    assert (metrics["deployed"], judge(metrics).kind) == ("PRCA", "helped")
    scores = {name: figures["precision@5"] for name, figures in metrics["results"].items()}
    assert metrics["gain"]["mean"] == pytest.approx(scores["PRCA"] - scores[metrics["baseline"]])

    shuffled = np.random.default_rng(1).permutation(list(tags.values())).tolist()
    write_list(tmp_path / "photos/tags.csv", dict(zip(tags, shuffled, strict=True)), split=sides)
    metrics = evaluate_files("photo_tagging", **flags)
    assert all(figures["precision@5"] < 1 / 8 + 0.05 for figures in metrics["results"].values())
    assert judge(metrics).kind != "helped"


@pytest.mark.parametrize(
    ("interval", "words"),
    [([0.01, 0.03], "helped"), ([-0.01, 0.03], "no clear difference"), ([-0.03, -0.01], "did worse")],
)
def test_the_sentence_on_learning_follows_the_interval(finished, interval, words):
    gain = {"mean": sum(interval) / 2, "ci95": interval}
    assert words in judge(finished.metrics | dict.fromkeys(["gain", "nested_gain", "gain_over_trivial"], gain)).learning

import numpy as np
import pandas as pd
import pytest

from pipelines.activity_recognition.recogniser import cut_timeline
from pipelines.datasets.examples import Examples
from pipelines.encoders.encoder import Encoder
from pipelines.microarray_classification.studies import shuffle_labels
from pipelines.options.setup import Setup
from pipelines.problems.baselines import EUCLIDEAN, LINEAR_SVM
from pipelines.problems.classification import Classification
from pipelines.problems.classification.classifiers import VOTERS
from pipelines.training.candidates import Candidate
from tests.datasets import classified
from tests.media import write_study
from tests.pipelines.problems.evaluating import evaluate_files, split_files


class Unprocessed(Encoder):
    """An encoder whose vectors go to the metric as they are."""

    def fit_head(self, train, setup):
        return []


def classify(candidate, examples, n_train):
    problem, rows = Classification(), np.arange(len(examples.items))
    classifier = problem.fit(candidate, examples.subset(rows[:n_train]), Unprocessed())
    results = problem.evaluate(classifier, examples.subset(rows[n_train:]))
    return results, problem.measures(results, examples)


def test_a_vote_worked_by_hand():
    places, labels = [0, 1, 10, 11, 0.2, 0.4, 9, 12, 3], list("aabb" + "aaabc")
    nearest_alone = Candidate("Euclidean", "baseline", Setup({VOTERS: 1}), unlearned=EUCLIDEAN)
    results, figures = classify(nearest_alone, Examples.of_arrays(np.array(places)[:, None], labels), 4)
    assert results.rows.tolist() == [4, 5, 6, 7, 8]
    assert results.predicted.tolist() == [0, 0, 1, 1, 0]
    assert results.rank.tolist() == [1, 1, 2, 1, np.inf]  # no training item is a "c"
    assert figures == pytest.approx({"accuracy": 3 / 5})


def test_a_learned_metric_and_a_reference_see_past_loud_columns():
    table = classified(150)
    examples = Examples.of_arrays(table.filter(regex=r"f\d").to_numpy(), table["label"].tolist())

    def accuracy(candidate):
        return classify(candidate, examples, 90)[1]["accuracy"]

    assert accuracy(Candidate("Euclidean", "baseline", unlearned=EUCLIDEAN)) < 0.6
    assert accuracy(Candidate("RCA", "learned", learner="RCA")) > 0.95
    assert accuracy(Candidate("Linear SVM", "reference", unlearned=LINEAR_SVM)) > 0.95


def test_shuffles_respect_patients():
    groups, codes = np.arange(24) // 2, np.array([0, 1] * 6 + [0, 0, 1, 1] * 3)
    shuffled = shuffle_labels(codes, groups, np.random.default_rng(0)).reshape(-1, 2)
    assert (shuffled[:6].sum(axis=1) == 1).all()
    assert sorted(shuffled[6:].sum(axis=1)) == [0, 0, 0, 2, 2, 2]
    assert shuffled.ravel().tolist() != codes.tolist()


def test_shuffled_activities_score_at_chance(tmp_path):
    segments = write_study(tmp_path, 20)
    segments.assign(activity=np.random.default_rng(0).permutation(segments["activity"])).to_csv(
        tmp_path / "segments.csv", index=False
    )
    results = evaluate_files("activity_recognition", data=tmp_path, params={"alpha": 100}, follow_up=False)["results"]
    assert all(figures["accuracy"] < 1 / 4 + 0.12 for figures in results.values())


def test_the_timeline_passes_over_a_blip():
    shares, spans = np.eye(2)[[0, 0, 0, 1, 0, 0, 1, 1, 1, 1]], np.arange(10)[:, None] + [0, 2]
    assert cut_timeline(shares, spans) == [(slice(0, 6), 0, 6.5), (slice(6, 10), 6.5, 11)]


@pytest.mark.parametrize(("label", "whole"), [("artist", "track"), ("genre", "artist")])
def test_splits_keep_tracks_and_artists_whole_and_shuffled_labels_score_at_chance(label, whole, tmp_path):
    rows = np.arange(800)
    table = pd.DataFrame(
        {"path": [f"{row}.wav" for row in rows], "track": rows // 2, "artist": rows // 2 % 20, "genre": rows // 2 % 2}
    )
    table.to_csv(tmp_path / "list.csv", index=False)
    np.savez(
        tmp_path / "v.npz",
        ids=table["path"].tolist(),
        vectors=np.random.default_rng(0).normal(size=(400, 9)).repeat(2, axis=0),
    )
    flags = {"data": tmp_path / "list.csv", "embeddings": tmp_path / "v.npz", "label_column": label, "method": "rca"}
    for fold in split_files("music_similarity", **flags)[1].folds:
        assert not set(table[whole][fold.train]) & set(table[whole][fold.test])
    results = evaluate_files("music_similarity", **flags)["results"]
    assert all(figures["accuracy"] < 1 / table[label].nunique() + 0.12 for figures in results.values())

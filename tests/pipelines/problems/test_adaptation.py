import numpy as np

from tests.datasets import classified, write
from tests.pipelines.problems.evaluating import evaluate_files, split_files


def turned(table):
    """The same classes, seen from another angle."""
    return table.assign(f0=-table["f1"], f1=table["f0"])


def test_a_transform_undoes_a_turn_even_for_classes_without_target_labels(tmp_path):
    source, target = classified(180, 2, 0, 6), turned(classified(120, 2, 1, 6))
    truth = target["label"].copy()
    target.loc[truth == "class 2", "label"] = ""
    files = {"source": write(source, tmp_path / "source.csv"), "target": write(target, tmp_path / "target.csv")}
    metrics = evaluate_files("domain_adaptation", **files, target_labels=3, trials=2)
    figures = metrics["results"]
    assert figures["Source only"]["accuracy"] < 0.1
    assert figures["AsymmetricTransform"]["accuracy"] > 0.9
    assert (
        figures["AsymmetricTransform (linear)"]["unlabelled_class_accuracy"] > 0.2 + metrics["unlabelled_class_chance"]
    )
    assert figures["Target only"]["unlabelled_class_accuracy_among_all"] == 0
    assert metrics["counts"]["unlabelled"] == 20
    assert "1 class(es) have no target label" in metrics["cautions"][0]


def test_trials_draw_n_labels_a_class_and_align_columns_and_categories(tmp_path):
    source, target = classified(30).assign(kind=["a", "b"] * 15), classified(30, seed=1).assign(kind=["c", "b"] * 15)
    dataset, split = split_files(
        "domain_adaptation",
        source=write(source, tmp_path / "s.csv"),
        target=write(target.iloc[:, ::-1], tmp_path / "t.csv"),
        target_labels=2,
        trials=3,
    )
    np.testing.assert_allclose(dataset.values[30:, :8], target.iloc[:, :8])
    assert dataset.values[[0, 1, 30, 31], 8].tolist() == [0, 1, 2, 1]
    assert len({tuple(fold.train) for fold in split.folds}) == 3
    for fold in split.folds:
        assert np.bincount(np.array(fold.train) % 3).tolist() == [2, 2, 2]
        assert sorted(fold.train + fold.test) == list(range(30, 60))

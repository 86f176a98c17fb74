import numpy as np
import pytest

import pipelines
from pipelines import InputError
from pipelines.domain_adaptation import DomainAdaptation
from pipelines.io.sources import Sources
from tests.datasets import classified, write
from tests.photos import write_photos


def adapt(folder, source, target, **flags):
    files = {"source": write(source, folder / "source.csv"), "target": write(target, folder / "target.csv")}
    return pipelines.run("domain_adaptation", **files, out=folder / "out", **flags)


def turned(table):
    """The same classes, seen from another angle."""
    return table.assign(f0=-table["f1"], f1=table["f0"])


def test_a_transform_undoes_a_turn_even_for_classes_without_target_labels(tmp_path):
    source, target = classified(180, 2, 0, 6), turned(classified(120, 2, 1, 6))
    truth = target["label"].copy()
    target.loc[truth == "class 2", "label"] = ""
    result = adapt(tmp_path, source, target, target_labels=3, trials=2)
    figures = result.metrics["results"]
    assert figures["Source only"]["accuracy"] < 0.1
    assert figures["AsymmetricTransform"]["accuracy"] > 0.9
    assert (
        figures["AsymmetricTransform (linear)"]["unlabelled_class_accuracy"]
        > 0.2 + result.metrics["unlabelled_class_chance"]
    )
    assert figures["Target only"]["unlabelled_class_accuracy_among_all"] == 0
    assert result.metrics["counts"]["unlabelled"] == 20
    assert "1 class(es) have no target label" in result.metrics["cautions"][0]


def test_domains_of_different_widths_are_judged_against_the_target_alone(tmp_path):
    result = adapt(tmp_path, classified(60, 7), classified(60, 2, 1))
    assert result.metrics["baseline"] == "Target only"
    assert "Pooled" not in result.metrics["results"]
    new = classified(9, 2, 2)
    assert pipelines.load(result.model).predict(new)["prediction"].tolist() == new["label"].tolist()
    with pytest.raises(InputError, match="does not suit"):
        adapt(tmp_path, classified(60, 7), classified(60, 2, 1), method="itml")


def test_trials_draw_n_labels_a_class_and_align_columns_and_categories(tmp_path):
    source, target = classified(30).assign(kind=["a", "b"] * 15), classified(30, seed=1).assign(kind=["c", "b"] * 15)
    task = DomainAdaptation(
        source=write(source, tmp_path / "s.csv"),
        target=write(target.iloc[:, ::-1], tmp_path / "t.csv"),
        target_labels=2,
        trials=3,
    )
    dataset = task.application.read(task.settings, Sources())
    np.testing.assert_allclose(dataset.values[30:, :8], target.iloc[:, :8])
    assert dataset.values[[0, 1, 30, 31], 8].tolist() == [0, 1, 2, 1]
    folds = task.application.split(task.settings, dataset).folds
    assert len({tuple(fold.train) for fold in folds}) == 3
    for fold in folds:
        assert np.bincount(np.array(fold.train) % 3).tolist() == [2, 2, 2]
        assert sorted(fold.train + fold.test) == list(range(30, 60))


def test_folders_of_images(tmp_path):
    for domain, seed in (("source", 0), ("target", 500)):
        for name, tags in write_photos(tmp_path / domain, 24, first_seed=seed).items():
            (tmp_path / domain / tags[0]).mkdir(exist_ok=True)
            (tmp_path / domain / name).rename(tmp_path / domain / tags[0] / name.rpartition("/")[2])
    places = {domain: tmp_path / domain for domain in ("source", "target", "out")}
    result = pipelines.run("domain_adaptation", **places, features="classic")
    answers = pipelines.load(result.model).predict(tmp_path / "target")
    assert (answers["item"].str.partition("/")[0] == answers["prediction"]).mean() > 0.9
    with pytest.raises(InputError, match="both be tables"):
        pipelines.run(
            "domain_adaptation", **places | {"source": write(classified(), tmp_path / "s.csv")}, features="classic"
        )

import pytest

import pipelines
from pipelines import InputError
from tests.datasets import classified, write
from tests.photos import write_photos


def adapt(folder, source, target, **flags):
    files = {"source": write(source, folder / "source.csv"), "target": write(target, folder / "target.csv")}
    return pipelines.run("domain_adaptation", **files, out=folder / "out", **flags)


def test_domains_of_different_widths_are_judged_against_the_target_alone(tmp_path):
    result = adapt(tmp_path, classified(60, 7), classified(60, 2, 1))
    assert result.metrics["baseline"] == "Target only"
    assert "Pooled" not in result.metrics["results"]
    new = classified(9, 2, 2)
    assert pipelines.load(result.model).predict(new)["prediction"].tolist() == new["label"].tolist()
    with pytest.raises(InputError, match="does not suit"):
        adapt(tmp_path, classified(60, 7), classified(60, 2, 1), method="itml")


def test_folders_of_images(tmp_path):
    for domain, seed in (("source", 0), ("target", 500)):
        for name, tags in write_photos(tmp_path / domain, 24, first_seed=seed).items():
            (tmp_path / domain / tags[0]).mkdir(exist_ok=True)
            (tmp_path / domain / name).rename(tmp_path / domain / tags[0] / name.rpartition("/")[2])
    places = {domain: tmp_path / domain for domain in ("source", "target", "out")}
    result = pipelines.run("domain_adaptation", **places, features="classic", target_labels=6, trials=1)
    answers = pipelines.load(result.model).predict(tmp_path / "target")
    assert (answers["item"].str.partition("/")[0] == answers["prediction"]).mean() > 0.9
    with pytest.raises(InputError, match="both be tables"):
        pipelines.run(
            "domain_adaptation", **places | {"source": write(classified(), tmp_path / "s.csv")}, features="classic"
        )

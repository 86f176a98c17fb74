import pytest
from sklearn.metrics import adjusted_rand_score

import pipelines
from tests.datasets import classified, split_at, write
from tests.examples import links_among

TABLE = classified(120, 4)
LINKS = links_among(TABLE, 250)


def run(folder, table, links=None, **flags):
    write(table, folder / "data/table.csv")
    if links is not None:
        write(links, folder / "data/pairs.csv")
    return pipelines.run("clustering", **{"data": folder / "data", "out": folder / "out", "method": "mmc"} | flags)


def with_a_decoy(table):
    """Two columns that show another grouping, which k-means finds at any scaling."""
    return table.assign(f2=table["f2"] + 40 * (table.index % 2), f3=table["f3"] + 40 * (table.index % 2))


def test_pairs_guide_all_four_methods_and_the_model_clusters_new_rows(tmp_path):
    result = run(tmp_path, split_at(with_a_decoy(TABLE), 90), LINKS, method="")
    metrics, new = result.metrics, with_a_decoy(classified(30, 4, seed=1))
    unlearned = {"k-means", "Standardised k-means", "Random clusters"}
    assert set(metrics["results"]) == {"MMC", "ITML", "BDFL", "MPCKMeans", *unlearned}
    assert metrics["results"][metrics["method"]]["ARI"] > 0.9
    assert metrics["gain"]["ci95"][0] > 0
    assert len(metrics["curve"]["values"]) == len(metrics["curve"]["results"]["MMC"]) == 5
    model = pipelines.load(result.model)
    answers = model.predict(new.drop(columns="label"))
    assert adjusted_rand_score(new["label"], answers["prediction"]) > 0.85
    assert (answers["label"] == new["label"]).mean() > 0.9
    model.add(write(with_a_decoy(classified(300, 4, seed=2)).assign(label="novel"), tmp_path / "more.csv")).save(
        tmp_path / "grown"
    )
    assert set(pipelines.load(tmp_path / "grown").predict(new)["label"]) == {"novel"}


@pytest.mark.parametrize("guide", ["pairs", "labels"])
def test_pairs_alone_or_a_few_labels_will_do(guide, tmp_path):
    few = TABLE.assign(label=TABLE["label"].where(TABLE.index < 24))
    table, links = (split_at(TABLE.drop(columns="label"), 96), LINKS) if guide == "pairs" else (split_at(few, 18), None)
    result = run(tmp_path, table, links)
    assert result.metrics["setups"]["MMC"] == {"n_clusters": 3}
    assert adjusted_rand_score(TABLE["label"], pipelines.load(result.model).predict(TABLE)["prediction"]) > 0.9

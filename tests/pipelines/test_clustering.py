import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import pipelines
from pipelines import InputError
from pipelines.clustering import Clustering
from pipelines.clustering._agreement import pair_counts, row_scores
from pipelines.clustering._experiment import ClusterExperiment
from pipelines.io.sources import Sources
from tests.datasets import classified, write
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


def read_links(folder):
    task = Clustering(data=folder)
    return task.application.read(task.settings, Sources())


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


def test_pairs_guide_all_four_methods_and_the_model_clusters_new_rows(tmp_path):
    result = run(tmp_path, with_a_decoy(TABLE), LINKS, method="")
    metrics, new = result.metrics, with_a_decoy(classified(30, 4, seed=1))
    assert set(metrics["results"]) == {"MMC", "ITML", "BDFL", "MPCKMeans", "k-means", "Standardised k-means"}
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
    result = run(tmp_path, TABLE.drop(columns="label"), LINKS) if guide == "pairs" else run(tmp_path, few)
    assert result.metrics["setups"]["MMC"] == {"n_clusters": 3}
    assert adjusted_rand_score(TABLE["label"], pipelines.load(result.model).predict(TABLE)["prediction"]) > 0.9


def test_shuffled_labels_score_at_chance(tmp_path):
    shuffled = TABLE.assign(label=np.random.default_rng(0).permutation(TABLE["label"]))
    assert (
        max(
            figures["ARI"]
            for figures in run(tmp_path, shuffled, links_among(shuffled, 250)).metrics["results"].values()
        )
        < 0.1
    )


def test_no_scored_row_is_in_a_training_constraint(tmp_path, monkeypatch):
    answer, checked = ClusterExperiment.answer, []

    def watched(experiment, fitted, rows, *, validating):
        checked.append(np.intersect1d(fitted[1][experiment.constraints(fitted[1]).indices], rows).size)
        return answer(experiment, fitted, rows, validating=validating)

    monkeypatch.setattr(ClusterExperiment, "answer", watched)
    run(tmp_path, TABLE.drop(columns="label"), LINKS, n_clusters=3, cache_dir=tmp_path / "cache")
    assert set(checked) == {0}


def test_pairs_are_read_however_they_were_saved(tmp_path):
    write(TABLE, tmp_path / "table.csv")
    must, expected = LINKS["link"] == "must", sorted(map(tuple, LINKS.assign(link=LINKS["link"] == "must").to_numpy()))
    forms = [
        {"pairs.csv": LINKS.to_csv(index=False, sep=";").encode("utf-16")},
        {
            "constraints.tsv": LINKS.assign(link=np.where(must, 1, -1))
            .to_csv(index=False, header=False, sep="\t")
            .encode()
        },
        {
            "links.csv": LINKS.assign(link=np.where(must, "Must-Link", "cannot link"))
            .set_axis(["A", "B", "Same"], axis=1)
            .to_csv(index=False)
            .encode()
        },
        {"pairs.csv": LINKS.to_csv().encode()},
        {"pairs.csv": LINKS.assign(link=LINKS["link"] + "-link").to_csv(index=False, header=False).encode()},
        {
            f"{kind}_link.csv": own[["left", "right"]].to_csv(index=False).encode()
            for kind, own in LINKS.groupby("link")
        },
    ]
    for files in forms:
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        dataset = read_links(tmp_path)
        assert (sorted(map(tuple, dataset.about["links"])), dataset.skipped) == (expected, []), list(files)
        for name in files:
            (tmp_path / name).unlink()


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (None, "no file of pairs"),
        (LINKS.assign(link="perhaps"), r"pairs.csv, row 2: .*'perhaps'"),
        (LINKS.assign(left="nobody"), r"row 2: no row has the id 'nobody'"),
        (pd.concat([LINKS[:1].assign(link=kind) for kind in ("must", "cannot")]), "row 3: it contradicts"),
        (LINKS.assign(link="must"), "of both kinds"),
    ],
)
def test_faults_in_the_pairs_are_named(links, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(tmp_path, TABLE.drop(columns="label"), links)

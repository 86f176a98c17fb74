import shutil

import numpy as np
import pytest

from pipelines.datasets.dataset import Dataset, Item
from pipelines.reporting.verdict import judge
from pipelines.study.settings import Settings
from pipelines.evaluation.splits import make_split
from tests.photos import write_list


def noisy_vectors(folder, count=400):
    """Tags that follow three quiet columns among thirty loud ones."""
    folder.mkdir()
    random, theme = np.random.default_rng(0), np.arange(count) % 8
    vectors = 3 * random.normal(size=(count, 33))
    vectors[:, :3] = 2 * (theme[:, None] >> np.arange(3) & 1) + 0.2 * random.normal(size=(count, 3))
    tags = {f"{row}.jpg": [f"t{theme[row]}-{word}" for word in range(5)] for row in range(count)}
    np.savez(folder / "vectors.npz", ids=list(tags), vectors=vectors)
    return tags, {"embeddings": folder / "vectors.npz", "method": "PRCA"}


def test_learning_wins_where_it_can_and_scores_at_chance_on_shuffled_tags(run, tmp_path):
    tags, flags = noisy_vectors(tmp_path / "photos")
    write_list(tmp_path / "photos/tags.csv", tags)
    metrics = run(**flags).metrics
    assert (metrics["deployed"], judge(metrics).kind) == ("PRCA", "helped")
    scores = {name: figures["precision@5"] for name, figures in metrics["results"].items()}
    assert metrics["gain"]["mean"] == pytest.approx(scores["PRCA"] - scores[metrics["baseline"]])

    shuffled = np.random.default_rng(1).permutation(list(tags.values())).tolist()
    write_list(tmp_path / "photos/tags.csv", dict(zip(tags, shuffled, strict=True)))
    metrics = run(**flags).metrics
    assert all(figures["precision@5"] < 1 / 8 + 0.05 for figures in metrics["results"].values())
    assert judge(metrics).kind != "helped"


def test_test_photos_tags_change_no_choice(run, tmp_path):
    tags, flags = noisy_vectors(tmp_path / "photos", 160)
    sides = ["train"] * 120 + ["test"] * 40
    write_list(tmp_path / "photos/tags.csv", tags, split=sides)
    honest = run(**flags).metrics
    write_list(tmp_path / "photos/tags.csv", tags | {name: ["secret"] for name in list(tags)[120:]}, split=sides)
    blind = run(**flags).metrics
    for key in ("validation", "parameters", "method", "baseline", "deployed"):
        assert blind[key] == honest[key]
    assert honest["results"]["PRCA"]["recall@10"] > 0
    assert all(figures["recall@10"] == 0 for figures in blind["results"].values())


def test_an_unlearned_distance_is_deployed_when_validation_prefers_it(run, tags):
    result = run(method="RCA", params={"n_components": 1})
    assert result.metrics["deployed"] == result.metrics["baseline"]
    assert "Validation preferred the unlearned" in result.report.read_text(encoding="utf-8")
    assert not list(result.model.glob("metric-*"))


def test_noise_lowers_the_curve_and_spares_the_saved_model(run, tags, tmp_path):
    clean = run(method="PRCA")
    model = (clean.model / "model.json").read_bytes()
    noisy = run(method="PRCA", tag_noise=[0, 0.9])
    curve = noisy.metrics["curve"]
    assert curve["values"] == [0, 0.9]
    assert curve["results"]["PRCA"][0] == clean.metrics["results"]["PRCA"]["precision@5"]
    assert curve["results"]["PRCA"][1] < curve["results"]["PRCA"][0] - 0.03
    assert (noisy.model / "model.json").read_bytes() == model
    assert "Tag noise" in noisy.report.read_text(encoding="utf-8")


@pytest.mark.parametrize("split", ["auto", "time"])
def test_groups_and_copies_never_straddle_any_split(split):
    items = [Item(str(row), digest=str(row if row != 57 else 2), group=str(row // 4), time=row) for row in range(60)]
    for fold in make_split(Dataset(items), Settings("", "", "", split=split)).folds:
        for train, test in ((fold.train, fold.test), *fold.inner):
            for trait in ("group", "digest"):
                assert {getattr(items[row], trait) for row in train}.isdisjoint(
                    getattr(items[row], trait) for row in test
                )
            assert split != "time" or max(train) < min(test)
        assert all(set(fitted + validated) <= set(fold.train) for fitted, validated in fold.inner)


def test_train_and_test_lists_are_respected(run, tags, tmp_path):
    folder, names = tmp_path / "photos", list(tags)
    (folder / "tags.csv").unlink()
    shutil.copy(folder / names[-1], folder / names[0])
    write_list(folder / "train.csv", {name: tags[name] for name in names[:35]})
    write_list(folder / "test.csv", {name: tags[name] for name in names[35:]})
    assert run().metrics["split"] == [
        "The given split: 34 items train and 10 test.",
        "1 training items were set aside, as copies or group mates of test items.",
    ]


@pytest.mark.parametrize(
    ("interval", "words"), [([0.01, 0.03], "helped:"), ([-0.01, 0.03], "includes zero"), ([-0.03, -0.01], "did worse")]
)
def test_the_first_sentence_follows_the_interval(finished, interval, words):
    gain = {"mean": sum(interval) / 2, "ci95": interval}
    assert words in judge({**finished.metrics, "gain": gain}).first_sentence

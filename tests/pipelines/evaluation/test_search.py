import numpy as np
import pytest

from tests.datasets import MAKERS, label_of, noisy_vectors, split_at
from tests.photos import write_list
from tests.pipelines.problems.evaluating import evaluate_files, evaluate_table

each = pytest.mark.parametrize("application", MAKERS)


@each
def test_test_labels_change_no_choice(application, tmp_path):
    table = split_at(MAKERS[application](60), 44)
    honest = evaluate_table(application, table, tmp_path)
    table.loc[44:, label_of(table)] = np.roll(table.loc[44:, label_of(table)], 1)
    blind = evaluate_table(application, table, tmp_path)
    for key in ("validation", "parameters", "setups", "method", "baseline", "deployed"):
        assert blind[key] == honest[key]
    assert blind["results"] != honest["results"]


def test_test_photos_tags_change_no_choice(tmp_path):
    tags, flags = noisy_vectors(tmp_path / "photos", 160)
    sides = ["train"] * 120 + ["test"] * 40
    write_list(tmp_path / "photos/tags.csv", tags, split=sides)
    honest = evaluate_files("photo_tagging", **flags)
    write_list(tmp_path / "photos/tags.csv", tags | {name: ["secret"] for name in list(tags)[120:]}, split=sides)
    blind = evaluate_files("photo_tagging", **flags)
    for key in ("validation", "parameters", "method", "baseline", "deployed"):
        assert blind[key] == honest[key]
    assert honest["results"]["PRCA"]["recall@10"] > 0
    assert all(figures["recall@10"] == 0 for figures in blind["results"].values())


@each
def test_another_method_is_a_flag_away(application, tmp_path):
    table = split_at(MAKERS[application](48), 36)
    assert evaluate_table(application, table, tmp_path, method="rca", params={})["method"] == "RCA"

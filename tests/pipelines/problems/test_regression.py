import numpy as np
import pytest

from tests.datasets import measured, split_at
from tests.examples import write_poses
from tests.pipelines.problems.evaluating import evaluate_files, evaluate_table


def test_the_mean_scores_the_targets_deviation(tmp_path):
    table = split_at(measured(60), 40)
    errors = table["target"][40:] - table["target"][:40].mean()
    figures = evaluate_table("kernel_regression", table, tmp_path)["results"]["Mean"]
    assert (figures["RMSE"], figures["MAE"]) == pytest.approx((np.sqrt((errors**2).mean()), errors.abs().mean()))


def test_shuffled_poses_do_no_better_than_the_mean(tmp_path):
    table = write_poses(tmp_path / "data", 80)
    table.assign(image=np.random.default_rng(0).permutation(table["image"])).to_csv(
        tmp_path / "data/poses.csv", index=False
    )
    flags = {"features": "classic", "method": "itml,lmnn,mlkr", "params": {"n_directions": 8}}
    results = evaluate_files("pose_estimation", data=tmp_path / "data", **flags)["results"]
    assert len(results) == 5
    assert min(figures["MAE"] for figures in results.values()) > 0.93 * results["Mean"]["MAE"]

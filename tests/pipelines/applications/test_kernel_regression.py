import numpy as np
import pytest

import pipelines
from tests.datasets import measured, run_on, split_at


def test_intervals_cover_new_rows_for_each_target(tmp_path):
    def with_second(table):
        return table.assign(second=100 * table["f3"] + np.random.default_rng(0).normal(size=len(table)) * 30)

    flags = {"label_column": "target,second", "coverage": 0.8, "params": {"alpha": 1}}
    result = run_on("kernel_regression", split_at(with_second(measured(720)), 320), tmp_path, **flags)
    assert result.metrics["results"]["MLKR"]["coverage"] == pytest.approx(0.8, abs=0.06)
    new = with_second(measured(500, seed=1))
    answers = pipelines.load(result.model).predict(new)
    assert list(answers.columns[4:]) == ["target", "lower", "upper", "note"]
    assert answers["score"].isna().all()
    for name, own in answers.groupby("target"):
        assert new[name].between(own["lower"].to_numpy(), own["upper"].to_numpy()).mean() == pytest.approx(
            0.8, abs=0.09
        )

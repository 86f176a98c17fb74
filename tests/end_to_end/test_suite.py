import html
import json

import pytest

import pipelines
from pipelines.training.verdict import gain_figures
from tests.end_to_end.processes import BIN, call


@pytest.mark.slow
def test_one_failure_stops_no_other_and_shows_in_the_index_and_the_status(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reports/ranking").mkdir(parents=True)
    (tmp_path / "reports/ranking/report.html").write_text("the user's own")
    done = call(BIN / "luigi", "--module", "pipelines.suite", "--applications", "ranking,clustering")
    assert done.returncode == 1
    assert "1 of 2 applications failed: ranking" in done.stderr
    assert "Traceback" not in done.stderr
    index, metrics = (
        (tmp_path / "reports/index.html").read_text(encoding="utf-8"),
        json.loads((tmp_path / "reports/clustering/metrics.json").read_bytes()),
    )
    assert 'href="clustering/report.html"' in index
    assert gain_figures(metrics["gain"]) in index
    assert metrics["job"]["sentence"] in html.unescape(index)
    assert "Predict --model clustering/model" in index
    assert "would be lost" in index
    assert 'href="ranking' not in index

    result = pipelines.run("suite", applications="clustering")
    assert result.metrics == {"clustering": metrics}
    assert "Failed" not in result.report.read_text(encoding="utf-8")


def test_the_users_own_index_and_unknown_names_are_refused(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(pipelines.InputError, match="would be lost"):
        pipelines.run("suite", out=tmp_path)
    with pytest.raises(pipelines.InputError, match="no application 'dance'"):
        pipelines.run("suite", out=tmp_path, applications="dance")

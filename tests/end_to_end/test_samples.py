"""Each application as a newcomer runs it: on its sample, and then through Predict."""

import pandas as pd
import pytest

from pipelines.workflow.registry import APPLICATIONS, find_application
from tests import pinned
from tests.end_to_end.processes import BIN, call
from tests.end_to_end.test_report_in_browser import CHROMIUM, opened_at_two_widths
from tests.photos import read_metrics

ITEMS = {
    "face_verification": "s1",
    "text_retrieval": "test.jsonl.gz",
    "music_similarity": "audio/maxstack",
    "activity_recognition": "recordings/subject01-left.csv.gz",
    "domain_adaptation": "target.csv.gz",
    "image_retrieval": "flag",
    "pose_estimation": "images/0001.webp",
    "clustering": "iris.csv",
}
WOULD_DOWNLOAD = ("face_verification", "image_retrieval", "text_classification", "text_retrieval")


@pytest.mark.slow
@pytest.mark.parametrize("application", [name for name in APPLICATIONS if name != "photo_tagging"])  # see test_install
def test_run_report_and_predict(application, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    luigi, out = [BIN / "luigi", "--module", f"pipelines.{application}"], tmp_path / "reports" / application
    done = call(*luigi, *(["--features", "classic"] if application in WOULD_DOWNLOAD else []))
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    metrics = read_metrics(out)
    assert (metrics["application"], metrics["skipped"]) == (application, [])
    assert list(pinned.differences(metrics, pinned.read(application))) == []
    assert (out / "report.html").stat().st_size < 5e6

    items = find_application(application).sample / ITEMS.get(application, "")
    done = call(*luigi, "Predict", "--model", out / "model", "--items", items)
    assert done.returncode == 0, done.stderr
    assert pd.read_csv("predictions.csv")["prediction"].notna().all()

    for page in opened_at_two_widths(out / "report.html") if CHROMIUM else ():
        if application == "music_similarity":
            playing = "async audio => { audio.muted = true; await audio.play(); return audio.duration }"
            assert page.locator("audio").first.evaluate(playing) > 4

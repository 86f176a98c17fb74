"""The built wheel, away from the checkout."""

import os
import site
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest
from hatchling.builders.wheel import WheelBuilder

from pipelines.workflow.registry import APPLICATIONS
from tests import pinned
from tests.end_to_end.processes import call
from tests.photos import read_metrics


@pytest.mark.slow
def test_the_wheel_runs_bare_and_predicts_in_an_empty_folder(tmp_path, monkeypatch):
    """The new environment borrows this one's dependencies, but cannot see the checkout."""
    wheel = next(
        WheelBuilder(str(Path(__file__).parents[2])).build(directory=str(tmp_path / "dist"), versions=["standard"])
    )
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    done = call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel)
    assert done.returncode == 0, done.stderr
    packages = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "env"}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    assert {path.name for path in (packages / "pipelines/_samples").iterdir()} == set(APPLICATIONS)
    assert call(python, "-c", "import pipelines; print(pipelines.__file__)").stdout.startswith(str(packages))

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no models"))  # offline, it then takes classic features
    luigi = (python, "-m", "luigi", "--module", "pipelines.photo_tagging")
    done = call(*luigi)
    assert done.returncode == 0, done.stderr
    assert list(pinned.differences(read_metrics(Path("reports/photo_tagging")), pinned.read("photo_tagging"))) == []
    done = call(
        *luigi,
        "Predict",
        "--model",
        "reports/photo_tagging/model",
        "--items",
        packages / "pipelines/_samples/image_retrieval/flag",
    )
    assert done.returncode == 0, done.stderr
    assert pd.read_csv("predictions.csv").query("rank == 1")["prediction"].mode()[0] in ("flag", "sign")

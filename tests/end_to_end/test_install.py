"""The built wheel, away from the checkout."""

import os
import shutil
import site
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest
from hatchling.builders.wheel import WheelBuilder

import mlcore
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
    assert pd.read_csv("predictions.csv").query("rank == 1")["prediction"].mode()[0] in ("flag", "flags", "sign")


@pytest.mark.slow
def test_the_library_works_with_no_place_for_compiled_code(tmp_path, monkeypatch):
    """Files stand where the folders would go, which stops even the superuser."""
    shutil.copytree(Path(mlcore.__file__).parent, tmp_path / "mlcore", ignore=shutil.ignore_patterns("__pycache__"))
    for package in (tmp_path / "mlcore").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.chdir(tmp_path)
    code = "import mlcore; print(mlcore.__file__, mlcore.ITML().fit([[0], [1], [5], [6]], [0, 0, 1, 1]).n_features_in_)"
    done = call(sys.executable, "-c", code)
    assert done.stdout.split() == [str(tmp_path / "mlcore/__init__.py"), "1"], done.stderr

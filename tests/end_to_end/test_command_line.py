import json
import os
import pty
import signal
import socket
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

import pipelines
from tests.photos import read_metrics, write_collection

BIN = Path(sys.executable).parent
LUIGI = [BIN / "luigi", "--module", "pipelines.photo_tagging"]
SMALL = ["--data", "photos", "--out", "out", "--features", "classic", "--cache-dir", "cache"]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    write_collection(tmp_path / "photos")
    monkeypatch.chdir(tmp_path)


def call(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)


def wait_until(condition):
    for _ in range(6000):
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.02)
    pytest.fail("The condition never held.")


def test_train_without_naming_a_task_then_predict(tmp_path):
    for _ in range(2):
        done = call(*LUIGI, *SMALL)
        assert done.returncode == 0, done.stderr
        assert done.stdout.count(str(tmp_path / "out/report.html")) == 1
        assert "DEBUG" not in done.stderr
        assert "INFO" not in done.stderr
    assert done.stderr == ""
    done = call(*LUIGI, "Predict", "--model", "out/model", "--items", "photos", "--csv", "tags.csv", "--top-k", "2")
    assert done.returncode == 0, done.stderr
    assert len(pd.read_csv("tags.csv")) == 90


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "empty", "--features", "classic"], "has no images"),
        (["PhotoTagging", *SMALL, "--workers", "2", "--group-pattern", "p"], "too few to split"),
        (["--seed", "x"], "--seed must be"),
        (["Predict", "--model", "empty", "--items", "photos"], "is not a model"),
    ],
)
def test_a_fault_ends_in_one_plain_message(tmp_path, arguments, message):
    (tmp_path / "empty").mkdir()
    done = call(*LUIGI, *arguments)
    assert done.returncode != 0
    assert (done.stdout + done.stderr).count(message) == 1
    assert "Traceback" not in done.stderr


def test_the_module_has_the_same_flags():
    done = call(sys.executable, "-m", "pipelines.photo_tagging", "--help")
    assert done.returncode == 0
    assert all(flag in done.stdout for flag in ("--data", "--tag-noise", "--group-column"))


def test_a_plain_import_runs_nothing_and_sets_nothing():
    probe = "import pipelines.photo_tagging, luigi; print(luigi.configuration.get_config().sections())"
    assert call(sys.executable, "-c", probe, "--module", "pipelines.photo_tagging").stdout == "[]\n"


def test_the_users_own_luigi_settings_win(tmp_path):
    (tmp_path / "luigi.cfg").write_text("[retcode]\ntask_failed=42\n[core]\nlog_level=INFO\n")
    done = call(*LUIGI, "--data", "nowhere")
    assert done.returncode == 42
    assert "Luigi Execution Summary" in done.stderr


@pytest.mark.slow
def test_a_terminal_shows_progress_bars():
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    shown = b""
    with subprocess.Popen([*LUIGI, *SMALL], stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    assert b"Describing files:   0%|" in shown


@pytest.mark.slow
def test_two_workers_give_one_workers_figures(tmp_path):
    alone = pipelines.run("photo_tagging", data="photos", out="alone", features="classic", cache_dir="first")
    shared = pipelines.run("photo_tagging", data="photos", out="out", features="classic", cache_dir="cache", workers=2)
    assert len(list((tmp_path / "cache/extractshare").iterdir())) == 2
    for method, figures in alone.metrics["results"].items():
        assert shared.metrics["results"][method] == pytest.approx(figures, abs=0.01)
    with pytest.raises(pipelines.InputError, match="does not exist"):
        pipelines.run("photo_tagging", data="nowhere", workers=2)


@pytest.mark.slow
def test_a_killed_run_resumes(tmp_path):
    write_collection(tmp_path / "photos", 300)
    assert call(*LUIGI, *SMALL, "--out", "whole", "--cache-dir", "first").returncode == 0
    finished = {}
    for awaited in ("items", "fit"):
        with subprocess.Popen([*LUIGI, *SMALL], stderr=subprocess.DEVNULL) as process:
            wait_until(lambda awaited=awaited: any((tmp_path / "cache" / awaited).rglob("*.safetensors")))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        finished |= {path: path.stat().st_mtime_ns for path in (tmp_path / "cache" / awaited).rglob("*.safetensors")}
    assert not (tmp_path / "out").exists()
    assert call(*LUIGI, *SMALL).returncode == 0
    assert read_metrics(tmp_path / "out")["results"] == read_metrics(tmp_path / "whole")["results"]
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())


@pytest.mark.slow
def test_luigid_sees_the_tasks_and_their_progress(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def ask(method, **data):
        address = f"http://127.0.0.1:{port}/api/{method}?data={quote(json.dumps(data))}"
        with build_opener(ProxyHandler({})).open(address, timeout=10) as answer:
            return json.load(answer)["response"]

    command = [BIN / "luigid", "--address", "127.0.0.1", "--port", str(port), "--state-path", tmp_path / "state"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
        try:
            wait_until(lambda: ask("task_list") == {})
            (tmp_path / "luigi.cfg").write_text(f"[core]\nscheduler_host=127.0.0.1\nscheduler_port={port}\n")
            assert call(*LUIGI, *SMALL).returncode == 0
            done = {task["name"].rpartition(".")[2]: task for task in ask("task_list", status="DONE").values()}
        finally:
            daemon.kill()
    assert set(done) == {"PhotoTagging", "Read", "Features", "Split", "Fit", "Evaluate", "Refit", "Report"}
    assert done["Features"]["progress_percentage"] == done["Fit"]["progress_percentage"] == 100


@pytest.mark.slow
def test_the_wheel_runs_bare_on_its_own_sample(tmp_path, monkeypatch):
    built = call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "site", Path(__file__).parents[2])
    assert built.returncode == 0, built.stderr
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    where = call(sys.executable, "-c", "from pipelines.photo_tagging import *; print(PhotoTagging.application.sample)")
    assert where.stdout.startswith(str(tmp_path / "site"))
    done = call(*LUIGI)
    assert done.returncode == 0, done.stderr
    metrics = read_metrics(tmp_path / "reports/photo_tagging")
    assert metrics["counts"]["items"] == 1200
    assert "artist" in metrics["split"][0]
    assert metrics["results"]["PRCA"]["precision@5"] > metrics["results"]["Frequency"]["precision@5"] + 0.03

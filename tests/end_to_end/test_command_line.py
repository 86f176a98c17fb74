import json
import os
import pty
import signal
import subprocess
import sys
import termios
from contextlib import ExitStack, suppress
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

import pipelines
from tests.end_to_end.processes import BIN, LUIGI, SMALL, call, free_port, running, wait_until
from tests.photos import read_metrics, write_collection, write_few_photos


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    write_few_photos(tmp_path / "photos")
    monkeypatch.chdir(tmp_path)


def test_train_without_naming_a_task_then_predict(tmp_path):
    for _ in range(2):
        done = call(*LUIGI, *SMALL)
        assert done.returncode == 0, done.stderr
        assert done.stdout.count(str(tmp_path / "out/report.html")) == 1
        assert "The saved model's first suggestion is right for" in done.stdout
        assert "Next:   luigi --module pipelines.photo_tagging Predict --model" in done.stdout
        assert "DEBUG" not in done.stderr
        assert "INFO" not in done.stderr
    assert done.stderr == ""
    done = call(*LUIGI, "Predict", "--model", "out/model", "--items", "photos", "--csv", "tags.csv", "--top-k", "2")
    assert done.returncode == 0, done.stderr
    assert len(pd.read_csv("tags.csv")) == 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "empty", "--features", "classic"], "has no images"),
        (["PhotoTagging", *SMALL, "--workers", "2", "--split", "folds", "--group-pattern", "p"], "too few to split"),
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
    assert done.stdout.index("--tag-noise") < done.stdout.index("--data") < done.stdout.index("--workers")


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
    assert b"Describing items:   0%|" in shown


@pytest.mark.slow
def test_two_workers_give_one_workers_figures(tmp_path):
    write_collection(tmp_path / "many")  # it has five folds for the workers to share
    alone = pipelines.run("photo_tagging", data="many", out="alone", features="classic", cache_dir="first")
    shared = pipelines.run("photo_tagging", data="many", out="out", features="classic", cache_dir="cache", workers=2)
    assert len(list((tmp_path / "cache/extractshare").iterdir())) == 2
    for method, figures in alone.metrics["results"].items():
        assert shared.metrics["results"][method] == pytest.approx(figures, abs=0.01)
    with pytest.raises(pipelines.InputError, match="does not exist"):
        pipelines.run("photo_tagging", data="nowhere", workers=2)


@pytest.fixture
def luigid(tmp_path):
    """A daemon that luigi.cfg names. Yields a function that lists its tasks of a status."""
    port = free_port()

    def tasks(status=""):
        address = f"http://127.0.0.1:{port}/api/task_list?data={quote(json.dumps({'status': status}))}"
        with build_opener(ProxyHandler({})).open(address, timeout=60) as answer:
            return list(json.load(answer)["response"].values())

    with running(BIN / "luigid", "--address", "127.0.0.1", "--port", str(port), "--state-path", tmp_path / "state"):
        wait_until(lambda: tasks() == [])
        (tmp_path / "luigi.cfg").write_text(f"[core]\nscheduler_host=127.0.0.1\nscheduler_port={port}\n")
        yield tasks


@pytest.mark.slow
def test_two_processes_share_a_luigid_and_an_out_folder(luigid, tmp_path):
    told = tmp_path / "second.log"
    with ExitStack() as stack:
        first = stack.enter_context(running(*LUIGI, *SMALL, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        assert "Describing items" in first.stderr.readline()
        first.send_signal(signal.SIGSTOP)  # in the middle of a task that the second needs
        while not luigid("RUNNING") and first.poll() is None:
            first.send_signal(signal.SIGCONT)
            wait_until(lambda: luigid("RUNNING"))
            first.send_signal(signal.SIGSTOP)
        log = stack.enter_context(told.open("w"))
        second = stack.enter_context(running(*LUIGI, "PhotoTagging", *SMALL, stdout=subprocess.PIPE, stderr=log))
        wait_until(lambda: "Waiting for steps" in told.read_text() or second.poll() is not None)
        first.send_signal(signal.SIGCONT)
        for process in (first, second):
            assert str(tmp_path / "out/report.html") in process.communicate(timeout=600)[0]
            assert process.returncode == 0
    assert "Waiting for steps" in told.read_text()
    assert pipelines.load("out").method == read_metrics(tmp_path / "out")["deployed"]
    done = {task["name"].rpartition(".")[2]: task for task in luigid("DONE")}
    assert set(done) == {
        "PhotoTagging",
        "Read",
        "Describe",
        "MakeSplit",
        "Fit",
        "Evaluate",
        "DescribeUnlabelled",
        "DescribeWords",
        "Refit",
        "Review",
        "WriteReport",
    }
    assert done["Describe"]["progress_percentage"] == done["Fit"]["progress_percentage"] == 100

    failed = call(*LUIGI, *SMALL, "--split", "folds", "--group-pattern", "p")  # a failure is not waited out
    assert (failed.returncode, failed.stderr.count("too few to split")) == (1, 1)

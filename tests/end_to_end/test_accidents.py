"""Kills, Ctrl-C, a full disk and their like, met by real processes."""

import multiprocessing
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

import pipelines
from pipelines.photo_tagging import PhotoTagging
from pipelines.workflow.command_line import run_command
from tests.end_to_end.processes import LUIGI, SMALL, call, contents, figures, running
from tests.photos import write_few_photos

pytestmark = pytest.mark.slow
SLOW_IMPORTS = ["mlcore.estimators.chunklets.prca", "matplotlib.figure", "pipelines.media.images.classic"]
OTHER = ["--seed", "1", "--params", '{"n_components": 2}', "--min-tag-count", "10"]


def serve(folder, arguments):
    os.chdir(folder)
    run_command(PhotoTagging, PhotoTagging.__module__, [str(argument) for argument in arguments])


def start(*arguments):
    """The command as a process of its own, forked from one that has done the slow imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *SLOW_IMPORTS])
    (process := context.Process(target=serve, args=(os.getcwd(), [*SMALL, *arguments]))).start()  # noqa: PTH109
    return process


def finish(process):
    process.join(600)
    assert process.exitcode == 0


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two uninterrupted runs, of seeds 0 and 1, whose models differ."""
    folder = tmp_path_factory.mktemp("uninterrupted")
    write_few_photos(folder / "photos")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        finish(start(*OTHER, "--out", "1", "--cache-dir", "other"))
        started = time.monotonic()
        finish(start("--out", "0"))
    assert contents(folder / "0/model") != contents(folder / "1/model")
    return SimpleNamespace(folder=folder, seconds=time.monotonic() - started)


@pytest.fixture(autouse=True)
def workplace(runs, tmp_path, monkeypatch):
    """--out holds the run of seed 1."""
    shutil.copytree(runs.folder / "photos", tmp_path / "photos")
    shutil.copytree(runs.folder / "1", tmp_path / "out")
    monkeypatch.chdir(tmp_path)


def seed_in(out, runs):
    """Check that report, figures and model are all one uninterrupted run's, and say whose."""
    seed = figures(out)["seed"]
    whole = runs.folder / str(seed)
    assert figures(out) == figures(whole)
    assert f"The seed is {seed}." in (out / "report.html").read_text(encoding="utf-8")
    assert (out / "model/model.json").read_bytes() == (whole / "model/model.json").read_bytes()
    assert pipelines.load(out).tags
    return seed


def test_twenty_kills_at_random_moments(runs, tmp_path):
    """Each kill hits the resumption of the last. When a run gets through, all starts again."""
    moments, span, kills, kept = random.Random(0), 0.6 * runs.seconds, 0, {}
    while kills < 20:
        process = start()
        process.join(moments.uniform(0, span))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        kills += process.exitcode != 0
        seed = seed_in(tmp_path / "out", runs)
        assert seed == 0 or process.exitcode != 0
        assert all(path.stat().st_mtime_ns == written for path, written in kept.items())
        kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/*/**/*.safetensors")}
        kept = {path: written for path, written in kept.items() if path.parent.name not in ("read", "datasets")}
        if process.exitcode == 0:
            for name in ("cache", "out"):
                shutil.rmtree(tmp_path / name)
            shutil.copytree(runs.folder / "1", tmp_path / "out")
            span, kept = 0.8 * span, {}  # the machine may be less busy than it was
    finish(start())
    assert seed_in(tmp_path / "out", runs) == 0
    assert contents(tmp_path / "out").keys() == contents(runs.folder / "0").keys()


@pytest.mark.parametrize("flag", ["--workers=1", "--workers=2", "--cluster=local"])
def test_ctrl_c_ends_in_one_line_and_loses_nothing(runs, tmp_path, flag):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    progress = re.compile("Describing|Fitting|.* on the cluster")
    options = {"stderr": subprocess.PIPE, "start_new_session": True, "preexec_fn": as_in_a_terminal}
    with running(*LUIGI, *SMALL, flag, **options) as process:
        assert progress.match(process.stderr.readline())
        os.killpg(process.pid, signal.SIGINT)
        told = process.stderr.read()
        assert process.wait(600) != 0
    assert [line for line in told.splitlines() if not progress.match(line)] == [
        "Interrupted. Run the same command to resume."
    ]
    assert seed_in(tmp_path / "out", runs) == 1


def test_workers_write_whole_lines_even_where_python_is_unbuffered(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)  # each write arrives on its own
    ours.settimeout(600)
    with ours, theirs, running(*LUIGI, *SMALL, "--workers=2", stdout=theirs, stderr=theirs):
        writes = [ours.recv(2**16)]
        while b"Next:" not in writes[-1]:
            writes.append(ours.recv(2**16))
    assert all(write.strip() and write.endswith(b"\n") for write in writes)


@pytest.mark.parametrize("full", ["out", "cache"])
def test_a_full_disk_is_named_and_costs_nothing(runs, tmp_path, full):
    (tmp_path / "disk").mkdir()
    if not shutil.which("unshare") or call("unshare", "-rm", "mount", "-t", "tmpfs", "none", "disk").returncode:
        pytest.skip("This system does not let us mount a small disk of our own.")
    if full == "out":
        finish(start("--out", "elsewhere"))
    # The disk has room for a model's parts or a few cache entries, but not for a report.
    script = """mount -t tmpfs -o size=2m none disk && cp -r out disk/out || exit 99
        head -c 90000 /dev/zero > disk/room; cat /dev/zero > disk/filler 2> /dev/null; rm disk/room
        "$@"; status=$?; cp -a disk/out after; exit $status"""
    flags = ["--out", "disk/out", *["--cache-dir", "disk/cache"] * (full == "cache")]
    done = call("unshare", "-rm", "sh", "-c", script, "sh", *LUIGI, *SMALL, *flags)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"Error: {tmp_path / 'disk' / full}/")
    assert done.stderr.endswith("No space left on device.\n")
    assert "Traceback" not in done.stderr
    assert contents(tmp_path / "after") == contents(runs.folder / "1")


@pytest.mark.parametrize("locked", ["out", "out/model"])
def test_a_read_only_out_is_refused_before_the_work(runs, tmp_path, locked):
    unprivileged = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)
    (tmp_path / locked).chmod(0o555)
    if (unprivileged and not shutil.which("setpriv")) or call(*unprivileged, "test", "!", "-w", locked).returncode:
        pytest.skip("This user may write anywhere, and cannot give that up.")
    done = call(*unprivileged, *LUIGI, *SMALL)
    (tmp_path / locked).chmod(0o755)
    assert done.returncode == 1
    assert done.stderr == f"Error: --out {tmp_path / 'out'} cannot be written: {tmp_path / locked} is read-only.\n"
    assert not (tmp_path / "cache").exists()


def test_damaged_cache_entries_are_made_again(runs, tmp_path):
    finish(start())
    damages = [lambda old: b"", lambda old: old[: len(old) // 2], lambda old: old[:-1] + bytes([old[-1] ^ 1])]
    for folder in (tmp_path / "cache").iterdir():
        for place, entry in enumerate(sorted(folder.rglob("*.safetensors"))[::2]):
            entry.write_bytes(damages[(place + len(folder.name)) % 3](entry.read_bytes()))
    shutil.rmtree(tmp_path / "out")
    finish(start())
    assert seed_in(tmp_path / "out", runs) == 0


def test_two_runs_into_one_folder(runs, tmp_path):
    shutil.rmtree(tmp_path / "out")
    for _ in range(3):  # from the second time on they have only to publish, and do so together
        for process in [start(), start(*OTHER, "--cache-dir", "other"), start()]:
            finish(process)
        seed = seed_in(tmp_path / "out", runs)
        assert contents(tmp_path / "out").keys() == contents(runs.folder / str(seed)).keys()
        shutil.rmtree(tmp_path / "out")


def test_a_ctrl_c_within_a_finaliser_is_not_lost():
    program = """
import signal, time
from pipelines.workflow.command_line import _set_defaults
class Unlucky:
    def __del__(self):
        raise KeyboardInterrupt
signal.signal(signal.SIGINT, signal.default_int_handler)
_set_defaults([])
Unlucky()
for _ in range(300):
    time.sleep(0.1)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.stderr == "Interrupted. Run the same command to resume.\n"

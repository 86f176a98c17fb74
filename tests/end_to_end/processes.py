"""Real processes for the tests: commands, servers on loopback, and waiting on them."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.photos import read_metrics

BIN = Path(sys.executable).parent
LUIGI = [BIN / "luigi", "--module", "pipelines.photo_tagging"]
SMALL = ["--data", "photos", "--out", "out", "--features", "classic", "--cache-dir", "cache"]


def call(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)


@contextmanager
def running(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, **quiet | options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    for _ in range(15_000):
        with suppress(OSError):
            if found := condition():
                return found
        time.sleep(0.02)
    pytest.fail("The condition never held.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def figures(out):
    """All of metrics.json but the timings."""
    return {key: value for key, value in read_metrics(out).items() if key != "fit_seconds"}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

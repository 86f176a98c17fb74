"""Timing a process, and writing figures into their place in reports/README.md."""

import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
FIGURES = ROOT / "reports" / "README.md"


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def measure(command: Sequence[object]) -> Measured:
    """Run a command to its end, and return its wall time and its peak resident memory."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, cwd=ROOT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed:\n{errors.read()}")
        return Measured(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.read())


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def hardware() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    return f"Measured on {os.cpu_count()} cores of {named[1] if named else platform.processor()}, without a GPU."


def publish(name: str, text: str) -> None:
    """Print the text, and put it between the page's two comments of this name."""
    print(text, flush=True)
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, found, rest = FIGURES.read_text(encoding="utf-8").partition(start)
    if not found or end not in rest:
        raise RuntimeError(f"{FIGURES} lacks {start} and {end}.")
    FIGURES.write_text(f"{before}{start}\n{text}\n{end}{rest.partition(end)[2]}", encoding="utf-8")

"""Timing a process, and writing figures into their place in the pages of reports/."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[1]
IMAGES = ROOT / "docs" / "images"
PAGES = ROOT / "reports"
LUIGI = Path(sys.executable).with_name("luigi")
# A child's peak memory starts at its parent's, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print("", time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def measure(command: Sequence[object], checkout: Path = ROOT) -> Measured:
    """Run a command to its end, on the checkout's code, and return its wall time and its peak resident memory."""
    watched = [sys.executable, "-S", "-c", _WATCHER, *map(str, command)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    run = subprocess.run(watched, capture_output=True, text=True, cwd=checkout, env=environment, check=False)
    if run.returncode:
        raise RuntimeError(f"{command} failed:\n{run.stderr}")
    seconds, peak = map(float, run.stderr.split()[-2:])
    return Measured(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), run.stdout)


def run_application(name: str, scratch: Path, *flags: object) -> tuple[Measured, dict[str, Any]]:
    """Run a pipeline as a user would, and return its cost and its metrics.json."""
    measured = measure([LUIGI, "--module", f"pipelines.{name}", "--out", scratch / "out", *flags])
    return measured, json.loads((scratch / "out" / "metrics.json").read_bytes())


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def hardware() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    return f"{os.cpu_count()} of {named[1] if named else platform.processor()}"


def commit() -> str:
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=ROOT, text=True).strip()


def _find_place(name: str) -> tuple[Path, str, str, str]:
    """The page that has the two comments of this name, and its text before, between and after them."""
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    for page in PAGES.glob("*.md"):
        before, _, rest = page.read_text(encoding="utf-8").partition(start)
        between, found, after = rest.partition(end)
        if found:
            return page, before + start, between, end + after
    raise RuntimeError(f"No page in {PAGES} has {start.strip()} and {end}.")


def _replace(name: str, text: str) -> None:
    print(text, flush=True)
    page, before, _, after = _find_place(name)
    page.write_text(f"{before}{text}\n{after}", encoding="utf-8")


def publish(name: str, text: str, *, timed: bool = False) -> None:
    """Print the text, and put it between the two comments of this name, on the page that has them."""
    _replace(name, f"{text}\n\nMeasured at {commit()}." + (f" Cores: {hardware()}." if timed else ""))


def publish_row(name: str, columns: Sequence[str], row: Sequence[object]) -> None:
    """Put the row into the table of this name, in place of any that has the same first cell."""
    lines = _find_place(name)[2].splitlines()[2:]
    rows = {cells[0]: cells for cells in (line.strip("| ").split(" | ") for line in lines)}
    rows[str(row[0])] = [*map(str, row), commit()]
    _replace(name, table([*columns, "Commit"], rows.values()))


@contextmanager
def chart(name: str, x_label: str, y_label: str) -> Iterator[Any]:
    """Yield axes, whose picture goes among the docs' images."""
    from matplotlib import cycler
    from matplotlib.figure import Figure

    from pipelines.reporting.charts import COLOURS

    figure = Figure(figsize=(7.2, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.set_prop_cycle(cycler(color=COLOURS))
    axes.grid(alpha=0.25)
    yield axes
    figure.legend(loc="outside right upper", frameon=False)
    IMAGES.mkdir(exist_ok=True)
    figure.savefig(IMAGES / f"{name}.png", dpi=110)

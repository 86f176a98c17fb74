"""Run every benchmark in turn, which takes hours and rewrites the pages in reports/.

A run that was stopped goes on where it was, unless the product's code has changed since.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.applications import RUNS
from benchmarks.recording import ROOT
from pipelines.io.keys import code_version

WITHOUT_DATA = (
    "methods digits xor streams",
    "whole_runs",
    "peers",
    "limits",
    "search",
    "scale",
    "tenfold",
    "long_recordings",
    "photo_tagging cost",
    "review_page",
    "verdicts",
    "safe_defaults",
    "kernel_map",
    "defaults clusters",
)
WITH_DATA = (
    "methods tables",
    "wide_fits",
    "networks",
    "adapter_fits",
    "large_fits",
    "modern_nca",
    *(f"applications {name}" for name in RUNS),
    "worn_sensors",
    "copies",
    "embeddings",
    "photo_tagging quality",
    "photo_tagging noise",
    "wrong_labels",
    "office_caltech surf",
    "office_caltech mixed",
    "defaults tables",
    "defaults lmnn-paper",
    "defaults mlr-paper",
)


def run_benchmark(name: str, data: Path | None) -> bool:
    command = [sys.executable, "-m", *f"benchmarks.{name}".split()]
    if data and name in WITH_DATA:
        command += ["--data", str(data.absolute())]
    threads = {"OMP_NUM_THREADS": "1"} if name == "methods tables" else {}
    return subprocess.run(command, cwd=ROOT, env=os.environ | threads, check=False).returncode == 0


def run_unfinished(names: Sequence[str], data: Path | None, finished: Path) -> list[str]:
    """Return those that failed. Each of the others gets a file in the folder `finished`."""
    finished.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in names:
        if (finished / name).exists():
            continue
        print(f"== {name}", flush=True)
        started = time.perf_counter()
        if run_benchmark(name, data):
            (finished / name).write_text(f"{time.perf_counter() - started:.0f} s\n")
        else:
            failed.append(name)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="the folder of public sets; without it, those that need it are left out"
    )
    data = parser.parse_args().data
    finished = ROOT / "build" / "benchmarks" / code_version()
    if failed := run_unfinished(WITHOUT_DATA + WITH_DATA if data else WITHOUT_DATA, data, finished):
        sys.exit(f"These failed, and the same command tries them again: {', '.join(failed)}.")
    print(f"All are measured. To measure them again, delete {finished}.")


if __name__ == "__main__":
    main()

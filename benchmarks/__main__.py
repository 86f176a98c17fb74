"""Run every benchmark in turn, which takes hours and rewrites the pages in reports/.

Those that have measured today's code are left out, so a run that was stopped goes on where it was.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.applications import RUNS
from benchmarks.recording import ROOT
from benchmarks.verdicts import KINDS
from pipelines.io.keys import code_version

RECORD = Path(__file__).with_name("measured.json")  # the hash of the code that each benchmark last measured
WITHOUT_DATA = (
    "speed gradient",
    "peers",
    "search",
    "scale",
    "large_library",
    "people cost",
    *(f"verdicts {name}" for name in (*KINDS, "noise")),
    "kernel_map",
)
WITH_DATA = (
    *(f"speed {name}" for name in ("photos", "passages", "texts")),
    "methods",
    "modern_nca",
    *(f"applications {name}" for name in RUNS),
    "worn_sensors",
    "copies",
    "embeddings",
    "photo_tagging quality",
    "photo_tagging names",
    *(f"texts {name}" for name in ("passages", "classes", "tags", "table")),
    "live_review",
    "people grouping",
    *(f"tuning {name}" for name in ("cars", "omniglot", "grocery", "corel5k")),
    "tuning_peer",
    "wrong_labels",
    "office_caltech",
    *(f"defaults {name}" for name in ("tables", "lmnn-paper", "mlr-paper")),
)


def run_benchmark(name: str, data: Path | None) -> bool:
    command = [sys.executable, "-m", *f"benchmarks.{name}".split()]
    if data and name in WITH_DATA:
        command += ["--data", str(data.absolute())]
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def run_outdated(names: Sequence[str], data: Path | None, record: Path = RECORD) -> list[str]:
    """Run those that the record does not have for today's code. Return the ones that failed."""
    version, failed = code_version(), []
    for name in names:
        if json.loads(record.read_bytes()).get(name) == version:
            continue
        print(f"== {name}, from {time.strftime('%X')}", flush=True)
        if run_benchmark(name, data):
            record.write_text(json.dumps(json.loads(record.read_bytes()) | {name: version}, indent=1) + "\n")
        else:
            failed.append(name)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="the folder of public sets; without it, those that need it are left out"
    )
    parser.add_argument("--again", action="store_true", help="start afresh, as on another machine")
    arguments = parser.parse_args()
    if arguments.again:
        RECORD.write_text("{}\n")
    if failed := run_outdated(WITHOUT_DATA + WITH_DATA if arguments.data else WITHOUT_DATA, arguments.data):
        sys.exit(f"These failed, and the next run tries them again: {', '.join(failed)}.")


if __name__ == "__main__":
    main()

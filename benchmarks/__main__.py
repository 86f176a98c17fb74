"""Run every benchmark in turn, which takes hours and rewrites reports/README.md."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.recording import ROOT

WITHOUT_DATA = (
    "verdicts",
    "peers",
    "safe_defaults",
    "limits",
    "search",
    "scale",
    "methods digits xor streams",
    "kernel_map",
    "defaults clusters",
    "tenfold",
    "long_recordings",
    "photo_tagging cost",
    "review_page",
)
WITH_DATA = (
    "methods tables",
    "applications",
    "worn_sensors",
    "modern_nca",
    "copies",
    "embeddings",
    "adapter_fits",
    "photo_tagging quality",
    "photo_tagging noise",
    "wrong_labels",
    "office_caltech surf",
    "office_caltech mixed",
    "defaults tables",
    "defaults lmnn-paper",
    "defaults mlr-paper",
    "large_fits",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="the folder of public sets; without it, those that need it are left out"
    )
    data, failed = parser.parse_args().data, []
    names = WITHOUT_DATA + WITH_DATA if data else WITHOUT_DATA
    for name in names:
        command = [sys.executable, "-m", *f"benchmarks.{name}".split()]
        if name in WITH_DATA:
            command += ["--data", str(data.absolute())]
        threads = {"OMP_NUM_THREADS": "1"} if name == "methods tables" else {}
        if subprocess.run(command, cwd=ROOT, env=os.environ | threads, check=False).returncode:
            failed.append(name)
    sys.exit(f"These failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()

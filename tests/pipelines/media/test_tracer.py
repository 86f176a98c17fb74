import subprocess
import sys

import pytest

from pipelines.tracer import record
from tests.reading import read_labelled

PROGRAM = "import os, sys, time\ndef step(): pass\ndef fail():\n    {}\nfor _ in range(3): step()\nfail()\n"


@pytest.mark.parametrize(
    ("ending", "status", "error"),
    [
        ("pass", 0, None),
        ("1 / 0", 1, "ZeroDivisionError: division by zero"),
        ("sys.exit(3)", 3, "SystemExit: 3"),
        ("os.kill(os.getpid(), 11)", -11, "Segmentation fault"),
        ("os.kill(os.getpid(), 9)", -9, None),
        ("time.sleep(600)", -6, "Timeout"),
    ],
)
def test_the_tracer_keeps_the_counts_however_the_program_ends(ending, status, error, tmp_path):
    (tmp_path / "p.py").write_text(PROGRAM.format(ending))
    run = record([str(tmp_path / "p.py")], timeout=3 if "sleep" in ending else None)
    assert (run["exit_status"], run.get("error")) == (status, error)
    assert run["edges"] == {"(start) -> p:<module>": 1, "p:<module> -> p:step": 3, "p:<module> -> p:fail": 1}
    assert run.get("frames") == (error and ["p:fail", "p:<module>"])


def test_the_tracers_command_appends_and_passes_on_the_status(tmp_path):
    command = [
        sys.executable,
        "-m",
        "pipelines.tracer",
        "--out",
        tmp_path / "runs.jsonl",
        "--label",
        "x",
        "-m",
        "json.tool",
        "--compact",
    ]
    done = [
        subprocess.run(command, input=text, capture_output=True, text=True, check=False) for text in ("[1, 2]", "[")
    ]
    assert [(one.returncode, one.stdout) for one in done] == [(0, "[1,2]\n"), (1, "")]
    items = read_labelled("program_debugging", tmp_path).items
    assert [(item.label, item.content.get("frames", [""])[0]) for item in items] == [
        ("x", ""),
        ("x", "decoder:raw_decode"),
    ]

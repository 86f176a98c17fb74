"""Logs that hold more than the one stack that matters."""

import json
import subprocess
import sys

import pytest

from pipelines.media.traces.backtraces import parse_backtrace, why_no_backtrace

PROGRAM = """
class Leaky:
    def __del__(self): 1 / 0
def read(): {}["key"]
def parse(): int("x")
def caught(step):
    try: step()
    except Exception as error: return error
def grouped(): raise ExceptionGroup("two", [caught(read), ExceptionGroup("inner", [caught(parse)])])
def local():
    class Mine(Exception): pass
    raise Mine("boom")
kept = Leaky()
"""


@pytest.mark.parametrize(
    ("step", "error", "functions"),
    [
        ("read", "KeyError: 'key'", ["read"]),
        ("local", "Mine: boom", ["local"]),
        ("grouped", "ExceptionGroup: two (2 sub-exceptions)", ["read", "caught", "parse", "caught", "grouped"]),
    ],
)
def test_a_log_gives_what_the_tracer_sees(step, error, functions, tmp_path):
    (script := tmp_path / "app.py").write_text(f"{PROGRAM}{step}()\n")
    log = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False).stderr
    expected = {"frames": [f"app:{name}" for name in (*functions, "<module>")], "error": error}
    assert "Exception ignored" in log
    assert parse_backtrace(log) == expected
    assert parse_backtrace(log.replace(" ", "\xa0").replace("\n", " \n")) == expected  # as copied from a page
    command = [sys.executable, "-m", "pipelines.tracer", "--out", tmp_path / "runs.jsonl", script]
    subprocess.run(command, capture_output=True, check=False)
    assert expected.items() <= json.loads((tmp_path / "runs.jsonl").read_text()).items()


@pytest.mark.parametrize(
    ("opening", "innermost"),
    [
        ('Thread 2 "pool" received signal SIGABRT, Aborted.', "second"),
        ("Program terminated with signal SIGABRT, Aborted.\n[Current thread is 3 (LWP 9)]", "third"),
        ("Program terminated with signal SIGABRT, Aborted.", "first"),
    ],
)
def test_of_all_threads_the_one_that_got_the_signal_counts(opening, innermost):
    threads = {3: "third", 2: "second", 1: "first"}
    stacks = (f"\nThread {n} (LWP {n}):\n#0  {name} () at a.c:1\n#1  0x12 in start ()\n" for n, name in threads.items())
    assert parse_backtrace(opening + "".join(stacks)) == {"frames": [innermost, "start"], "error": "SIGABRT"}


def test_pytests_own_style_is_refused_with_its_flag():
    log = ">       assert f(1) == 2\nE       assert 1 == 2\n\ntest_a.py:3: AssertionError\n"
    assert parse_backtrace(log) is None
    assert "--tb=native" in why_no_backtrace(log)

import cProfile
import gzip
import json
import pstats
import traceback
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines import InputError
from pipelines.encoders.traces import EventCounter
from pipelines.media.traces.backtraces import parse_backtrace
from pipelines.media.traces.profiles import parse_profile
from pipelines.workflow.registry import find_application
from tests.datasets import runs, write
from tests.reading import read_whole

GDB = """Program terminated with signal SIGSEGV, Segmentation fault.
#0  0x00007f in __strlen_avx2 () at strlen.S:65
(gdb) bt
#0  0x00007f in __strlen_avx2 () at strlen.S:65
#1  0x000055 in ?? () from /lib/libx.so
#2  (anonymous namespace)::Parser::read (this=0x1, text=0x0) at p.cc:12
        local = 3
#3  0x000056 in main (argc=1) at m.c:3
Thread 2:
#0  poll ()
"""


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    profiler, path = cProfile.Profile(), tmp_path_factory.mktemp("profile") / "run.prof"
    profiler.runcall(lambda: fibonacci(len("12345")))
    profiler.dump_stats(path)
    return path


def test_a_profile_agrees_with_pstats(profile):
    run = parse_profile(profile.read_bytes())
    assert sorted(run["calls"].values()) == sorted(own[1] for own in pstats.Stats(str(profile)).stats.values())
    assert run["calls"]["test_traces:fibonacci"] == 15
    assert run["edges"]["test_traces:fibonacci -> test_traces:fibonacci"] == 14


@given(st.integers(0, 600), st.binary(max_size=6))
def test_a_damaged_profile_is_none_or_counts(profile, place, damage):
    content = profile.read_bytes()
    run = parse_profile(content[:place] + damage + content[place + 3 :])
    assert run is None or all(count > 0 for count in run["calls"].values())


def test_the_last_traceback_of_a_log():
    try:
        try:
            {}["a"]
        except KeyError:
            json.loads("[")
    except ValueError:
        run = parse_backtrace(f"starting\n{traceback.format_exc()}done\n")
    assert run["frames"] == [
        "decoder:raw_decode",
        "decoder:decode",
        "json:loads",
        "test_traces:test_the_last_traceback_of_a_log",
    ]
    assert run["error"].startswith("json.decoder.JSONDecodeError: Expecting value")


def test_the_crashing_thread_of_a_gdb_log():
    frames = ["__strlen_avx2", "??", "(anonymous namespace)::Parser::read", "main"]
    assert parse_backtrace(GDB) == {"frames": frames, "error": "SIGSEGV"}


def test_folders_by_bug_mix_formats(profile, tmp_path):
    for bug in ("one", "two"):
        (tmp_path / bug).mkdir()
        (tmp_path / bug / "a.prof").write_bytes(profile.read_bytes())
        for name in ("b.log", "c.txt"):
            (tmp_path / bug / name).write_text(GDB.replace("\n", "\r\n"))
    (tmp_path / "two/notes.txt").write_text("no trace here")
    dataset = read_whole("program_debugging", tmp_path)
    assert [(item.label, *item.content)[:2] for item in dataset.items[:2]] == [("one", "calls"), ("one", "frames")]
    assert dataset.skipped == [("two/notes.txt", "it holds no Python traceback, gdb backtrace or cProfile data")]


def test_a_faulty_record_is_named(tmp_path):
    table = runs(10)
    table.at[3, "calls"] = {"f": "many"}
    with pytest.raises(InputError, match="row 4: the count of 'f' in calls must be a number"):
        read_whole("program_debugging", write(table, tmp_path / "runs"))


def test_the_sample_has_causes_that_no_message_or_single_event_gives_away():
    sample = [
        json.loads(line)
        for line in gzip.decompress(
            next(find_application("program_debugging").sample.iterdir()).read_bytes()
        ).splitlines()
    ]
    features, causes = EventCounter().encode(sample), defaultdict(set)
    for row, column in zip(*features.vectors.nonzero(), strict=True):
        causes[features.names[column]].add(sample[row]["label"])
    assert len({run["label"] for run in sample}) >= 12
    assert sum(len(own) > 1 for name, own in causes.items() if name.startswith("message")) >= 3
    assert not any(run["label"].partition(": ")[2] in name for run in sample[:99] for name in causes)

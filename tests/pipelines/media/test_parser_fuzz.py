"""However a file of a format that we parse ourselves is damaged, only our own error comes out."""

import json
import marshal
import os
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines import InputError
from pipelines.encoders.traces import EventCounter
from pipelines.io.sources import Sources
from pipelines.media.faces.pairs import list_faces
from tests.pipelines.media.test_expression import STUDIES
from tests.pipelines.media.test_saved_forms import LFW, LOG, PAIRS, written
from tests.reading import read_labelled, read_queries, read_whole

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 50))
TOKENS = [
    *'\t\n\r ,;"#!^=:/\\.[]{}\0²é\u2028',
    *("", "0", "-1", "1e999", "nan", "9" * 5000, "..", "null", "true", "\\ud800", "sep=", "\n^SAMPLE = x\n"),
    *("!sample_table_begin\n", "!series_matrix_table_end\n", "#1.3", "most recent call first", "\n#0 "),
]
EDITS = st.lists(
    st.tuples(
        st.sampled_from(["token", "token", "line", "repeat", "cut"]),
        st.integers(0, 999),
        st.sampled_from([token.encode() for token in TOKENS]) | st.binary(max_size=4),
    ),
    min_size=1,
    max_size=4,
)


def damaged(content, edits):
    for kind, place, filler in edits:
        parts = re.findall(rb"\w+|\W", content) if kind == "token" else content.splitlines(keepends=True)
        if parts:
            at = place % len(parts)
            new = {"repeat": parts[at] * 2, "cut": parts[at][: place % 7]}.get(kind, filler)
            content = b"".join([*parts[:at], new, *(() if kind == "cut" else parts[at + 1 :])])
    return content


def study(folder):
    label = "" if (folder / "e.cls").exists() else "tissue"
    return read_labelled("microarray_classification", folder, label_column=label).items


def faces(folder):
    return read_whole("face_verification", folder).items


def new_faces(folder):
    return (found := list_faces(folder / "pairs.csv", Sources())) and found.items


def judged(folder):
    return read_whole("text_retrieval", folder).items


def runs(folder):
    items = [item for item in read_queries("program_debugging", folder).items if not item.fault]
    if items:
        assert np.isfinite(EventCounter().encode([item.content for item in items]).vectors.data).all()
    return items


CORPUS = {"documents.csv": "id,text\nd1,sea\nd2,sky\n", "queries.txt": "q1 sea\nq2 sky\n"}
RUN = {"id": "a", "calls": {"m:f": 2}, "edges": {"m:g -> m:f": 1}, "frames": ["m:f"], "error": "E", "exit_status": 1}
GDB = "Program received signal SIGSEGV\n#0  0x01 in f (x=1) at a.c:3\n#1  main () at a.c:9\n"
FAULT = 'Fatal Python error: Aborted\n\nCurrent thread 1 (most recent call first):\n  File "a.py", line 1 in f\n'
PROFILE = marshal.dumps({("a.py", 1, "f"): (2, 2, 0.5, 0.5, {("~", 0, "exec"): (2, 2, 0.5, 0.5)})})
LISTED = written([["left", "right", "same", "fold"], *([*pair, n % 3] for n, pair in enumerate(PAIRS))])
SAMPLES = {
    **{name: (files, study) for name, files in STUDIES.items() if not name.startswith(("rows", "columns"))},
    "cls": (dict(reversed(STUDIES["gct"].items())), study),
    "lfw": ({"pairs.txt": LFW}, faces),
    "pairs": ({"pairs.csv": LISTED}, faces),
    "new pairs": ({"pairs.csv": LISTED}, new_faces),
    "trec": ({"qrels.txt": "q1 0 d1 1\nq1 0 d2 0\nq2 0 d2 2\n", **CORPUS}, judged),
    "listed qrels": ({"qrels.tsv": "query-id\tcorpus-id\tscore\nq1\td1\t1\nq2\td2\t2\n", **CORPUS}, judged),
    "runs": ({"runs.jsonl": f"{json.dumps(RUN)}\n{json.dumps({'traceback': LOG})}\n"}, runs),
    **{name: ({"a.log": log}, runs) for name, log in {"python": LOG, "gdb": GDB, "faulthandler": FAULT}.items()},
    "profile": ({"a.prof": PROFILE}, runs),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_only_our_own_error_comes_out(kind, tmp_path):
    files, read = SAMPLES[kind]
    for name, content in files.items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert read(tmp_path)
    sound = (first := tmp_path / next(iter(files))).read_bytes()

    @settings(max_examples=EXAMPLES)
    @given(EDITS)
    def damage(edits):
        first.write_bytes(damaged(sound, edits))
        with suppress(InputError):
            for item in read(tmp_path) or ():
                json.dumps(vars(item), ensure_ascii=False, allow_nan=True).encode()  # it can be stored and shown

    damage()


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=EXAMPLES)
@given(st.sampled_from([*RUN, "traceback", "label", "split", "time"]), VALUES)
def test_a_run_with_any_value_in_any_field(tmp_path_factory, field, value):
    (folder := tmp_path_factory.getbasetemp() / "fuzzed runs").mkdir(exist_ok=True)
    (folder / "runs.jsonl").write_text(
        "\n".join(json.dumps({"label": "a"} | run) for run in (RUN, RUN | {field: value}))
    )
    assert runs(folder)[0].id == "a"
    for split in ("auto", "time"):
        with suppress(InputError):
            assert len(read_labelled("program_debugging", folder, split=split).items) == 2

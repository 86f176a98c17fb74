"""The benchmarks' bookkeeping. What they measure is not tested."""

import re

import pytest

from benchmarks import __main__ as everything
from benchmarks import recording, verdicts


def test_a_second_run_takes_up_only_what_failed_until_the_code_changes(tmp_path, monkeypatch):
    tried = []
    monkeypatch.setattr(everything, "run_benchmark", lambda name, _: tried.append(name) or len(tried) != 2)
    (record := tmp_path / "measured.json").write_text("{}")
    assert everything.run_outdated("abc", None, record) == ["b"]
    assert everything.run_outdated("abc", None, record) == []
    assert tried == [*"abcb"]
    monkeypatch.setattr(everything, "code_version", lambda: "another")
    everything.run_outdated("abc", None, record)
    assert tried == [*"abcbabc"]


def test_every_benchmark_is_run():
    publishing = {
        path.stem for path in (recording.ROOT / "benchmarks").glob("*.py") if re.search(r" publish\(", path.read_text())
    }
    assert publishing - {"recording"} == {name.split()[0] for name in everything.WITHOUT_DATA + everything.WITH_DATA}


def test_figures_replace_those_on_their_own_page(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "PAGES", tmp_path)
    for name in "ab":
        (tmp_path / f"{name}.md").write_text(f"Before\n<!-- {name} -->\nold\n<!-- /{name} -->\nAfter")
    recording.publish("b", "new")
    assert (tmp_path / "b.md").read_text() == "Before\n<!-- b -->\nnew\n<!-- /b -->\nAfter"
    assert "old" in (tmp_path / "a.md").read_text()
    with pytest.raises(RuntimeError, match="<!-- c -->"):
        recording.publish("c", "new")


def test_a_problem_measured_alone_keeps_the_other_rows_of_the_verdicts(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "PAGES", tmp_path)
    (tmp_path / "verdict.md").write_text("<!-- verdicts -->\n<!-- /verdicts -->")
    for count, problem in enumerate(["tagging", "regression", "tables", "tagging"]):
        monkeypatch.setattr(verdicts, "count_verdicts", lambda kind, _, count=count: [kind.title, str(count)])
        monkeypatch.setattr("sys.argv", ["verdicts", problem])
        verdicts.main()
    rows = list(recording.published_rows("verdicts").values())
    assert rows == [["Classification of tables", "2"], ["Regression", "1"], ["Tagging", "3"]]

"""The benchmarks' bookkeeping. What they measure is not tested."""

import re

import pytest

from benchmarks import __main__ as everything
from benchmarks import recording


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
    paths = (recording.ROOT / "benchmarks").glob("*.py")
    publishing = {path.stem for path in paths if re.search(r" publish(_row)?\(", path.read_text())}
    assert publishing - {"recording"} == {name.split()[0] for name in everything.WITHOUT_DATA + everything.WITH_DATA}


def test_figures_replace_those_on_their_own_page(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "PAGES", tmp_path)
    for name in "ab":
        (tmp_path / f"{name}.md").write_text(f"Before\n<!-- {name} -->\nold\n<!-- /{name} -->\nAfter")
    monkeypatch.setattr(recording, "commit", lambda: "abc")
    recording.publish("b", "new")
    assert (tmp_path / "b.md").read_text() == "Before\n<!-- b -->\nnew\n\nMeasured at abc.\n<!-- /b -->\nAfter"
    assert "old" in (tmp_path / "a.md").read_text()
    with pytest.raises(RuntimeError, match="<!-- c -->"):
        recording.publish("c", "new")


def test_a_row_measured_alone_keeps_the_others_with_their_commits(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "PAGES", tmp_path)
    (page := tmp_path / "a.md").write_text("<!-- a -->\n<!-- /a -->")
    for count, name in enumerate("xyx"):
        monkeypatch.setattr(recording, "commit", lambda count=count: f"c{count}")
        recording.publish_row("a", ["Name", "Count"], [name, count])
    assert page.read_text().splitlines()[3:-1] == ["| x | 2 | c2 |", "| y | 1 | c1 |"]


@pytest.mark.parametrize("page", sorted(recording.PAGES.glob("*.md")), ids=lambda page: page.stem)
def test_every_figure_names_its_commit(page):
    places = re.findall(r"<!-- (\w.*) -->\n((?s:.*?))<!-- /\1 -->", page.read_text(encoding="utf-8"))
    assert [name for name, text in places if not re.search(r"(Measured at|\|) [0-9a-f]{7}\b", text)] == []

from itertools import count
from types import SimpleNamespace

from pipelines import _progress


def test_a_log_gets_a_line_now_and_then(monkeypatch, capsys):
    seconds = count(0, 4)
    monkeypatch.setattr(_progress, "time", SimpleNamespace(monotonic=lambda: next(seconds)))
    assert list(_progress.show_progress(range(30), "Counting")) == list(range(30))
    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["Counting (30)", "Counting: 3 of 30, about 2 min to go"]
    assert lines[-1] == "Counting: 27 of 30, about 12 s to go"
    assert len(lines) == 8


def test_quick_work_gets_one_line(capsys):
    list(_progress.show_progress(range(30), "Counting"))
    assert capsys.readouterr().err == "Counting (30)\n"

from types import SimpleNamespace

from pipelines import _progress


def log_of(durations, monkeypatch, capsys):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(_progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    for seconds in _progress.show_progress(durations, "Counting"):
        clock.now += seconds
    return capsys.readouterr().err.splitlines()


def test_a_log_gets_a_line_now_and_then(monkeypatch, capsys):
    lines = log_of([4] * 30, monkeypatch, capsys)
    assert lines[:2] == ["Counting (30)", "Counting: 4 of 30, about 2 min to go"]
    assert lines[-1] == "Counting: 28 of 30, about 8 s to go"
    assert len(lines) == 8


def test_a_slow_start_does_not_enter_the_estimate(monkeypatch, capsys):
    lines = log_of([20, *[0.25] * 300], monkeypatch, capsys)
    assert lines[1:3] == ["Counting: 1 of 301", "Counting: 61 of 301, about 60 s to go"]


def test_quick_work_gets_one_line(capsys):
    list(_progress.show_progress(range(30), "Counting"))
    assert capsys.readouterr().err == "Counting (30)\n"

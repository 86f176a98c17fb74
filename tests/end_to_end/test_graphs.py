"""The pipelines in someone else's Luigi graph, in real processes, however those are started."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.datasets import classified, split_at, write
from tests.end_to_end.processes import BIN, call
from tests.photos import read_metrics
from tests.test_docs import NIGHTLY, blocks, commands

pytestmark = pytest.mark.slow
GRAPH = """
import shutil, sys
from pathlib import Path
import luigi
from pipelines.ranking import Predict, Ranking

class Extract(luigi.Task):
    night = luigi.Parameter()
    def output(self):
        return luigi.LocalTarget("data.csv")
    def complete(self):
        return Path(f"extracted {self.night}").exists()
    def run(self):
        shutil.copy(f"{self.night}.csv", "data.csv")
        Path(f"extracted {self.night}").touch()

def answers(night):
    return Predict(model=Ranking(data=Extract(night), out="out", method="rca"), items="new.csv", csv="answers.csv")

class Score(luigi.Task):
    night = luigi.Parameter()
    def output(self):
        return luigi.LocalTarget(f"answers {self.night}.csv")

class Requiring(Score):
    def requires(self):
        return answers(self.night)
    def run(self):
        shutil.copy(self.input().path, self.output().path)

class Yielding(Score):
    def run(self):
        found = yield answers(self.night)
        shutil.copy(found.path, self.output().path)

if __name__ == "__main__":
    assert luigi.task_register.Register.get_task_cls("Score") is Score
    task = globals()[sys.argv[1]](sys.argv[2])
    sys.exit(not luigi.build([task], workers=int(sys.argv[3]), local_scheduler=True, log_level="ERROR"))
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def start_workers_by(tmp_path, monkeypatch):
    def choose(method):
        (site := tmp_path / "site").mkdir()
        (site / "sitecustomize.py").write_text(
            f"import multiprocessing\nmultiprocessing.set_start_method({method!r})\n"
        )
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=":")

    return choose


@pytest.mark.parametrize(
    ("task", "workers", "method"),
    [
        ("Requiring", 1, "fork"),
        ("Requiring", 2, "fork"),
        ("Yielding", 1, "fork"),
        ("Yielding", 2, "fork"),
        ("Yielding", 2, "spawn"),
    ],
)
def test_each_night_is_answered_from_that_nights_data(task, workers, method, start_workers_by):
    start_workers_by(method)
    Path("graph.py").write_text(GRAPH)
    write(classified(3, seed=9), Path("new.csv"))
    for night in (1, 2) if method == "fork" else (1,):
        write(split_at(classified(45, seed=night), 30), Path(f"{night}.csv"))
        done = call(sys.executable, "graph.py", task, str(night), str(workers))
        assert done.returncode == 0, done.stderr
        assert pd.read_csv(f"answers {night}.csv")["prediction"].str.startswith(f"r{night}-").all()


@pytest.mark.parametrize(
    ("method", "program"),
    [("spawn", [BIN / "luigi", "--module"]), ("forkserver", [sys.executable, "-m"])],
)
def test_the_command_works_where_workers_are_not_forked(method, program, start_workers_by):
    start_workers_by(method)
    write(split_at(classified(45), 30), Path("data.csv"))
    command = [*program, "pipelines.ranking", "--data", "data.csv", "--out", "out", "--workers", "2"]
    done = call(*command, "--method", "rca")
    assert (done.returncode, done.stdout.count("Report:")) == (0, 1), done.stderr
    assert read_metrics(Path("out"))["results"]["RCA"]["MAP"] > 0.9

    done = call(*command, "--label-column", "colour")
    assert done.returncode == 1
    assert [line[:6] for line in done.stderr.splitlines()] == ["Error:"]


def test_the_manuals_graph_promotes_a_good_model_and_keeps_out_a_bad_one():
    Path("nightly.py").write_text(*blocks(NIGHTLY, "python"))
    (_, *graph), (program, *scoring) = commands(NIGHTLY)
    for name, table in {"items": split_at(classified(60), 42), "labelled": classified(60, seed=1)}.items():
        write(table, Path(f"warehouse/{name}.csv"))
    write(classified(3, seed=2), Path("warehouse/queries.csv"))
    done = call(sys.executable, *graph)
    assert done.returncode == 0, done.stderr
    assert len(pd.read_csv("nights/2026-03-01/answers.csv")) == 30
    assert call(BIN / program, *scoring).returncode == 0
    assert json.loads(Path("score.json").read_text())["gain"] == {"mean": 0, "ci95": [0, 0]}

    in_use = Path("in-use/model.json").read_bytes()
    shuffled = split_at(classified(60, seed=3), 42)
    write(shuffled.assign(label=np.random.default_rng(0).permutation(shuffled["label"])), Path("warehouse/items.csv"))
    done = call(sys.executable, *(word.replace("03-01", "03-02") for word in graph))
    assert done.returncode == 1
    assert "does not pass: it is clearly worse" in done.stderr
    assert Path("in-use/model.json").read_bytes() == in_use
    assert call(BIN / program, *(word.replace("03-01", "03-02") for word in scoring)).returncode == 1

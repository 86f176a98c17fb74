import pandas as pd

import pipelines
from tests.datasets import run_on, runs, write


def test_repeats_are_counted_apart_and_a_strange_run_looks_new(tmp_path):
    table = pd.concat([runs(), runs(10).assign(id=list("abcdefghij"))], ignore_index=True)
    result = run_on("program_debugging", table, tmp_path, split="time")
    assert (result.metrics["counts"]["exact_repeats"], result.metrics["counts"]["new_traces"]) == (10, 18)
    assert result.metrics["results"]["Euclidean"]["top-1 accuracy, exact repeats"] == 1
    new = runs(2, seed=1)
    new.at[1, "frames"] = [f"elsewhere{depth}" for depth in range(9)]
    answers = pipelines.load(result.model).predict(write(new, tmp_path / "new"), top_k=1)
    assert answers["note"].tolist() == ["", "looks like a new bug"]
    assert table.set_index("id")["label"][answers["nearest_run"][0]] == "bug 0"

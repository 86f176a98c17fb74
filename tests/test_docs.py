import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "code", [*python_blocks("README.md"), *python_blocks("docs/methods.md")], ids=lambda _: "block"
)
def test_the_examples_run_and_learn(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, names := {})
    assert names["metric"].converged_


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(
        r"^python3 -m venv .*pytest$", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert command in (ROOT / ".ci/run").read_text()

"""The command line's parsing, --help, and the cache's command."""

import re
import shutil

import platformdirs
import pytest

from pipelines import cache
from pipelines.workflow.command_line import named_task, run_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.registry import APPLICATIONS
from pipelines.workflow.root import PipelineTask, root_task_type
from tests.end_to_end.processes import BIN, call
from tests.photos import snapshot


def listed_flags(root, arguments, capsys):
    with pytest.raises(SystemExit) as end:
        run_command(root, root.__module__, arguments)
    assert not end.value.code
    entries = re.findall(r"^  --(\S+) +(.*(?:\n {8,}.*)*)", capsys.readouterr().out, re.MULTILINE)
    assert all(len(text.partition("Default:")[0].split()) >= 3 for _, text in entries), "a flag is not explained"
    return [name.replace("-", "_") for name, _ in entries]


@pytest.mark.parametrize("application", APPLICATIONS)
def test_help_explains_the_applications_own_flags_first(application, capsys):
    root = root_task_type(application)
    flags, listed = set(root.flags()), listed_flags(root, ["--help"], capsys)
    own = flags - set(PipelineTask.flags())
    assert set(listed[: len(own)]) == own
    assert set(listed[: len(flags)]) == flags
    assert "workers" in listed

    listed = listed_flags(root, ["Predict", "-h"], capsys)
    served = set(root.application.predict_flags())
    assert {"model", "items", "csv", "encoding", *served} <= set(listed)
    assert served <= set(Predict.flags())
    assert ("m3u" in listed) == (application == "music_similarity")


def test_the_default_cache_is_looked_up_for_each_run(tmp_path, monkeypatch):
    root = root_task_type("ranking")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / name)
    assert root(out=tmp_path).configured.settings.cache == tmp_path / "mlcore-pipelines"


def test_the_cache_is_measured_and_cleared_of_our_entries_only(quick_run, tmp_path, capsys):
    quick_run()
    folder, name = tmp_path / "cache", "a" * 32 + ".safetensors"
    (folder / "fit" / f".{'b' * 32}.tmp").write_bytes(bytes(10**6))  # a killed run's draft
    ours = snapshot(folder)
    for theirs in (name, "notes.txt", "fit/mine.safetensors", f"fit/deeper/{name}", f"items/mine/{name}"):
        (folder / theirs).parent.mkdir(exist_ok=True)
        (folder / theirs).write_text("mine")
    shutil.copytree(folder / "fit/deeper", tmp_path / "elsewhere")
    (folder / "items" / ("c" * 32)).symlink_to(tmp_path / "elsewhere")
    (folder / "tuning").symlink_to(tmp_path / "elsewhere")
    before, size = snapshot(tmp_path), sum(len(content) for _, content in ours.values())
    capsys.readouterr()

    cache.main(["--cache-dir", str(folder)])
    assert capsys.readouterr().out == f"{folder}: {len(ours)} entries, {size / 1e6:.1f} MB.\n"
    assert snapshot(tmp_path) == before
    cache.main(["--cache-dir", str(folder), "--clear"])
    assert snapshot(tmp_path) == {path: state for path, state in before.items() if path not in ours}
    with pytest.raises(SystemExit, match="is not a folder"):
        cache.main(["--cache-dir", str(tmp_path / "mistyped")])


@pytest.mark.parametrize(
    ("arguments", "task"),
    [
        ("--module m", None),
        ("--module m --data Predict --workers=2", None),
        ("--module m --local-scheduler PhotoTagging --data x", "PhotoTagging"),
        ("Predict --module=m --min-score -1", "Predict"),
    ],
)
def test_a_flags_value_is_not_taken_for_a_task(arguments, task):
    assert named_task(arguments.split()) == task


@pytest.mark.parametrize("task", ["WriteTags", "predict"])
def test_a_task_that_the_application_lacks_is_named_plainly(task):
    done = call(BIN / "luigi", "--module", "pipelines.ranking", task, "--data", "x")
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: pipelines.ranking has no task {task!r}") and done.stderr.count("\n") == 1

"""--help, and the cache's command."""

import re
import shutil
import sys

import pytest

from pipelines import cache
from pipelines.io.keys import cache_folder
from pipelines.workflow.registry import APPLICATIONS, root_task_type
from pipelines.workflow.command_line import main
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask
from tests.photos import snapshot


def listed_flags(root, arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["program", *arguments])
    with pytest.raises(SystemExit) as end:
        main(root)
    assert not end.value.code
    entries = re.findall(r"^  --(\S+) +(.*(?:\n {8,}.*)*)", capsys.readouterr().out, re.MULTILINE)
    assert all(len(text.partition("Default:")[0].split()) >= 3 for _, text in entries), "a flag is not explained"
    return [name.replace("-", "_") for name, _ in entries]


@pytest.mark.parametrize("application", APPLICATIONS)
def test_help_explains_the_applications_own_flags_first(application, monkeypatch, capsys):
    root = root_task_type(application)
    flags, listed = set(dict(root.get_params())), listed_flags(root, ["--help"], monkeypatch, capsys)
    own = flags - set(dict(PipelineTask.get_params()))
    assert set(listed[: len(own)]) == own
    assert set(listed[: len(flags)]) == flags
    assert "workers" in listed

    listed = listed_flags(root, ["Predict", "-h"], monkeypatch, capsys)
    model = root.application.part(root.application.model)
    served = {*root.application.exports, *model._item_flags} & set(dict(Predict.get_params()))
    assert {"model", "items", "csv", *served} <= set(listed)
    assert ("m3u" in listed) == (application == "music_similarity")


def test_the_cache_is_measured_and_cleared_of_our_entries_only(finished, tmp_path, capsys):
    folder, name = shutil.copytree(cache_folder(None), tmp_path / "cache"), "a" * 32 + ".safetensors"
    (folder / "fit" / f".{'b' * 32}.tmp").write_bytes(bytes(10**6))  # a killed run's draft
    ours = snapshot(folder)
    for theirs in (name, "notes.txt", "fit/mine.safetensors", f"fit/deeper/{name}", f"items/mine/{name}"):
        (folder / theirs).parent.mkdir(exist_ok=True)
        (folder / theirs).write_text("mine")
    shutil.copytree(folder / "fit/deeper", tmp_path / "elsewhere")
    (folder / "items" / ("c" * 32)).symlink_to(tmp_path / "elsewhere")
    (folder / "search").symlink_to(tmp_path / "elsewhere")
    before, size = snapshot(tmp_path), sum(len(content) for _, content in ours.values())
    capsys.readouterr()

    cache.main(["--cache-dir", str(folder)])
    assert capsys.readouterr().out == f"{folder}: {len(ours)} entries, {size / 1e6:.1f} MB.\n"
    assert snapshot(tmp_path) == before
    cache.main(["--cache-dir", str(folder), "--clear"])
    assert snapshot(tmp_path) == {path: state for path, state in before.items() if path not in ours}
    with pytest.raises(SystemExit, match="is not a folder"):
        cache.main(["--cache-dir", str(tmp_path / "mistyped")])

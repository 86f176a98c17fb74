"""Model folders that are damaged, forged, or replaced by a process that is killed."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipelines
from pipelines import InputError
from pipelines.io.records import pack, read_record
from pipelines.model.folder import manifest_checksum, model_files, read_model, write_model
from tests.datasets import classified, run_on
from tests.tampering import tampered

VERSION_1 = Path(__file__).parents[2] / "stored/version1"


@pytest.fixture(scope="module", params=["photo_tagging-1", "ranking-1", "photo_tagging-2", "ranking-2"])
def stored(request, tmp_path_factory):
    """A model of each of format 1's two layouts of gallery, and the same kinds in format 2."""
    application, version = request.param.split("-")
    folder, released = tmp_path_factory.mktemp("stored"), VERSION_1 / application / "model"
    if version == "1":
        return shutil.copytree(released, folder / "out/model")
    if application == "photo_tagging":
        pipelines.load(released).save(folder / "out/model")
        return folder / "out/model"
    table = classified(45).assign(split=["train"] * 33 + ["test"] * 12)
    return run_on("ranking", table, folder, method="rca", params={}).model


def copy_of(stored):
    shutil.rmtree(copy := stored.parents[1] / "copy", ignore_errors=True)
    return shutil.copytree(stored, copy)


def forge_manifest(folder, manifest):
    (folder / "model.json").write_text(json.dumps({**manifest, "sha256": manifest_checksum(manifest)}))
    return folder


def loads_or_is_refused(folder):
    try:
        assert pipelines.load(folder).application
    except InputError as error:
        assert str(folder) in str(error)


@given(st.integers(0, 2), st.floats(0, 1, exclude_max=True), st.sampled_from(["cut", "flip", "remove"]))
def test_any_cut_altered_or_missing_file_is_refused(stored, which, share, damage):
    files = sorted((folder := copy_of(stored)).iterdir())
    content = bytearray((path := files[which % len(files)]).read_bytes())
    content[place := int(share * len(content))] ^= 0x01
    path.write_bytes(content[:place] if damage == "cut" else content)
    if damage == "remove":
        path.unlink()
    with pytest.raises(InputError, match=r"damaged|is not a model|newer"):
        pipelines.load(folder)


def test_other_line_ends_do_no_harm(stored):
    path = copy_of(stored) / "model.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert pipelines.load(path.parent).method == pipelines.load(stored).method


@settings(max_examples=60)
@given(st.data())
def test_a_forged_manifest_gives_a_model_or_our_error(stored, data):
    loads_or_is_refused(forge_manifest(copy_of(stored), tampered(read_model(stored)[0], data)))


@settings(max_examples=80)
@given(st.data())
def test_a_forged_gallery_gives_a_model_or_our_error(stored, data):
    manifest, paths = read_model(stored)
    gallery, arrays = read_record(paths["gallery"])
    parts = {name: path.read_bytes() for name, path in paths.items()}
    parts["gallery"] = pack(tampered(gallery, data), arrays)
    for name, content in model_files(manifest, parts).items():
        (stored.parents[1] / "forged").mkdir(exist_ok=True)
        (stored.parents[1] / "forged" / name).write_bytes(content)
    loads_or_is_refused(stored.parents[1] / "forged")


def test_no_name_is_imported_and_no_path_or_link_is_followed(stored, tmp_path):
    manifest = read_model(stored)[0]
    with pytest.raises(InputError, match="a model of 'this'"):
        pipelines.load(forge_manifest(copy_of(stored), {**manifest, "application": "this"}))
    assert "this" not in sys.modules
    for name in ("../out/model/gallery", str(stored / "gallery")):
        with pytest.raises(InputError, match="does not describe a model"):
            pipelines.load(forge_manifest(copy_of(stored), manifest | {"parts": {name: manifest["parts"]["gallery"]}}))
    for original in stored.iterdir():
        (link := copy_of(stored) / original.name).unlink()
        link.symlink_to(original)
        with pytest.raises(InputError, match="link out of the model's folder"):
            pipelines.load(link.parent)
    (tmp_path / "model").symlink_to(stored)
    with pytest.raises(InputError, match="is not a model"):
        pipelines.load(tmp_path)
    assert pipelines.load(tmp_path / "model").method == manifest["method"]  # the user's own choice of a link


def publish(out, run):
    about = {"application": "ranking", "method": run, "features": {"name": "table"}, "n_features": 1}
    others = {out / name: run.encode() for name in ("report.html", "metrics.json")}
    write_model(out / "model", model_files(about, {"gallery": run.encode()}), others)


def runs_in(out):
    """Whose model, report and figures the folder holds."""
    model = read_model(out / "model")[0]["method"] if (out / "model/model.json").exists() else None
    return {model, *(p.read_text() if p.exists() else None for p in (out / "report.html", out / "metrics.json"))}


@pytest.mark.parametrize("earlier", ["old", None])
def test_a_kill_at_any_step_of_publishing_leaves_one_run(tmp_path, monkeypatch, earlier):
    out, moments = tmp_path / "out", []
    if earlier:
        publish(out, earlier)

    def watched(step):
        def then_keep_a_copy(*arguments, **options):
            step(*arguments, **options)
            moments.append(shutil.copytree(out, tmp_path / str(len(moments)), symlinks=True))

        return then_keep_a_copy

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", watched(os.replace))
        patch.setattr(os, "unlink", watched(os.unlink))
        publish(out, "new")

    seen = [runs_in(moment) for moment in moments]
    assert (seen[0], seen[-1]) == ({earlier}, {"new"})
    assert all(len(runs - {None}) <= 1 for runs in seen)
    assert not earlier or all((moment / "model/model.json").exists() for moment in moments)
    for moment in moments:
        publish(moment, "next")
        assert runs_in(moment) == {"next"}
        assert len(list((moment / "model").iterdir())) == 2
        assert not any(path.is_symlink() for path in moment.rglob("*"))

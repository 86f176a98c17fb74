import shutil
from types import SimpleNamespace

import pytest

import pipelines
from tests.datasets import classified, split_at, write
from tests.photos import ONE_CANDIDATE, packet, write_photos


def _copy(trained, application, folder, **flags):
    """The data and its run in a folder of the test's own, with a function that runs it again."""
    shutil.copytree(trained.folder, folder, dirs_exist_ok=True)
    data, out = folder / trained.data, folder / "out"

    def rerun(**more):
        return pipelines.run(application, **{"data": data, "out": out} | flags | more)

    return SimpleNamespace(data=data, out=out, truth=trained.truth, rerun=rerun)


@pytest.fixture(scope="session")
def _rows(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("rows"), split_at(classified(150, 3), 45)
    truth = table.set_index("id")["label"].copy()
    table.loc[60:, "label"] = ""
    pipelines.run("table_classification", data=write(table, folder / "rows.csv"), out=folder / "out", method="LDA")
    return SimpleNamespace(folder=folder, data="rows.csv", truth=truth)


@pytest.fixture
def rows(_rows, tmp_path):
    """A table of three classes, in which r0-60 and the later rows have no label."""
    return _copy(_rows, "table_classification", tmp_path, method="LDA")


@pytest.fixture(scope="session")
def _library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    truth = write_photos(folder / "photos", 45)
    for name in list(truth)[:27]:
        (folder / "photos" / f"{name}.xmp").write_text(packet(truth[name]))
    pipelines.run("photo_tagging", data=folder / "photos", out=folder / "out", features="classic", **ONE_CANDIDATE)
    return SimpleNamespace(folder=folder, data="photos", truth=truth)


@pytest.fixture
def library(_library, tmp_path):
    """Photos of which p027.png and the later ones have no tags."""
    return _copy(_library, "photo_tagging", tmp_path, features="classic", **ONE_CANDIDATE)

import pytest

import pipelines
from pipelines.media import images
from tests.photos import ONE_CANDIDATE, write_collection, write_few_photos


@pytest.fixture
def tags(tmp_path):
    return write_collection(tmp_path / "photos")


@pytest.fixture
def run(tmp_path):
    defaults = {"data": tmp_path / "photos", "out": tmp_path / "out", "cache_dir": tmp_path / "cache"}
    return lambda **flags: pipelines.run("photo_tagging", **{**defaults, "features": "classic", **flags})


@pytest.fixture
def few_tags(tmp_path):
    """In place of `tags`, where the folds are not what is checked."""
    return write_few_photos(tmp_path / "photos")


@pytest.fixture
def quick_run(run, few_tags):
    """One fold and one learned candidate."""
    return lambda **flags: run(**ONE_CANDIDATE | flags)


@pytest.fixture
def decoded(monkeypatch):
    """The names of the images that are decoded."""
    names, read_image = [], images.read_image
    monkeypatch.setattr(images, "read_image", lambda path: names.append(path.name) or read_image(path))
    return names


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """One run that tests only read from. New photos lie in `new` beside its --out."""
    folder = tmp_path_factory.mktemp("finished")
    write_collection(folder / "photos")
    write_collection(folder / "new", 9, first_seed=900)
    return pipelines.run("photo_tagging", data=folder / "photos", out=folder / "out", features="classic")

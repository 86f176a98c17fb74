import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator

from mlcore import RCA, MetricKNN, load, save
from mlcore.persistence import files

X, y = load_iris(return_X_y=True)


class MyRCA(RCA):
    pass


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    save(RCA(random_state=np.random.RandomState(0)).fit(X, y), path := tmp_path_factory.mktemp("saved") / "rca")
    return path


@pytest.mark.parametrize(
    "names", [np.array(["a", "é", "c"]), np.array([1, "b", 2.5], dtype=object), np.arange(3).astype("datetime64[ns]")]
)
def test_a_classifier_keeps_its_labels_and_its_metric(names, tmp_path):
    classifier = MetricKNN(FrozenEstimator(RCA(2).fit(X, y))).fit(X, names[y])
    save(classifier, tmp_path / "knn")
    assert_array_equal(load(tmp_path / "knn").predict(X), classifier.predict(X), strict=True)


def test_arrays_in_any_memory_order_survive(tmp_path):
    metric = RCA().fit(X, y)
    metric.components_ = np.asfortranarray(metric.components_)[::-1]
    save(metric, tmp_path / "rca")
    assert_array_equal(load(tmp_path / "rca").components_, metric.components_)


def test_a_users_class_is_asked_for_by_name(tmp_path):
    save(metric := MyRCA().fit(X, y), tmp_path / "mine")
    with pytest.raises(ValueError, match=r"MyRCA.*custom_objects"):
        load(tmp_path / "mine")
    assert_array_equal(load(tmp_path / "mine", custom_objects={"MyRCA": MyRCA}).transform(X), metric.transform(X))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_altered_file_is_refused(saved, share, cut):
    content = bytearray(saved.read_bytes())
    place = int(share * len(content))
    content[place] ^= 0x55
    (damaged := saved.with_name("damaged")).write_bytes(content[:place] if cut else content)
    with pytest.raises(ValueError, match=r"damaged|not an mlcore model"):
        load(damaged)


def test_a_pickle_is_refused(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps(RCA()))
    with pytest.raises(ValueError, match="not an mlcore model"):
        load(tmp_path / "pickled")


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "FORMAT_VERSION", 99)
        save(RCA(), tmp_path / "future")
    with pytest.raises(ValueError, match="format version 99"):
        load(tmp_path / "future")


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    save(RCA(1), tmp_path / "rca")

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(files.os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(RCA(2), tmp_path / "rca")
    assert load(tmp_path / "rca").n_components == 1
    assert [path.name for path in tmp_path.iterdir()] == ["rca"]

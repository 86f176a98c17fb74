import json
import pickle
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator

import mlcore
from mlcore import RCA, Kernelized, MetricKNN, load, save
from mlcore._storable import BY_CLASS, BY_NAME, storable
from mlcore.persistence import files
from tests.tampering import tampered

X, y = load_iris(return_X_y=True)


# Released files hold these names. Add to them, but never change one: `storable` maps a new Python name to the old.
STORED_NAMES = {
    "Chart": ["columns", "mean", "weights", "basis"],
    "ExactPoints": ["points", "by_tree"],
    "Forest": ["roots", "children", "columns", "thresholds", "values"],
    "Frobenius": ["center"],
    "Graph": ["points", "levels", "neighbors", "entry"],
    "HashTables": ["points", "n_tables", "seed"],
    "Hinge": ["smoothing"],
    "Kernel": ["name", "mean", "weights", "gamma", "degree", "unit"],
    "KernelMap": ["kernel", "landmarks", "projection"],
    "L1": [],
    "L21": [],
    "LogDet": [],
    "Logistic": [],
    "Manifold": ["method", "landmarks", "coordinates", "n_neighbors", "extras"],
    "PeriodicNetwork": ["columns", "frequencies", "linear", "hidden", "bias", "output"],
    "Squared": [],
    "SquaredHinge": [],
    "Stream": ["matrix", "total", "thresholds", "n_steps"],
    "Trace": [],
    "TraceProduct": ["C"],
    "VonNeumann": [],
}


class MyRCA(RCA):
    pass


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "rca"
    save(RCA(random_state=np.random.RandomState(0)).fit(X, y), path)
    return path


def test_stored_classes_and_fields_keep_their_names():
    for name in mlcore.__all__:
        getattr(mlcore, name)  # importing a module registers its classes
    found = {
        name: list(stored.stored_fields.values())
        for name, stored in BY_NAME.items()
        if stored.cls.__module__.startswith("mlcore.")
    }
    assert found == STORED_NAMES


def test_a_renamed_class_and_field_read_and_write_the_same_file(tmp_path, request):
    @dataclass
    class Span:
        low: float
        high: float

    @dataclass
    class Interval:
        start: float
        high: float

    def unregister():
        BY_NAME.pop("Span")
        BY_CLASS.pop(Span)
        BY_CLASS.pop(Interval)

    request.addfinalizer(unregister)
    metric = RCA()
    metric.range_ = storable("Span")(Span)(low=1.0, high=2.0)
    save(metric, tmp_path / "before")

    storable("Span", start="low")(Interval)
    loaded = load(tmp_path / "before")
    assert loaded.range_ == Interval(start=1.0, high=2.0)
    save(loaded, tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


LOAD_IN_A_FRESH_PROCESS = """
import sys
import mlcore

def imported(*names):
    return [name for name in names if name in sys.modules]

print(imported("sklearn", "numba", "torch", "luigi", "cv2", "librosa", "nltk"))
metric = mlcore.load(sys.argv[1])
print(metric.transform([[5.0, 3.0, 1.5, 0.5]]).tolist())
for name in mlcore.__all__:
    getattr(mlcore, name)
print(imported("torch", "luigi", "cv2", "librosa", "nltk"))
"""


def test_a_fresh_process_imports_nothing_heavy_and_loads_a_file_with_stored_parts(tmp_path):
    metric = Kernelized(RCA(), random_state=0).fit(X, y)
    save(metric, tmp_path / "metric")
    command = [sys.executable, "-c", LOAD_IN_A_FRESH_PROCESS, tmp_path / "metric"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    on_import, embedded, on_use = output.splitlines()
    assert on_import == "[]"
    assert_allclose(json.loads(embedded), metric.transform([[5.0, 3.0, 1.5, 0.5]]))
    assert on_use == "[]"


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
    metric = MyRCA().fit(X, y)
    save(metric, tmp_path / "mine")
    with pytest.raises(ValueError, match=r"MyRCA.*custom_objects"):
        load(tmp_path / "mine")
    assert_array_equal(load(tmp_path / "mine", custom_objects={"MyRCA": MyRCA}).transform(X), metric.transform(X))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_altered_file_is_refused(saved, share, cut):
    content = bytearray(saved.read_bytes())
    index = int(share * len(content))
    content[index] ^= 0x55
    damaged = saved.with_name("damaged")
    damaged.write_bytes(content[:index] if cut else content)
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


def test_equal_models_give_equal_files(tmp_path):
    for name in "abcde":
        save(RCA(random_state=0).fit(X, y), tmp_path / name)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


def forge(path, structure, arrays=None):
    """A file whose checksum is right, whatever it holds."""
    text, arrays = json.dumps(structure), arrays or {}
    about = {"format": "mlcore", "format_version": "1", "model": text, "sha256": files._checksum(text, arrays)}
    save_file(arrays, path, about)
    return path


def rca_with(name, value):
    return {"estimator": ["RCA", {"dict": []}, {"dict": [[name, value]]}]}


@pytest.fixture(scope="module")
def taken_apart(tmp_path_factory):
    classifier = MetricKNN(RCA(random_state=np.random.RandomState(0))).fit(X, np.array(list("abc"))[y])
    path = tmp_path_factory.mktemp("apart") / "knn"
    save(classifier, path)
    with safe_open(path, "numpy") as file:
        return path, json.loads(file.metadata()["model"]), load_file(path)


@settings(max_examples=120)
@given(st.data())
def test_a_forged_file_gives_an_estimator_or_a_value_error(taken_apart, data):
    path, structure, arrays = taken_apart
    try:
        assert isinstance(load(forge(path.with_name("forged"), tampered(structure, data), arrays)), BaseEstimator)
    except ValueError as error:
        assert "valid model" in str(error) or "custom_objects" in str(error)


@pytest.mark.parametrize("name", ["this", "this.s", "os.system", "eval", "Pipeline"])
@pytest.mark.parametrize("kind", ["estimator", "part", "custom"])
def test_no_name_in_a_file_is_imported_or_called(tmp_path, kind, name):
    entry = {"estimator": [name, {"dict": []}, {"dict": []}], "part": [name, {"dict": []}], "custom": name}[kind]
    with pytest.raises(ValueError, match=name):
        load(forge(tmp_path / "forged", rca_with("mean_", {kind: entry})))
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("structure", "cause"),
    [
        ([1], "no estimator"),
        (rca_with("transform", 1), "hide one of its methods"),
        (rca_with("mean_", {"items": ["V999999999", [1], [0]]}), "never stored"),
        (
            rca_with("mean_", {"random_state": {"tuple": ["MT19937", [1] * 624, 10**6, 0, 0.0]}}),
            "out of range|must be between",
        ),
    ],
)
def test_what_save_never_writes_is_refused(tmp_path, structure, cause):
    with pytest.raises(ValueError, match=cause):
        load(forge(tmp_path / "forged", structure))


def test_a_few_bytes_cannot_ask_for_much_memory(tmp_path):
    loaded = load(forge(tmp_path / "forged", rca_with("names_", {"items": ["<U99999999", [2], ["a", "bc"]]})))
    assert_array_equal(loaded.names_, np.array(["a", "bc"]), strict=True)

"""`to_onnx`, against onnxruntime."""

import faiss
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import mlcore
from mlcore import EmbeddingAdapter, to_onnx
from mlcore.estimators.base import LinearLearner
from tests.mlcore.test_adapter import asked_in_other_words, embedded_classes, judged
from tests.mlcore.test_contract import METHODS, WINE, fit_on_wine


def run_exported(metric, X, folder):
    to_onnx(metric, folder / "metric.onnx")
    onnx.checker.check_model(folder / "metric.onnx", full_check=True)
    return onnxruntime.InferenceSession(folder / "metric.onnx").run(None, {"X": X.astype(np.float32)})


@pytest.mark.parametrize(
    "cls", [cls for cls in METHODS if issubclass(cls, LinearLearner)], ids=lambda cls: cls.__name__
)
def test_a_linear_method(cls, tmp_path):
    metric = fit_on_wine(cls).method
    expected = metric.transform(WINE)
    assert_allclose(run_exported(metric, WINE, tmp_path)[0], expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize(
    "metric",
    [
        mlcore.LDA(3, normalize=True),
        mlcore.KernelITML(normalize=True),
        EmbeddingAdapter(8, n_hidden=16),
        EmbeddingAdapter(n_hidden=0),
    ],
    ids=repr,
)
def test_unit_vectors(metric, tmp_path):
    X, y, X_test, _ = embedded_classes()
    metric.set_params(random_state=0).fit(X, y)
    assert_allclose(run_exported(metric, X_test, tmp_path)[0], metric.transform(X_test), atol=1e-5)


def test_exported_queries_search_the_frozen_documents_in_faiss(tmp_path):
    documents, queries, answers = asked_in_other_words(n_queries=150)
    X, relevance = judged(documents, queries, answers)
    adapter = EmbeddingAdapter(side="query", random_state=0).fit(X, constraints=relevance)
    index = faiss.IndexFlatIP(documents.shape[1])
    index.add(run_exported(adapter, documents, tmp_path)[0])
    found = index.search(run_exported(adapter, queries, tmp_path)[1], 3)[1]
    assert_array_equal(found, np.argsort(-adapter.pairwise_scores(queries, documents), axis=1)[:, :3])
    assert not run_exported(adapter, np.zeros((1, 16)), tmp_path)[0].any()


def test_what_cannot_be_exported_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"Only a linear method.*Kernelized"):
        to_onnx(mlcore.Kernelized(), tmp_path / "metric.onnx")
    with pytest.raises(NotFittedError):
        to_onnx(mlcore.LMNN(), tmp_path / "metric.onnx")
    assert not list(tmp_path.iterdir())

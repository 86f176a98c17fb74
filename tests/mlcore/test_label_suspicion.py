import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score

from mlcore.evaluation import held_out_ridge, label_suspicion
from tests.mlcore.problems import labelled

DIGITS, TRUE = (part[:400] for part in load_digits(return_X_y=True))
IS_WRONG = np.arange(400) % 5 == 0
GIVEN = np.where(IS_WRONG, (TRUE + np.random.default_rng(0).integers(1, 10, 400)) % 10, TRUE)


@given(st.integers(0, 1000), st.booleans())
def test_it_equals_refitting_without_each_group(seed, is_sparse):
    X, y = labelled(seed, n=15)
    groups = np.random.default_rng(seed).integers(9, size=15)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(held_out_ridge, "_choose", lambda *_: held_out_ridge._Kernel("uniform", 2.0, 0.3))
        found = label_suspicion(sparse.csr_matrix(X) if is_sparse else X, y, groups=groups)
    squares = cdist(X, X, "sqeuclidean")
    kernel = np.exp(-2 * squares / squares.mean()) + 1
    for row in range(15):
        others = groups != groups[row]
        ridge = KernelRidge(0.3, kernel="precomputed").fit(kernel[np.ix_(others, others)], np.eye(3)[y[others]])
        (estimates,) = ridge.predict(kernel[[row]][:, others])
        assert_allclose(found[row], np.delete(estimates, y[row]).max() - estimates[y[row]], atol=1e-5)


@pytest.mark.parametrize("most_rows", [5000, 250], ids=["whole", "in regions"])
def test_wrong_labels_are_found_whatever_the_units(most_rows, monkeypatch):
    monkeypatch.setattr(held_out_ridge, "_MOST_ROWS", most_rows)
    loud = np.column_stack([DIGITS, 1e4 * np.random.default_rng(0).normal(size=400)])
    suspicions = label_suspicion(loud, np.array(list("abcdefghij"))[GIVEN])
    assert roc_auc_score(IS_WRONG, suspicions) > 0.97
    assert np.mean((suspicions > 0) == IS_WRONG) > 0.9


def test_a_copy_does_not_vouch_for_its_original():
    X, y = np.tile(DIGITS[:200], (2, 1)), np.tile(GIVEN[:200], 2)
    apart, together = (label_suspicion(X, y, groups=groups)[:200] for groups in (None, np.arange(400) % 200))
    assert (together[IS_WRONG[:200]] > 0).mean() > 0.9 > 0.5 > (apart[IS_WRONG[:200]] > 0).mean()


def test_each_tag_is_judged():
    tags = np.column_stack([np.eye(10)[GIVEN], TRUE % 2])
    suspicions = label_suspicion(DIGITS, sparse.csr_array(tags))
    assert (np.isnan(suspicions) == (tags == 0)).all()
    assert roc_auc_score(IS_WRONG, suspicions[np.arange(400), GIVEN]) > 0.97
    assert np.mean(suspicions[TRUE % 2 == 1, 10] > 0) < 0.1


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        (np.zeros(400), None, "one class"),
        (TRUE[1:], None, "inconsistent"),
        (TRUE, np.zeros(400), "one group"),
        ([["a", "b"]] * 400, None, "MultiLabelBinarizer"),
        (np.full((400, 2), 0.5), None, "0 or 1"),
    ],
)
def test_bad_input_is_named(y, groups, message):
    with pytest.raises(ValueError, match=message):
        label_suspicion(DIGITS, y, groups=groups)

"""The estimators' docstrings are complete and true, and their examples run."""

import doctest
import inspect
import warnings
from functools import cache

import pytest
from numpydoc.docscrape import NumpyDocString
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris

import mlcore

EXPORTED = [getattr(mlcore, name) for name in mlcore.__all__]
ESTIMATORS = [value for value in EXPORTED if inspect.isclass(value) and issubclass(value, BaseEstimator)]
# The parameters that define the attributes which an example lacks. Named columns define `feature_names_in_`.
CONDITIONAL = {
    ("LDML", "signs_"): {"domain": "unconstrained"},
    ("RegularizedMetric", "signs_"): {"domain": "unconstrained", "regularizer": "frobenius"},
}

pytestmark = pytest.mark.parametrize("cls", ESTIMATORS, ids=lambda cls: cls.__name__)


@cache
def sections(cls):
    return NumpyDocString(inspect.getdoc(cls))


def run_example(cls):
    """Run the doctest, and return the last estimator of this class that it made."""
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(cls), {}, cls.__name__, None, None)
    report = []
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # an example that does not converge is a poor one
        results = doctest.DocTestRunner(verbose=False).run(example, out=report.append, clear_globs=False)
    assert results.failed == 0, "".join(report)
    assert any(step.want for step in example.examples), "The example shows no output."
    return [value for value in example.globs.values() if type(value) is cls][-1]


def test_each_parameter_is_described_with_its_default(cls):
    documented = sections(cls)["Parameters"]
    signature = inspect.signature(cls).parameters
    assert [entry.name for entry in documented] == list(signature)
    for entry in documented:
        kind, _, default = entry.type.partition(", default=")
        assert kind, entry.name
        assert default.replace('"', "'") == repr(signature[entry.name].default), entry.name
        assert " ".join(entry.desc).endswith("."), entry.name


def test_the_example_runs_and_has_the_documented_attributes(cls):
    estimator = run_example(cls)
    fitted = {name for name in vars(estimator) if name.endswith("_") and not name.startswith("_")}
    documented = {entry.name: entry for entry in sections(cls)["Attributes"]}
    assert fitted <= set(documented)
    for name, entry in documented.items():
        description = " ".join(entry.desc)
        assert entry.type and description.endswith("."), name
        if name not in fitted:
            assert "Defined only when" in description, name
            parameters = CONDITIONAL.get((cls.__name__, name), {})
            assert hasattr(refitted(estimator, parameters), name)


def refitted(estimator, parameters):
    """A fit on a few rows with named columns."""
    X, y = load_iris(return_X_y=True, as_frame=True)
    return clone(estimator).set_params(**parameters).fit(X[::10], y[::10])


def test_there_is_a_reference(cls):
    assert sections(cls)["References"][0].startswith(".. [1] ")

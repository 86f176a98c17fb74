import pytest

from tests import pinned


def test_rounding_and_timings_are_no_difference():
    metrics = pinned.read("clustering") | {"fit_seconds": {"ITML": 1.0}}
    metrics["gain"]["mean"] += 1e-4
    assert list(pinned.differences(metrics, pinned.read("clustering"))) == []


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("gain", lambda gain: gain.update(mean=gain["mean"] + 0.02)),
        ("results", dict.popitem),
        ("counts", lambda counts: counts.update(items=counts["items"] + 1)),
        ("searched", list.pop),
        ("searched", lambda searched: searched[0]["params"].update(shrinkage=0.3001)),
        ("split", list.clear),
    ],
)
def test_any_other_change_is_found(key, change):
    metrics = pinned.read("clustering")
    change(metrics[key])
    assert [where[0] for where, _, _ in pinned.differences(metrics, pinned.read("clustering"))] == [key]

"""Each sample's metrics.json with classic features, which only a deliberate change may move."""

import json
import math
from pathlib import Path

FOLDER = Path(__file__).parent
UNPINNED = ("fit_seconds", "suggestions")
EXACT = ("counts", "features", "searched", "split")
# Another processor rounds differently, so a solver may stop a step sooner and a near tie may fall the other way.
TOLERANCE = {"abs_tol": 0.005, "rel_tol": 0.005}
# A network's training magnifies that rounding, until its figures vary as they would by seed.
NETWORK = "ModernNCA"
NETWORK_TOLERANCE = {"RMSE": 0.08, "balanced_accuracy": 0.025}
FOLLOWING_THE_NETWORK = ("gain", "nested_gain", "gain_over_trivial", "job", "deployed", "verdict", "notes")


def read(application):
    return json.loads((FOLDER / f"{application}.json").read_bytes())


def write(metrics):
    """A line a key, for short diffs."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in metrics.items() if key not in UNPINNED]
    (FOLDER / f"{metrics['application']}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def differences(metrics, pinned):
    """Yield (where, found, expected) for each departure from the pinned metrics."""
    found, expected = _comparable(metrics), _comparable(pinned)
    if NETWORK in found["results"] and NETWORK in expected["results"]:
        figures = [own["results"][NETWORK][pinned["measure"]] for own in (found, expected)]
        if not math.isclose(*figures, rel_tol=NETWORK_TOLERANCE[pinned["measure"]]):
            yield ("results", NETWORK), *figures
        found, expected = _without_network(found), _without_network(expected)
    yield from _differences(found, expected, ())


def _without_network(metrics):
    kept = {key: value for key, value in metrics.items() if key not in FOLLOWING_THE_NETWORK}
    return kept | {key: kept[key] | {NETWORK: None} for key in ("results", "validation")}


def _comparable(metrics):
    """Without the timings, the sentences, which quote rounded figures, and what is counted against a threshold."""
    kept = {key: value for key, value in metrics.items() if key not in UNPINNED}
    kept["counts"] = {name: count for name, count in metrics["counts"].items() if name != "suspects"}
    if "permutation_test" in kept:  # a near tie in one shuffle moves that one's score by a whole sample
        shuffled = kept["permutation_test"]["shuffled"]
        kept["permutation_test"] = kept["permutation_test"] | {
            "shuffled": [len(shuffled), sum(shuffled) / len(shuffled)]
        }
    return kept | {"cautions": len(metrics["cautions"]), "job": metrics["job"] | {"sentence": ""}}


def _differences(found, expected, where):
    if isinstance(found, dict) and isinstance(expected, dict):
        if found.keys() != expected.keys():
            yield where, list(found), list(expected)
        for key in expected:
            if key in found:
                yield from _differences(found[key], expected[key], (*where, key))
    elif isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            yield from _differences(*pair, (*where, index))
    elif isinstance(found, float) and isinstance(expected, float) and where[0] not in EXACT:
        if not math.isclose(found, expected, **TOLERANCE):
            yield where, found, expected
    elif found != expected:
        yield where, found, expected

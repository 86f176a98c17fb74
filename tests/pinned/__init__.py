"""Each sample's metrics.json with classic features, which only a deliberate change may move."""

import json
import math
from pathlib import Path

FOLDER = Path(__file__).parent
UNPINNED = ("fit_seconds", "suggestions")
EXACT = ("counts", "features", "searched", "split")
# Another processor rounds differently, so a solver may stop a step sooner and a near tie may fall the other way.
TOLERANCE = {"abs_tol": 0.005, "rel_tol": 0.005}


def read(application):
    return json.loads((FOLDER / f"{application}.json").read_bytes())


def write(metrics):
    """A line a key, for short diffs."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in metrics.items() if key not in UNPINNED]
    (FOLDER / f"{metrics['application']}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def differences(metrics, pinned):
    """Yield (where, found, expected) for each departure from the pinned metrics."""
    yield from _differences(_comparable(metrics), _comparable(pinned), ())


def _comparable(metrics):
    """Without the timings, the sentences, which quote rounded figures, and what is counted against a threshold."""
    kept = {key: value for key, value in metrics.items() if key not in UNPINNED}
    kept["counts"] = {name: count for name, count in metrics["counts"].items() if name != "suspects"}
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

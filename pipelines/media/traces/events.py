"""A run as counts of named events. The first word of a name is its kind."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from pipelines.datasets.features import Features
from pipelines.media.counts import count_features

_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|0x[0-9a-fA-F]+|\S*[/\\]\S*|\d+""")
_COMPILER_MARKS = re.compile(r"^(IA__|__GI_+|\*)|\.(part|isra|constprop|cold)\b.*|@.*")


def count_events(runs: Sequence[dict[str, Any]]) -> Features:
    return count_features(map(_events, runs), "none of its frames has a symbol")


def _events(run: dict[str, Any]) -> dict[str, float]:
    """Calls count by their logarithm, and a frame the more the nearer it is to the crash."""
    events = {
        f"{kind} {name}": math.log1p(count)
        for kind in ("call", "edge")
        for name, count in run.get(f"{kind}s", {}).items()
        if count
    }
    frames = list(dict.fromkeys(_COMPILER_MARKS.sub("", name) for name in run.get("frames", ()) if name.strip("? ")))
    events |= {f"frame {name}": 2 / math.sqrt(depth) for depth, name in enumerate(frames, start=1)}
    events |= {
        f"stack {outer} -> {inner}": 1 / math.sqrt(d) for d, (inner, outer) in enumerate(pairwise(frames), start=1)
    }
    error = str(run.get("error", "")).partition("\n")[0]
    if events and error:
        events[f"error {error.partition(':')[0][:100]}"] = 1.0
        events[f"message {_PARTICULARS.sub('_', error[:300])}"] = 1.0
    if events and "exit_status" in run:
        events[f"status {run['exit_status']}"] = 1.0
    return events

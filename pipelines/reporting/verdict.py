"""The plain words that open a report and close a run."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Verdict(NamedTuple):
    kind: str  # "helped", "unclear" or "lost"
    first_sentence: str
    details: list[str]


def judge(metrics: Mapping[str, Any]) -> Verdict:
    method, baseline, measure, gain = (metrics[key] for key in ("method", "baseline", "measure", "gain"))
    learned, unlearned = (metrics["results"][name][measure] for name in (method, baseline))
    kind = _kind(gain)
    opening = {
        "helped": "Learning a metric helped",
        "unclear": "Learning a metric did not clearly help",
        "lost": "Learning a metric did not help, and did worse than not learning one",
    }[kind]
    first = (
        f"{opening}: on held-out data {method} scores {learned:.3f} {measure} against {unlearned:.3f} for the "
        f"unlearned {baseline} distance, a gain of {_figures(gain)}"
        + (", so no difference is shown as the interval includes zero." if kind == "unclear" else ".")
    )
    details = []
    if _kind(metrics["nested_gain"]) != kind:
        details.append(
            "The folds disagree on which methods are best: with each fold's own choice, the gain is "
            f"{_figures(metrics['nested_gain'])}."
        )
    if metrics["deployed"] == method:
        details.append(f"The saved model uses {method}, which validation ranked first.")
    else:
        details.append(f"Validation preferred the unlearned {baseline} distance, so the saved model uses it.")
    return Verdict(kind, first, details)


def _kind(gain: Mapping[str, Any]) -> str:
    low, high = gain["ci95"]
    return "helped" if low > 0 else "lost" if high < 0 else "unclear"


def _figures(gain: Mapping[str, Any]) -> str:
    low, high = gain["ci95"]
    digits = 4 if any(0 < abs(end) < 0.0005 for end in (low, high)) else 3
    return f"{gain['mean']:+.{digits}f} (95% interval {low:+.{digits}f} to {high:+.{digits}f})"

"""The plain words that open a report and close a run."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

MEASURES = {
    "precision@5": "precision@5 is the share of five suggested tags that are right, from 0 to 1",
    "accuracy": "Accuracy is the share of answers that are right, from 0 to 1",
    "top-1 accuracy": "Top-1 accuracy is the share of first answers that are right, from 0 to 1",
    "MAP": "MAP runs from 0 to 1, and is 1 when every relevant item is ranked before every other",
    "RMSE": "RMSE is the typical size of an error, in the target's own unit, so lower is better",
    "MAE": "MAE is the mean size of an error, in the target's own unit, so lower is better",
    "ARI": "ARI is 1 when the clusters agree with the truth, and 0 when they do no better than chance",
}
OUTCOMES = {"helped": "Helped", "unclear": "No clear gain", "lost": "Did worse"}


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
        f"{opening}: on held-out data {method} scores {figure(learned)} {measure} against {figure(unlearned)} for the "
        f"unlearned {baseline} distance, a gain of {gain_figures(gain)}"
        + (", so no difference is shown as the interval includes zero." if kind == "unclear" else ".")
    )
    details = []
    if _kind(metrics["nested_gain"]) != kind:
        details.append(
            "The folds disagree on which methods are best: with each fold's own choice, the gain is "
            f"{gain_figures(metrics['nested_gain'])}."
        )
    if metrics["deployed"] == method:
        details.append(f"The saved model uses {method}, which validation ranked first.")
    else:
        details.append(f"Validation preferred the unlearned {baseline} distance, so the saved model uses it.")
    return Verdict(kind, first, [*details, *_better_references(metrics), *metrics["cautions"]])


def figure(value: float) -> str:
    """Three decimals, or for errors in a target's unit as many as it takes to show three digits."""
    size = abs(value)
    return f"{value:,.0f}" if size >= 1000 else f"{value:.3f}" if size >= 0.1 or not size else f"{value:#.3g}"


def _better_references(metrics: Mapping[str, Any]) -> list[str]:
    measure, sign = metrics["measure"], 1 if metrics["higher_is_better"] else -1
    scores = {name: figures[measure] for name, figures in metrics["results"].items()}
    rivals = [name for name in scores if metrics["roles"][name] == "reference" and metrics["method"] not in name]
    best = max([metrics["method"], metrics["baseline"], *rivals], key=lambda name: sign * scores[name])
    if best not in rivals:
        return []
    return [f"{best}, which is run for comparison only, scored better than either: {figure(scores[best])} {measure}."]


def _kind(gain: Mapping[str, Any]) -> str:
    low, high = gain["ci95"]
    return "helped" if low > 0 else "lost" if high < 0 else "unclear"


def gain_figures(gain: Mapping[str, Any]) -> str:
    low, high = gain["ci95"]
    largest, smallest = max(abs(low), abs(high)) or 1, min(abs(low), abs(high)) or 1
    digits = 0 if largest >= 1000 else max(3 + (smallest < 0.0005), 1 - math.floor(math.log10(largest)))
    return f"{gain['mean']:+.{digits}f} (95% interval {low:+.{digits}f} to {high:+.{digits}f})"

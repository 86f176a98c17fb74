"""The plain words that open a report and close a run."""

import math
from typing import Literal, NamedTuple, TypeAlias

from pipelines.evaluation.metrics import Gain, Metrics, figure

Kind: TypeAlias = Literal["helped", "unclear", "lost"]
OUTCOMES = {"helped": "Helped", "unclear": "No clear gain", "lost": "Did worse"}
_OPENINGS = {
    "helped": "Learning a metric helped",
    "unclear": "Learning a metric did not clearly help",
    "lost": "Learning a metric did not help, and did worse than not learning one",
}


class Verdict(NamedTuple):
    kind: Kind
    first_sentence: str
    details: list[str]


def judge(metrics: Metrics) -> Verdict:
    method, baseline, measure = metrics["method"], metrics["baseline"], metrics["measure"]
    learned, unlearned = (metrics["results"][name][measure] for name in (method, baseline))
    kind = _kind(metrics["gain"])
    ending = ", so no difference is shown as the interval includes zero." if kind == "unclear" else "."
    first = (
        f"{_OPENINGS[kind]}: on held-out data {method} scores {figure(learned)} {measure} against {figure(unlearned)} "
        f"for the unlearned {baseline} distance, a gain of {gain_figures(metrics['gain'])}{ending}"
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


def gain_figures(gain: Gain) -> str:
    low, high = gain["ci95"]
    largest = max(abs(low), abs(high)) or 1
    smallest = min(abs(low), abs(high)) or 1
    fewest = 4 if smallest < 0.0005 else 3  # so that an end near zero shows its sign
    digits = 0 if largest >= 1000 else max(fewest, 1 - math.floor(math.log10(largest)))
    return f"{gain['mean']:+.{digits}f} (95% interval {low:+.{digits}f} to {high:+.{digits}f})"


def _better_references(metrics: Metrics) -> list[str]:
    measure = metrics["measure"]
    sign = 1 if metrics["higher_is_better"] else -1
    scores = {name: figures[measure] for name, figures in metrics["results"].items()}
    rivals = [name for name in scores if metrics["roles"][name] == "reference" and metrics["method"] not in name]
    best = max([metrics["method"], metrics["baseline"], *rivals], key=lambda name: sign * scores[name])
    if best not in rivals:
        return []
    return [f"{best}, which is run for comparison only, scored better than either: {figure(scores[best])} {measure}."]


def _kind(gain: Gain) -> Kind:
    low, high = gain["ci95"]
    if low > 0:
        return "helped"
    return "lost" if high < 0 else "unclear"

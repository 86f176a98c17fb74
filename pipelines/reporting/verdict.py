"""The plain words that open a report and close a run: the job, whether learning added to it, and what to run next."""

import math
import shlex
from typing import Literal, NamedTuple, TypeAlias

from pipelines.datasets.features import GIVEN
from pipelines.evaluation.metrics import Gain, Metrics, figure
from pipelines.io.text import counted

Kind: TypeAlias = Literal["helped", "unclear", "lost"]
OUTCOMES = {"helped": "Helped", "unclear": "No clear gain", "lost": "Did worse"}
_OPENINGS = {
    "helped": "Learning a metric helped",
    "unclear": "Learning a metric did not clearly help",
    "lost": "Learning a metric did not help, and did worse than not learning one",
}


class Verdict(NamedTuple):
    kind: Kind
    job: str  # how good the saved model is
    warning: str  # if that is no better than the trivial answer
    learning: str
    details: list[str]

    @property
    def opening(self) -> list[str]:
        return list(filter(None, (self.job, self.warning, self.learning)))


def judge(metrics: Metrics) -> Verdict:
    if not metrics["results"]:
        job_done = f"The saved model uses the unlearned {metrics['deployed']} distance."
        return Verdict("unclear", job_done, "", "Nothing was learned, and nothing was tested.", metrics["cautions"])
    method, baseline, measure = metrics["method"], metrics["baseline"], metrics["measure"]
    learned, unlearned = (metrics["results"][name][measure] for name in (method, baseline))
    kind, details = _kind(metrics["gain"]), []
    doubt = _doubt(metrics) if kind == "helped" else ""
    if doubt:
        kind, ending = "unclear", f", but {doubt}."
    elif kind == "unclear":
        ending = ", so no difference is shown as the interval includes zero."
    else:
        ending = "."
    learning = (
        f"{_OPENINGS[kind]}: on held-out data {method} scores {figure(learned)} {measure.replace('_', ' ')} "
        f"against {figure(unlearned)} for the unlearned {baseline} distance, "
        f"a gain of {gain_figures(metrics['gain'])}{ending}"
    )
    if method == baseline:
        learning = "No metric could be learned from this data."
    if not doubt and _kind(metrics["nested_gain"]) != kind:
        details.append(
            "The folds disagree on which methods are best: with each fold's own choice, the gain is "
            f"{gain_figures(metrics['nested_gain'])}."
        )
    if method == baseline:
        details.append(f"The saved model uses the unlearned {baseline} distance.")
    elif metrics["deployed"] == method:
        details.append(f"The saved model uses {method}, which validation ranked first.")
    else:
        details.append(f"Validation preferred the unlearned {baseline} distance, so the saved model uses it.")
    details += [*_fallbacks(metrics), *_better_references(metrics), *metrics["cautions"]]

    job = metrics.get("job")  # the figures of the first release have none
    if job and _kind(job["advantage"]) != "helped":
        how = "does worse than" if _kind(job["advantage"]) == "lost" else "is not clearly better than"
        warning = f"Caution: the saved model {how} that trivial answer, so do not rely on it."
    else:
        warning = ""
    return Verdict(kind, job["sentence"] if job else "", warning, learning, details)


def next_command(metrics: Metrics, model: str) -> str:
    """How to put the model in the folder `model` to work."""
    embeddings = " --embeddings THEIR_VECTORS" if metrics["features"] == GIVEN else ""
    module = f"pipelines.{metrics['application']}"
    return f"luigi --module {module} Predict --model {shlex.quote(model)} --items NEW_ITEMS{embeddings}"


def review_line(metrics: Metrics) -> str:
    """What the review page holds."""
    counts = metrics["counts"]
    items, labels = counted(counts["suggested_for"], "item"), counted(counts["suspects"], "label")
    return f"suggestions for {items}, and {labels} that others dispute"


def gain_figures(gain: Gain) -> str:
    low, high = gain["ci95"]
    largest = max(abs(low), abs(high)) or 1
    smallest = min(abs(low), abs(high)) or 1
    fewest = 4 if smallest < 0.0005 else 3  # so that an end near zero shows its sign
    digits = 0 if largest >= 1000 else max(fewest, 1 - math.floor(math.log10(largest)))
    return f"{gain['mean']:+.{digits}f} (95% interval {low:+.{digits}f} to {high:+.{digits}f})"


def _doubt(metrics: Metrics) -> str:
    """Why a gain whose interval lies above zero may still not be learning's, if there is a reason."""
    method, counts = metrics["method"], metrics["counts"]
    if counts.get("folds_that_learned_nothing") == counts["folds"]:
        return f"{method} learned nothing, so only its scaling of the features can be the cause"
    doubts: dict[str, Gain | None] = {
        f"{method} does not clearly beat the trivial answer: its gain over that": metrics.get("gain_over_trivial"),
        "mismatched queries gain too, as the gallery was pulled together: the gain beyond theirs": metrics.get(
            "controlled_gain"
        ),
        "the folds disagree on which methods are best: with each fold's own choice, the gain": metrics["nested_gain"],
    }
    for reason, gain in doubts.items():
        if gain and _kind(gain) != "helped":
            return f"{reason} is {gain_figures(gain)}"
    return ""


def _fallbacks(metrics: Metrics) -> list[str]:
    n_fallbacks, n_folds = metrics["counts"].get("folds_that_learned_nothing"), metrics["counts"]["folds"]
    if not n_fallbacks:
        return []
    method = metrics["method"]
    return [f"{method} learned nothing in {n_fallbacks} of {n_folds} folds, and fell back to the unlearned distance."]


def _better_references(metrics: Metrics) -> list[str]:
    measure = metrics["measure"]
    sign = 1 if metrics["higher_is_better"] else -1
    scores = {name: figures[measure] for name, figures in metrics["results"].items()}
    rivals = [name for name in scores if metrics["roles"][name] == "reference" and metrics["method"] not in name]
    best = max([metrics["method"], metrics["baseline"], *rivals], key=lambda name: sign * scores[name])
    if best not in rivals:
        return []
    scored = f"{figure(scores[best])} {measure.replace('_', ' ')}"
    return [f"{best}, which is run for comparison only, scored better than either: {scored}."]


def _kind(gain: Gain) -> Kind:
    low, high = gain["ci95"]
    if low > 0:
        return "helped"
    return "lost" if high < 0 else "unclear"

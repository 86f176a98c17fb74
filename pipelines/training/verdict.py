"""The plain words that open a report and close a run: the job, whether learning added to it, and what to run next."""

import math
import shlex
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from pipelines.datasets.features import GIVEN
from pipelines.io.text import counted
from pipelines.training.metrics import TUNED_METHOD, Gain, Metrics, figure

Kind: TypeAlias = Literal["helped", "unclear", "lost"]
OUTCOMES = {"helped": "Helped", "unclear": "No clear gain", "lost": "Did worse"}
_OPENINGS = {
    "helped": "Learning a metric helped",
    "unclear": "Learning a metric made no clear difference",
    "lost": "Learning a metric did worse than not learning one",
}
_OPENINGS_OF_TUNING = {
    "helped": "Tuning the network helped",
    "unclear": "Tuning the network made no clear difference",
    "lost": "Tuning the network did worse than leaving it",
}

_DISAGREEMENT = "The folds disagree on which methods are best. With each fold's own choice, the gain is"
_PULLED_TOGETHER = "The metric pulls the gallery together, so mismatched queries gain too. The gain beyond theirs is"


class Verdict(NamedTuple):
    kind: Kind
    job: str  # how good the saved model is
    warning: str  # if that is no better than the trivial answer
    learning: str
    details: list[str]
    evidence: str = ""  # the gain and its interval, which only the report gives

    @property
    def opening(self) -> list[str]:
        return list(filter(None, (self.job, self.warning, self.learning)))


def judge(metrics: Metrics) -> Verdict:
    if "basis" in metrics:
        return Verdict("unclear", metrics["basis"], "", "Nothing could be measured.", metrics["cautions"])
    if not metrics["results"]:
        job_done = f"The saved model uses the unlearned {metrics['deployed']} distance."
        return Verdict("unclear", job_done, "", "Nothing was learned, and nothing was tested.", metrics["cautions"])
    method, baseline, measure = metrics["method"], metrics["baseline"], metrics["measure"]
    learned, unlearned = (figure(metrics["results"][name][measure]) for name in (method, baseline))
    kind = _kind(metrics["gain"])
    doubt = _doubt(metrics) if kind == "helped" else ""
    if doubt:
        kind = "unclear"
    opening = (_OPENINGS_OF_TUNING if method == TUNED_METHOD else _OPENINGS)[kind]
    learning = f"{opening} ({measure.replace('_', ' ')} {learned}, and {unlearned} without)."
    compared = f"{_of_learned(method)} over {_named(baseline)}"
    evidence = f"On held-out data, the gain of {compared} is {gain_figures(metrics['gain'])}."
    if not doubt and _kind(metrics["nested_gain"]) != kind:
        evidence += f" {_DISAGREEMENT} {gain_figures(metrics['nested_gain'])}."
    if method == baseline:
        learning, evidence = "No metric could be learned from this data.", ""
    details = [doubt, _what_is_saved(metrics), *_fallbacks(metrics), *_better_references(metrics), *metrics["cautions"]]
    job = metrics["job"]["sentence"] if "job" in metrics else ""  # the figures of the first release have none
    return Verdict(kind, job, _warning(metrics), learning, list(filter(None, details)), evidence)


def _named(baseline: str) -> str:
    return "a linear probe" if baseline == "Linear probe" else f"the unlearned {baseline} distance"


def _of_learned(method: str) -> str:
    return "the tuned network" if method == TUNED_METHOD else method


def _what_is_saved(metrics: Metrics) -> str:
    method, baseline = metrics["method"], metrics["baseline"]
    if method == baseline:
        return f"The saved model uses {_named(baseline)}."
    if metrics["deployed"] == method:
        return f"The saved model uses {_of_learned(method)}."
    return f"Validation preferred {_named(baseline)}, so the saved model uses it."


def _warning(metrics: Metrics) -> str:
    kind = _kind(metrics["job"]["advantage"]) if "job" in metrics else "helped"
    if kind == "helped":
        return ""
    how = "does worse than" if kind == "lost" else "is not clearly better than"
    return f"Caution: the saved model {how} that trivial answer, so do not rely on it."


def next_command(metrics: Metrics, model: str) -> str:
    """Return the command that asks the model in the folder `model` about new items."""
    embeddings = " --embeddings THEIR_VECTORS" if metrics["features"] == GIVEN else ""
    module = f"pipelines.{metrics['application']}"
    if metrics["counts"].get("suggested_for") == metrics["counts"]["items"] == 0:  # it knows no label to answer with
        return f"python -m pipelines.serve {shlex.quote(str(Path(model).parent))}"
    if "search" in metrics:
        return f"luigi --module {module} Search --model {shlex.quote(model)} --query {shlex.quote(metrics['search'])}"
    return f"luigi --module {module} Predict --model {shlex.quote(model)} --items NEW_ITEMS{embeddings}"


def review_line(metrics: Metrics) -> str:
    """Say what the review holds."""
    counts = metrics["counts"]
    items, labels = counted(counts["suggested_for"], "item"), counted(counts["suspects"], "label")
    found = [f"suggestions for {items}"] if counts["suggested_for"] else []
    found += [f"{labels} that may be wrong"] if counts["suspects"] else []
    return ", and ".join(found) or "no suggestions, and no label that looks wrong"


def gain_figures(gain: Gain) -> str:
    low, high = gain["ci95"]
    largest = max(abs(low), abs(high)) or 1
    smallest = min(abs(low), abs(high)) or 1
    fewest = 4 if smallest < 0.0005 else 3  # so that an end near zero shows its sign
    digits = 0 if largest >= 1000 else max(fewest, 1 - math.floor(math.log10(largest)))
    return f"{gain['mean']:+.{digits}f} (95% interval {low:+.{digits}f} to {high:+.{digits}f})"


def _doubt(metrics: Metrics) -> str:
    """Return any reason why a gain whose interval lies above zero may still not come from learning."""
    method, counts = metrics["method"], metrics["counts"]
    if counts.get("folds_that_learned_nothing") == counts["folds"]:
        return f"{method} learned nothing, so any gain comes from its scaling of the features."
    doubts: dict[str, Gain | None] = {
        f"{method} does not clearly beat the trivial answer. Its gain over that is": metrics.get("gain_over_trivial"),
        _PULLED_TOGETHER: metrics.get("controlled_gain"),
        _DISAGREEMENT: metrics["nested_gain"],
    }
    for reason, gain in doubts.items():
        if gain and _kind(gain) != "helped":
            return f"{reason} {gain_figures(gain)}."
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
    return [f"{best} scored better than either ({scored}). It is run for comparison only."]


def _kind(gain: Gain) -> Kind:
    low, high = gain["ci95"]
    if low > 0:
        return "helped"
    return "lost" if high < 0 else "unclear"

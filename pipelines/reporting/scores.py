"""A saved model's figures on new items, in sentences."""

from pipelines.model.scores import Scores
from pipelines.training.metrics import figure

_VERDICTS = {
    "better": "The model is clearly better than the earlier one",
    "worse": "The model is clearly worse than the earlier one",
    "unclear": "No difference from the earlier model is shown",
}


def describe_scores(scores: Scores) -> list[str]:
    counts, measure, (low, high) = scores["counts"], scores["measure"], scores["ci95"]
    others = [f"{name} {figure(value)}" for name, value in scores["results"].items() if name != measure]
    lines = [
        f"{counts['scored']:,} items scored, {counts['trained_on']:,} left out as trained on, "
        f"{counts['skipped']:,} skipped.",
        "; ".join([f"{measure} {figure(scores['results'][measure])} (95% interval {low:.3g} to {high:.3g})", *others]),
    ]
    if "gain" in scores:
        gain, (low, high) = scores["gain"]["mean"], scores["gain"]["ci95"]
        lines.append(
            f"{_VERDICTS[scores['verdict']]}: that has {measure} {figure(scores['against'][measure])}, so the gain is "
            f"{gain:+.3g} (95% interval {low:+.3g} to {high:+.3g})."
        )
    return lines + scores["notes"]

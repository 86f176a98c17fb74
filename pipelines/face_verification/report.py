"""The report on verifying faces."""

import numpy as np
import scipy

from pipelines.model.calibration import reliability
from pipelines.problems.verification import Verification, true_accept_rates
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip
from pipelines.reporting.plots import calibration_plot
from pipelines.reporting.report import Report
from pipelines.reporting.sections import figures_table, protocol, results_section

_COLUMNS = {
    "Accuracy": "accuracy",
    "AUC": "AUC",
    "Equal error rate": "EER",
    "True accepts at 1% false": "TAR@1%FAR",
    "at 0.1% false": "TAR@0.1%FAR",
}
_PEOPLE_COLUMNS = {
    "Recognised from one example": "one_shot_accuracy",
    "Half known: named rightly": "known_named",
    "Half known: strangers rejected": "strangers_rejected",
    "Named when 1% of strangers are": "named@1%strangers",
    "Clustering (adjusted Rand index)": "clustering_ARI",
}
_FALSE_ACCEPT_RATES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1]
_PAIRS_SHOWN = 6
_ON_DESCRIPTORS = (
    "Descriptors are reduced to their leading principal directions. Learned methods start from these, whitened and of "
    "unit length, and compare by cosine."
)
_ON_A_NETWORK = (
    "Euclidean is the face network alone. Learned methods start from all the directions of its vectors, whatever "
    "n_directions says, partly whitened and of unit length, and compare by cosine."
)


def face_report(report: Report[Verification]) -> list[Section]:
    from pipelines.encoders.faces.finding import LARGEST_CROP

    counts = report.metrics["counts"]
    text = (
        f"{counts['tested_matches']:,} matching and {counts['tested_mismatches']:,} different pairs, of people who "
        "were not trained on. Accuracy is at a probability of a half. This is not fit for access control."
    )
    if counts["tested_mismatches"] < 3000:
        text += " With so few different pairs, the figure at 0.1% rests on one or two."
    return [
        results_section(report, text, _COLUMNS),
        _curves(report),
        _hardest(report, "Hardest matching pairs", same=True),
        _hardest(report, "Hardest different pairs", same=False),
        _naming(report),
        _recognition(report),
        protocol(
            report,
            f"With --faces auto, a picture of at most {LARGEST_CROP} pixels a side is taken as a crop. In a larger one "
            "the face is found, levelled and cut out.",
            _ON_A_NETWORK if report.examples.recipe.keys() & {"network", "aligner"} else _ON_DESCRIPTORS,
            "Every method's probabilities are calibrated on validation pairs, as if matching and different pairs were "
            "equally common.",
        ),
    ]


def _curves(report: Report[Verification]) -> Section:
    roc = method_curves(
        _FALSE_ACCEPT_RATES,
        {name: true_accept_rates(report.results(name), _FALSE_ACCEPT_RATES) for name in report.methods},
        report.metrics["roles"],
        x_label="False accepts",
        y_label="True accepts",
        caption="ROC on held-out pairs.",
        logarithmic=True,
    )
    same, chances = report.results().same, scipy.special.expit(report.results().odds)
    weights = np.where(same, 1 / same.sum(), 1 / (~same).sum())
    calibration = calibration_plot(reliability(chances, same, weights, 10), "a match")
    return Section("ROC and calibration", parts=[Charts([roc, calibration])])


def _hardest(report: Report[Verification], title: str, *, same: bool) -> Section:
    results = report.results()
    pairs = np.flatnonzero(results.same == same)
    confidence = results.odds[pairs] if same else -results.odds[pairs]
    cards = []
    for pair in pairs[np.argsort(confidence, kind="stable")[:_PAIRS_SHOWN]]:
        pictures = report.pictures([results.rows[pair], results.others[pair]])
        strip = Strip(" and ".join(picture.name for picture in pictures), pictures=pictures)
        cards.append(Card(f"Chance of a match: {scipy.special.expit(results.odds[pair]):.1%}", [strip]))
    return Section(title, f"Those that {report.method} is most wrong about, or least sure of.", [Cards(cards)])


def _naming(report: Report[Verification]) -> Section:
    figures = report.evaluation.findings["naming"]
    if not figures:
        return Section("Naming", "The faces are too few to check a name's probability, which rests on pairs alone.")
    text = (
        f"The saved model's method, {report.metrics['deployed']}, was fitted again without some people and without "
        f"some photos of the others. It named {figures['known_named']:.0%} of those photos rightly, and called "
        f"{figures['strangers_unnamed']:.0%} of the strangers' faces unknown. An answer's score is the probability "
        f"that it is right, where {figures['rate']:.0%} of the faces are strangers' (--unknown-rate)."
    )
    return Section("Naming", text, [Charts([calibration_plot(figures["reliability"], "the right answer")])])


def _recognition(report: Report[Verification]) -> Section:
    text = (
        f"Among a test fold's people, about {report.results().n_people.mean():.0f}. Each is known by one photo, and "
        "their other photos are to be named; then only half of them are known, and the rest should be called unknown. "
        "Clustering merges faces by average linkage, without knowing how many people there are; 1 is perfect."
    )
    return Section("Recognition and clustering", text, [figures_table(report, _PEOPLE_COLUMNS)])

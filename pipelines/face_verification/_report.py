"""The sections of the face report."""

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_curve

from pipelines.face_verification._experiment import FaceExperiment
from pipelines.face_verification._verifier import STRANGERS_TURNED_AWAY
from pipelines.media.faces.finder import LARGEST_CROP
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Card, Cards, Chart, Charts, Section, Strip
from pipelines.reporting.plots import calibration_plot
from pipelines.reporting.sections import ReportSections
from pipelines.study.novelty import reliability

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
    "Clustering (adjusted Rand index)": "clustering_ARI",
}
_PAIRS_SHOWN = 6


class FaceReport(ReportSections[FaceExperiment]):
    def sections(self) -> list[Section]:
        counts, outcome = self.metrics["counts"], self.evaluation.outcomes[self.method]
        text = (
            f"{counts['tested_matches']:,} matching and {counts['tested_mismatches']:,} different pairs, of people who "
            "were not trained on. Accuracy is at a probability of a half. This is not fit for access control."
            + " With so few different pairs, the figure at 0.1% rests on one or two."
            * (counts["tested_mismatches"] < 3000)
        )
        same = outcome["same"]
        weights = np.where(same, 1 / same.sum(), 1 / (~same).sum())
        charts = [self._roc(), calibration_plot(reliability(expit(outcome["odds"]), same, weights, 10), "a match")]
        people = (
            f"Among a test fold's people, about {outcome['people'].mean():.0f}. Each is known by one photo, and their "
            "other photos are to be named; then only half of them are known, and the rest should be called unknown. "
            "Clustering merges faces by average linkage, without knowing how many people there are; 1 is perfect. "
            "Against the people who were trained on, "
            f"{self.metrics['results'][self.method]['unknown_to_trained']:.0%} of "
            f"these strangers' photos are called unknown, where {STRANGERS_TURNED_AWAY:.0%} is the aim."
        )
        lines = [
            f"With --faces auto, a picture of at most {LARGEST_CROP} pixels a side is taken as a crop. In a larger one "
            "the face is found, its eyes are levelled, and it is cut out as the crops are.",
            "Descriptors are reduced to their leading principal directions. Learned methods start from these, whitened "
            "and of unit length, and compare by cosine. Every method's probabilities are calibrated on validation "
            "pairs, as if matching and different pairs were equally common.",
        ]
        return [
            self.results(text, _COLUMNS),
            Section("ROC and calibration", parts=[Charts(charts)]),
            *self._hardest(),
            Section(
                "Recognition and clustering", people, [self.figures_table(self.metrics["results"], _PEOPLE_COLUMNS)]
            ),
            self.protocol(lines),
        ]

    def _roc(self) -> Chart:
        rates, curves = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1], {}
        for method, outcome in self.evaluation.outcomes.items():
            false_accepts, true_accepts, _ = roc_curve(outcome["same"], outcome["odds"], drop_intermediate=False)
            curves[method] = [true_accepts[false_accepts <= rate].max() for rate in rates]
        labels = {"x_label": "False accepts", "y_label": "True accepts", "caption": "ROC on held-out pairs."}
        return method_curves(rates, curves, self.metrics["roles"], logarithmic=True, **labels)

    def _hardest(self) -> list[Section]:
        outcome, sections = self.evaluation.outcomes[self.method], []
        for same, title in ((True, "Hardest matching pairs"), (False, "Hardest different pairs")):
            places = np.flatnonzero(outcome["same"] == same)
            cards = []
            for place in places[np.argsort(outcome["odds"][places] * (1 if same else -1), kind="stable")][
                :_PAIRS_SHOWN
            ]:
                pictures = self.pictures([outcome["row"][place], outcome["other"][place]])
                strip = Strip(" and ".join(picture.name for picture in pictures), pictures=pictures)
                cards.append(Card(f"Chance of a match: {expit(outcome['odds'][place]):.1%}", [strip]))
            sections.append(
                Section(title, f"Those that {self.method} is most wrong about, or least sure of.", [Cards(cards)])
            )
        return sections

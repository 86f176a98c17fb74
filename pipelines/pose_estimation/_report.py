"""The sections of the pose report."""

import numpy as np

from pipelines.pose_estimation._experiment import PoseExperiment
from pipelines.reporting.hashing import HASHING, hashing_curve
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip
from pipelines.reporting.plots import bars
from pipelines.reporting.sections import ReportSections
from pipelines.reporting.verdict import figure
from pipelines.study.nearest import large_gallery_notes
from pipelines.study.smoother import N_NEIGHBORS

_COLUMNS = {
    "MAE": "MAE",
    "MAE with hashing": "hashed_MAE",
    "Share searched": "share_searched",
    "Interval coverage": "coverage",
    "Interval width": "interval_width",
}
_QUERIES_SHOWN = 4
_JOINTS_SHOWN = 20


class PoseReport(ReportSections[PoseExperiment]):
    def sections(self) -> list[Section]:
        text = (
            "MAE is the mean absolute error of a pose's numbers, in their own unit; lower is better. Mean always "
            "answers with the average pose."
        )
        if self.experiment.dataset.about.get("rendered"):
            text += " These images are not photographs: the project rendered them, from joint angles drawn at random."
        names, errors = (
            self.experiment.dataset.about["labels"],
            np.abs(self.evaluation.outcomes[self.method]["errors"]).mean(axis=0),
        )
        worst = np.argsort(-errors, kind="stable")[:_JOINTS_SHOWN]
        by_joint = bars(
            [names[place] for place in worst],
            errors[worst],
            "MAE",
            f"The error of each number of the pose, under {self.method}.",
        )
        lines = [
            "Each training image is paired with those nearest to it in pose and in looks, and the metric is "
            "drawn towards the Euclidean distance between their poses.",
            f"Under every distance, the estimate is the Gaussian-weighted mean pose of the {N_NEIGHBORS} nearest "
            "training images (with hashing, of 10), at the bandwidth with the least leave-one-out error.",
            *large_gallery_notes(len(self.experiment.ids)),
        ]
        return [
            self.results(text, _COLUMNS),
            Section(
                "Learned and Euclidean hashing",
                HASHING,
                [Charts([hashing_curve(self.evaluation, "hashed", "MAE"), by_joint])],
            ),
            self._queries(),
            self.protocol(lines),
        ]

    def _queries(self) -> Section:
        rows, cards = self.evaluation.rows, []
        for place in np.random.default_rng(self.metrics["seed"]).permutation(len(rows))[:_QUERIES_SHOWN]:
            strips = [Strip("", pictures=self.pictures([rows[place]]))]
            for moment, (method, outcome) in zip(("Before", "After"), self.before_and_after.items(), strict=True):
                strips.append(
                    Strip(
                        f"{moment} ({method}): error {figure(outcome['score'][place])}",
                        pictures=self.pictures(outcome["nearest"][place]),
                    )
                )
            cards.append(Card(self.experiment.ids[rows[place]], strips))
        return Section(
            "Sample queries", "Held-out images, drawn at random, with their nearest training images.", [Cards(cards)]
        )

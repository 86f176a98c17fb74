"""The sections of the clustering report."""

from collections.abc import Iterator

import numpy as np

from pipelines.clustering._experiment import FEWEST_TO_SCORE_ALONE, ClusterExperiment
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Chart, Charts, Section
from pipelines.reporting.plots import class_map
from pipelines.reporting.sections import ReportSections
from pipelines.study.reduction import standardising

_COLUMNS = {"ARI": "ARI", "Pair precision": "pair_precision", "Pair recall": "pair_recall"}


class ClusterReport(ReportSections[ClusterExperiment]):
    def sections(self) -> list[Section]:
        truth = "labels" if self.experiment.classes else "held-out pairs"
        text = (
            f"ARI, the adjusted Rand index, is 1 when the clusters agree with the {truth} and 0 by chance. It is "
            "measured on rows that no training constraint mentions."
            " Pair precision is the share of pairs put together that belong together; pair recall the reverse."
        )
        curve = self.metrics["curve"]
        chart = method_curves(
            curve["values"],
            {
                method: [np.nan if score is None else score for score in scores]
                for method, scores in curve["results"].items()
            },
            self.metrics["roles"],
            x_label="Number of constraints",
            y_label="ARI",
            caption="ARI by the number of pairs learned from, over the first folds. A gap means too few to fit.",
            logarithmic=True,
        )
        source = (
            "The given pairs are the constraints, and any labels only choose and judge."
            if self.experiment.links
            else "The constraints are pairs drawn from the training rows' labels."
        )
        lines = [
            source,
            "Clusters are formed from the training rows and those of which nothing is known. Held-out rows then "
            "join the nearest. Every distance gets the same k-means; MPCK-means has its own.",
            f"With fewer than {FEWEST_TO_SCORE_ALONE} held-out rows in a fold, their pairs with labelled training "
            "rows count too."
            if self.experiment.classes
            else (
                "Without labels the index is computed on the held-out rows' own pairs, so it depends on how those "
                "were picked."
            ),
        ]
        return [
            self.results(text, _COLUMNS),
            Section("More constraints", parts=[Charts([chart])]),
            Section("The clusters", parts=[Charts(list(self._maps()))]),
            self.protocol(lines),
        ]

    def _maps(self) -> Iterator[Chart]:
        values = self.experiment.vectors
        for method in self.before_and_after:
            if fitted := self.first_fit(method):
                own, held_out = fitted[0], ~np.isin(np.arange(len(values)), fitted[1])
                X = own.encoding.apply(values)
                points = own.space.embed(X) if own.space.embeds else standardising(X).apply(X)
                yield class_map(
                    points,
                    own.assign(values),
                    held_out,
                    [f"cluster {place + 1}" for place in range(len(own.centres))],
                    method,
                )

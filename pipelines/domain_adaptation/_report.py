"""The sections of the domain adaptation report."""

import numpy as np

from pipelines.domain_adaptation._adapter import N_BEST
from pipelines.domain_adaptation._experiment import AdaptationExperiment
from pipelines.reporting.charts import COLOURS, drawing
from pipelines.reporting.parts import Chart, Charts, Section
from pipelines.reporting.plots import confusion_matrix
from pipelines.reporting.sections import ReportSections


class AdaptationReport(ReportSections[AdaptationExperiment]):
    def sections(self) -> list[Section]:
        counts, aligned = self.metrics["counts"], self.experiment.dataset.about["aligned"]
        text = (
            f"Accuracy on held-out target items, with {counts['source']:,} source items and about "
            f"{len(self.split.folds[0].train):,} labelled target items to learn from. Target only uses those labels "
            "alone. "
            + (
                "Source only and Pooled compare the domains as they are. ITML is a symmetric metric, learned on both."
                if aligned
                else "The domains have different features, so only a transform can compare them."
            )
        )
        truth, predicted = (
            self.experiment.codes[self.evaluation.rows],
            self.evaluation.outcomes[self.method]["predicted"],
        )
        charts = Charts([self._trials(), confusion_matrix(truth, predicted, self.experiment.classes, self.method)])
        scaling = (
            "replaced by the square roots of each row's shares" if self.experiment.source[0].roots else "standardised"
        )
        lines = [
            f"For every method, the source's features are {scaling}; the target's follow the same rule. Each domain is "
            "centred on its own training and unlabelled items, and rows are scaled to unit length.",
            f"A class scores the mean similarity of its {N_BEST} most similar items, weighted by rank and averaged "
            "over the domains in use. A transform gives the similarity across domains, and the cosine that within the "
            "target.",
        ]
        return [
            self.results(text, {"Accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy"}),
            Section("Trials and classes", parts=[charts]),
            self._unlabelled_classes(),
            self.protocol(lines),
        ]

    def _trials(self) -> Chart:
        ends, outcomes = np.cumsum([len(fold.test) for fold in self.split.folds])[:-1], self.evaluation.outcomes
        with drawing("Each dot is one trial or fold, and the bar their mean.", "Accuracy", "") as (axes, chart):
            for place, outcome in enumerate(outcomes.values()):
                own = [part.mean() for part in np.split(outcome["score"], ends)]
                axes.scatter(own, [place] * len(own), 16, COLOURS[0], alpha=0.6, linewidths=0)
                axes.scatter(np.mean(own), place, 250, COLOURS[1], marker="|")
            axes.set_yticks(range(len(outcomes)), [name.replace(" (", "\n(") for name in outcomes], fontsize=9)
            axes.set_ylim(len(outcomes) - 0.5, -0.5)
        return chart

    def _unlabelled_classes(self) -> Section:
        title = "Classes with no target label"
        if (chance := self.metrics.get("unlabelled_class_chance")) is None:
            return Section(title, "This could not be measured: it takes four classes that both domains have labels of.")
        text = (
            "Does the transform carry over to classes that are labelled in the source alone? Half the classes' target "
            "labels are hidden, in turns, and their target items classified. Among those classes, guessing scores "
            f"{chance:.2f}. Among all classes, they compete with the ones that kept their labels."
        )
        columns = {
            "Among those classes": "unlabelled_class_accuracy",
            "Among all": "unlabelled_class_accuracy_among_all",
        }
        return Section(title, text, [self.figures_table(self.metrics["results"], columns)])

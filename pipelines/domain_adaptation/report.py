"""The report on domain adaptation."""

import numpy as np

from pipelines.domain_adaptation.classifier import N_BEST
from pipelines.domain_adaptation.reading import source_columns
from pipelines.domain_adaptation.scaling import DomainScaling
from pipelines.problems.classification import Classification
from pipelines.problems.classification.report import ACCURACIES, confusions
from pipelines.reporting.charts import COLOURS, drawing
from pipelines.reporting.parts import Chart, Charts, Section
from pipelines.reporting.report import Report
from pipelines.reporting.sections import figures_table, protocol, results_section


def adaptation_report(report: Report[Classification]) -> list[Section]:
    text = (
        f"Accuracy on held-out target items, with {report.metrics['counts']['source']:,} source items and about "
        f"{len(report.first_fold.train):,} labelled target items to learn from. Target only uses those labels alone. "
    )
    if source_columns(report.examples.dataset) is None:
        text += "Source only and Pooled compare the domains as they are. ITML is a symmetric metric, learned on both."
    else:
        text += "The domains have different features, so only a transform can compare them."
    roots = report.spaces[report.metrics["baseline"]].step(DomainScaling).roots
    scaling = "replaced by the square roots of each row's shares" if roots else "standardised"
    return [
        results_section(report, text, ACCURACIES),
        Section("Trials and classes", parts=[Charts([_trials(report), confusions(report)])]),
        _unlabelled_classes(report),
        protocol(
            report,
            f"For every method, the target's features are {scaling}; the source's follow the same rule. Each domain is "
            "centred on its own training and unlabelled items, and rows are scaled to unit length.",
            f"A class scores the mean similarity of its {N_BEST} most similar items, weighted by rank and averaged "
            "over the domains in use. A transform gives the similarity across domains, and the cosine that within the "
            "target.",
        ),
    ]


def _trials(report: Report[Classification]) -> Chart:
    methods = report.methods
    ends = np.cumsum([len(fold.test) for fold in report.experiment.split.folds])[:-1]
    with drawing("Each dot is one trial or fold, and the bar their mean.", "Accuracy", "") as (axes, chart):
        for level, method in enumerate(methods):
            accuracies = [trial.mean() for trial in np.split(report.results(method).score, ends)]
            axes.scatter(accuracies, [level] * len(accuracies), 16, COLOURS[0], alpha=0.6, linewidths=0)
            axes.scatter(np.mean(accuracies), level, 250, COLOURS[1], marker="|")
        axes.set_yticks(range(len(methods)), [name.replace(" (", "\n(") for name in methods], fontsize=9)
        axes.set_ylim(len(methods) - 0.5, -0.5)
    return chart


def _unlabelled_classes(report: Report[Classification]) -> Section:
    title, chance = "Classes with no target label", report.evaluation.findings.get("unlabelled_class_chance")
    if chance is None:
        return Section(
            title, "This could not be measured: it takes four classes that both domains have labels of, and no --tune."
        )
    text = (
        "Does the transform carry over to classes that are labelled in the source alone? Half the classes' target "
        "labels are hidden, in turns, and their target items classified. Among those classes, guessing scores "
        f"{chance:.2f}. Among all classes, they compete with the ones that kept their labels."
    )
    columns = {"Among those classes": "unlabelled_class_accuracy", "Among all": "unlabelled_class_accuracy_among_all"}
    return Section(title, text, [figures_table(report, columns)])

"""The report on classifying a table's rows."""

from dataclasses import dataclass, replace

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.problems.classification import Classification
from pipelines.problems.classification.cases import MOST_COLUMNS_PROBED, CaseClassifier
from pipelines.problems.classification.classifiers import FitClassifier
from pipelines.problems.classification.measures import ClassResults, log_loss
from pipelines.problems.classification.report import by_class_section
from pipelines.problems.classification.study import Study
from pipelines.reporting.charts import short
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip, Table
from pipelines.reporting.plots import bars
from pipelines.reporting.report import Report
from pipelines.reporting.sections import protocol, results_section
from pipelines.training.experiment import Evaluation, Experiment

_COLUMNS = {"Balanced accuracy": "balanced_accuracy", "Accuracy": "accuracy", "AUC": "AUC", "Log loss": "log_loss"}
_THRESHOLDS = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
_EXAMPLES_SHOWN = 4
_CLASSES_NAMED = 5
_COLUMNS_SHOWN = 15
_ROWS_SHUFFLED = 400


@dataclass(frozen=True, kw_only=True)
class ColumnsThatMatter(Study):
    """Observes how much the log loss rises in each fold when one column is shuffled."""

    def observe(self, classifier: CaseClassifier, test: Subset, results: ClassResults) -> dict[str, np.ndarray]:
        if not classifier.probe:
            return {}
        return {"column losses": _column_losses(classifier, classifier.probe.columns, test)[None]}


@dataclass(frozen=True, kw_only=True)
class NamedClasses(Study):
    """Adds to the report's first sentence how well each class is found, by its name."""

    def follow_up(self, fit: FitClassifier, evaluation: Evaluation[ClassResults], experiment: Experiment) -> None:
        results, classes = evaluation.results[evaluation.metrics["deployed"]], experiment.examples.classes
        recalls = {code: np.mean(results.predicted[results.truth == code] == code) for code in np.unique(results.truth)}
        named = sorted(recalls, key=lambda code: -recalls[code])
        shown = named if len(named) <= _CLASSES_NAMED else [named[0], named[-1]]
        found = [f"{recalls[code]:.0%} of {classes[code]}" for code in shown]
        listed = ", ".join(found) if shown is named else "from {} down to {}".format(*found)
        column = next(iter(experiment.examples.dataset.schema.label_columns), "the classes")
        evaluation.metrics["job"]["sentence"] += f" In {column}, it finds {listed}."


def case_report(report: Report[Classification]) -> list[Section]:
    measures = (
        "Balanced accuracy judges the decision, and accuracy the likeliest class. AUC is the chance that a class's row "
        "gets a higher probability for it than another row does, so 0.5 is guessing. Log loss judges the "
        "probabilities, and lower is better."
    )
    return [
        by_class_section(report),
        *_thresholds(report),
        results_section(report, measures, _COLUMNS),
        *_columns_that_matter(report),
        _examples(report),
        protocol(
            report,
            "Under every distance all training rows vote, with weights that fall exponentially with the distance. "
            "ModernNCA learns how steeply; for the others it is chosen by leaving rows out. Standardised divides each "
            "column by its deviation first.",
            "Every method's probabilities are calibrated on validation rows, by one slope and a bias for each class.",
        ),
    ]


def _thresholds(report: Report[Classification]) -> list[Section]:
    """Show what it costs to find more of the rarer of two classes."""
    results, classes, sizes = (
        report.results(report.metrics["deployed"]),
        report.examples.classes,
        np.bincount(report.examples.codes),
    )
    if len(classes) != 2:
        return []
    rarer, rows = sizes.argmin(), []
    name, usual = classes[rarer], sizes[rarer] / sizes.sum()
    is_true, chances = results.truth == rarer, np.nan_to_num(results.probabilities[:, rarer])
    uses = dict.fromkeys(_THRESHOLDS, "") | {0.5: "rank 1"} | {usual: "decision"}
    for threshold, use in sorted(uses.items()):
        if (named := chances >= threshold).any() and is_true.any():
            shares = named.mean(), named[is_true].mean(), is_true[named].mean()
            rows.append(
                [f"{threshold:.0%} ({use})" if use else f"{threshold:.0%}", *(f"{share:.0%}" for share in shares)]
            )
    text = (
        f"Each row gets a chance of {name}, and you choose from which chance to act. The column decision names {name} "
        f"from {usual:.0%}, its share of all rows, and so finds both classes equally well. The prediction at rank 1 "
        f"names it from 50%, and so is right most often. Between the two they differ, and the row's note says so."
    )
    columns = (f"Chance of {short(name, 22)}, from", "Rows flagged", f"{short(name, 22)} found", "Flags that are right")
    return [Section(f"Finding {name}", text, [Table(columns, rows, marked=[row[0] for row in rows if "(" in row[0]])])]


def _examples(report: Report[Classification]) -> Section:
    saved, examples = report.metrics["deployed"], report.examples
    results, cards = report.results(saved), []
    for index in report.drawn(len(results.rows), _EXAMPLES_SHOWN):
        row, decided = results.rows[index], results.predicted[index]
        answer = f"{examples.classes[decided]}, with a chance of {results.probabilities[index, decided]:.0%}"
        lines = [(answer, bool(decided == results.truth[index])), (report.medium.summary(examples, row), None)]
        cards.append(Card(f"{examples.ids[row]}: {examples.items[row].label}", [Strip("", lines=lines)]))
    return Section(
        "Examples", f"Held-out rows, drawn at random, with their class and the decision of {saved}.", [Cards(cards)]
    )


def _columns_that_matter(report: Report[Classification]) -> list[Section]:
    saved = report.metrics["deployed"]
    losses, names = report.results(saved).observed.get("column losses"), report.examples.dataset.schema.features.names
    if losses is None:
        return []
    rises = losses.mean(axis=0)
    top = np.argsort(-rises, kind="stable")[:_COLUMNS_SHOWN]
    text = (
        f"How much worse the probabilities of {saved} get on held-out rows when one column is shuffled. "
        "Columns that say the same thing cover for each other, and so each seems to matter less."
    )
    if len(names) > MOST_COLUMNS_PROBED:
        text += f" The {MOST_COLUMNS_PROBED} columns whose values differ most between the classes were tried."
    chart = bars([names[index] for index in top], rises[top], "Rise in log loss", "The columns that matter most.")
    return [Section("The columns that matter", text, [Charts([chart])])]


def _column_losses(predictor: CaseClassifier, columns: np.ndarray, test: Subset) -> np.ndarray:
    random = np.random.default_rng(test.examples.seed)
    some = test.examples.subset(random.permutation(test.rows)[:_ROWS_SHUFFLED])
    rows, sources, space = predictor.space.by_column(some.vectors)
    predictor = replace(predictor, space=space)
    unshuffled = log_loss(predictor.class_scores(rows), some.codes)
    rises = np.zeros(sources.max() + 1)
    for column in np.unique(sources[columns]):
        shuffled = np.where(sources == column, random.permutation(rows), rows)
        rises[column] = log_loss(predictor.class_scores(shuffled), some.codes) - unshuffled
    return rises

"""The report on predicting a table's numbers."""

import numpy as np

from pipelines.problems.regression import Regression
from pipelines.problems.regression.regressor import N_NEIGHBORS
from pipelines.reporting.charts import COLOURS, drawing, short
from pipelines.reporting.parts import Chart, Charts, Section
from pipelines.reporting.plots import bars, flattened, some_rows
from pipelines.reporting.report import Report
from pipelines.reporting.sections import large_gallery_lines, protocol, results_section

_COLUMNS = {
    "RMSE": "RMSE",
    "MAE": "MAE",
    "R²": "R2",
    "Interval coverage": "coverage",
    "Interval width": "interval_width",
}
_TARGETS_DRAWN = 3
_FEATURES_SHOWN = 15
_ROWS_EMBEDDED = 20_000


def regression_report(report: Report[Regression]) -> list[Section]:
    names, figures = report.examples.dataset.schema.label_columns, report.metrics["results"][report.method]
    unit = f"the unit of {names[0]}" if len(names) == 1 else "standard deviations, or in a target's unit under its name"
    text = (
        f"Errors are in {unit}, and lower is better. R² is the share of the variance that is "
        f"explained. The prediction intervals aim to hold {report.problem.coverage:.0%} of the true values; those of "
        f"{report.method} held {figures['coverage']:.1%}."
    )
    by_target = {measure: measure for measure in figures if measure.startswith("RMSE of ")}
    errors = [chart for target, name in enumerate(names[:_TARGETS_DRAWN]) for chart in _errors(report, target, name)]
    learned = Charts([_relevance(report), _projection(report, names[0])])
    return [
        results_section(report, text, _COLUMNS | by_target),
        Section("Predictions and residuals", parts=[Charts(errors)]),
        Section("What the metric learned", f"{report.method}, as fitted in the first fold.", [learned]),
        protocol(
            report,
            f"Under every distance, a prediction is the Gaussian-weighted mean of the {N_NEIGHBORS} nearest training "
            "rows, with the bandwidth that has the least leave-one-out error. Standardised divides each column by "
            "its deviation first.",
            "An interval's width follows the errors among the row's neighbours, scaled so that the wanted share of "
            "validation rows falls inside. The coverage holds on average, for rows like the training rows.",
            *large_gallery_lines(report),
        ),
    ]


def _errors(report: Report[Regression], target: int, name: str) -> list[Chart]:
    results, name = report.results(), short(name, 24)
    shown = some_rows(len(results.rows))
    actual = report.examples.targets[results.rows[shown], target]
    predicted = actual + results.errors[shown, target]
    dots = {"s": 7, "color": COLOURS[0], "alpha": 0.5, "linewidths": 0}
    caption = f"Predicted against actual, by {report.method} on held-out rows."
    with drawing(caption, f"Actual {name}", f"Predicted {name}") as (axes, agreement):
        axes.scatter(actual, predicted, **dots)
        axes.axline((actual.mean(), actual.mean()), slope=1, color="k", linewidth=0.8)
    caption = "Residuals. A trend or a funnel shows where the predictions are biased, or less sure."
    with drawing(caption, f"Predicted {name}", "Actual − predicted") as (axes, residuals):
        axes.scatter(predicted, actual - predicted, **dots)
        axes.axhline(0, color="k", linewidth=0.8)
    return [agreement, residuals]


def _relevance(report: Report[Regression]) -> Chart:
    space, random = report.spaces[report.method], np.random.default_rng(report.metrics["seed"])
    names = report.examples.dataset.schema.features.names
    n_rows = int(np.clip(_ROWS_EMBEDDED // (len(names) or report.examples.vectors.shape[1]), 4, 300))
    vectors, sources, space = space.by_column(
        report.examples.vectors[random.permutation(report.first_fold.train)[:n_rows]]
    )
    points, squares = space.embed(vectors), np.zeros(sources.max() + 1)
    for column in range(len(squares)):
        altered = np.where(sources == column, np.roll(vectors, 1, axis=0), vectors)
        squares[column] = ((space.embed(altered) - points) ** 2).sum()
    shares = squares / (squares.sum() or 1)
    names = names or [f"column {index}" for index in range(vectors.shape[1])]
    top = np.argsort(-shares, kind="stable")[:_FEATURES_SHOWN]
    caption = "Feature relevance: how far a row moves, squared, when it gets another row's value of each feature."
    return bars([names[index] for index in top], shares[top], "Share", caption)


def _projection(report: Report[Regression], name: str) -> Chart:
    rows = report.first_fold.test
    shown = report.examples.subset(rows[some_rows(len(rows))])
    flat = flattened(report.spaces[report.method].embed(shown.vectors))
    caption = "2-D projection of held-out rows under the learned metric."
    with drawing(caption, "First principal component", "Second principal component") as (axes, chart):
        dots = axes.scatter(*flat.T, 12, shown.targets[:, 0], cmap="viridis", linewidths=0)
        axes.figure.colorbar(dots, label=short(name, 24))
    return chart

"""The sections of the regression report."""

import numpy as np

from pipelines.kernel_regression._experiment import RegressionExperiment
from pipelines.reporting.charts import COLOURS, drawing, short
from pipelines.reporting.parts import Chart, Charts, Section
from pipelines.reporting.plots import bars, flattened, some_rows
from pipelines.reporting.sections import ReportSections
from pipelines.study.nearest import large_gallery_notes
from pipelines.study.smoother import N_NEIGHBORS, Smoother

_COLUMNS = {
    "RMSE": "RMSE",
    "MAE": "MAE",
    "R²": "R2",
    "Interval coverage": "coverage",
    "Interval width": "interval_width",
}
_TARGETS_DRAWN = 3
_FEATURES_SHOWN = 15


class RegressionReport(ReportSections[RegressionExperiment]):
    def sections(self) -> list[Section]:
        names, wanted = self.experiment.dataset.about["labels"], self.experiment.settings.options["coverage"]
        text = (
            f"Errors are in the unit of {', '.join(names)}, and lower is better. R² is the share of the variance that "
            "is "
            f"explained. The prediction intervals aim to hold {wanted:.0%} of the true values; those of {self.method} "
            f"held {self.metrics['results'][self.method]['coverage']:.1%}."
        )
        own = {key: key for key in self.metrics["results"][self.method] if key.startswith("RMSE of ")}
        errors = [chart for place in range(len(names))[:_TARGETS_DRAWN] for chart in self._errors(place, names[place])]
        sections = [self.results(text, _COLUMNS | own), Section("Predictions and residuals", parts=[Charts(errors)])]
        if smoother := self.first_fit(self.method):
            charts = Charts([self._relevance(smoother), self._projection(smoother, names[0])])
            sections.append(
                Section("What the metric learned", f"{self.method}, as fitted in the first fold.", [charts])
            )
        lines = [
            f"Under every distance, a prediction is the Gaussian-weighted mean of the {N_NEIGHBORS} nearest training "
            "rows, with the bandwidth that has the least leave-one-out error. Standardised divides each column by "
            "its deviation first.",
            "An interval's width follows the errors among the row's neighbours, scaled so that the wanted share of "
            "validation rows falls inside. The coverage holds on average, for rows like the training rows.",
        ]
        return [*sections, self.protocol([*lines, *large_gallery_notes(len(self.experiment.ids))])]

    def _errors(self, target: int, name: str) -> list[Chart]:
        shown = some_rows(len(self.evaluation.rows))
        actual, name = self.experiment.targets[self.evaluation.rows[shown], target], short(name, 24)
        predicted = actual + self.evaluation.outcomes[self.method]["errors"][shown, target]
        dots = {"s": 7, "color": COLOURS[0], "alpha": 0.5, "linewidths": 0}
        caption = f"Predicted against actual, by {self.method} on held-out rows."
        with drawing(caption, f"Actual {name}", f"Predicted {name}") as (axes, first):
            axes.scatter(actual, predicted, **dots)
            axes.axline((actual.mean(),) * 2, slope=1, color="k", linewidth=0.8)
        caption = "Residuals. A trend or a funnel shows where the predictions are biased, or less sure."
        with drawing(caption, f"Predicted {name}", "Actual − predicted") as (axes, second):
            axes.scatter(predicted, actual - predicted, **dots)
            axes.axhline(0, color="k", linewidth=0.8)
        return [first, second]

    def _relevance(self, smoother: Smoother) -> Chart:
        vectors = self.experiment.vectors
        spreads = smoother.encoding.apply(vectors[self.split.folds[0].train]).std(axis=0)
        shares = np.bincount(smoother.encoding.sources, smoother.space.column_weights(spreads))
        names = self.experiment.dataset.about["columns"]["names"] or [f"column {c}" for c in range(vectors.shape[1])]
        top = np.argsort(-shares, kind="stable")[:_FEATURES_SHOWN]
        caption = "Feature relevance: how much a change of one deviation in each feature adds to the squared distance."
        return bars([names[c] for c in top], shares[top], "Share", caption)

    def _projection(self, smoother: Smoother, name: str) -> Chart:
        rows = self.split.folds[0].test[some_rows(len(self.split.folds[0].test))]
        flat = flattened(smoother.embed(self.experiment.vectors[rows]))
        caption = "2-D projection of held-out rows under the learned metric."
        with drawing(caption, "First principal component", "Second principal component") as (axes, chart):
            dots = axes.scatter(*flat.T, 12, self.experiment.targets[rows, 0], cmap="viridis", linewidths=0)
            axes.figure.colorbar(dots, label=short(name, 24))
        return chart

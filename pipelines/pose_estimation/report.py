"""The report on estimating poses."""

import numpy as np

from pipelines.pose_estimation.problem import N_HASHED, PoseRegression
from pipelines.problems.hashing import HASHING, hashing_curve
from pipelines.problems.regression.regressor import N_NEIGHBORS
from pipelines.reporting.parts import Card, Cards, Chart, Charts, Section, Strip
from pipelines.reporting.plots import bars
from pipelines.reporting.report import Report
from pipelines.reporting.sections import large_gallery_lines, protocol, results_section
from pipelines.training.metrics import figure

_COLUMNS = {
    "MAE": "MAE",
    "MAE with hashing": "hashed_MAE",
    "Share searched": "share_searched",
    "Interval coverage": "coverage",
    "Interval width": "interval_width",
}
_QUERIES_SHOWN = 4
_JOINTS_SHOWN = 20


def pose_report(report: Report[PoseRegression]) -> list[Section]:
    unit = "standard deviations" if report.problem.mixes_units(report.examples.dataset) else "their own unit"
    text = (
        f"MAE is the mean absolute error of a pose's numbers, in {unit}; lower is better. Mean always "
        "answers with the average pose."
    )
    if report.of_sample:
        text += " These images are not photographs: the project rendered them, from joint angles drawn at random."
    hashed_errors = {
        method: report.results(method).observed.get("hashed errors", np.empty(0)) for method in report.methods
    }
    curve = hashing_curve(report, report.results().observed["searched"], hashed_errors, "MAE")
    return [
        results_section(report, text, _COLUMNS),
        Section("Learned and Euclidean hashing", HASHING, [Charts([curve, _joints(report)])]),
        _queries(report),
        protocol(
            report,
            "Each training image is paired with those nearest to it in pose and in looks, and the metric is "
            "drawn towards the Euclidean distance between their poses.",
            f"Under every distance, the estimate is the Gaussian-weighted mean pose of the {N_NEIGHBORS} nearest "
            f"training images (with hashing, of {N_HASHED}), at the bandwidth with the least leave-one-out error.",
            *large_gallery_lines(report),
        ),
    ]


def _joints(report: Report[PoseRegression]) -> Chart:
    names, errors = report.examples.dataset.schema.label_columns, np.abs(report.results().errors).mean(axis=0)
    worst = np.argsort(-errors, kind="stable")[:_JOINTS_SHOWN]
    caption = f"The error of each number of the pose, under {report.method}."
    return bars([names[joint] for joint in worst], errors[worst], "MAE", caption)


def _queries(report: Report[PoseRegression]) -> Section:
    rows, cards = report.results().rows, []
    for index in report.drawn(len(rows), _QUERIES_SHOWN):
        strips = [Strip("", pictures=report.pictures([rows[index]]))]
        for moment, method in report.before_and_after.items():
            results = report.results(method)
            label = f"{moment} ({method}): error {figure(results.score[index])}"
            strips.append(Strip(label, pictures=report.pictures(results.observed["nearest"][index])))
        cards.append(Card(report.examples.ids[rows[index]], strips))
    text = "Held-out images, drawn at random, with their nearest training images."
    return Section("Sample queries", text, [Cards(cards)])

"""The report on searching images."""

from pipelines.image_retrieval.problem import HashedRetrieval
from pipelines.problems.classification.classifiers import N_VOTERS
from pipelines.problems.hashing import HASHING, hashing_curve
from pipelines.problems.retrieval.measures import DEPTH
from pipelines.problems.retrieval.report import other_views, precision_recall, sample_queries, search_results
from pipelines.reporting.parts import Charts, Section
from pipelines.reporting.report import Report
from pipelines.reporting.sections import class_maps, figures_table, large_gallery_lines, protocol

_HASHED_COLUMNS = {
    "kNN accuracy, exact": "accuracy",
    "Hashed": "hashed_accuracy",
    f"Precision@{DEPTH}, exact": f"training_gallery_precision@{DEPTH}",
    f"Hashed precision@{DEPTH}": f"hashed_precision@{DEPTH}",
    "Share searched": "share_searched",
}


def classification_and_hashing(report: Report[HashedRetrieval]) -> Section:
    results = {method: report.results(method) for method in report.methods}
    searched = report.results().searched
    curves = [
        hashing_curve(report, searched, {name: own.voted_rightly for name, own in results.items()}, "kNN accuracy"),
        hashing_curve(
            report, searched, {name: own.hashed_precision for name, own in results.items()}, f"Precision@{DEPTH}"
        ),
    ]
    text = (
        f"{HASHING} Here the training images are searched, and kNN accuracy is how often the {N_VOTERS} nearest vote "
        "for the query's class."
    )
    return Section("Classification and hashing", text, [figures_table(report, _HASHED_COLUMNS), Charts(curves)])


def image_report(report: Report[HashedRetrieval]) -> list[Section]:
    maps = class_maps(report, list(report.before_and_after.values()))
    features = "Every distance works on the features' leading principal directions."
    return [
        search_results(report),
        other_views(report),
        classification_and_hashing(report),
        Section("Before and after", parts=[Charts([*maps, precision_recall(report)])]),
        sample_queries(report),
        protocol(report, features, *large_gallery_lines(report)),
    ]

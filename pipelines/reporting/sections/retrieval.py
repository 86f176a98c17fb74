"""The sections of reports on searching."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from pipelines.evaluation.problem import P, Problem
from pipelines.evaluation.results import mean_scores
from pipelines.model.space import Space
from pipelines.problems.retrieval import N_VOTERS, HashedRetrieval
from pipelines.problems.retrieval.measures import DEPTH, RECALLS, SearchResults
from pipelines.reporting.charts import COLOURS, drawing, method_curves
from pipelines.reporting.parts import Card, Cards, Chart, Charts, Section, Strip
from pipelines.reporting.report import Report
from pipelines.reporting.sections import figures_table, results_section
from pipelines.reporting.sections.hashing import HASHING, hashing_curve

S = TypeVar("S", bound=SearchResults)
_QUANTILES_SHOWN = (0.95, 0.65, 0.35, 0.05)
_COLUMNS = {
    "MAP": "MAP",
    "MAP@R": "MAP@R",
    "R-precision": "R-precision",
    "Recall@1": "recall@1",
    f"Precision@{DEPTH}": f"precision@{DEPTH}",
    f"Recall@{DEPTH}": f"recall@{DEPTH}",
    "MRR": "MRR",
    f"NDCG@{DEPTH}": f"NDCG@{DEPTH}",
    "AUC": "AUC",
}
_BY_CLASS_COLUMNS = {
    "MAP, classes weighing alike": "balanced_MAP",
    "MAP against the training items": "training_gallery_MAP",
    "Accuracy of the class": "accuracy",
}
_HASHED_COLUMNS = {
    "kNN accuracy, exact": "accuracy",
    "Hashed": "hashed_accuracy",
    f"Precision@{DEPTH}, exact": f"training_gallery_precision@{DEPTH}",
    f"Hashed precision@{DEPTH}": f"hashed_precision@{DEPTH}",
    "Share searched": "share_searched",
}


def search_results(report: Report[Problem[P, S]], *more: str) -> Section:
    if report.examples.dataset.schema.judged:
        task = "Each held-out query ranks all the documents, and its judgements say which are relevant."
    else:
        task = "Each held-out item ranks the other held-out items, and those of its class are relevant."
    sentences = [
        task,
        "MAP, the mean average precision, is 1 when all relevant items come first. Where a query has R relevant "
        "items, R-precision and MAP@R look at its first R answers only. Recall@1 is how often the first is relevant.",
        *more,
    ]
    n_unscored = int(np.isnan(report.results().score).sum())
    if n_unscored:
        sentences.append(f"{n_unscored:,} queries had nothing relevant to find, and do not count.")
    return results_section(report, " ".join(sentences), _COLUMNS)


def other_views(report: Report[Problem[P, S]]) -> Section:
    """MAP on other terms than the verdict's."""
    if not report.examples.dataset.schema.judged:
        text = (
            "The saved model searches the items it was trained on, and the report's first sentence is measured that "
            "way. But MAP against them flatters learning: pulling their classes together raises it wherever a query "
            "lands, even with random labels. So it decides nothing."
        )
        return Section("Searching the training items", text, [figures_table(report, _BY_CLASS_COLUMNS)])
    title = "Queries for documents that training never points to"
    n_fresh = report.metrics["counts"]["queries_with_fresh_documents"]
    if not n_fresh:
        return Section(title, "There are none: each held-out query shares a relevant document with a training query.")
    text = (
        "A metric can learn which documents are often relevant, whatever the query. That does not help the "
        f"{n_fresh:,} held-out queries whose relevant documents are relevant to no training query."
    )
    return Section(
        title, text, [figures_table(report, {"MAP, all queries": "MAP", "MAP, those": "fresh_document_MAP"})]
    )


def precision_recall(report: Report[Problem[P, S]]) -> Chart:
    return method_curves(
        RECALLS.round(1).tolist(),
        {method: mean_scores(report.results(method).curve) for method in report.methods},
        report.metrics["roles"],
        x_label="Recall",
        y_label="Precision",
        caption="Precision–recall: the best precision at or beyond each recall, averaged over held-out queries.",
    )


def sample_queries(report: Report[Problem[P, S]]) -> Section:
    def strip(label: str, found: Mapping[int, bool | None]) -> Strip:
        if report.experiment.medium.pictured:
            return Strip(label, [(report.show(row), hit) for row, hit in found.items()], report.pictures(found))
        names = {row: f"{report.examples.ids[row]}: " if label else "" for row in found}
        return Strip(label, lines=[(names[row] + report.show(row), hit) for row, hit in found.items()])

    before, after = map(report.results, report.before_and_after.values())
    n_scored = int((~np.isnan(after.score)).sum())
    by_gain = np.argsort(after.score - before.score, kind="stable")[:n_scored]
    cards = []
    for query in dict.fromkeys(by_gain[int(share * n_scored)] for share in _QUANTILES_SHOWN):
        strips = [strip("", {after.rows[query]: None})]
        for moment, method in report.before_and_after.items():
            results = report.results(method)
            found = {
                row: bool(hit) for row, hit in zip(results.top[query], results.hits[query], strict=True) if row >= 0
            }
            strips.append(strip(f"{moment} ({method}): average precision {results.score[query]:.2f}", found))
        cards.append(Card(report.examples.ids[after.rows[query]], strips))
    text = (
        "Held-out queries, from one that learning helps much to one that it helps least. Relevant answers are ticked."
    )
    return Section("Sample queries", text, [Cards(cards)])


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


def cutting_planes(space: Space) -> Section:
    """How MLR's fit went."""
    mlr = space.learned
    rounds = np.arange(1, len(mlr.gap_history_) + 1)
    gaps = np.maximum(mlr.gap_history_ / np.maximum(np.abs(mlr.objective_history_), 1e-12), mlr.tol / 100)
    caption = (
        "The gap: how much the planes so far say that the objective could still fall. MLR stops at the dotted line."
    )
    with drawing(caption, "Round", "Gap, as a share of the objective") as (axes, gap):
        axes.semilogy(rounds, gaps, color=COLOURS[0], marker=".")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        axes.locator_params("x", integer=True)
        axes.axhline(mlr.tol, color="k", linestyle=":")
    with drawing("The working set: how many planes hold the solution in place.", "Round", "Planes") as (axes, planes):
        axes.step(rounds, mlr.working_set_history_, color=COLOURS[0], where="mid", marker=".")
        axes.locator_params(integer=True)
    ending = "." if mlr.converged_ else ", and stopped before the gap had closed."
    text = (
        "Each round finds the rankings that the current metric gets most wrong, and adds them as one constraint, a "
        f"cutting plane. In the first fold MLR took {len(rounds)} rounds{ending}"
    )
    return Section("Cutting planes", text, [Charts([gap, planes])])

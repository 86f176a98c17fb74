"""The sections of reports on searching."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from pipelines.problems.retrieval.measures import DEPTH, RECALLS, SearchResults
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Card, Cards, Chart, Section, Strip
from pipelines.reporting.report import Report
from pipelines.reporting.sections import figures_table, results_section
from pipelines.training.problem import P, Problem
from pipelines.training.results import mean_scores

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
        if report.medium.pictured:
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

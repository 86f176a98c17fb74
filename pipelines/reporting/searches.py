"""The sections that reports on searching share."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Card, Cards, Chart, Section, Strip
from pipelines.reporting.sections import ReportSections
from pipelines.study.experiment import mean_of
from pipelines.study.retrieval import MEASURES, RECALLS, RetrievalExperiment

Own = TypeVar("Own", bound=RetrievalExperiment)
_QUANTILES_SHOWN = (0.95, 0.65, 0.35, 0.05)


class SearchSections(ReportSections[Own]):
    def search_results(self, more: str = "") -> Section:
        task = (
            "Each held-out query ranks all the documents, and its judgements say which are relevant."
            if self.experiment.judged
            else "Each held-out item ranks the training items, and those of its class are relevant."
        )
        text = f"{task} MAP, the mean average precision, is 1 when all relevant items come first. {more}"
        if unscored := int(np.isnan(self.evaluation.outcomes[self.method]["score"]).sum()):
            text += f" {unscored:,} queries had nothing relevant to find, and do not count."
        return self.results(text, {name[0].upper() + name[1:]: name for name in MEASURES})

    def precision_recall(self) -> Chart:
        return method_curves(
            RECALLS.round(1).tolist(),
            {method: mean_of(outcome["curve"]) for method, outcome in self.evaluation.outcomes.items()},
            self.metrics["roles"],
            x_label="Recall",
            y_label="Precision",
            caption="Precision–recall: the best precision at or beyond each recall, averaged over held-out queries.",
        )

    def sample_queries(self, show: Callable[[int], str], *, pictured: bool = False) -> Section:
        """`show` gives a line of text about an item, or the word to put with its picture."""

        def strip(label: str, found: Mapping[int, bool | None], named: bool) -> Strip:
            if pictured:
                return Strip(label, [(show(row), hit) for row, hit in found.items()], self.pictures(found))
            return Strip(
                label, lines=[(f"{self.experiment.ids[row]}: " * named + show(row), hit) for row, hit in found.items()]
            )

        before, after = (outcome["score"] for outcome in self.before_and_after.values())
        order = np.argsort(after - before, kind="stable")[: int((~np.isnan(after)).sum())]
        cards = []
        for place in dict.fromkeys(order[[int(share * len(order)) for share in _QUANTILES_SHOWN]]):
            row = self.evaluation.rows[place]
            strips = [strip("", {row: None}, False)]
            for moment, (method, outcome) in zip(("Before", "After"), self.before_and_after.items(), strict=True):
                found = dict(zip(outcome["top"][place], map(bool, outcome["hits"][place]), strict=True))
                strips.append(
                    strip(f"{moment} ({method}): average precision {outcome['score'][place]:.2f}", found, True)
                )
            cards.append(Card(self.experiment.ids[row], strips))
        text = (
            "Held-out queries, from one that learning helps much to one that it helps least. Relevant answers are "
            "ticked."
        )
        return Section("Sample queries", text, [Cards(cards)])

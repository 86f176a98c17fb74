"""The sections of the debugging report."""

import numpy as np

from pipelines.program_debugging._experiment import N_RANKS, BugExperiment
from pipelines.program_debugging._matcher import MOST_COMMON
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip, Table
from pipelines.reporting.plots import confusion_matrix
from pipelines.reporting.sections import ReportSections

_COLUMNS = {
    "Top-1": "top-1 accuracy",
    "Top-3": "top-3 accuracy",
    "MRR": "MRR",
    "Top-1, exact repeats": "top-1 accuracy, exact repeats",
    "Top-1, new traces": "top-1 accuracy, new traces",
}
_EVENTS_SHOWN = 15


class BugReport(ReportSections[BugExperiment]):
    def sections(self) -> list[Section]:
        counts = self.metrics["counts"]
        text = (
            "Top-k is the share of held-out runs whose own bug is among the first k, and MRR the mean of 1 over its "
            f"rank. {counts['exact_repeats']:,} runs were exact repeats of a training run's trace, which a lookup "
            f"would find, and {counts['new_traces']:,} were new traces."
            + f" {counts['new_bugs']:,} more were of bugs unknown in training, and do not count."
            * bool(counts["new_bugs"])
        )
        lines = [
            "A run is its calls and call edges, by the logarithm of their counts; its stack frames, weighted towards "
            "the crash; its exit status; and its error, without quoted text, paths and numbers.",
            f"A metric is learned on the {MOST_COMMON} commonest events at most, and the others keep their unlearned "
            "weight. Under every distance the nearest n_voters runs vote, the nearer weighing more.",
        ]
        return [
            self.results(text, _COLUMNS),
            self._curves(),
            self.novelty("new_bug", "New bugs", "a new bug"),
            *self._events(),
            self._runs(),
            self.protocol(lines),
        ]

    def _curves(self) -> Section:
        ranks, outcome = range(1, N_RANKS + 1), self.evaluation.outcomes[self.method]
        curves = {method: [own[f"top-{k} accuracy"] for k in ranks] for method, own in self.metrics["results"].items()}
        caption = "How often the right bug is among the first k."
        top = method_curves(
            ranks, curves, self.metrics["roles"], x_label="k", y_label="Top-k accuracy", caption=caption
        )
        truth = self.experiment.codes[self.evaluation.rows]
        confusions = confusion_matrix(truth, outcome["predicted"], self.experiment.classes, self.method)
        return Section("Ranks and confusions", parts=[Charts([top, confusions])])

    def _events(self) -> list[Section]:
        names = self.experiment.features.names
        if not names or not (fitted := self.first_fit(self.method)):
            return []
        matcher = fitted[0]
        values = matcher.weighted(matcher.events)[:, matcher.common].toarray()
        bugs, codes = np.unique(matcher.codes, return_inverse=True)
        sizes = np.bincount(codes)
        gaps = (np.arange(len(bugs))[:, None] == codes) @ values / sizes[:, None] - values.mean(axis=0)
        shares = matcher.space.column_weights(np.sqrt(sizes @ gaps**2 / len(codes)))
        rows = []
        for event in np.argsort(-shares, kind="stable")[:_EVENTS_SHOWN]:
            kind, _, name = names[matcher.common[event]].partition(" ")
            rows.append(
                [
                    name,
                    kind,
                    f"{shares[event]:.1%}",
                    self.experiment.classes[bugs[(gaps[:, event] * (sizes > 1)).argmax()]],
                ]
            )
        text = f"How much of the distance between bugs each event makes up, under {self.method} in the first fold."
        table = Table(("Function or event", "Kind", "Share", "Highest in"), rows, numeric=False)
        return [Section("Functions that tell bugs apart", text, [table])]

    def _runs(self) -> Section:
        outcome, items, cards = self.evaluation.outcomes[self.method], self.experiment.dataset.items, []
        order = np.argsort(outcome["repeat"], kind="stable")
        for place in np.concatenate(
            [order[outcome["score"][order] == right][:: -(-len(order) // 6)][:2] for right in (1, 0)]
        ):
            item = items[self.evaluation.rows[place]]
            nearest = [
                (self._show(row), items[row].label == item.label) for row in outcome["nearest"][place] if row >= 0
            ]
            own = Strip("", lines=[(self._show(self.evaluation.rows[place]), None)])
            cards.append(
                Card(item.id, [own, Strip("The likeliest bugs, each by its nearest earlier run", lines=nearest)])
            )
        return Section(
            "Sample runs", f"Held-out runs that {self.method} gets right, and some that it gets wrong.", [Cards(cards)]
        )

    def _show(self, row: int) -> str:
        item = self.experiment.dataset.items[row]
        run = item.content or {}
        frames = " ← ".join(run.get("frames", [])[:3])
        calls = f"{sum(run['calls'].values()):,.0f} calls" if run.get("calls") else ""
        return " · ".join(
            filter(None, (f"{item.label} ({item.id})", str(run.get("error", ""))[:100], frames[:160], calls))
        )

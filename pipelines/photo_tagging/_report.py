"""The sections of the tagging report."""

import numpy as np

from pipelines.photo_tagging._experiment import TaggingExperiment
from pipelines.photo_tagging._measures import N_RANKS
from pipelines.photo_tagging._vote import N_NEIGHBORS
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip
from pipelines.reporting.sections import ReportSections
from pipelines.study.nearest import large_gallery_notes

_CHUNKLETS_SHOWN = 9
_QUERIES_SHOWN = 6
_TRUE_TAGS_SHOWN = 15
_COLUMNS = {
    "Precision @5": "precision@5",
    "Recall @5": "recall@5",
    "Precision @1": "precision@1",
    "Per-word precision": "word_precision",
    "Per-word recall": "word_recall",
    "Share of words recalled": "words_recalled",
}


class TaggingReport(ReportSections[TaggingExperiment]):
    def sections(self) -> list[Section]:
        return [self._results(), self._curves(), self._chunklets(), *self._queries(), self._protocol()]

    def _results(self) -> Section:
        ceiling = np.mean([min(len(self.experiment.true_tags[row]), 5) / 5 for row in self.evaluation.rows])
        text = (
            "Precision@5 is the share of a photo's five suggested tags that its owner also gave it. Some photos "
            f"may have fewer than five, and a perfect tagger would score {ceiling:.2f} here. Per-word figures "
            "weigh rare and common tags alike. Frequency gives every photo the most frequent tags."
        )
        if noise := self.experiment.settings.options["tag_noise"][0]:
            text = f"{noise:.0%} of the training tags were corrupted on purpose (tag noise). {text}"
        return self.results(text, _COLUMNS)

    def _curves(self) -> Section:
        metrics, ranks = self.evaluation.metrics, range(1, N_RANKS + 1)
        captions = {
            "precision": "Precision: the share of the suggested tags that are right.",
            "recall": "Recall: the share of a photo's own tags that are suggested.",
        }
        charts = [
            method_curves(
                ranks,
                {method: [figures[f"{name}@{k}"] for k in ranks] for method, figures in metrics["results"].items()},
                metrics["roles"],
                x_label="Tags suggested a photo",
                y_label=name.title(),
                caption=caption,
            )
            for name, caption in captions.items()
        ]
        if curve := metrics.get("curve"):
            chart = method_curves(
                curve["values"],
                curve["results"],
                metrics["roles"],
                x_label="Share of training tags corrupted",
                y_label="Precision@5",
                caption="Tag noise: each method is tuned and fitted on corrupted tags, and tested on true ones.",
            )
            charts.append(chart)
        return Section("Curves", parts=[Charts(charts)])

    def _chunklets(self) -> Section:
        chunklets = self.experiment.chunklets(self.experiment.true_tags)
        probabilities, top_tags = chunklets.probabilities, chunklets.top_tags or []
        sizes, cards = probabilities.sum(axis=0), []
        for rank, chunklet in enumerate(np.argsort(-sizes, kind="stable")[:_CHUNKLETS_SHOWN], start=1):
            members = np.argsort(-probabilities[:, chunklet], kind="stable")[:4]
            members = members[probabilities[members, chunklet] > 0]
            strip = Strip("", [(tag, None) for tag in top_tags[chunklet]], self.pictures(members))
            cards.append(Card(f"Chunklet {rank}: about {sizes[chunklet]:.0f} photos", [strip]))
        text = (
            f"A topic model of the tags finds {len(sizes)} chunklets: groups of photos that probably show alike "
            "things. The metric is learned from them. These are the largest, with their top tags."
        )
        return Section("Discovered chunklets", text, [Cards(cards)])

    def _queries(self) -> list[Section]:
        metrics, outcomes = self.evaluation.metrics, self.evaluation.outcomes
        after, before = (outcomes[metrics[side]]["score"] for side in ("method", "baseline"))
        order = np.lexsort((after - before, after))
        count = min(_QUERIES_SHOWN, len(order) // 2)
        best = f"Held-out photos that {metrics['method']} tags best. Of equals, those where learning gained most."
        worst = "Those it tags worst. Of equals, those where learning lost most. An unticked tag may still be apt."
        return [
            Section("Best queries", best, [Cards([self._query(place) for place in order[::-1][:count]])]),
            Section("Worst queries", worst, [Cards([self._query(place) for place in order[:count]])]),
        ]

    def _query(self, place: int) -> Card:
        row = self.evaluation.rows[place]
        item = self.experiment.dataset.items[row]
        strips = [Strip("Its own tags", [(tag, None) for tag in item.label[:_TRUE_TAGS_SHOWN]], self.pictures([row]))]
        for moment, side in (("Before", "baseline"), ("After", "method")):
            method = self.evaluation.metrics[side]
            outcome = self.evaluation.outcomes[method]
            suggested = zip(outcome["tags"][place, :5], outcome["hits"][place, :5], strict=True)
            words = [(self.experiment.vocabulary[tag], bool(hit)) for tag, hit in suggested if tag >= 0]
            label = f"{moment} ({method}): suggested tags and neighbours"
            strips.append(Strip(label, words, self.pictures(outcome["neighbors"][place])))
        return Card(item.id, strips)

    def _protocol(self) -> Section:
        lines = [
            "For every method alike, feature blocks are centred, scaled to one variance and reduced to at most "
            f"512 principal directions; and tags are ranked by a kernel ridge vote of the {N_NEIGHBORS} nearest "
            "training photos.",
            "PRCA learns from soft chunklets. The other learned methods get each photo's likeliest chunklet. Fit "
            "times are a fold's, without the features and the topic model, which methods share.",
        ]
        if self.experiment.settings.options["tag_noise"][0]:
            lines.append("The corrupted tags serve the evaluation only: the saved model has the true ones.")
        return self.protocol([*lines, *large_gallery_notes(len(self.experiment.ids))])

"""The report on tagging photos."""

import numpy as np

from pipelines.problems.tagging import Tagging
from pipelines.problems.tagging.measures import N_RANKS, TAGS_A_PHOTO
from pipelines.problems.tagging.ridge_vote import N_NEIGHBORS
from pipelines.problems.tagging.tags import tags_of
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip
from pipelines.reporting.report import Report
from pipelines.reporting.sections import large_gallery_lines, protocol, results_section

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


def tagging_report(report: Report[Tagging]) -> list[Section]:
    names = (
        "The network's reading of each tag's name gives a first chance, and tagged photos correct it. The ladder's "
        "first rung has the same words and no examples. A suggested word that you never use counts as wrong."
    )
    lines = [
        names if report.examples.words else "Feature blocks are scaled to one variance, for every method alike.",
        "The tagged photos vote by kernel ridge regression. Its reach and ridge are the same for all methods: "
        f"{_votes(report)}.",
        "PRCA learns from soft chunklets. The other learned methods get each photo's likeliest chunklet. Fit "
        "times are a fold's, without the features and the topic model, which methods share.",
    ]
    if report.problem.tag_noise[0]:
        lines.append("The corrupted tags serve the evaluation only: the saved model has the true ones.")
    how = protocol(report, *lines, *large_gallery_lines(report))
    return [_results(report), _curves(report), _chunklets(report), *_queries(report), how]


def _votes(report: Report[Tagging]) -> str:
    chosen = np.unique(report.results().votes, axis=0)
    return "; ".join(f"reach {reach or f'{N_NEIGHBORS} photos'}, ridge {ridge}" for reach, ridge in chosen)


def _results(report: Report[Tagging]) -> Section:
    n_tags = np.array([len(report.examples.items[row].label) for row in report.results().rows])
    ceiling = np.minimum(n_tags / TAGS_A_PHOTO, 1).mean()
    text = (
        "Precision@5 is the share of a photo's five suggested tags that its owner also gave it. Some photos "
        f"may have fewer than five, and a perfect tagger would score {ceiling:.2f} here. Per-word figures "
        "weigh rare and common tags alike. Frequency gives every photo the most frequent tags."
    )
    noise = report.problem.tag_noise[0]
    if noise:
        text = f"{noise:.0%} of the training tags were corrupted on purpose (tag noise). {text}"
    return results_section(report, text, _COLUMNS)


def _curves(report: Report[Tagging]) -> Section:
    metrics, ranks = report.metrics, range(1, N_RANKS + 1)
    captions = {
        "precision": "Precision: the share of the suggested tags that are right.",
        "recall": "Recall: the share of a photo's own tags that are suggested.",
    }
    charts = [
        method_curves(
            ranks,
            {method: [figures[f"{name}@{k}"] for k in ranks] for method, figures in metrics["results"].items()},
            metrics["roles"],
            x_label="Tags suggested for a photo",
            y_label=name.title(),
            caption=caption,
        )
        for name, caption in captions.items()
    ]
    if "curve" in metrics:
        noise = method_curves(
            metrics["curve"]["values"],
            metrics["curve"]["results"],
            metrics["roles"],
            x_label="Share of training tags corrupted",
            y_label="Precision@5",
            caption="Tag noise: each method is tuned and fitted on corrupted tags, and tested on true ones.",
        )
        charts.append(noise)
    return Section("Curves", parts=[Charts(charts)])


def _chunklets(report: Report[Tagging]) -> Section:
    found, cards = report.evaluation.illustrations, []
    if "chunklets" not in found:
        return Section("Discovered chunklets", "No photos share a tag, so there are no chunklets to learn from.")
    for rank, chunklet in enumerate(found["chunklets"], start=1):
        strip = Strip("", [(tag, None) for tag in chunklet["tags"]], report.pictures(chunklet["rows"]))
        cards.append(Card(f"Chunklet {rank}: about {chunklet['size']:.0f} photos", [strip]))
    text = (
        f"A topic model of the tags finds {found['n_chunklets']} chunklets: groups of photos that probably show alike "
        "things. The metric is learned from them. These are the largest, with their top tags."
    )
    return Section("Discovered chunklets", text, [Cards(cards)])


def _queries(report: Report[Tagging]) -> list[Section]:
    before, after = (report.results(method).score for method in report.before_and_after.values())
    order = np.lexsort((after - before, after))
    count = min(_QUERIES_SHOWN, len(order) // 2)
    best = f"Held-out photos that {report.method} tags best. Of equals, those where learning gained most."
    worst = "Those it tags worst. Of equals, those where learning lost most. An unticked tag may still be apt."
    return [
        Section("Best queries", best, [Cards([_query(report, index) for index in order[::-1][:count]])]),
        Section("Worst queries", worst, [Cards([_query(report, index) for index in order[:count]])]),
    ]


def _query(report: Report[Tagging], index: int) -> Card:
    row, vocabulary = report.results().rows[index], tags_of(report.examples).vocabulary
    item = report.examples.items[row]
    strips = [Strip("Its own tags", [(tag, None) for tag in item.label[:_TRUE_TAGS_SHOWN]], report.pictures([row]))]
    for moment, method in report.before_and_after.items():
        results = report.results(method)
        suggested = zip(results.tags[index, :TAGS_A_PHOTO], results.hits[index, :TAGS_A_PHOTO], strict=True)
        words = [(vocabulary[tag], bool(hit)) for tag, hit in suggested if tag >= 0]
        label = f"{moment} ({method}): suggested tags and neighbours"
        strips.append(Strip(label, words, report.pictures(results.neighbors[index])))
    return Card(item.id, strips)

"""The report of a run in which nothing could be measured."""

import numpy as np

from pipelines.media.medium import Medium
from pipelines.media.store import FeatureStore
from pipelines.reporting.parts import Bullets, Card, Cards, Picture, Section, Strip
from pipelines.training.metrics import Metrics, Topic
from pipelines.training.review.findings import Findings

_ITEMS_SHOWN = 12


def unmeasured_report(
    metrics: Metrics, findings: Findings | None, medium: Medium, store: FeatureStore | None
) -> list[Section]:
    if "topics" in metrics:
        sections = [_topics(metrics["topics"])]
    else:
        sections = [_some_suggestions(findings, medium, store)] if findings and findings.suggestions.ranked else []
    return [*sections, Section("Notes", parts=[Bullets(metrics["notes"])])] if metrics["notes"] else sections


def _topics(topics: list[Topic]) -> Section:
    cards = []
    for topic in topics:
        words, lines = [(word, None) for word in topic["words"]], [(text, None) for text in topic["typical"].values()]
        cards.append(Card(f"{topic['name']} ({topic['size']:,})", [Strip("", words, lines=lines)]))
    return Section(
        "Topics", "Each has its number of texts, its telling words and its most typical texts.", [Cards(cards)]
    )


def _some_suggestions(findings: Findings, medium: Medium, store: FeatureStore | None) -> Section:
    suggestions, cards = findings.suggestions, []
    texts = {
        own.items[row].id: (own, row)
        for own in (findings.labelled, findings.unlabelled)
        for row in range(len(own.items))
    }
    for row in np.random.default_rng(0).permutation(list(suggestions.ranked))[:_ITEMS_SHOWN]:
        item, words = suggestions.items[row], [(str(one.prediction), None) for one in suggestions.ranked[row]]
        pictures, text = [Picture(store.picture(item), item.id)] if store else [], medium.summary(*texts[item.id])
        cards.append(Card(item.id, [Strip("", words, pictures, [(text, None)] if text else [], wide=True)]))
    return Section(
        "Some suggestions", "These items were drawn at random. The likeliest label comes first.", [Cards(cards)]
    )

"""The report of a run in which nothing could be measured."""

import numpy as np

from pipelines.media.store import FeatureStore
from pipelines.model.answers import Answers
from pipelines.reporting.parts import Bullets, Card, Cards, Picture, Section, Strip
from pipelines.training.metrics import Metrics

_ITEMS_SHOWN = 12


def unmeasured_report(metrics: Metrics, suggestions: Answers | None, store: FeatureStore | None) -> list[Section]:
    sections = [_some_suggestions(suggestions, store)] if suggestions and suggestions.ranked else []
    return [*sections, Section("Notes", parts=[Bullets(metrics["notes"])])] if metrics["notes"] else sections


def _some_suggestions(suggestions: Answers, store: FeatureStore | None) -> Section:
    cards = []
    for row in np.random.default_rng(0).permutation(list(suggestions.ranked))[:_ITEMS_SHOWN]:
        item, words = suggestions.items[row], [(str(one.prediction), None) for one in suggestions.ranked[row]]
        cards.append(Card(item.id, [Strip("", words, [Picture(store.preview(item), item.id)] if store else [])]))
    return Section(
        "Some suggestions", "These items were drawn at random. The likeliest tag comes first.", [Cards(cards)]
    )

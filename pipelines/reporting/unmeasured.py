"""A run in which nothing can be measured, and its report."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pipelines.datasets.examples import Examples
from pipelines.io.text import counted
from pipelines.media.medium import Medium
from pipelines.media.store import FeatureStore
from pipelines.reporting.parts import Bullets, Card, Cards, Picture, Section, Strip
from pipelines.reporting.review import review_lists
from pipelines.training.metrics import Metrics, Topic
from pipelines.training.plan import Plan
from pipelines.training.reading import Unlabelled
from pipelines.training.review.findings import Findings, review
from pipelines.training.review.lessons import learn_lesson
from pipelines.training.review.pool import Pool
from pipelines.training.steps import Refitted, add_later_findings
from pipelines.training.unmeasured import fit_by_lesson, without_figures

_ITEMS_SHOWN = 12
_NO_FAIR_SAMPLE = (
    "Labels from a review are no fair sample, so they give no figures here. The review itself estimates the accuracy "
    "of its suggestions, from the items that it draws at random."
)


class Outcome(NamedTuple):
    refitted: Refitted
    metrics: Metrics
    sections: list[Section]
    lists: dict[str, str]  # the texts under review/
    pool: Pool


RunUnmeasured: TypeAlias = Callable[[Plan, Examples, Unlabelled, FeatureStore | None], Outcome]


def run_unmeasured(plan: Plan, examples: Examples, unlabelled: Unlabelled, store: FeatureStore | None) -> Outcome:
    lesson = learn_lesson(plan, examples) if examples.dataset.decisions else None
    refitted = fit_by_lesson(plan, examples, unlabelled, lesson)
    told = plan.problem.explain_unmeasured(refitted.contents.predictor, examples, plan.medium.items)
    if lesson:
        chosen = f"{refitted.description.method}, which validation chose on {counted(lesson.n_labelled, 'label')}"
        told = told._replace(basis=f"The saved model uses {chosen}.", advice=_NO_FAIR_SAMPLE)
    metrics = without_figures(examples, refitted, told)
    findings = review(examples, unlabelled, refitted.contents) if refitted.contents.chances else None
    add_later_findings(metrics, unlabelled, findings.summary if findings else None)
    sections = _sections(metrics, findings, plan.medium, store)
    return Outcome(refitted, metrics, sections, review_lists(findings), Pool.of(examples, unlabelled, findings, lesson))


def _sections(metrics: Metrics, findings: Findings | None, medium: Medium, store: FeatureStore | None) -> list[Section]:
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

"""Finding the items that the page lists, and describing each as a card."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from pipelines.datasets.features import GIVEN
from pipelines.encoders.encoder import KnowsWords
from pipelines.labels.marks import WHOLE
from pipelines.model.model import reader_of
from pipelines.model.strangers import UNKNOWN
from pipelines.serve.ledger import Ledger
from pipelines.serve.model_api import LONGEST_QUERY
from pipelines.serve.review import LabelReview, MarkReview
from pipelines.serve.session import Session
from pipelines.serve.topics import topics_of

Found = dict[str, Any]  # `item`, and for a search's result the other columns of `model.search`

_CHARACTERS_ON_A_CARD = 2000
_WORTH_SHOWING = 0.02


class Filters(BaseModel):
    view: Literal["all", "suggestions", "suspects", "topic"] = "all"
    q: str = Field("", max_length=LONGEST_QUERY)
    like: str = ""
    topic: int = Field(0, ge=0)
    label: str = ""
    undecided: bool = False
    new: bool = False
    least: float = Field(0, ge=0, le=1, description="The least probability of a suggestion.")
    skip: set[str] = set()  # those of earlier pages. Decisions reorder the list, so an offset would pass some over
    offset: int = Field(0, ge=0)  # among passages, of which an item may have several
    limit: int = Field(48, ge=1, le=100_000)


def knows_words(session: Session) -> bool:
    reader = reader_of(session.model)
    return reader.recipe != GIVEN and (reader.kind.medium.takes_texts or isinstance(reader.encoder, KnowsWords))


def find(session: Session, filters: Filters) -> tuple[list[Found], int | None]:
    """Return one page of the items, and how many there are. That is None if a search has found more passages."""
    names, end = _filtered(session, filters), filters.offset + filters.limit
    words = filters.q.strip()
    if words and not knows_words(session):
        held = set(session.shelf.holding(words))
        names, words = [name for name in names if name in held], ""
    if not (words or filters.like):
        return [{"item": name} for name in names[filters.offset : end]], len(names)
    among = None if len(names) == len(session.shelf.ids) else names
    table = session.search(None if filters.like else words, filters.like or None, end + 1, among)
    total = None if "start" in table and not filters.like else len(names) - (filters.like in names)
    page = table.iloc[filters.offset : end]
    return page.astype(object).where(page.notna(), None).to_dict("records"), total if len(table) > end else len(table)


def cards(session: Session, found: Sequence[Found], words: str = "", *, in_full: bool = False) -> list[dict[str, Any]]:
    """`words` is the query that found them."""
    shelf, review = session.shelf, session.review
    described: list[dict[str, Any]] = []
    for one in found:
        name = one["item"]
        text = one.get("text") or shelf.text(name)
        is_cut = not in_full and len(text) > _CHARACTERS_ON_A_CARD
        own = {"text": f"{text[:_CHARACTERS_ON_A_CARD]}…" if is_cut else text, "cells": shelf.cells(name)}
        own |= {"media": shelf.media_kind(name), "is_new": bool(session.run and name in session.run.new)}
        described.append(one | own | {"labels": [{"label": label, "state": "own"} for label in shelf.labels(name)]})
    if isinstance(review, LabelReview):
        with review.ledger() as ledger:
            suggested = review.suggestions([card["item"] for card in described])
            for card in (card for card in described if card["item"] in suggested):
                card["labels"] = _labels(review, ledger, card["item"], suggested[card["item"]])
    elif isinstance(review, MarkReview) and words:
        with review.ledger() as ledger:
            for card in described:
                card["span"] = f"{card['start']}-{card['end']}" if "start" in card else WHOLE
                card["is_right"] = ledger.verdict(card["item"], words, card["span"])
    return described


def open_suspects(review: LabelReview, ledger: Ledger, name: str) -> list[tuple[str, float, str]]:
    """Return the run's doubts about an item that no decision has settled."""
    doubts = review.run.pool.suspects.get(name, ())
    return [one for one in doubts if one[0] in ledger.labels[name] and ledger.verdict(name, one[0]) is None]


def _labels(
    review: LabelReview, ledger: Ledger, name: str, suggested: Sequence[tuple[str, float]]
) -> list[dict[str, Any]]:
    doubts = {label: (suspicion, other) for label, suspicion, other in open_suspects(review, ledger, name)}
    labels: dict[str, dict[str, Any]] = {}
    for label in ledger.labels[name]:
        labels[label] = {"state": "accepted" if ledger.verdict(name, label) else "own"}
        labels[label] |= {"suspicion": doubts[label][0]} if label in doubts else {}
    for rank, (label, chance) in enumerate(suggested):
        is_a_hint = label == UNKNOWN and label not in ledger.counts
        if chance >= _WORTH_SHOWING or rank == 0:
            labels[label] = {"state": "hint" if is_a_hint else "suggested", "probability": chance}
    for _, other in doubts.values():
        labels |= {other: {"state": "suggested"}} if other and other not in labels else {}
    labels |= {label: {"state": "rejected"} for label in ledger.rejected(name)}
    return [{"label": label} | own for label, own in labels.items()]


def _filtered(session: Session, filters: Filters) -> list[str]:
    names, review, label = session.shelf.ids, session.review, filters.label
    if filters.view == "topic":
        names = [name for topic in topics_of(session)[filters.topic :][:1] for name in topic.members]
    if filters.skip:
        names = [name for name in names if name not in filters.skip]
    if filters.new:
        names = [name for name in names if session.run and name in session.run.new]
    if not isinstance(review, LabelReview):
        return [name for name in names if label in session.shelf.labels(name)] if label else names
    with review.ledger() as ledger:
        names = [name for name in names if name in ledger.items] if filters.view != "all" else names
        if filters.undecided:
            names = [name for name in names if not (name in ledger.decided or ledger.labels.get(name))]
        if filters.view == "suggestions":
            chances = best_suggestions(review, ledger, names, label)[1][:, 0]
            order = np.argsort(-chances, kind="stable")
            return [names[index] for index in order[chances[order] >= max(filters.least, 1e-9)]]
        if filters.view == "suspects":
            doubts = {name: open_suspects(review, ledger, name) for name in review.run.pool.suspects.keys() & names}
            names = sorted((name for name in doubts if doubts[name]), key=lambda name: (-doubts[name][0][1], name))
        return [name for name in names if label in ledger.labels.get(name, ())] if label else names


def best_suggestions(
    review: LabelReview, ledger: Ledger, names: Sequence[str], label: str, count: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return (items, count): labels and their probabilities, which is 0 where no class is likely to fit."""
    rows = np.array([review.suggester.row_of[name] for name in names], int)
    labels, chances = review.suggester.best(ledger, rows, count, only=label)
    return labels, chances if UNKNOWN in ledger.counts else np.where(labels == UNKNOWN, 0, chances)

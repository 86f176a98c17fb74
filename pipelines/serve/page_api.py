"""The calls that the page makes besides. They change with it, so programs should not rely on them."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Query, Response
from fastapi.responses import FileResponse

from pipelines.datasets.dataset import CLASSES, TAGS, Decision
from pipelines.serve.asking import estimate
from pipelines.serve.browsing import Filters, best_suggestions, cards, find, knows_words, open_suspects
from pipelines.serve.face_review import FaceReview
from pipelines.serve.model_api import MOST_ROWS
from pipelines.serve.review import LabelReview, Review
from pipelines.serve.review_api import as_row, writes_tags
from pipelines.serve.served import Current
from pipelines.serve.shelf import UnknownItem
from pipelines.serve.topics import has_topics, topics_of
from pipelines.workflow.registry import find_application

LEAST_IN_BULK = 0.2  # the probability below which no suggestion is accepted unseen

_N_SIMILAR = 6
_USUAL_THRESHOLDS = {CLASSES: 0.5, TAGS: 0.3}  # where nothing was measured. No tag then reaches one half
_KEPT_AN_HOUR = {"Cache-Control": "private, max-age=3600"}

router = APIRouter(tags=["page"])


@router.get("/status")
def status(session: Current) -> dict[str, Any]:
    """What is served, the labels in use, the estimate of accuracy, and whether a refit is under way."""
    run, review, shelf = session.run, session.review, session.shelf
    about = {
        "title": find_application(session.model.application).heading.title,
        "data": run.application.settings.data_path.name if run else "",
        "noun": shelf.medium.items,
        "method": session.model.method,
        "items": len(shelf.ids),
        "new": len(run.new) if run else 0,
        "knows_words": knows_words(session),
        "has_topics": has_topics(session),
        "writes_tags": writes_tags(session),
        "notices": session.notices,
    }
    if not isinstance(review, LabelReview):
        about["labels"] = shelf.label_counts
    return about | (_progress(review, session.notices) if review else {"decides": ""})


@router.post("/items", include_in_schema=False)
def items(session: Current, filters: Filters) -> dict[str, Any]:
    found, total = find(session, filters.model_copy(update={"limit": min(filters.limit, MOST_ROWS)}))
    return {"cards": cards(session, found, "" if filters.like else filters.q.strip()), "total": total}


@router.post("/cards", include_in_schema=False)
def named_cards(session: Current, names: Annotated[list[str], Body(max_length=MOST_ROWS)]) -> list[dict[str, Any]]:
    return cards(session, [{"item": name} for name in names if name in session.shelf])


@router.get("/item", include_in_schema=False)
def item_in_full(session: Current, item: str) -> dict[str, Any]:
    """One item, with the labelled items that are most like it: they are the reason for its suggestions."""
    labelled = None
    if session.review:
        with session.review.ledger() as ledger:
            labelled = [name for name in session.review.ids if ledger.labels[name] and name != item] or None
    similar = session.search(None, item, _N_SIMILAR, labelled)["item"]
    own, *others = cards(session, [{"item": name} for name in (item, *similar)], in_full=True)
    return {"card": own, "similar": others, "are_labelled": bool(labelled)}


@router.post("/selection", include_in_schema=False)
def selection(session: Current, filters: Filters) -> list[dict[str, Any]]:
    """What "accept all" would accept: the likely suggestions, or else the first items, which are to get one label."""
    review = session.require(LabelReview)
    names = [one["item"] for one in find(session, filters)[0]]
    with review.ledger() as ledger:
        names = [name for name in dict.fromkeys(names) if name in ledger.items]
        if filters.view != "suggestions":  # a class that was given before is not replaced unseen
            return [{"item": name} for name in names if review.decides == TAGS or not ledger.labels[name]]
        labels, chances = best_suggestions(review, ledger, names, filters.label, 5 if review.decides == TAGS else 1)
    return [
        as_row(Decision(names[row], labels[row, rank], True)) | {"probability": float(chances[row, rank])}
        for row, rank in zip(*np.nonzero(chances >= max(filters.least, LEAST_IN_BULK)), strict=True)
    ]


@router.get("/topics", include_in_schema=False)
def topics(session: Current) -> list[dict[str, Any]]:
    found = topics_of(session)
    with session.require_review().ledger() as ledger:
        used = [Counter(label for name in topic.members for label in ledger.labels[name]) for topic in found]
    return [
        {
            "name": topic.name,
            "words": topic.words,
            "size": len(topic.members),
            "typical": list(dict.fromkeys(session.shelf.text(name)[:160] for name in topic.members[:20]))[:3],
            "labels": labels.most_common(2),
        }
        for topic, labels in zip(found, used, strict=True)
    ]


@router.get("/media", include_in_schema=False)
def media(session: Current, item: str, large: bool = False, face: Annotated[int, Query(ge=0)] = 0) -> Response:
    shelf = session.shelf
    kind = shelf.media_kind(shelf.require(item))
    if kind == "sound" and (path := shelf.playable(item)):
        return FileResponse(path)
    if face:
        content = session.require(FaceReview).picture(item, face)
    else:
        content = shelf.stored(item) if kind == "sound" else shelf.picture(item, is_large=large) if kind else b""
    if not content:
        raise UnknownItem(f"{item} cannot be shown: its file is missing, and the cache has no copy.")
    return Response(content, media_type="audio/mpeg" if kind == "sound" else "image/jpeg", headers=_KEPT_AN_HOUR)


def _progress(review: Review, notices: list[str]) -> dict[str, Any]:
    with review.ledger() as ledger:
        accuracy, failure = estimate(ledger), review.refits.failure
        progress = {
            "decides": review.decides,
            "labelled": sum(map(bool, ledger.labels.values())),
            "decisions": sum(map(len, ledger.decided.values())),
            "can_undo": ledger.undoable is not None,
            "estimate": accuracy and accuracy._asdict(),
            "is_refitting": review.refits.is_busy,
            "revision": [ledger.version, review.n_refits],
            "notices": [*notices, f"The model could not be refitted: {failure}"] if failure else notices,
        }
        if isinstance(review, FaceReview):
            return progress | review.counts() | {"noun": "photos"}
        if not isinstance(review, LabelReview):
            return progress | {"queries": len({decision.label for decision in ledger.decisions()})}
        progress["suspects"] = sum(bool(open_suspects(review, ledger, name)) for name in review.run.pool.suspects)
        figures = review.run.pool.lesson and review.run.pool.lesson.evaluation.metrics.get("suggestions")
        progress["threshold"] = figures["recommended"]["threshold"] if figures else _USUAL_THRESHOLDS[review.decides]
        return progress | {"labels": dict.fromkeys(review.suggester.labels, 0) | ledger.counts}

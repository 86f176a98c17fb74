"""The calls that decide on labels, and that say what to decide on."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from pipelines._errors import InputError
from pipelines._progress import quietly
from pipelines.datasets.dataset import FACES, JUDGEMENTS, Decision
from pipelines.io.sources import Sources
from pipelines.io.text import printable
from pipelines.labels.decisions import Stored, gather
from pipelines.labels.photos.face_writing import FaceWriter
from pipelines.labels.photos.reading import LibraryTags
from pipelines.labels.photos.writing import TagWriter
from pipelines.model.model import searchable_of
from pipelines.reporting.export import predictions_csv
from pipelines.serve.face_review import FaceReview
from pipelines.serve.model_api import MOST_ROWS
from pipelines.serve.review import LabelReview
from pipelines.serve.served import Current
from pipelines.serve.session import NotReviewable, Session

MOST_DECISIONS = 100_000  # of one request

_VERDICTS = {"accept": True, "reject": False, "withdraw": None}
_WORDS = {verdict: word for word, verdict in _VERDICTS.items()}
_N_CASES = 3
_EXPORTED = {
    JUDGEMENTS: ["item", "label", "decision", "fingerprint", "span"],
    FACES: ["item", "face", "label", "decision", "fingerprint", "centre"],
}

router = APIRouter(tags=["review"])


class Decided(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    item: str = Field(min_length=1)
    label: str = Field(min_length=1, max_length=1000, description="A class or a tag; in a search, the query.")
    decision: Literal["accept", "reject", "withdraw"]
    span: str = Field("", pattern=r"^(|whole|\d{1,12}-\d{1,12})$", description="In a search, the passage: start-end.")
    face: int | None = Field(None, ge=1, description="In a library of faces, the face's number in its photo.")


@router.get("/next")
def next_items(
    session: Current,
    n: Annotated[int, Query(ge=1, le=MOST_ROWS)] = 10,
    skip: Annotated[list[str] | None, Query(description="Items not to offer.")] = None,
) -> list[dict[str, Any]]:
    """The items whose labels would teach most. One in five is `drawn` at random, to estimate the accuracy.

    Of faces, it gives the pairs of groups that are most worth asking about.
    """
    if isinstance(session.review, FaceReview):
        return [one["one"][0] | {"question": one} for one in session.review.questions(n)]
    offered = session.require(LabelReview).next(n, skip or ())
    return [{"item": name, "drawn": is_drawn} for name, is_drawn in offered.items()]


@router.get("/suggestions")
def suggestions(session: Current, item: str) -> list[dict[str, Any]]:
    """The labels that an item may lack, best first, in the light of every decision so far."""
    review = session.require(LabelReview)
    found = review.suggestions([session.shelf.require(item)]).get(item, [])
    columns = searchable_of(session.model).predictor.columns
    rows = []
    for rank, (label, chance) in enumerate(found, start=1):
        known = {"label": label, "decision": found[0][0]}
        if "similar_cases" in columns:
            known["similar_cases"] = _similar_cases(session, item, label)
        own = {"item": item, "rank": rank, "prediction": label, "score": chance}
        note = "new" if item in review.run.new else ""
        rows.append(own | {name: known.get(name, "") for name in columns} | {"probability": chance, "note": note})
    return rows


@router.get("/decisions")
def decisions(session: Current) -> list[dict[str, Any]]:
    """The decisions that stand."""
    with session.require_review().ledger() as ledger:
        return list(map(as_row, ledger.decisions()))


@router.post("/decisions")
def decide(
    session: Current,
    decided: Annotated[list[Decided], Body(max_length=MOST_DECISIONS)],
    bulk: Annotated[bool, Query(description="True if nobody has looked at each item.")] = False,
) -> list[dict[str, Any]]:
    """Store decisions, all or none, and return what they changed. They are on disk before the answer is sent."""
    given = [Decision(one.item, one.label, _VERDICTS[one.decision], part=str(one.face or one.span)) for one in decided]
    return list(map(as_row, session.require_review().decide(given, in_bulk=bulk)))


@router.post("/undo")
def undo(session: Current) -> list[dict[str, Any]]:
    """Take back the last request's decisions that still stand, and return what that changed."""
    with session.require_review().ledger() as ledger:
        return list(map(as_row, ledger.undo()))


@router.get("/decisions.csv", response_class=Response)
def export_decisions(session: Current) -> Response:
    """The decisions as a file for `--corrections`, with any whose items are not in this run."""
    import pandas as pd

    with session.require_review().ledger() as ledger:
        every = [*ledger.unmatched(), *ledger.decisions()]
    rows = [as_row(one) | {"fingerprint": one.fingerprint, "centre": one.part.partition("@")[2]} for one in every]
    table = pd.DataFrame(rows, columns=_EXPORTED.get(ledger.decides, ["item", "label", "decision", "fingerprint"]))
    return Response(predictions_csv(table), media_type="text/csv")


@router.post("/decisions.csv")
def import_decisions(session: Current, file: UploadFile) -> dict[str, Any]:
    """Take in a file of corrections, as one step that can be undone."""
    review = session.require_review()
    with tempfile.TemporaryDirectory() as folder, review.ledger() as ledger:
        path = Path(folder, "corrections.csv")
        path.write_bytes(file.file.read())
        known = {name: ledger.items[name].fingerprint for name in review.ids}
        try:
            found = gather(str(path), Stored(), known, known.__getitem__, Sources(), ledger.key)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "The file")) from None
        return {"changed": len(review.decide(found.decisions, in_bulk=True)), "unknown": found.unknown}


@router.post("/write-tags")
def write_tags(session: Current, dry_run: bool = True) -> dict[str, Any]:
    """List what `WriteTags` would change in the photos' sidecars. With `dry_run=false`, change it."""
    review = session.require_review()
    settings = review.run.application.settings
    if not writes_tags(session):
        raise NotReviewable("Only the tags of photos can be written into sidecars.")
    if not settings.data_path.exists():
        raise InputError(f"The run's --data, {settings.data}, is missing. If it has moved, serve with --data.")
    with review.ledger() as ledger:
        stored = Stored([(1.0, decision) for decision in ledger.decisions()])
        data, sources = settings.data_path, Sources(None, settings.encoding, settings.exclude)
        if isinstance(review, FaceReview):
            writer: TagWriter = FaceWriter(data, sources, review.album.areas, dry_run=dry_run)
        else:
            writer = TagWriter(data, sources, dry_run=dry_run)
        outcome = writer.write("", stored, quietly)
        if outcome.sidecars and not dry_run:
            ledger.note_written()
    changes = [
        {"file": printable(str(one.path.relative_to(settings.data_folder))), "added": one.added, "removed": one.removed}
        for one in outcome.sidecars
    ]
    return {"changes": changes, "refusals": list(map(printable, outcome.refusals)), "unknown": outcome.unknown}


def writes_tags(session: Session) -> bool:
    has_tags = session.run is not None and isinstance(session.run.application.labels, LibraryTags)
    return has_tags or isinstance(session.review, FaceReview)


def as_row(decision: Decision) -> dict[str, Any]:
    row: dict[str, Any] = {"item": decision.item, "label": decision.label, "decision": _WORDS[decision.accepted]}
    if decision.part_key.isdecimal():
        return row | {"face": int(decision.part_key)}
    return row | {"span": decision.part} if decision.part else row


def _similar_cases(session: Session, item: str, label: str) -> str:
    review = session.require(LabelReview)
    with review.ledger() as ledger:
        members = [name for name in review.ids if label in ledger.labels[name]]
    return "; ".join(review.suggester.nearest(item, members, _N_CASES))

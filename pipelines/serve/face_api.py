"""The calls on a library's faces."""

from collections import Counter
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from pipelines._errors import InputError
from pipelines.datasets.dataset import Decision
from pipelines.labels.faces import NO_FACE, STRANGER, is_name
from pipelines.serve.face_review import FaceReview
from pipelines.serve.model_api import MOST_ROWS, as_rows
from pipelines.serve.review_api import MOST_DECISIONS, as_row
from pipelines.serve.served import Current

router = APIRouter(tags=["faces"])


class Face(BaseModel):
    item: str
    face: int = Field(ge=1)


class Answer(BaseModel):
    """`same` and `different` compare `faces` with `others`. `out` takes each of `faces` out of its group."""

    action: Literal["name", "same", "different", "out", "stranger", "not a face"]
    faces: list[Face] = Field(min_length=1, max_length=MOST_DECISIONS)
    others: list[Face] = Field([], max_length=MOST_DECISIONS)
    name: str = Field("", max_length=1000)


@router.get("/faces")
def faces(session: Current) -> Response:
    """The rows of faces.csv, in the light of every decision so far."""
    grouping = session.require(FaceReview).grouping()
    return as_rows(grouping.album.table(grouping.groups, grouping.known))


@router.post("/faces")
def answer(session: Current, given: Answer) -> list[dict[str, Any]]:
    """Decide on groups of faces, and return the decisions that this comes to."""
    review = session.require(FaceReview)
    grouping = review.grouping()
    one, other = (
        [review.face(Decision(face.item, "", None, part=str(face.face))) for face in side]
        for side in (given.faces, given.others)
    )
    if given.action in ("same", "different") and not other:
        raise InputError(f"{given.action} needs the faces to compare with, as others.")
    if given.action == "name" and not is_name(given.name.strip()):
        raise InputError(f"{given.name!r} cannot be a person's name.")
    if given.action == "same":
        decisions = grouping.merged(one, other)
    elif given.action == "different":
        decisions = grouping.kept_apart(one, other)
    elif given.action == "out":
        decisions = [decision for face in one for decision in grouping.taken_out(face)]
    else:
        decisions = grouping.labelled(one, given.name if given.action == "name" else given.action)
    return list(map(as_row, review.decide(decisions)))


@router.get("/groups", include_in_schema=False)
def groups(
    session: Current,
    view: Literal["people", "group", "alone", "aside"],
    group: int = 0,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=MOST_ROWS)] = 48,
) -> dict[str, Any]:
    """One page of lists of faces: the groups, those with faces to confirm first; or single faces."""
    review = session.require(FaceReview)
    grouping = review.grouping()
    numbers, known = grouping.groups.tolist(), grouping.known
    if view == "people":
        n_open = Counter(number for number, name in zip(numbers, known.names, strict=True) if number and not name)
        order = sorted(Counter(filter(None, numbers)).items(), key=lambda one: (-n_open[one[0]], -one[1], one[0]))
        lists = [grouping.members(numbers.index(number)) for number, _ in order[offset : offset + limit]]
        return {"lists": [review.described(grouping, own) for own in lists], "total": len(order)}
    if view == "group":  # the least typical first, as those are the likeliest to be wrong
        shown = list(grouping.members(numbers.index(group))[::-1]) if group and group in numbers else []
    else:
        marks = (STRANGER, NO_FACE) if view == "aside" else ("",)
        shown = [face for face in np.flatnonzero(grouping.groups == 0).tolist() if known.mark(face) in marks]
    return {"lists": [[one] for one in review.described(grouping, shown[offset : offset + limit])], "total": len(shown)}

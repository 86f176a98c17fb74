"""The calls that the model answers."""

import json
import tempfile
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.datastructures import UploadFile

from pipelines._errors import InputError
from pipelines.datasets.reading import Reading
from pipelines.io.sources import Sources
from pipelines.model.model import answer, reader_of
from pipelines.serve.served import Current
from pipelines.serve.session import Session

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 1000  # of any answer for one item, and the most items of one request
LONGEST_QUERY = 10_000

router = APIRouter(tags=["model"])


class NewItems(BaseModel):
    """Give one of the three."""

    model_config = ConfigDict(extra="forbid")

    texts: list[str] = Field([], max_length=MOST_ROWS)
    rows: list[dict[str, str | float | int | bool | None]] = Field([], max_length=MOST_ROWS)
    embeddings: list[list[float]] = Field([], max_length=MOST_ROWS)
    top_k: int | None = Field(None, ge=1, le=MOST_ROWS)


_FILES = {"type": "object", "properties": {"files": {"type": "array", "items": {"type": "string", "format": "binary"}}}}
_BODIES = {"application/json": {"schema": NewItems.model_json_schema()}, "multipart/form-data": {"schema": _FILES}}


@router.get("/search")
def search(
    session: Current,
    q: Annotated[str | None, Query(max_length=LONGEST_QUERY)] = None,
    like: str | None = None,
    top_k: Annotated[int, Query(ge=1, le=MOST_ROWS)] = 10,
) -> Response:
    """Find items by words, or those like a known item, as `model.search` does."""
    return as_rows(session.search(q, like, top_k))


@router.post("/predict", openapi_extra={"requestBody": {"required": True, "content": _BODIES}})
async def predict(
    session: Current, request: Request, top_k: Annotated[int | None, Query(ge=1, le=MOST_ROWS)] = None
) -> Response:
    """Answer for new texts, rows or files, as `model.predict` does."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        async with request.form(max_files=MOST_ROWS) as form:
            uploads = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
            return await run_in_threadpool(_predict_files, session, uploads, top_k)
    try:
        new = NewItems.model_validate_json(await request.body())
    except ValidationError as error:
        raise RequestValidationError([one | {"loc": ("body", *one["loc"])} for one in error.errors()]) from None
    return await run_in_threadpool(_predict_listed, session, new, new.top_k or top_k)


def _predict_listed(session: Session, new: NewItems, top_k: int | None) -> Response:
    import pandas as pd

    reader = reader_of(session.model)
    medium = reader.kind.medium
    if sum(map(bool, (new.texts, new.rows, new.embeddings))) != 1:
        raise InputError("Give one of texts, rows and embeddings, or send files as multipart/form-data.")
    if new.embeddings:
        if len(set(map(len, new.embeddings))) > 1:
            raise InputError("The embeddings differ in length.")
        return _predict(session, None, top_k, None, np.array(new.embeddings))
    if not (medium.takes_texts if new.texts else medium.takes_frames(Reading(trained=reader.schema))):
        wanted = "rows" if medium.takes_frames(Reading(trained=reader.schema)) else "files, as multipart/form-data"
        raise InputError(f"This model reads {medium.items}. Send {wanted}.")
    return _predict(session, pd.DataFrame(new.rows or {reader.schema.text_column or "text": new.texts}), top_k, None)


def _predict_files(session: Session, uploads: list[UploadFile], top_k: int | None) -> Response:
    names = [PureWindowsPath(upload.filename or "").name for upload in uploads]
    if not names or len(set(names)) < len(names) or any(name[:1] in ("", ".") for name in names):
        raise InputError("Send at least one file. Each needs a name of its own, which does not start with a dot.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        try:
            for name, upload in zip(names, uploads, strict=True):
                (folder / name).write_bytes(upload.file.read())
            return _predict(session, folder / names[0] if len(names) == 1 else folder, top_k, folder)
        except (InputError, OSError, ValueError) as error:
            raise InputError(str(error).replace(f"{folder}/", "").replace(str(folder), "The upload")) from None


def _predict(
    session: Session, items: Any, top_k: int | None, folder: Path | None, embeddings: np.ndarray | None = None
) -> Response:
    with session.model_lock:
        return as_rows(answer(session.model, items, top_k, embeddings, {}, _Uploads(folder)).table())


class _Uploads(Sources):
    """A list among the uploads may name any path, and must not make the server read its own files."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__()
        self._folder = folder

    def digest(self, path: Path) -> str | None:
        if not (self._folder and path.resolve().is_relative_to(self._folder)):
            raise InputError("The request names a file that was not sent with it.")
        return super().digest(path)


def as_rows(table: "pd.DataFrame") -> Response:
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return Response(json.dumps(rows), media_type="application/json")

"""Opening a run's --out or a model's folder, and opening it again when a run has replaced it."""

import os
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

from fastapi import Depends, Request

from pipelines._errors import InputError
from pipelines._progress import quietly
from pipelines.io.records import read_record
from pipelines.io.sources import DECISION_STORE
from pipelines.labels.decision_store import DecisionStore
from pipelines.model.folder import MANIFEST, read_model
from pipelines.model.model import reader_of
from pipelines.serve.serving import Run
from pipelines.serve.session import Session
from pipelines.training.review.pool import Pool
from pipelines.workflow.arrivals import Arrivals
from pipelines.workflow.registry import find_application, load_model
from pipelines.workflow.review_folder import POOL, RUN, RunNote
from pipelines.workflow.terminal import EXPECTED_FAILURES


class Place(NamedTuple):
    """The folder to serve, and the flags that say where its other parts are now."""

    out: Path
    data: str = ""
    cache_dir: str = ""
    backbone: str = ""


class Served:
    def __init__(self, place: Place) -> None:
        self._place, self._lock = place, threading.Lock()
        self._state, self._session = self._state_of_files(), _open(place)

    def current(self) -> Session:
        with self._lock:
            if (state := self._state_of_files()) != self._state:
                self._state = state
                try:
                    earlier, self._session = self._session, _open(self._place)
                    earlier.close()
                except EXPECTED_FAILURES as error:
                    print(f"Warning: the earlier run is still served. {error}", file=sys.stderr)
            return self._session

    def warm_up(self) -> None:
        """Load the network that reads words, before the first query needs it."""

        def search() -> None:
            with suppress(*EXPECTED_FAILURES):
                self._session.search("a first query", None, 1)

        threading.Thread(target=search, daemon=True).start()

    def _state_of_files(self) -> list[int | None]:
        paths = (self._place.out / name for name in (MANIFEST, f"model/{MANIFEST}", f"review/{RUN}"))
        return [path.stat().st_mtime_ns if path.is_file() else None for path in paths]


def _session_of(request: Request) -> Session:
    return request.app.state.served.current()


Current = Annotated[Session, Depends(_session_of)]


def _open(place: Place) -> Session:
    out, folder = place.out, place.out / "review"
    if not (folder / RUN).exists():
        session = Session(load_model(out, place.cache_dir, place.backbone, quietly))
        if (out / "model").is_dir():
            session.notices.append(f"{out.name} holds no review of this release. Run the pipeline again to get one.")
        return session
    application = find_application(read_model(out / "model")[0]["application"])
    try:
        note, record = RunNote.read(application, folder), read_record(folder / POOL)
    except (OSError, ValueError, LookupError):
        raise InputError(f"{folder} is damaged. Run the pipeline again, which loses no decision.") from None
    moved = {"cache_dir": place.cache_dir or note.flags["cache_dir"], "data": place.data or note.flags["data"]}
    application = application.with_values(note.flags).with_texts(moved)
    model = load_model(out, application.settings.cache_dir, place.backbone, quietly)
    pool = Pool.from_record(record, application.for_labels(reader_of(model).schema.label_kind))
    data_folder = application.settings.data_folder
    for item in pool.examples.items:
        item.path = item.path and os.path.normpath(data_folder / item.path)
    pool = replace(pool, examples=replace(pool.examples, recipe=pool.examples.recipe | model.features))
    store = DecisionStore(out / DECISION_STORE)
    session = Session(model, Run(application, pool, folder, store, note.last_action, set(Arrivals.read(folder).new)))
    if not application.settings.data_path.exists():
        session.notices.append(
            f"The run's --data, {application.settings.data}, is missing. You can still decide, but originals cannot "
            "be shown or written to. If it has moved, name its place with --data."
        )
    return session

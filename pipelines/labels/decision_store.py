"""The store of decisions: one SQLite file, to which actions are only ever added."""

import sqlite3
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from pipelines._errors import InputError
from pipelines.datasets.dataset import Decision

FORMAT_VERSION = 1

# "write" has no changes. It says that the decisions before it were written into the user's own files.
Kind: TypeAlias = Literal["decide", "bulk", "undo", "write"]

_SIGNATURE = 0x6D6C6364  # SQLite's application_id
_TABLES = (
    """CREATE TABLE actions (
        id INTEGER PRIMARY KEY, stamp TEXT NOT NULL UNIQUE, time REAL NOT NULL, kind TEXT NOT NULL,
        application TEXT NOT NULL, data TEXT NOT NULL, undoes TEXT NOT NULL)""",
    """CREATE TABLE changes (
        id INTEGER PRIMARY KEY, action INTEGER NOT NULL REFERENCES actions, item TEXT NOT NULL, label TEXT NOT NULL,
        accepted INTEGER, fingerprint TEXT NOT NULL, part TEXT NOT NULL, before INTEGER, guess TEXT NOT NULL)""",
    "CREATE INDEX changes_by_action ON changes (action)",
    f"PRAGMA application_id = {_SIGNATURE}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_PATIENCE = 30  # seconds to wait for another process


class Change(NamedTuple):
    decision: Decision
    before: bool | None = None  # what had been decided, to which an undo goes back
    guess: str = ""  # the best suggestion until then, if the item was drawn at random


class Action(NamedTuple):
    """What one click changed."""

    kind: Kind
    changes: Sequence[Change]
    application: str
    data: str  # a hash of the path of --data
    undoes: str = ""  # the stamp of an earlier action
    stamp: str = ""
    time: float = 0.0


class StoreError(InputError):
    """The store cannot be read or written."""


class DecisionStore:
    """The file is made by the first decision. Any number of threads and processes may use it at once."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def actions(self, after: str = "") -> list[Action]:
        """Return the actions after the one with this stamp. If there is no such action, return them all."""
        if not self.path.exists():
            return []
        with self._transaction("BEGIN") as database:
            if not self._has_tables(database):
                return []
            if not after and (fault := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(fault.splitlines()[-1])
            return _actions_after(database, after)

    def add(self, action: Action, after: str) -> Action | None:
        """Return the action once it is on disk. If others have come after the given one, add nothing."""
        with self._transaction("BEGIN IMMEDIATE") as database:
            if not self._has_tables(database):
                for statement in _TABLES:
                    database.execute(statement)
            if _actions_after(database, after):
                return None
            action = action._replace(stamp=uuid.uuid4().hex, time=time.time())
            number = database.execute(
                "INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (action.stamp, action.time, action.kind, action.application, action.data, action.undoes),
            ).lastrowid
            database.executemany(
                "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    (number, one.item, one.label, one.accepted, one.fingerprint, one.part, before, guess)
                    for one, before, guess in action.changes
                ],
            )
        return action

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        """A kill during the very first decision leaves a file without any."""
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if database.execute("PRAGMA application_id").fetchone()[0] != _SIGNATURE:
            raise StoreError(f"{self.path} is another program's database. Choose another --out.")
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise StoreError(f"A newer release wrote {self.path}. Upgrade mlcore-pipelines.")
        return True

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=_PATIENCE, isolation_level=None)) as database:
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute(begin)
                yield database
                database.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise StoreError(f"The store of decisions, {self.path}, cannot be used: {error}.") from None
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"The store of decisions, {self.path}, is damaged ({error}). It was left as it is. Put a backup in "
                "its place, or move it away to start without it."
            ) from None


def check_application(actions: Sequence[Action], application: str, path: Path) -> None:
    if other := next((action.application for action in actions if action.application != application), ""):
        raise StoreError(f"{path} holds decisions for {other}, and not for {application}. Choose another --out.")


def decisions_in(action: Action, data: str) -> list[Decision]:
    """`data` is the hash of the --data to which they are to be applied."""
    one_by_one, is_foreign = action.kind == "decide", action.data != data
    return [change.decision._replace(one_by_one=one_by_one, is_foreign=is_foreign) for change in action.changes]


def _actions_after(database: sqlite3.Connection, stamp: str) -> list[Action]:
    (last,) = database.execute("SELECT id FROM actions WHERE stamp = ?", (stamp,)).fetchone() or (0,)
    changes = defaultdict(list)
    for number, item, label, accepted, fingerprint, part, before, guess in database.execute(
        "SELECT action, item, label, accepted, fingerprint, part, before, guess FROM changes WHERE action > ? "
        "ORDER BY action, id",
        (last,),
    ):
        decision = Decision(item, label, _verdict(accepted), fingerprint, part)
        changes[number].append(Change(decision, _verdict(before), guess))
    rows = database.execute(
        "SELECT id, kind, application, data, undoes, stamp, time FROM actions WHERE id > ? ORDER BY id", (last,)
    )
    return [Action(kind, changes[number], *rest) for number, kind, *rest in rows]


def _verdict(stored: int | None) -> bool | None:
    return None if stored is None else bool(stored)

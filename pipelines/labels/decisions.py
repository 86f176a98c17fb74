"""Gathering the user's decisions from the store and from a file of corrections."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

from pipelines._errors import InputError
from pipelines.datasets.dataset import Decision
from pipelines.datasets.spelling import label_key
from pipelines.io.keys import content_key
from pipelines.io.listings import read_listing
from pipelines.io.numerals import lone_number
from pipelines.io.records import read_record, write_record
from pipelines.io.sources import Sources
from pipelines.io.text import abridged, counted, visible
from pipelines.labels.decision_store import Action, DecisionStore, check_application, decisions_in
from pipelines.labels.following import present_names

Key: TypeAlias = Callable[[str], str]

_COLUMNS = ("item", "label", "decision")
_GUARDED = re.compile(r"^'(?='*\s*[-=+@])")  # the apostrophe that keeps a spreadsheet from running text
_UNKNOWN_NAMED = 20


class Stored(NamedTuple):
    """What a store held at one moment. A run keeps this in the cache, so that the review may go on meanwhile."""

    decisions: Sequence[tuple[float, Decision]] = ()  # each with its time
    last: str = ""  # the stamp of the last action

    @classmethod
    def of(cls, actions: Sequence[Action], data: Path) -> Self:
        key = data_key(data)
        timed = [(action.time, decision) for action in actions for decision in decisions_in(action, key)]
        return cls(timed, actions[-1].stamp if actions else "")

    @classmethod
    def read(cls, path: str) -> Self:
        timed, last = read_record(Path(path)).data if path else ((), "")
        return cls([(time, Decision(*decision)) for time, decision in timed], last)


class Gathered(NamedTuple):
    decisions: list[Decision]  # those that stand, under their items' present names
    unknown: list[str]  # the items of the others, which match nothing


def class_key(label: str) -> str:
    """Single letters keep their case, as they do in the data."""
    return label if len(label) == 1 else label_key(label)


def data_key(data: Path) -> str:
    return content_key(str(data.resolve()))


def keep_for_run(store: Path, application: str, data: Path, cache: Path) -> str:
    """Put what the store holds into the cache, and return its path there. Return "" if the store holds nothing."""
    actions = DecisionStore(store).actions()
    if not actions:
        return ""
    check_application(actions, application, store)
    path = cache / "decisions" / f"{content_key(actions[-1].stamp, data_key(data))}.safetensors"
    write_record(path, Stored.of(actions, data))
    return str(path)


def read_corrections(path: str, sources: Sources) -> list[Decision]:
    """A row without a decision is passed over."""
    if not path:
        return []
    listing = read_listing(sources.use(Path(path)), _COLUMNS, sources)
    columns = [listing.find([name]) for name in _COLUMNS]
    if None in columns:
        raise InputError(f"{path} needs the columns item, label and decision. {listing.describe_columns()}")
    decisions = []
    fingerprints, parts, centres = map(listing.find, (["fingerprint"], ["span", "face"], ["centre"]))
    for row in listing.rows:
        item, label, verdict = (_GUARDED.sub("", row.text(column)) for column in columns)
        label, verdict = plain_label(label), verdict.lower()
        if not verdict:
            continue
        if verdict not in ("accept", "reject"):
            raise InputError(f"{listing.place(row)}: the decision must be accept or reject; got {verdict!r}.")
        if not (item and label):
            raise InputError(f"{listing.place(row)}: it names no {'label' if item else 'item'}.")
        number = lone_number(row.text(parts))
        part = "@".join(filter(None, (row.text(parts) if number is None else f"{number:g}", row.text(centres))))
        decisions.append(Decision(item, label, verdict == "accept", row.text(fingerprints), part))
    return decisions


def plain_label(label: str) -> str:
    return " ".join(visible(label).split())


def gather(
    corrections: str,
    stored: Stored,
    names: Collection[str],
    fingerprint_of: Callable[[str], str],
    sources: Sources,
    key: Key,
) -> Gathered:
    """The later of two decisions on one label holds. Those of the file count as made when it was saved."""
    listed = read_corrections(corrections, sources)
    saved = Path(corrections).stat().st_mtime if corrections else 0.0
    earlier = [decision for time, decision in stored.decisions if time <= saved]
    decisions = [*earlier, *listed, *(decision for time, decision in stored.decisions if time > saved)]
    present = present_names(decisions, names, fingerprint_of, sources, saved)
    if listed and not any(present[len(earlier) :][: len(listed)]):
        first, example = listed[0].item, next(iter(names), "")
        raise InputError(f"{corrections}: none of its items, such as {first!r}, is one of --data, such as {example!r}.")
    found = standing((one._replace(item=name) for one, name in zip(decisions, present, strict=True) if name), key)
    lost = standing((one for one, name in zip(decisions, present, strict=True) if not name), key)
    return Gathered(found, list(dict.fromkeys(one.item for one in lost)))


def standing(decisions: Iterable[Decision], key: Key) -> list[Decision]:
    """Return the last decision on each label of each item, unless it withdraws the others."""
    last: dict[tuple[str, str, str], Decision] = {}
    for decision in decisions:
        subject = (decision.item, decision.part_key, key(decision.label))
        last.pop(subject, None)
        last[subject] = decision
    return [decision for decision in last.values() if decision.accepted is not None]


def describe_unknown(names: list[str]) -> str:
    listed = abridged(names, _UNKNOWN_NAMED)
    return f"The decisions on {counted(len(names), 'item')} match nothing in the data, and were not applied: {listed}."

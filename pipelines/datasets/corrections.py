"""The user's decisions on labels, which overrule their data; and the items that still have no label."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.dataset import REVIEWED, Dataset, Decision, Item
from pipelines.datasets.spelling import label_key
from pipelines.io.listings import read_listing
from pipelines.io.sources import Sources
from pipelines.io.text import abridged, composed, visible

_COLUMNS = ("item", "label", "decision")
_GUARDED = re.compile(r"^'(?='*\s*[-=+@])")  # the apostrophe that keeps a spreadsheet from running text
Key = Callable[[str], str]


def class_key(label: str) -> str:
    """Single letters keep their case, as they do in the data."""
    return label if len(label) == 1 else label_key(label)


def read_corrections(path: str, sources: Sources, key: Key) -> list[Decision]:
    """Of several decisions on one label of an item, the last holds. A row without a decision is passed over."""
    if not path:
        return []
    listing = read_listing(sources.use(Path(path)), _COLUMNS, sources)
    columns = [listing.find([name]) for name in _COLUMNS]
    if None in columns:
        raise InputError(f"{path} needs the columns item, label and decision. {listing.describe_columns()}")
    decisions: dict[tuple[str, str], Decision] = {}
    for row in listing.rows:
        item, label, verdict = (_GUARDED.sub("", row.text(column)) for column in columns)
        label, verdict = " ".join(visible(label).split()), verdict.lower()
        if not verdict:
            continue
        if verdict not in ("accept", "reject"):
            raise InputError(f"{listing.place(row)}: the decision must be accept or reject; got {verdict!r}.")
        if not (item and label):
            raise InputError(f"{listing.place(row)}: it names no {'label' if item else 'item'}.")
        decisions.pop((item, key(label)), None)
        decisions[item, key(label)] = Decision(item, label, verdict == "accept")
    return list(decisions.values())


def matched(decisions: Sequence[Decision], ids: Collection[str], source: str) -> list[Decision]:
    """With each item spelled as in `ids`, where it is among them."""
    id_of = {_plain(name): name for name in ids}
    found = [one if one.item in ids else one._replace(item=id_of.get(_plain(one.item), one.item)) for one in decisions]
    if found and not any(one.item in ids for one in found):
        example = next(iter(ids), "")
        raise InputError(
            f"{source}: none of its items, such as {found[0].item!r}, is one of --data, such as {example!r}."
        )
    return found


def for_review(dataset: Dataset, corrections: str, sources: Sources, key: Key = class_key) -> Dataset:
    """Apply the corrections, and move the items that then have no label to `unlabelled`."""
    decisions = read_corrections(corrections, sources, key)
    ids = {item.id for item in dataset.items}
    if decisions and len(ids) < len(dataset.items):
        raise InputError("--corrections names items by their ids, and some items share one.")
    decisions = matched(decisions, ids, corrections)
    by_item = defaultdict(list)
    for decision in decisions:
        by_item[decision.item].append(decision)
    changed = [_correct(item, by_item[item.id], key) for item in dataset.items if item.id in by_item and item.label]
    for item in dataset.items:
        if item.id in by_item and not item.label and _correct(item, by_item[item.id], key):
            item.split = REVIEWED

    dataset = dataset.without_faults()
    labelled, unlabelled = (
        [r for r, item in enumerate(dataset.items) if bool(item.label) is has] for has in (True, False)
    )
    rest = dataset.keeping(unlabelled)
    kept = replace(dataset.keeping(labelled), unlabelled=Dataset(rest.items, values=rest.values), decisions=decisions)
    counts = {
        "unlabelled": len(unlabelled),
        "corrected": sum(changed),
        "accepted": sum(item.split == REVIEWED for item in kept.items),
    }
    kept.counts |= {name: count for name, count in counts.items() if count}
    unknown = [name for name in by_item if name not in ids]
    if unknown:
        kept.notes.append(f"{len(unknown):,} items of --corrections are not in the data: {abridged(unknown, 5)}.")
    return kept


def _correct(item: Item, decisions: Sequence[Decision], key: Key) -> bool:
    """Return whether its labels have changed. An item with a list of labels may have any number of them."""
    before = item.labels
    rejected = {key(one.label) for one in decisions if not one.accepted}
    accepted = [one.label for one in decisions if one.accepted]
    kept = [label for label in before if key(label) not in rejected]
    if isinstance(item.label, list):
        item.label = kept + [label for label in accepted if key(label) not in map(key, kept)]
    else:
        item.label = next(iter(accepted[-1:] or kept), None)
    return set(map(key, item.labels)) != set(map(key, before))


def _plain(name: str) -> str:
    return composed(name).replace("\\", "/").removeprefix("./").strip()

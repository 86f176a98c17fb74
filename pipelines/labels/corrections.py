"""The user's decisions on labels, which overrule their data; and the items that still have no label."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.dataset import REVIEWED, Dataset, Decision, Item
from pipelines.datasets.spelling import label_key
from pipelines.io.listings import read_listing
from pipelines.io.sources import Sources
from pipelines.io.text import abridged, counted, some, visible
from pipelines.labels.class_cells import unlabel_minus_one
from pipelines.labels.following import follow, remember_names, take_fingerprints

_COLUMNS = ("item", "label", "decision")
_GUARDED = re.compile(r"^'(?='*\s*[-=+@])")  # the apostrophe that keeps a spreadsheet from running text
_UNKNOWN_NAMED = 20

Key = Callable[[str], str]
Interpret = Callable[[list[Decision]], list[Decision]]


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
    fingerprints = listing.find(["fingerprint"])
    for row in listing.rows:
        item, label, verdict = (_GUARDED.sub("", row.text(column)) for column in columns)
        label, verdict = " ".join(visible(label).split()), verdict.lower()
        if not verdict:
            continue
        if verdict not in ("accept", "reject"):
            raise InputError(f"{listing.place(row)}: the decision must be accept or reject; got {verdict!r}.")
        if not (item and label):
            raise InputError(f"{listing.place(row)}: it names no {'label' if item else 'item'}.")
        decision = Decision(item, label, verdict == "accept", row.text(fingerprints))
        subject = (f"{item} {decision.fingerprint}", key(label))
        decisions.pop(subject, None)
        decisions[subject] = decision
    return list(decisions.values())


def for_review(
    dataset: Dataset, corrections: str, sources: Sources, key: Key = class_key, interpret: Interpret = list
) -> Dataset:
    """Apply the corrections, and move the items that then have no label to `unlabelled`.

    `interpret` may change or drop decisions, once they have found their items.
    """
    decisions = read_corrections(corrections, sources, key)
    if dataset.doubtful_ids and not all(one.fingerprint for one in decisions):
        raise InputError(f"--corrections cannot tell which rows it means. {dataset.doubtful_ids}")
    nameless = [item.id for item in dataset.items if item.numbered and not item.fault]
    if 0 < len(nameless) < sum(not item.fault for item in dataset.items):
        dataset.cautions.append(f"Where the id is empty, an item goes by its place in the file: {some(nameless)}.")
    unlabel_minus_one(dataset)
    take_fingerprints(dataset)
    fingerprints = {item.id: item.fingerprint for item in dataset.items}
    if decisions and len(fingerprints) < len(dataset.items):
        raise InputError("--corrections names items by their ids, and some items share one.")
    decisions, unknown = follow(decisions, fingerprints, fingerprints.__getitem__, corrections, sources)
    remember_names({name: own for name, own in fingerprints.items() if own}, sources)
    decisions = list({(one.item, key(one.label)): one for one in interpret(decisions)}.values())

    by_item = defaultdict(list)
    for decision in decisions:
        by_item[decision.item].append(decision)
    changed = [_correct(item, by_item[item.id], key) for item in dataset.items if item.id in by_item and item.label]
    for item in dataset.items:
        item.rejected = [one.label for one in by_item.get(item.id, ()) if not one.accepted]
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
    if unknown:
        kept.cautions.append(describe_unknown(unknown))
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


def describe_unknown(names: list[str]) -> str:
    listed = abridged(names, _UNKNOWN_NAMED)
    return f"The decisions on {counted(len(names), 'item')} match nothing in the data, and were not applied: {listed}."

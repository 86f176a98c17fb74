"""Applying the user's decisions, which overrule their data; and setting aside the items that still have no label."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from pipelines._errors import InputError
from pipelines.datasets.dataset import CLASSES, FACES, REVIEWED, TAGS, Dataset, Decision, Item
from pipelines.datasets.reading import Reading
from pipelines.io.text import some
from pipelines.labels.class_cells import unlabel_minus_one
from pipelines.labels.decisions import Key, Stored, class_key, describe_unknown, gather, read_corrections, standing
from pipelines.labels.following import remember_names, take_fingerprints
from pipelines.labels.tag_names import tag_key

Interpret: TypeAlias = Callable[[list[Decision]], list[Decision]]


def key_for(decides: str) -> Key:
    """Return what tells when two spellings are one label."""
    return tag_key if decides in (TAGS, FACES) else class_key


def for_review(dataset: Dataset, reading: Reading, decides: str = CLASSES, interpret: Interpret = list) -> Dataset:
    """Apply the decisions, and move the items that then have no label to `unlabelled`."""
    return set_aside_unlabelled(with_decisions(dataset, reading, decides, interpret))


def with_decisions(dataset: Dataset, reading: Reading, decides: str = CLASSES, interpret: Interpret = list) -> Dataset:
    """`interpret` may change or drop decisions, once they have found their items."""
    nameless = [item.id for item in dataset.items if item.numbered and not item.fault]
    if 0 < len(nameless) < sum(not item.fault for item in dataset.items):
        dataset.cautions.append(f"Where the id is empty, an item goes by its place in the file: {some(nameless)}.")
    unlabel_minus_one(dataset)
    on_labels = [one for one in find_decisions(dataset, reading, decides) if not one.part]
    decisions, key = standing(interpret(on_labels), key_for(decides)), key_for(decides)
    by_item = defaultdict(list)
    for decision in decisions:
        by_item[decision.item].append(decision)
    decided = [item for item in dataset.items if item.id in by_item]
    as_given = {item.id: item.labels for item in decided}
    for item in decided:
        correct(item, by_item[item.id], key)
    counts = {
        "corrected": sum(
            set(map(key, item.labels)) != set(map(key, as_given[item.id])) for item in decided if as_given[item.id]
        ),
        "accepted": sum(item.split == REVIEWED and not item.fault for item in dataset.items),
    }
    dataset.counts |= {name: count for name, count in counts.items() if count}
    return replace(dataset, decides=decides, decisions=decisions, as_given=as_given).without_faults()


def find_decisions(dataset: Dataset, reading: Reading, decides: str) -> list[Decision]:
    """Return the decisions on the dataset's items. Any others become a caution."""
    sources = reading.sources
    if dataset.doubtful_ids and not all(one.fingerprint for one in read_corrections(reading.corrections, sources)):
        raise InputError(f"--corrections cannot tell which rows it means. {dataset.doubtful_ids}")
    take_fingerprints(dataset)
    fingerprints = {item.id: item.fingerprint for item in dataset.items}
    stored, key = Stored.read(reading.decisions), key_for(decides)
    decisions, unknown = gather(reading.corrections, stored, fingerprints, fingerprints.__getitem__, sources, key)
    if decisions and len(fingerprints) < len(dataset.items):
        raise InputError("Decisions and --corrections name items by their ids, and some items share one.")
    remember_names({name: own for name, own in fingerprints.items() if own}, sources)
    if unknown:
        dataset.cautions.append(describe_unknown(unknown))
    return decisions


def set_aside_unlabelled(dataset: Dataset) -> Dataset:
    labelled, unlabelled = (
        [row for row, item in enumerate(dataset.items) if bool(item.label) is has] for has in (True, False)
    )
    rest = dataset.keeping(unlabelled)
    counts = dataset.counts | ({"unlabelled": len(unlabelled)} if unlabelled else {})
    return replace(dataset.keeping(labelled), unlabelled=Dataset(rest.items, values=rest.values), counts=counts)


def correct(item: Item, decisions: Sequence[Decision], key: Key) -> None:
    """An item with a list of labels may have any number of them."""
    had_none = not item.label
    item.rejected = [one.label for one in decisions if not one.accepted]
    accepted, rejected = [one.label for one in decisions if one.accepted], set(map(key, item.rejected))
    kept = [label for label in item.labels if key(label) not in rejected]
    if isinstance(item.label, list):
        item.label = kept + [label for label in accepted if key(label) not in map(key, kept)]
    else:
        item.label = next(iter(accepted[-1:] or kept), None)
    if had_none and item.label:
        item.split = REVIEWED

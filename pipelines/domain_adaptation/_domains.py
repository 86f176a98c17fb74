"""Two domains as one dataset. Only the target's labelled items are ever tested."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets import structure
from pipelines.datasets.dataset import GALLERY, Dataset
from pipelines.datasets.labels import label_key, settle_classes, unify_labels
from pipelines.datasets.listed import RecordFlags
from pipelines.io.listings import column_key
from pipelines.io.sources import Sources
from pipelines.media.images.decoding import IMAGE_SUFFIXES
from pipelines.media.tables.columns import Columns
from pipelines.media.tables.reading import TableReader, some

SOURCE, TARGET = "source/", "target/"  # in front of the ids


def holds_images(place: Path, sources: Sources) -> bool:
    return place.is_dir() and bool(sources.files_in(place, IMAGE_SUFFIXES))


def read_image_folders(folder: Path, flags: RecordFlags, sources: Sources) -> Dataset:
    items = flags.filed_items(sources.files_in(folder, IMAGE_SUFFIXES), folder)
    for item in items:
        item.digest = sources.digest(Path(item.path))
        item.label = None if column_key(item.label or "") in ("unlabelled", "unlabeled") else item.label
    dataset = Dataset(items, about={"columns": asdict(Columns()), "labels": [], "id_column": ""})
    structure.assign_groups(dataset, "", chosen=False, pattern=flags.group_pattern)
    return dataset


def read_domains(source_place: Path, target_place: Path, reader: TableReader, sources: Sources) -> Dataset:
    places = (source_place, target_place)
    readers = (replace(reader, group_column="", group_pattern="", split="folds"), reader)
    if not source_place.exists():
        raise InputError(f"--source {source_place} does not exist.")
    if len(kinds := {holds_images(place, sources) for place in places}) > 1:
        raise InputError("--source and --target must both be tables, or both be folders of images.")
    source, target = (
        read_image_folders(
            place, RecordFlags(one.label_column, one.group_column, one.group_pattern, one.split), sources
        )
        if True in kinds
        else one.read(place, sources)
        for place, one in zip(places, readers, strict=True)
    )
    source = settle_classes(source, source_place)
    known = {item.label for item in source.items}
    target.notes += unify_labels(target.items, known)
    labelled = {item.label for item in target.items} - {None}
    if len(labelled & known) < 2:
        raise InputError(
            f"{target_place} must have labelled items of at least two of the source's classes ({some(sorted(known))}). "
            f"It has {some(sorted(labelled)) or 'no labels'}."
        )
    aligned, remarks = _align(source, target)
    remarks += [f"Classes without a target label: {some(sorted(known - labelled))}."] * bool(known - labelled)
    remarks += [f"Classes that the source lacks: {some(sorted(labelled - known))}."] * bool(labelled - known)
    return _joined(source, target, aligned, remarks)


def _align(source: Dataset, target: Dataset) -> tuple[bool, list[str]]:
    """Where the domains have the same columns, give the target the source's order and numbering of categories."""
    ours, theirs = (Columns(**domain.about["columns"]) for domain in (source, target))
    if target.values is None or not ours.names:
        return True, []
    keys = [list(map(column_key, columns.names)) for columns in (ours, theirs)]
    by_name = sorted(keys[0]) == sorted(keys[1]) and len(set(keys[0])) == len(keys[0])
    order = [keys[1].index(key) for key in keys[0]] if by_name else list(range(len(theirs.names)))
    names = [theirs.names[place] for place in order]
    if [name in ours.levels for name in ours.names] != [name in theirs.levels for name in names]:
        return False, [
            f"The source has {len(ours.names):,} features and the target {len(names):,}, which are not the same ones. "
            "So the source alone, both pooled, and a symmetric metric cannot be tried."
        ]
    target.values = target.values[:, order]
    for place, (our_name, name) in enumerate(zip(ours.names, names, strict=True)):
        if name in theirs.levels:
            levels = {label_key(level): level for level in (*ours.levels[our_name], *theirs.levels[name])}
            moved, column = (
                [list(levels).index(label_key(level)) for level in theirs.levels[name]],
                target.values[:, place],
            )
            column[~np.isnan(column)] = np.take(moved, column[~np.isnan(column)].astype(int))
            theirs.levels[name] = list(levels.values())
    target.about["columns"] = asdict(Columns(names, theirs.levels))
    return True, [] if by_name else ["The domains' columns have different names, and are matched by their order."]


def _joined(source: Dataset, target: Dataset, aligned: bool, remarks: list[str]) -> Dataset:
    copies = {item.digest for item in target.items} - {None}
    for item in source.items:
        item.fault = "the target has a copy of it" * (item.digest in copies)
    source = source.without_faults()
    for prefix, domain in ((SOURCE, source), (TARGET, target)):
        domain.skipped = [(prefix + name, reason) for name, reason in domain.skipped]
        for item in domain.items:
            item.id, item.side = prefix + item.id, GALLERY if prefix == SOURCE or item.label is None else item.side
    values = None
    if source.values is not None and target.values is not None:  # the narrower is padded
        width = max(source.values.shape[1], target.values.shape[1])
        values = np.vstack([np.pad(own, ((0, 0), (0, width - own.shape[1]))) for own in (source.values, target.values)])
    notes = [f"{name}: {note}" for name, domain in (("Source", source), ("Target", target)) for note in domain.notes]
    counts = {"source": len(source.items), "target": len(target.items)}
    counts["unlabelled"] = sum(item.label is None for item in target.items)
    about = target.about | {"source_columns": source.about["columns"], "aligned": aligned}
    items, skipped = source.items + target.items, source.skipped + target.skipped
    return Dataset(items, skipped, notes + remarks, counts, target.grouped_by, about, values)

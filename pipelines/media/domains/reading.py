"""Two domains as one dataset. Only the target's labelled items are ever tested."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets import structure
from pipelines.datasets.dataset import GALLERY, Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.labels import settle_classes, unify_labels
from pipelines.datasets.listed import RecordFlags
from pipelines.datasets.schema import Columns
from pipelines.datasets.spelling import label_key
from pipelines.io.listings import column_key
from pipelines.io.sources import Sources
from pipelines.io.text import some
from pipelines.media.images.decoding import IMAGE_SUFFIXES
from pipelines.media.tables.reading import TableReader

SOURCE, TARGET = "source/", "target/"  # in front of the ids


def source_rows(examples: Examples) -> np.ndarray:
    return np.flatnonzero([name.startswith(SOURCE) for name in examples.ids])


def holds_images(path: Path, sources: Sources) -> bool:
    return path.is_dir() and bool(sources.files_in(path, IMAGE_SUFFIXES))


def read_image_folders(folder: Path, flags: RecordFlags, sources: Sources) -> Dataset:
    items = flags.filed_items(sources.files_in(folder, IMAGE_SUFFIXES), folder)
    for item in items:
        item.digest = sources.digest(Path(item.path))
        if column_key(item.label or "") in ("unlabelled", "unlabeled"):
            item.label = None
    dataset = Dataset(items)
    structure.assign_groups(dataset, "", chosen=False, pattern=flags.group_pattern)
    return dataset


def read_domains(source_path: Path, target_path: Path, reader: TableReader, sources: Sources) -> Dataset:
    if not source_path.exists():
        raise InputError(f"--source {source_path} does not exist.")
    are_images = holds_images(source_path, sources)
    if are_images != holds_images(target_path, sources):
        raise InputError("--source and --target must both be tables, or both be folders of images.")

    def read(path: Path, reader: TableReader) -> Dataset:
        if not are_images:
            return reader.read(path, sources)
        flags = RecordFlags(
            reader.label_column, reader.group_column, reader.group_pattern, reader.split, reader.label_pattern
        )
        return read_image_folders(path, flags, sources)

    source = read(source_path, replace(reader, group_column="", group_pattern="", split="folds"))
    target = read(target_path, reader)
    source = settle_classes(source, source_path)
    known = {item.label for item in source.items}
    target.notes += unify_labels(target.items, known)
    labelled = {item.label for item in target.items} - {None}
    if len(labelled & known) < 2:
        raise InputError(
            f"{target_path} must have labelled items of at least two of the source's classes ({some(sorted(known))}). "
            f"It has {some(sorted(labelled)) or 'no labels'}."
        )
    aligned, remarks = _align(source.schema.features, target)
    if known - labelled:
        remarks.append(f"Classes without a target label: {some(sorted(known - labelled))}.")
    if labelled - known:
        remarks.append(f"Classes that the source lacks: {some(sorted(labelled - known))}.")
    dataset = _joined(source, target)
    dataset.notes += remarks
    dataset.source_features = None if aligned else source.schema.features
    return dataset


def _align(source: Columns, target: Dataset) -> tuple[bool, list[str]]:
    """Where the domains have the same columns, give the target the source's order and numbering of categories."""
    own = target.schema.features
    if target.values is None or not source.names:
        return True, []
    source_keys, target_keys = (list(map(column_key, columns.names)) for columns in (source, own))
    by_name = sorted(source_keys) == sorted(target_keys) and len(set(source_keys)) == len(source_keys)
    order = [target_keys.index(key) for key in source_keys] if by_name else list(range(len(own.names)))
    names = [own.names[index] for index in order]
    if [name in source.levels for name in source.names] != [name in own.levels for name in names]:
        return False, [
            f"The source has {len(source.names):,} features and the target {len(names):,}, which are not the same "
            "ones. So the source alone, both pooled, and a symmetric metric cannot be tried."
        ]
    target.values = target.values[:, order]
    for column, source_name, name in zip(target.values.T, source.names, names, strict=True):
        if name in own.levels:
            levels = {label_key(level): level for level in (*source.levels[source_name], *own.levels[name])}
            new_codes = [list(levels).index(label_key(level)) for level in own.levels[name]]
            known = ~np.isnan(column)
            column[known] = np.take(new_codes, column[known].astype(int))
            own.levels[name] = list(levels.values())
    own.names = names
    return True, [] if by_name else ["The domains' columns have different names, and are matched by their order."]


def _joined(source: Dataset, target: Dataset) -> Dataset:
    in_target = {item.digest for item in target.items} - {None}
    for item in source.items:
        if item.digest in in_target:
            item.fault = "the target has a copy of it"
    source = source.without_faults()
    for prefix, domain in ((SOURCE, source), (TARGET, target)):
        domain.skipped = [(prefix + name, reason) for name, reason in domain.skipped]
        for item in domain.items:
            item.id = prefix + item.id
            if prefix == SOURCE or item.label is None:
                item.split = GALLERY
    values = None
    if source.values is not None and target.values is not None:  # the narrower is padded
        width = max(source.values.shape[1], target.values.shape[1])
        values = np.vstack([np.pad(own, ((0, 0), (0, width - own.shape[1]))) for own in (source.values, target.values)])
    return Dataset(
        source.items + target.items,
        skipped=source.skipped + target.skipped,
        notes=[*(f"Source: {note}" for note in source.notes), *(f"Target: {note}" for note in target.notes)],
        cautions=[*(f"Source: {one}" for one in source.cautions), *(f"Target: {one}" for one in target.cautions)],
        time_memory=target.time_memory,
        counts={
            "source": len(source.items),
            "target": len(target.items),
            "unlabelled": sum(item.label is None for item in target.items),
        },
        grouped_by=target.grouped_by,
        schema=target.schema,
        values=values,
    )

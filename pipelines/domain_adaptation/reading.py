"""Two domains as one dataset. Only the target's labelled items are ever tested."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import GALLERY, Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.reading import Reading
from pipelines.datasets.schema import Columns
from pipelines.datasets.spelling import label_key
from pipelines.io.images import IMAGE_SUFFIXES
from pipelines.io.listings import column_key
from pipelines.io.sources import Sources
from pipelines.io.text import some
from pipelines.labels.classes import Classes, settle_classes, unify_labels
from pipelines.media.medium import Medium
from pipelines.options import parsers
from pipelines.options.flags import flag

SOURCE, TARGET = "source/", "target/"  # in front of the ids


def source_rows(examples: Examples) -> np.ndarray:
    return np.flatnonzero([name.startswith(SOURCE) for name in examples.ids])


def holds_images(path: Path, sources: Sources) -> bool:
    return path.is_dir() and bool(sources.files_in(path, IMAGE_SUFFIXES))


def source_columns(dataset: Dataset) -> Columns | None:
    """Return the source's features, unless they are the target's too."""
    return Columns(**dataset.extras["source"]) if "source" in dataset.extras else None


@dataclass(frozen=True, kw_only=True)
class DomainLabels(Classes):
    """Reads `--source` beside the data, which is the target."""

    source: str = flag(
        "The domain with many labels: a table, or a folder of images by class. Default: the bundled sample.",
        parsers.path,
    )

    def read(self, medium: Medium, data: Path, reading: Reading) -> Dataset:
        source_path = Path(self.source)
        if not source_path.exists():
            raise InputError(f"--source {source_path} does not exist.")
        if holds_images(source_path, reading.sources) != holds_images(data, reading.sources):
            raise InputError("--source and --target must both be tables, or both be folders of images.")
        source = self.gather(medium, source_path, replace(reading, group_column="", group_pattern="", split="folds"))
        return _join_domains(source, self.gather(medium, data, reading), source_path, data)

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        super().attach(catalogue, reading)
        for item in catalogue.items if catalogue.folders else ():
            if column_key(item.label or "") in ("unlabelled", "unlabeled"):
                item.label = None


def _join_domains(source: Dataset, target: Dataset, source_path: Path, target_path: Path) -> Dataset:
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
    if not aligned:
        dataset.extras["source"] = asdict(source.schema.features)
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
            item.id, item.line = prefix + item.id, item.line if prefix == TARGET else -1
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
        columns=target.columns,
    )

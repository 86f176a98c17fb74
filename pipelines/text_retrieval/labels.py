"""What a collection of documents has to learn from: judgements, classes, or nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.reading import Reading
from pipelines.labels.class_cells import SeveralLabels
from pipelines.labels.classes import has_enough_classes
from pipelines.labels.classes_or_tags import tags_in
from pipelines.labels.decisions import read_corrections
from pipelines.labels.judgements import Judgements
from pipelines.labels.marks import with_marks
from pipelines.media.medium import Medium
from pipelines.media.text import SUITS
from pipelines.media.text.passages import SPANS
from pipelines.training.splits import FEWEST_ITEMS

_SEVERAL_LABELS = "Texts with several labels can be found by each, but only text_classification learns from them. "
_HOW_TO_TEACH = (
    "To teach the search, mark its results right or wrong in the review. To measure it too, give some queries with "
    "their right answers as --qrels, or name a column of classes with --label-column."
)


@dataclass(frozen=True, kw_only=True)
class DocumentLabels(Judgements):
    columns: Sequence[str] = ("label", "class", "target", "category", "topic")

    def read(self, medium: Medium, data: Path, reading: Reading) -> Dataset:
        dataset = super().read(medium, data, reading)
        if dataset.unlearnable or dataset.schema.judged:
            dataset.recipe[SUITS] = "judged" if dataset.schema.judged and SPANS not in dataset.extras else "passages"
            if reading.needs_content and not dataset.decides:
                return with_marks(dataset, reading)
        return dataset

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        if not reading.label_names:
            return
        column = self.find_column(catalogue, reading, is_needed=False)
        try:
            self.attach_column(catalogue, column, reading)
        except SeveralLabels:
            if not reading.needs_content or (reading.trained and "passages" not in reading.recipe):
                raise
            for item, tags in zip(catalogue.items, tags_in(catalogue.cells(column)), strict=True):
                item.label = tags

    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        """Folders or a column that are too small to be classes do not stand in the way of a search."""
        if any(isinstance(item.label, list) for item in dataset.items):
            return replace(dataset, unlearnable=_SEVERAL_LABELS + _HOW_TO_TEACH).without_faults()
        sizes = Counter(item.label for item in dataset.items if item.label and not item.fault)
        gives_classes = any(not one.part for one in read_corrections(reading.corrections, reading.sources))
        are_asked_for = reading.label_column or reading.label_pattern or gives_classes
        if are_asked_for or (sizes.total() >= FEWEST_ITEMS and has_enough_classes(sizes.values())):
            return super().settle(dataset, data, reading)
        for item in dataset.items:
            item.label = None
        why = "The documents' classes are too small to learn from. " if sizes else ""
        return replace(dataset, unlearnable=why + _HOW_TO_TEACH).without_faults()

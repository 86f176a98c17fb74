"""Any number of tags for each item."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import TAGS, Dataset
from pipelines.datasets.reading import Reading
from pipelines.labels.corrections import for_review
from pipelines.labels.labels import Labels
from pipelines.labels.tag_names import clean_tags, split_tags, unify_spellings
from pipelines.options import parsers
from pipelines.options.flags import Command, flag

TAG_COLUMNS = ("tags", "keywords", "labels", "tag", "keyword", "label", "subject")


@dataclass(frozen=True, kw_only=True)
class Tags(Labels):
    """Tags from a column, or else the item's folder as its one tag."""

    columns: Sequence[str] = TAG_COLUMNS
    tag_separator: str = flag(
        "What separates tags in text: comma, semicolon, bar, space or none. Default: detected.",
        parsers.lower_case,
        commands=(Command.RUN, Command.ADD),
    )
    min_tag_count: int = flag("Ignore tags that fewer items carry.", parsers.whole(1), default="1")

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        column = self.find_column(catalogue, reading)
        catalogue.label_columns = [] if column is None else [column]
        for item, tags in zip(catalogue.items, split_tags(catalogue.cells(column), self.tag_separator), strict=True):
            item.label = tags or clean_tags([catalogue.folders.get(item.id)]) or None

    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        for item in dataset.items:
            item.label = item.label or []
        return self.count(for_review(dataset, reading, TAGS), data)

    def count(self, dataset: Dataset, data: Path) -> Dataset:
        """Give each tag one spelling, and keep those that are common enough."""
        tag_lists = unify_spellings([item.label for item in dataset.items])
        uses = Counter(tag for tags in tag_lists for tag in tags)
        kept = {tag for tag, count in uses.items() if count >= self.min_tag_count}
        if uses and len(kept) < min(len(uses), 2):
            raise InputError(
                f"{data}: too few tags to learn from. At least two different ones are needed, each on "
                f"{self.min_tag_count} items; the {len(tag_lists)} tagged item(s) have {len(kept)}."
            )
        for item, tags in zip(dataset.items, tag_lists, strict=True):
            item.label = [tag for tag in tags if tag in kept]
        dataset.counts["tags"] = len(kept)
        note = f"There are {len(uses):,} different tags."
        if self.min_tag_count > 1:
            note += f" The {len(kept):,} that are on {self.min_tag_count} items or more are used."
        dataset.notes.append(note)
        return dataset

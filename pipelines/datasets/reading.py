"""How the user's files are to be read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pipelines.datasets.features import Recipe
from pipelines.datasets.schema import Schema
from pipelines.io.sources import Sources
from pipelines.options.settings import Settings


@dataclass(frozen=True)
class Reading:
    """The flags that every medium and every kind of label reads by."""

    sources: Sources = field(default_factory=Sources)
    label_column: str = ""
    label_pattern: str = ""
    group_column: str = ""
    group_pattern: str = ""
    split: str = "folds"
    corrections: str = ""
    decisions: str = ""
    needs_content: bool = True  # False where the user brings embeddings
    # For a saved model's new items: what training found.
    trained: Schema | None = None
    recipe: Recipe = field(default_factory=dict)
    # What the labels ask of the medium.
    labelled: bool = False  # False for queries
    label_names: Sequence[str] = ()  # the columns in which labels may be
    set_aside: Collection[Path] = ()  # files of labels, which are no items

    @classmethod
    def for_training(cls, settings: Settings, sources: Sources) -> Self:
        return cls(
            sources,
            label_column=settings.label_column,
            label_pattern=settings.label_pattern,
            group_column=settings.group_column,
            group_pattern=settings.group_pattern,
            split=settings.split,
            corrections=settings.corrections,
            decisions=settings.decisions,
            needs_content=not settings.embeddings,
        )

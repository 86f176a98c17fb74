"""What reading found out about the form of the data. A model keeps it, to read new items alike."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.spelling import label_key
from pipelines.io.sheets.numbers import MISSING


@toolkit.storable("Columns")
@dataclass
class Columns:
    """A table's features by name. A category's values are indices into its `levels`, or -1 for a new one."""

    names: list[str] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)
    ranges: dict[str, list[float]] = field(default_factory=dict)  # of the numbers that vary: least and greatest
    units: dict[str, str] = field(default_factory=dict)  # of the numbers that were written with % or a currency
    dates: dict[str, dict[str, bool]] = field(default_factory=dict)  # in seconds. Each says `day_first`, `has_trend`
    texts: list[str] = field(default_factory=list)  # of free text, whose value is its number of words

    def is_number(self, name: str) -> bool:
        return name not in self.levels and name not in self.dates and name not in self.texts

    def codes(self, name: str, texts: list[str]) -> np.ndarray:
        index_of = {label_key(level): index for index, level in enumerate(self.levels[name])}
        return np.array([index_of.get(label_key(text), np.nan if text.lower() in MISSING else -1) for text in texts])

    def without(self, names: Collection[str]) -> Self:
        return replace(
            self,
            names=[name for name in self.names if name not in names],
            levels={name: own for name, own in self.levels.items() if name not in names},
            units={name: own for name, own in self.units.items() if name not in names},
            dates={name: own for name, own in self.dates.items() if name not in names},
            texts=[name for name in self.texts if name not in names],
        )

    def with_ranges_of(self, values: np.ndarray) -> Self:
        bounds = zip(self.names, np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist(), strict=True)
        return replace(
            self, ranges={name: [low, high] for name, low, high in bounds if self.is_number(name) and low < high}
        )

    def written(self, column: int, value: float) -> str:
        """Return a value with its column's name, as the user would know it."""
        name = self.names[column]
        if name in self.texts:
            return f"the words of {name}"
        return f"{name} is new" if name in self.levels and value < 0 else f"{name} = {self.cell(name, value)}"

    def cell(self, name: str, value: float) -> str:
        if np.isnan(value):
            return ""
        if name in self.dates:
            return str(np.datetime64(int(value), "s")).removesuffix("T00:00:00")
        return self.levels[name][int(value)] if name in self.levels else f"{value:.10g}"


@toolkit.storable("Schema")
@dataclass
class Schema:
    label_columns: list[str] = field(default_factory=list)  # several for numeric targets; none for folders
    id_column: str = ""
    text_column: str = ""
    features: Columns = field(default_factory=Columns)
    judged: bool = False  # whether the labels are relevance judgements
    label_pattern: str = ""
    angles: dict[str, list[float]] = field(default_factory=dict)  # the targets that are: where each starts, its period
    encoding: str = ""  # of the training files, if the user named one
    label_kind: str = ""  # where an application takes several kinds, and these are not its first: "tags" or "none"

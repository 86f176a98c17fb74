"""What reading found out about the form of the data. A model keeps it, to read new items alike."""

from dataclasses import dataclass, field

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

    def codes(self, name: str, texts: list[str]) -> np.ndarray:
        index_of = {label_key(level): index for index, level in enumerate(self.levels[name])}
        return np.array([np.nan if text.lower() in MISSING else index_of.get(label_key(text), -1) for text in texts])


@toolkit.storable("Schema")
@dataclass
class Schema:
    label_columns: list[str] = field(default_factory=list)  # several for numeric targets; none for folders
    id_column: str = ""
    text_column: str = ""
    features: Columns = field(default_factory=Columns)
    judged: bool = False  # whether the labels are relevance judgements

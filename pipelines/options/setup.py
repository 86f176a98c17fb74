"""The choices around a metric, which are searched alike for learned and unlearned methods."""

import math
from dataclasses import dataclass

from pipelines.options import parsers


@dataclass(frozen=True)
class Choice:
    """A whole number that validation chooses, such as how many neighbours vote. `--params` knows it by `name`."""

    name: str
    least: int = 1
    most: float = math.inf
    shapes_features: bool = True  # False if only the predictor uses it, so that its values can share one fit

    def parse(self, given: object) -> list[int]:
        """Return the values to search, from one value or a list."""
        values = given if isinstance(given, list) and given else [given]
        return [parsers.whole(self.least, self.most)(f"--params: {self.name}", value) for value in values]


class Setup(dict[Choice, int]):
    """A value for each choice that an application makes."""

    @property
    def features_key(self) -> frozenset[tuple[Choice, int]]:
        """Equal for setups under which a metric is fitted on the same features."""
        return frozenset((choice, value) for choice, value in self.items() if choice.shapes_features)

    def by_name(self) -> dict[str, int]:
        return {choice.name: value for choice, value in self.items()}

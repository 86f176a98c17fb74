"""The choices around a metric, which are searched alike for learned and unlearned methods."""

from dataclasses import asdict, dataclass, replace
from typing import Self

from pipelines.options import parsers


@dataclass(frozen=True)
class Setup:
    """None stands for a choice that the application does not make."""

    cosine: int | None = None  # 1 compares by cosine
    n_genes: int | None = None
    tf_idf: int | None = None  # 1 weights a trace's events by their rarity
    n_directions: int | None = None  # principal directions kept
    middle_layers: int | None = None  # 0 leaves out the features of a network's middle layers
    whiten: int | None = None  # 1 gives them one variance, and then each row a length of 1
    n_voters: int | None = None
    n_clusters: int | None = None
    bm25_percent: int | None = None  # its weight in a fusion with cosines

    @property
    def preprocessing(self) -> Self:
        """The part that decides what a metric is fitted on."""
        return replace(self, cosine=None, n_voters=None, n_clusters=None, bm25_percent=None)

    def chosen(self) -> dict[str, int]:
        return {name: value for name, value in asdict(self).items() if value is not None}


_RANGES = {
    "cosine": (0, 1),
    "tf_idf": (0, 1),
    "whiten": (0, 1),
    "middle_layers": (0, 1),
    "n_clusters": (2,),
    "bm25_percent": (0, 100),
}


def parse_setup_values(name: str, given: object) -> list[int]:
    """The value, or the list of values to search, that `--params` gives for a field of `Setup`."""
    parse = parsers.whole(*_RANGES.get(name, (1,)))
    values = given if isinstance(given, list) and given else [given]
    return [parse(f"--params: {name}", value) for value in values]

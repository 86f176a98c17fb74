"""The content of metrics.json. docs/formats.md explains each key."""

from typing import NotRequired, TypedDict

from pipelines.datasets.features import Recipe
from pipelines.training.candidates import Role

FORMAT_VERSION = 1
TUNED_METHOD = "Tuned network"  # its name among the results


class Gain(TypedDict):
    mean: float
    ci95: list[float]


class Achievement(TypedDict):
    measure: str
    value: float
    ci95: list[float]
    trivial: str
    trivial_value: float
    advantage: Gain
    sentence: str


class Rung(TypedDict):
    name: str
    value: float
    ci95: list[float]
    gain: NotRequired[Gain]  # over the rung below


class Topic(TypedDict):
    name: str
    size: int
    words: list[str]
    typical: dict[str, str]  # the beginnings of some texts, by their ids


class Searched(TypedDict):
    method: str
    role: Role
    params: dict[str, object]
    setup: dict[str, int]


class Skipped(TypedDict):
    item: str
    reason: str


class Curve(TypedDict):
    option: str
    values: list[float]
    results: dict[str, list[float | None]]


class Coverage(TypedDict):
    threshold: float
    precision: float
    coverage: float


class SuggestionFigures(TypedDict):
    recommended: Coverage
    curve: list[Coverage]
    reliability: list[list[float]]
    band_sizes: list[int]
    rarest: NotRequired[tuple[str, float]]  # a class, and its recall at the recommended threshold


class Metrics(TypedDict):
    format_version: int
    application: str
    measure: str
    higher_is_better: bool
    method: str
    baseline: str
    deployed: str
    results: dict[str, dict[str, float]]
    gain: Gain
    nested_gain: Gain
    gain_over_trivial: Gain
    controlled_gain: NotRequired[Gain]
    job: Achievement
    verdict: NotRequired[str]
    roles: dict[str, Role]
    validation: dict[str, float]
    parameters: dict[str, dict[str, object]]
    setups: dict[str, dict[str, int]]
    searched: list[Searched]
    fit_seconds: dict[str, float]
    features: Recipe
    seed: int
    counts: dict[str, int]
    skipped: list[Skipped]
    split: list[str]
    cautions: list[str]
    notes: list[str]
    suggestions: NotRequired[SuggestionFigures]
    curve: NotRequired[Curve]
    ladder: NotRequired[list[Rung]]
    search: NotRequired[str]
    basis: NotRequired[str]
    topics: NotRequired[list[Topic]]


def figure(value: float) -> str:
    """Three decimals, or for errors in a target's unit as many as it takes to show three digits."""
    size = abs(value)
    if size >= 1000:
        return f"{value:,.0f}"
    if size >= 0.1 or size == 0:
        return f"{value:.3f}"
    return f"{value:#.3g}"

"""What `model.score` returns."""

from typing import NotRequired, TypedDict

FORMAT_VERSION = 1


class Difference(TypedDict):
    mean: float
    ci95: list[float]


class Scores(TypedDict):
    format_version: int
    application: str
    measure: str  # the one that decides
    higher_is_better: bool
    results: dict[str, float]
    ci95: list[float]
    counts: dict[str, int]  # of the items that were `scored`, `trained_on` and `skipped`, and of the scored `groups`
    skipped: list[dict[str, str]]
    notes: list[str]
    against: NotRequired[dict[str, float]]  # the earlier model's results
    gain: NotRequired[Difference]  # positive if this model is the better
    verdict: NotRequired[str]  # better, unclear or worse

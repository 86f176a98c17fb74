"""The methods and parameter values that a run compares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal

from pipelines._errors import InputError
from pipelines.study.settings import Settings, parse_number, parse_whole

# A baseline is an unlearned distance, which may be deployed. A reference is shown for comparison only.
Role = Literal["learned", "baseline", "reference"]


@dataclass(frozen=True)
class Candidate:
    method: str
    role: Role
    params: dict[str, Any] = field(default_factory=dict)  # the estimator's
    setup: dict[str, Any] = field(default_factory=dict)  # the application's, such as how many neighbours vote

    def estimator(self, seed: int) -> Any:
        """The unfitted mlcore estimator of a learned candidate."""
        estimator = all_methods()[self.method]()
        seeded = {"random_state": seed} if "random_state" in estimator.get_params() else {}
        params = {**seeded, **self.params}
        if isinstance(inner := params.get("estimator"), str):  # Kernelized's, which JSON can only name
            params["estimator"] = next(
                (cls() for name, cls in all_methods().items() if name.lower() == inner.lower()), inner
            )
        return estimator.set_params(**params)


@dataclass(frozen=True)
class Setup:
    """A choice of the application's own, searched alike for learned and unlearned methods."""

    values: Sequence[float]
    low: float = 1
    high: float = float("inf")

    def parse(self, name: str, given: Any) -> list[float]:
        parse = parse_whole if isinstance(self.values[0], int) else parse_number
        values = given if isinstance(given, list) and given else [given]
        return [parse(f"--params: {name}", value, self.low, self.high) for value in values]


def all_methods() -> dict[str, Any]:
    import mlcore

    return {name: cls for name in mlcore.__all__ if hasattr(cls := getattr(mlcore, name), "pairwise_scores")}


def has_embedding(method: Any) -> bool:
    return hasattr(method, "transform")


def has_scores(method: Any) -> bool:
    """Any method that compares the rows of one domain, with or without an embedding."""
    return hasattr(method, "_fit")


def list_candidates(
    settings: Settings,
    defaults: Mapping[str, dict[str, Any]],
    unlearned: Sequence[Candidate],
    setups: Mapping[str, Setup] | None = None,
    suits: Callable[[Any], bool] = has_embedding,
) -> list[Candidate]:
    """Expand `--method` and `--params` over the application's `defaults`, in which a list means a search."""
    searched = {name: s.parse(name, settings.params.get(name, list(s.values))) for name, s in (setups or {}).items()}
    params = {name: value for name, value in settings.params.items() if name not in searched}
    learned = _learned(replace(settings, params=params), defaults, unlearned, suits)
    return [
        replace(candidate, setup=setup)
        for candidate in (*learned, *unlearned)
        for setup in _expand(searched | candidate.setup)
    ]


def _learned(
    settings: Settings,
    defaults: Mapping[str, dict[str, Any]],
    unlearned: Sequence[Candidate],
    suits: Callable[[Any], bool],
) -> list[Candidate]:
    available = {name: method for name, method in all_methods().items() if suits(method)}
    spelled = {name.lower(): name for name in available}
    always_there = {candidate.method.lower() for candidate in unlearned}
    asked = [name for name in settings.methods if name.lower() not in always_there]
    if unknown := [name for name in asked if name.lower() not in spelled]:
        raise InputError(
            f"--method {unknown[0]} is unknown, or does not suit. Choose from {', '.join(sorted(available))}."
        )
    methods = list(dict.fromkeys(spelled[name.lower()] for name in asked)) or list(defaults)

    grids = {method: dict(defaults.get(method, {})) for method in methods}
    accepted = {method: available[method]().get_params() for method in methods}
    # What is said of one method overrides what is said of all.
    for key, value in sorted(settings.params.items(), key=lambda entry: entry[0].lower() in spelled):
        named = spelled.get(key.lower())
        if named and (named not in methods or not isinstance(value, dict)):
            raise InputError(f"--params: {key} must be among the methods run, and hold a JSON object.")
        for name, values in value.items() if named else [(key, value)]:
            meant = [named] if named else methods
            takers = [method for method in meant if name in accepted[method]]
            if not takers or values == []:
                known = ", ".join(sorted({known for method in meant for known in accepted[method]}))
                problem = "has no values" if takers else f"is not a parameter of {' or '.join(meant)} ({known})"
                raise InputError(f"--params: {name} {problem}.")
            for method in takers:
                grids[method][name] = values
    learned = [Candidate(method, "learned", params) for method in methods for params in _expand(grids[method])]
    for candidate in learned:
        try:
            (estimator := candidate.estimator(settings.seed))._check_parameters()
            if not suits(estimator):
                raise ValueError("these values leave it without the embedding that this application needs.")
        except ValueError as error:
            raise InputError(f"--params, for {candidate.method}: {error}") from None
    return learned


def _expand(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    axes = [values if isinstance(values, list) else [values] for values in grid.values()]
    return [dict(zip(grid, values, strict=True)) for values in product(*axes)]

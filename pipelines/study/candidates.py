"""The methods and parameter values that a run compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal

from pipelines._errors import InputError
from pipelines.study.settings import Settings

# A baseline is an unlearned distance, which may be deployed. A reference is shown for comparison only.
Role = Literal["learned", "baseline", "reference"]


@dataclass(frozen=True)
class Candidate:
    method: str
    role: Role
    params: dict[str, Any] = field(default_factory=dict)

    def estimator(self, seed: int) -> Any:
        """The unfitted mlcore estimator of a learned candidate."""
        estimator = embedding_methods()[self.method]()
        seeded = {"random_state": seed} if "random_state" in estimator.get_params() else {}
        return estimator.set_params(**{**seeded, **self.params})


def embedding_methods() -> dict[str, type]:
    """Every method of mlcore that has `transform`, by name."""
    import mlcore

    exported = {name: getattr(mlcore, name) for name in mlcore.__all__}
    return {name: cls for name, cls in exported.items() if hasattr(cls, "pairwise_distances")}


def list_candidates(
    settings: Settings, defaults: Mapping[str, dict[str, Any]], unlearned: Sequence[Candidate]
) -> list[Candidate]:
    """Expand `--method` and `--params` over the application's `defaults`, in which a list means a search."""
    available = embedding_methods()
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
            candidate.estimator(settings.seed)._check_parameters()
        except ValueError as error:
            raise InputError(f"--params, for {candidate.method}: {error}") from None
    return [*learned, *unlearned]


def _expand(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    axes = [values if isinstance(values, list) else [values] for values in grid.values()]
    return [dict(zip(grid, values, strict=True)) for values in product(*axes)]

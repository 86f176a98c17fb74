"""The methods and parameter values that a run compares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.encoders.heads import Transformer
from pipelines.options.flags import Options
from pipelines.options.settings import Settings
from pipelines.options.setup import Choice, Setup

# A baseline is an unlearned distance, which may be deployed. A reference is shown for comparison only.
Role: TypeAlias = Literal["learned", "baseline", "reference"]
Grid: TypeAlias = Mapping[str, object]  # a list of values is searched
SetupGrid: TypeAlias = Mapping[Choice, list[int]]
BY_COSINE = Choice("cosine", 0, 1, shapes_features=False)


class Estimator(Protocol):
    """One of scikit-learn's."""

    def fit(self, X: np.ndarray, y: np.ndarray, /) -> Estimator: ...
    def predict(self, X: np.ndarray, /) -> np.ndarray: ...
    def predict_proba(self, X: np.ndarray, /) -> np.ndarray: ...  # only asked of classifiers


@dataclass(frozen=True)
class Unlearned:
    """A way to do the job without learning a metric."""

    name: str
    role: Role = "baseline"
    rescale: Callable[[np.ndarray, np.ndarray], Transformer] | None = None  # fitted on rows and their classes
    cosine: bool = False
    estimator: Callable[[int, int], Estimator] | None = None  # from the number of rows and the seed; it answers itself
    setups: SetupGrid = field(default_factory=dict)  # in place of the application's


@dataclass(frozen=True)
class Candidate:
    method: str  # its name in the results
    role: Role
    setup: Setup = field(default_factory=Setup)
    learner: str = ""  # the class in mlcore, unless it is unlearned
    params: Mapping[str, object] = field(default_factory=dict)  # the learner's
    unlearned: Unlearned | None = None

    @property
    def cosine(self) -> bool:
        return bool(self.setup.get(BY_COSINE) or (self.unlearned and self.unlearned.cosine))

    @property
    def fit_key(self) -> str:
        """Equal for candidates that differ only in their setup."""
        return repr((self.learner or self.method, self.params))

    def estimator(self, seed: int) -> toolkit.MetricLearner:
        """Return the learner, unfitted."""
        estimator = getattr(mlcore, self.learner)()
        params = dict(self.params)
        if "random_state" in estimator.get_params():
            params.setdefault("random_state", seed)
        inner = params.get("estimator")
        if isinstance(inner, str):  # Kernelized's, which JSON can only name
            by_lower_case = {name.lower(): learner for name, learner in all_learners().items()}
            params["estimator"] = by_lower_case[inner.lower()]() if inner.lower() in by_lower_case else inner
        return estimator.set_params(**params)


def all_learners() -> dict[str, type[toolkit.MetricLearner]]:
    exported = {name: getattr(mlcore, name) for name in mlcore.__all__}
    return {name: value for name, value in exported.items() if hasattr(value, "pairwise_scores")}


def has_embedding(learner: object) -> bool:
    """Return True if the learner, a class or an estimator, maps items to points."""
    return toolkit.embeds_both_sides(learner)


def has_scores(learner: object) -> bool:
    """Return True if the learner compares the rows of one domain, with or without an embedding."""
    return toolkit.compares_one_domain(learner)


@dataclass(frozen=True, kw_only=True)
class MethodChoice(Options, ABC):
    """Subclass it where the methods depend on the data, or on a flag."""

    @abstractmethod
    def for_data(self, settings: Settings, dataset: Dataset) -> Methods: ...

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return self.for_data(settings, dataset).expand(settings)


@dataclass(frozen=True, kw_only=True)
class Methods(MethodChoice):
    """What an application compares, unless `--method` and `--params` say otherwise."""

    learned: Mapping[str, Grid]
    unlearned: Sequence[Unlearned]
    setups: SetupGrid = field(default_factory=dict)
    learned_setups: Mapping[str, SetupGrid] = field(default_factory=dict)  # by learner, in place of those
    suits: Callable[[object], bool] = has_embedding  # which other learners `--method` may name

    def for_data(self, settings: Settings, dataset: Dataset) -> Methods:
        return self

    def expand(self, settings: Settings) -> list[Candidate]:
        setups = {choice: choice.parse(settings.params.get(choice.name, own)) for choice, own in self.setups.items()}
        found = [
            Candidate(learner, "learned", Setup(setup), learner, params)
            for learner, grid in self._grids(settings).items()
            for params in _combinations(grid)
            for setup in _combinations({**setups, **self._own_setups(learner, settings)})
        ]
        for candidate in found:
            self._check(candidate, settings.seed)
        learners = {candidate.method for candidate in found}
        for unlearned in (one for one in self.unlearned if one.name not in learners):
            for setup in _combinations({**setups, **unlearned.setups}):
                found.append(Candidate(unlearned.name, unlearned.role, Setup(setup), unlearned=unlearned))
        return found

    def _own_setups(self, learner: str, settings: Settings) -> SetupGrid:
        """Apply what `--params` says of a setup, which holds for every method."""
        return {
            one: own for one, own in self.learned_setups.get(learner, {}).items() if one.name not in settings.params
        }

    def _grids(self, settings: Settings) -> dict[str, dict[str, object]]:
        """Return the learners to run, each with its default grid as `--params` changes it."""
        available = {name: learner for name, learner in all_learners().items() if self.suits(learner)}
        spelling = {name.lower(): name for name in available}
        always_run = {unlearned.name.lower() for unlearned in self.unlearned}
        asked = [name for name in settings.method if name in spelling or name not in always_run]
        if settings.method and not asked:
            raise InputError(
                f"--method {settings.method[0]} learns no metric, and runs in any case. Name one to compare with it."
            )
        unknown = [name for name in asked if name not in spelling]
        if unknown:
            choices = ", ".join(sorted(available))
            raise InputError(f"--method {unknown[0]} is unknown, or does not suit. Choose from {choices}.")
        names = [spelling[name] for name in asked] or list(self.learned)
        grids = {name: dict(self.learned.get(name, {})) for name in names}
        accepted = {name: set(available[name]().get_params()) for name in grids}

        def set_parameter(parameter: str, values: object, meant: list[str]) -> None:
            takers = [name for name in meant if parameter in accepted[name]]
            if not takers:
                known = ", ".join(sorted(set().union(*(accepted[name] for name in meant))))
                raise InputError(f"--params: {parameter} is not a parameter of {' or '.join(meant)} ({known}).")
            if values == []:
                raise InputError(f"--params: {parameter} has no values.")
            for name in takers:
                grids[name][parameter] = values

        params = {key: value for key, value in settings.params.items() if key not in {one.name for one in self.setups}}
        by_method = {key: value for key, value in params.items() if key.lower() in spelling}
        for key, values in params.items():
            if key not in by_method:
                set_parameter(key, values, list(grids))
        # What is said of one method overrides what is said of all.
        for key, own in by_method.items():
            if spelling[key.lower()] not in grids or not isinstance(own, dict):
                raise InputError(f"--params: {key} must be among the methods run, and hold a JSON object.")
            for parameter, values in own.items():
                set_parameter(parameter, values, [spelling[key.lower()]])
        return grids

    def _check(self, candidate: Candidate, seed: int) -> None:
        try:
            estimator = candidate.estimator(seed)
            toolkit.check_parameters(estimator)
            if not self.suits(estimator):
                raise ValueError("these values leave it without the embedding that this application needs.")
        except ValueError as error:
            raise InputError(f"--params, for {candidate.method}: {error}") from None


def _combinations(grid: Mapping[Any, object]) -> Iterator[dict[Any, Any]]:
    """Yield them in the order written, as the first wins a tie. scikit-learn's ParameterGrid would sort them."""
    axes = [values if isinstance(values, list) else [values] for values in grid.values()]
    return (dict(zip(grid, values, strict=True)) for values in product(*axes))

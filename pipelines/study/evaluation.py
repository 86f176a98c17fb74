"""From the folds' records to the figures, the gain and the choice of what to deploy."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mlcore.evaluation import paired_bootstrap
from pipelines._errors import InputError
from pipelines.io.records import Record
from pipelines.study.candidates import Candidate
from pipelines.study.experiment import Experiment, Outcome
from pipelines.study.fitting import VALIDATION, best_candidate
from pipelines.study.splits import Split

METRICS_FORMAT_VERSION = 1


@dataclass
class Evaluation:
    metrics: dict[str, Any]  # the content of metrics.json
    outcomes: dict[str, Outcome]  # by method, row for row with `rows`
    rows: np.ndarray
    validation: Outcome  # of what is deployed, pooled over the folds

    @property
    def deployed(self) -> Candidate:
        return self.chosen(self.metrics["deployed"])

    def chosen(self, method: str) -> Candidate:
        """The method with the parameters that validation ranks first."""
        return Candidate(method, *(self.metrics[key][method] for key in ("roles", "parameters", "setups")))

    def to_record(self) -> Record:
        outcomes = {**self.outcomes, VALIDATION: self.validation}
        arrays = {f"{method}/{name}": array for method, one in outcomes.items() for name, array in one.items()}
        return Record(self.metrics, {**arrays, "rows": self.rows})

    @classmethod
    def from_record(cls, record: Record) -> "Evaluation":
        outcomes = {method: _outcome_of(method, [record]) for method in record.data["results"]}
        return cls(record.data, outcomes, record.arrays["rows"], _outcome_of(VALIDATION, [record]))


def evaluate(
    experiment: Experiment,
    candidates: Sequence[Candidate],
    split: Split,
    folds: Sequence[Record],
    *,
    measure: str,
    sign: int,
) -> Evaluation:
    dropped = {method: why for fold in folds for method, why in fold.data["dropped"].items()}
    validation = np.mean([fold.data["validation"] for fold in folds], axis=0).tolist()
    for method in {candidate.method for candidate in candidates} - set(dropped):
        if np.isinf(validation[best_candidate(candidates, validation, method)]):
            dropped[method] = "Each choice of its parameters fails in some fold."
    roles = {candidate.method: candidate.role for candidate in candidates if candidate.method not in dropped}
    if "learned" not in roles.values() or "baseline" not in roles.values():
        method, why = next(iter(dropped.items()))
        raise InputError(f"{experiment.settings.data}: {method} cannot be fitted on the training items. {why}")
    outcomes = {method: _outcome_of(method, folds) for method in roles}
    rows = next(iter(outcomes.values())).get("row", np.concatenate([fold.test for fold in split.folds]))
    groups = np.array(split.groups)[rows]

    def gain(learned: Sequence[str], unlearned: Sequence[str]) -> dict[str, Any]:
        first, second = (
            np.concatenate([fold.arrays[f"{name}/score"] for fold, name in zip(folds, side, strict=True)])
            for side in (learned, unlearned)
        )
        scored = ~np.isnan(first + second)
        if len(set(groups[scored])) < 2:
            raise InputError(
                f"{experiment.settings.data}: too few test items have their kind among the training items, so "
                "nothing can be measured. Each label needs several items, in more than one group."
            )
        mean, low, high = paired_bootstrap(
            first[scored],
            second[scored],
            groups=groups[scored],
            transform=lambda means: sign * experiment.measure_of(means),
            random_state=experiment.settings.seed,
        )
        return {"mean": mean, "ci95": [low, high]}

    best = {method: best_candidate(candidates, validation, method) for method in roles}
    scores = {method: validation[place] for method, place in best.items()}
    method, baseline = _winners(scores, roles)
    own_choices = [
        _winners({name: fold.data["validation"][fold.data["chosen"][name]] for name in roles}, roles) for fold in folds
    ]
    deployed = method if scores[method] > scores[baseline] + 1e-12 else baseline
    dataset = experiment.dataset
    remarks = sorted({remark for fold in folds for remark in fold.data["remarks"]})
    metrics = {
        "format_version": METRICS_FORMAT_VERSION,
        "application": experiment.settings.application,
        "measure": measure,
        "higher_is_better": sign > 0,
        "method": method,
        "baseline": baseline,
        "deployed": deployed,
        "results": {name: experiment.measures(outcome, rows) for name, outcome in outcomes.items()},
        "gain": gain([method] * len(folds), [baseline] * len(folds)),
        # One fold's validation items are another's test items, so this one lets each fold name its own pair.
        "nested_gain": gain(*zip(*own_choices, strict=True)),
        "roles": roles,
        "validation": {name: sign * score for name, score in scores.items()},
        "parameters": {name: candidates[place].params for name, place in best.items()},
        "setups": {name: candidates[place].setup for name, place in best.items()},
        "searched": [asdict(candidate) for candidate in candidates if candidate.params or candidate.setup],
        "fit_seconds": {name: float(np.mean([fold.data["seconds"][name] for fold in folds])) for name in roles},
        "features": experiment.recipe,
        "seed": experiment.settings.seed,
        "counts": {
            "items": len(dataset.items),
            "tested": len({row for fold in split.folds for row in fold.test}),
            "tested_groups": len(set(groups)),
            "folds": len(folds),
            "skipped": len(dataset.skipped),
            **dataset.counts,
        },
        "skipped": [{"item": name, "reason": reason} for name, reason in dataset.skipped],
        "split": split.notes,
        "cautions": [],
        "notes": [
            *dataset.notes,
            *remarks,
            *(f"{name} was left out. {why}" for name, why in dropped.items()),
        ],
    }
    return Evaluation(metrics, outcomes, rows, _outcome_of(VALIDATION + deployed, folds))


def _winners(scores: Mapping[str, float], roles: Mapping[str, str]) -> tuple[str, str]:
    """The best learned method and the best unlearned distance. The first wins a tie."""
    learned, baseline = (
        max((name for name in scores if roles[name] == role), key=lambda name: round(scores[name], 12))
        for role in ("learned", "baseline")
    )
    return learned, baseline


def _outcome_of(method: str, records: Sequence[Record]) -> Outcome:
    names = [name for name in records[0].arrays if name.startswith(f"{method}/")]
    return {name.partition("/")[2]: np.concatenate([one.arrays[name] for one in records]) for name in names}

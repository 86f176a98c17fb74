"""How recognisers are fitted and scored: by the clip for video, and by the window for sensors."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pipelines.activity_recognition._model import ActivityModel
from pipelines.activity_recognition._windows import by_item, remoteness, windows_of
from pipelines.media.extraction import Track
from pipelines.study.candidates import Candidate
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Experiment, Outcome, mean_of
from pipelines.study.novelty import study_novelty
from pipelines.study.splits import Split, item_groups
from pipelines.study.voters import Voters, voter_trainer
from pipelines.study.voting import accuracies, class_outcome


class ActivityExperiment(Experiment):
    @cached_property
    def owners(self) -> np.ndarray:
        return windows_of(self.features)[0]

    @cached_property
    def _groups(self) -> np.ndarray:
        return item_groups(self.dataset.items)

    @property
    def scores_windows(self) -> bool:
        return self.recipe.get("medium") == "sensors"

    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Voters]:
        own = np.isin(self.owners, rows)
        codes, groups = self.codes[self.owners[own]], self._groups[self.owners[own]]
        return voter_trainer(self.vectors[own], self.features.blocks, codes, groups, self.settings.seed)

    def answer(self, fitted: Voters, rows: np.ndarray, *, validating: bool) -> Outcome:
        owners = self.owners[own := np.isin(self.owners, rows)]
        shares = fitted.votes(self.vectors[own], len(self.classes)).shares
        whole = class_outcome(by_item(shares, owners), self.codes[np.unique(owners)]) | {"row": np.unique(owners)}
        if not self.scores_windows:
            return whole
        return class_outcome(shares, self.codes[owners]) | {"row": owners, "segment_score": whole["score"]}

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        segments = {"segment_accuracy": mean_of(outcome["segment_score"])} if self.scores_windows else {}
        return accuracies(outcome, self.codes[rows]) | segments

    def follow_up(self, evaluation: Evaluation, split: Split, track: Track) -> dict[str, Any]:
        def of_items(voters: Voters, rows: np.ndarray) -> np.ndarray:
            own = np.isin(self.owners, rows)
            found = by_item(remoteness(voters, voters.votes(self.vectors[own], len(self.classes))), self.owners[own])
            return found[np.searchsorted(np.sort(rows), rows)]

        rate = self.settings.options["unknown_rate"]
        return {"unknown_activity": study_novelty(self, evaluation.deployed, split, of_items, rate, track)}

    def final_model(self, evaluation: Evaluation) -> ActivityModel:
        model = ActivityModel.of(self, evaluation.deployed.method, self.refit(evaluation), self.owners)
        model._about["unknown_calibration"] = (evaluation.metrics["unknown_activity"] or {}).get("calibration")
        return model

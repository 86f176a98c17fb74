"""How distances between tracks are fitted and scored."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pipelines.music_similarity._model import MusicModel, track_entry
from pipelines.study.candidates import Candidate
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Experiment, Outcome, mean_of
from pipelines.study.voters import Voters, voter_trainer
from pipelines.study.voting import accuracies, class_outcome

_NEIGHBORS_KEPT = 3
Fitted = tuple[Voters, np.ndarray]  # with the gallery's rows


class MusicExperiment(Experiment):
    @cached_property
    def _tracks(self) -> np.ndarray:
        return np.unique([item.content["key"] for item in self.dataset.items], return_inverse=True)[1]

    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Fitted]:
        fit = voter_trainer(
            self.vectors[rows], self.features.blocks, self.codes[rows], self._tracks[rows], self.settings.seed
        )
        return lambda candidate: (fit(candidate), rows)

    def answer(self, fitted: Fitted, rows: np.ndarray, *, validating: bool) -> Outcome:
        voters, gallery = fitted
        outcome = class_outcome(voters.votes(self.vectors[rows], len(self.classes)).shares, self.codes[rows])
        outcome["score"][np.isinf(outcome["rank"])] = np.nan  # its label has no other track to be found by
        if not validating:
            outcome["nearest"] = np.full((len(rows), _NEIGHBORS_KEPT), -1)
            for nearest, point in zip(outcome["nearest"], voters.embed(self.vectors[rows]), strict=True):
                order = gallery[np.argsort(-voters.space.scores(point[None], voters.points)[0], kind="stable")[:200]]
                found = order[np.sort(np.unique(self._tracks[order], return_index=True)[1])][:_NEIGHBORS_KEPT]
                nearest[: len(found)] = found
        return outcome

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        return accuracies(outcome, self.codes[rows]) | {"MRR": mean_of(1 / outcome["rank"] + 0 * outcome["score"])}

    def final_model(self, evaluation: Evaluation) -> MusicModel:
        model = MusicModel.of(self, evaluation.deployed.method, self.refit(evaluation)[0])
        model._about["tracks"] = list(map(track_entry, self.dataset.items))
        return model

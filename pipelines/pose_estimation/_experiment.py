"""How distances between posed images are fitted, and scored with and without hashing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlcore import Pairs, Triplets
from mlcore.estimators.chunklets.base import ChunkletLearner
from mlcore.search import nearest_neighbors
from pipelines.pose_estimation._model import PoseModel
from pipelines.study.candidates import Candidate
from pipelines.study.estimates import EstimatingExperiment, supervision_from_targets
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Outcome
from pipelines.study.nearest import SHARES, hashed_neighbors
from pipelines.study.reduction import Reduction
from pipelines.study.smoother import Smoother
from pipelines.study.space import Space, fit_space

_N_PARTNERS = 6
_N_HASHED = 10
_NEIGHBORS_KEPT = 3
_MOST_ANCHORS = 20_000
Fitted = tuple[Smoother | None, np.ndarray]  # with the gallery's rows; None stands for the mean pose


class PoseExperiment(EstimatingExperiment):
    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Fitted]:
        whole, poses, seed = (
            Reduction.fit(self.vectors[rows], self.features.blocks),
            self.targets[rows],
            self.settings.seed,
        )

        def fit(candidate: Candidate) -> Fitted:
            if candidate.role == "reference":
                return None, rows
            reduction = whole.leading(candidate.setup["n_directions"])
            X = reduction.apply(self.vectors[rows]).astype(np.float64)
            if candidate.role == "learned" and (
                constraints := _constraints(estimator := candidate.estimator(seed), X, poses, seed)
            ):
                space = Space(estimator.fit(X, constraints=constraints))
            else:
                space = fit_space(candidate, seed, X, supervision_from_targets(candidate, poses))
            return Smoother.fit(reduction, space, space.embed(X), poses), rows

        return fit

    def calibrate(self, fitted: Fitted, validation: Outcome) -> Fitted:
        return super().calibrate(fitted[0], validation), fitted[1]

    def answer(self, fitted: Fitted, rows: np.ndarray, *, validating: bool) -> Outcome:
        (smoother, gallery), truth = fitted, self.targets[rows]
        if smoother is None:
            errors, widths = self.targets[gallery].mean(axis=0) - truth, np.full(truth.shape, np.nan)
        else:
            estimates, widths = smoother.predict(self.vectors[rows])
            errors = estimates - truth
        outcome = {"score": np.abs(errors).mean(axis=1), "errors": errors, "widths": widths}
        if smoother is None or validating:
            return outcome
        shares, queries = (*SHARES, self.settings.options["search_share"]), smoother.embed(self.vectors[rows])
        distances, found, searched = zip(
            *hashed_neighbors(smoother.points, queries, _N_HASHED, shares, self.settings.seed), strict=True
        )
        hashed = [np.abs(smoother.estimate(*near) - truth).mean(axis=1) for near in zip(distances, found, strict=True)]
        nearest = gallery[found[-2][:, np.resize(np.arange(found[-2].shape[1]), _NEIGHBORS_KEPT)]]
        return outcome | {
            "hashed": np.column_stack(hashed),
            "searched": np.tile(searched, (len(rows), 1)),
            "nearest": nearest,
        }

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        figures = {"MAE": outcome["score"].mean()}
        if "hashed" in outcome:
            figures |= {
                "hashed_MAE": outcome["hashed"][:, -1].mean(),
                "share_searched": outcome["searched"][:, -1].mean(),
            }
        return self.with_details(figures, outcome, "MAE", np.abs(outcome["errors"]).mean(axis=0))

    def final_model(self, evaluation: Evaluation) -> PoseModel:
        return PoseModel.of(self, evaluation.deployed.method, self.refit(evaluation)[0])


def _constraints(estimator: Any, X: np.ndarray, poses: np.ndarray, seed: int) -> Pairs | Triplets | None:
    """Pair each image with those nearest in pose and those nearest in looks, in the form that the method takes."""
    anchors, k = np.random.default_rng(seed).permutation(len(X))[:_MOST_ANCHORS], min(_N_PARTNERS, len(X) - 1)
    near, alike = (
        nearest_neighbors(space, space[anchors], k=k, exclude=(np.arange(len(X)), anchors))[1] for space in (poses, X)
    )
    pairs = np.column_stack([anchors.repeat(2 * k), np.hstack([near, alike]).ravel()])
    distances = np.linalg.norm(poses[pairs[:, 0]] - poses[pairs[:, 1]], axis=1)
    if "bounds" in estimator.get_params():
        # Images of one pose still differ, and a target of 0 would outweigh all the others.
        return Pairs(pairs, distances=np.maximum(distances, 0.3 * distances.mean()), n_samples=len(X))
    by_anchor = distances.reshape(len(anchors), -1)
    farther = by_anchor[:, k:] > by_anchor[:, k - 1, None]
    if Triplets in estimator._constraint_kinds and farther.any():
        return Triplets(
            np.stack(np.broadcast_arrays(anchors[:, None], near, alike), axis=-1)[farther], n_samples=len(X)
        )
    # Chunklet methods would chain the similar pairs into one group.
    if Pairs in estimator._constraint_kinds and farther.any() and not isinstance(estimator, ChunkletLearner):
        return Pairs(pairs, np.hstack([np.ones_like(farther), ~farther]).ravel(), n_samples=len(X))
    return None

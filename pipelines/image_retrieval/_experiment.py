"""How distances between images are fitted, and scored with and without hashing."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pipelines.image_retrieval._model import ImageGallery, ImageModel
from pipelines.study.candidates import Candidate
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Outcome
from pipelines.study.nearest import SHARES, hashed_neighbors
from pipelines.study.reduction import Reduction
from pipelines.study.retrieval import DEPTH, RetrievalExperiment
from pipelines.study.space import fit_space

N_VOTERS = 5
Fitted = tuple[ImageGallery, np.ndarray]  # with the gallery's rows


class ImageExperiment(RetrievalExperiment):
    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Fitted]:
        whole = Reduction.fit(self.vectors[rows], self.features.blocks)

        def fit(candidate: Candidate) -> Fitted:
            reduction = whole.leading(candidate.setup["n_directions"])
            X = reduction.apply(self.vectors[rows]).astype(np.float64)
            space = replace(
                fit_space(candidate, self.settings.seed, X, self.codes[rows]), cosine=candidate.method == "Cosine"
            )
            return ImageGallery(reduction, space, space.embed(X), self.codes[rows]), rows

        return fit

    def answer(self, fitted: Fitted, rows: np.ndarray, *, validating: bool) -> Outcome:
        own, gallery = fitted
        queries = own.embed(self.vectors[rows])
        outcome = self.search(lambda some: own.space.scores(queries[some], own.points), rows, gallery)
        if validating:
            return outcome
        shares = (*SHARES, self.settings.options["search_share"])
        _, found, searched = zip(*hashed_neighbors(own.points, queries, DEPTH, shares, self.settings.seed), strict=True)
        codes, truth = own.codes[np.stack(found, axis=1)], self.codes[rows, None]
        return outcome | {
            "voted": _voted(codes[:, :, :N_VOTERS]) == truth,
            "hashed_precision": (codes == truth[:, :, None]).mean(axis=2),
            "searched": np.tile(searched, (len(rows), 1)),
        }

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        """The last of SHARES is the whole gallery, and the column after it is --search-share's."""
        voted, precision, searched = (
            outcome[name].mean(axis=0).tolist() for name in ("voted", "hashed_precision", "searched")
        )
        hashed = {
            "hashed_accuracy": voted[-1],
            f"hashed_precision@{DEPTH}": precision[-1],
            "share_searched": searched[-1],
        }
        return super().measures(outcome, rows) | {"accuracy": voted[-2]} | hashed

    def final_model(self, evaluation: Evaluation) -> ImageModel:
        return ImageModel.of(self, evaluation.deployed.method, self.refit(evaluation)[0])


def _voted(codes: np.ndarray) -> np.ndarray:
    """The commonest along the last axis; of several, the nearest."""
    votes = (codes[..., :, None] == codes[..., None, :]).sum(axis=-1)
    return np.take_along_axis(codes, votes.argmax(axis=-1)[..., None], axis=-1)[..., 0]

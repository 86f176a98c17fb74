"""How tagging methods are fitted and scored."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mlcore import PRCA, Chunklets
from pipelines.media.images.tags import tag_key
from pipelines.photo_tagging._measures import N_RANKS, tagging_measures
from pipelines.photo_tagging._model import TaggingModel
from pipelines.photo_tagging._tagger import Tagger, tag_matrix
from pipelines.study.candidates import Candidate
from pipelines.study.evaluation import Evaluation
from pipelines.study.experiment import Experiment, Outcome
from pipelines.study.reduction import Reduction

_NEIGHBORS_KEPT = 4


class TaggingExperiment(Experiment):
    @cached_property
    def true_tags(self) -> list[list[str]]:
        return [item.label for item in self.dataset.items]

    @cached_property
    def vocabulary(self) -> list[str]:
        """Only a numbering: a tag that no training photo has is never suggested."""
        return sorted({tag for tags in self.true_tags for tag in tags}, key=tag_key)

    @cached_property
    def _training_tags(self) -> list[list[str]]:
        """What training and validation see. Test photos are always scored on their true tags."""
        return corrupt_tags(self.true_tags, self.settings.options["tag_noise"][0], self.settings.seed)

    @cached_property
    def _truth(self) -> dict[bool, sparse.csr_array]:
        return {
            True: tag_matrix(self._training_tags, self.vocabulary),
            False: tag_matrix(self.true_tags, self.vocabulary),
        }

    def chunklets(self, tag_lists: Sequence[Sequence[str]]) -> Chunklets:
        return Chunklets.from_tags(tag_lists, random_state=self.settings.seed)

    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], tuple[Tagger, np.ndarray]]:
        fit = self._trainer(self.vectors[rows], [self._training_tags[row] for row in rows])
        return lambda candidate: (fit(candidate), rows)

    def answer(self, fitted: tuple[Tagger, np.ndarray], rows: np.ndarray, *, validating: bool) -> Outcome:
        tagger, gallery_rows = fitted
        suggestions = tagger.suggest(self.vectors[rows], N_RANKS)
        tags = np.pad(suggestions.tags, ((0, 0), (0, N_RANKS - suggestions.tags.shape[1])), constant_values=-1)
        hits = (self._truth[validating][rows[:, None], np.maximum(tags, 0)].toarray() > 0) & (tags >= 0)
        neighbors = np.full((len(rows), _NEIGHBORS_KEPT), -1)
        nearest = suggestions.neighbors[:, :_NEIGHBORS_KEPT]
        neighbors[:, : nearest.shape[1]] = gallery_rows[nearest]
        return {"score": hits[:, :5].mean(axis=1), "tags": tags, "hits": hits, "neighbors": neighbors}

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        return tagging_measures(outcome["tags"], outcome["hits"], self._truth[False], rows)

    def final_model(self, evaluation: Evaluation) -> TaggingModel:
        tagger = self._trainer(self.vectors, self.true_tags)(evaluation.deployed)
        keys = [item.digest or item.id for item in self.dataset.items]
        return TaggingModel(self.recipe, tagger, self.vocabulary, keys)

    def _trainer(self, vectors: np.ndarray, tag_lists: list[list[str]]) -> Callable[[Candidate], Tagger]:
        reduction = Reduction.fit(vectors, self.features.blocks)
        reduced, tags = reduction.apply(vectors), tag_matrix(tag_lists, self.vocabulary)
        try:
            chunklets: Chunklets | ValueError = self.chunklets(tag_lists)
        except ValueError as error:  # the unlearned distances can do without
            chunklets = error

        def fit(candidate: Candidate) -> Tagger:
            tagger = Tagger(candidate.method, reduction, None, reduced, tags)
            if candidate.role == "learned":
                if isinstance(chunklets, ValueError):
                    raise chunklets
                tagger.metric = _fit_metric(candidate.estimator(self.settings.seed), reduced, chunklets)
            tagger.gallery = tagger.embed(reduced)
            return tagger

        return fit


def _fit_metric(metric: Any, reduced: np.ndarray, chunklets: Chunklets) -> Any:
    """pRCA takes the chunklets as uncertain. The other methods take each photo's likeliest as its class."""
    if isinstance(metric, PRCA):
        return metric.fit(reduced, constraints=chunklets)
    assigned = chunklets.assigned
    return metric.fit(reduced[assigned], chunklets.probabilities[assigned].argmax(axis=1))


def corrupt_tags(tag_lists: list[list[str]], share: float, seed: int) -> list[list[str]]:
    """Replace `share` of all tags by ones that the photo lacks, drawn as often as people use them."""
    random = np.random.default_rng(seed)
    uses = Counter(tag for tags in tag_lists for tag in tags)
    names, counts = list(uses), np.array(list(uses.values()), dtype=float)
    position = {name: place for place, name in enumerate(names)}
    places = [(photo, place) for photo, tags in enumerate(tag_lists) for place in range(len(tags))]
    corrupted = [list(tags) for tags in tag_lists]
    for drawn in random.permutation(len(places))[: round(share * len(places))]:
        photo, place = places[drawn]
        odds = counts.copy()
        odds[[position[tag] for tag in (*tag_lists[photo], *corrupted[photo])]] = 0
        if odds.any():
            corrupted[photo][place] = names[random.choice(len(names), p=odds / odds.sum())]
    return corrupted

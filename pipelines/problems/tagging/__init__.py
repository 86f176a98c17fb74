"""Tagging: an item's neighbours suggest any number of tags for it."""

import statistics
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import REVIEWED, Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Matrix
from pipelines.encoders.encoder import Encoder, KnowsWords
from pipelines.io.text import counted
from pipelines.labels.tag_names import unify_spellings
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.problems.tagging.fitting import fit_names_alone, fit_tagger
from pipelines.problems.tagging.measures import N_RANKS, TAGS_A_PHOTO, tagging_measures
from pipelines.problems.tagging.tagger import N_SHOWN, Suggestions, Tagger, best_tags
from pipelines.problems.tagging.tags import TagTable, largest_chunklets, tags_of
from pipelines.problems.tagging.votes import Vote
from pipelines.training.candidates import Candidate, Unlearned
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.intervals import Bootstrap
from pipelines.training.ladder import climb
from pipelines.training.metrics import TUNED_METHOD, Rung
from pipelines.training.problem import Problem, Scored, Unmeasured
from pipelines.training.results import Goal, HeldOutResults, Measure
from pipelines.training.unmeasured import advice_on_labels

FREQUENCY = Unlearned("Frequency", "reference")

_WITH_WORDS = "Photos can be tagged by name under a SigLIP or CLIP network, such as photo_tagging's default."


def _shares(flag: str, given: str) -> list[float]:
    return [parsers.number(0, 1)(flag, share) for share in parsers.names(flag, given)] or [0.0]


@dataclass(frozen=True, kw_only=True)
class TagResults(HeldOutResults):
    """A column for each rank, padded with -1."""

    tags: np.ndarray
    hits: np.ndarray
    neighbors: np.ndarray
    votes: np.ndarray  # (folds, 2): the reach, or 0 for the nearest photos alone, and the ridge


@dataclass(frozen=True, kw_only=True)
class Tagging(Problem[Tagger, TagResults]):
    fits_side_by_side = True
    uses_names = True
    measure: Measure = Measure(
        "precision@5", "precision@5 is the share of five suggested tags that are right, from 0 to 1"
    )
    goal: Goal = Goal(
        measure="precision@1",
        achieved="The saved model's first suggestion is right for {value} of {items}",
        trivial=FREQUENCY.name,
        guessed="guessing the commonest tag, for {value}",
    )

    tag_noise: list[float] = flag(
        "Corrupt this share of the training tags. With several shares, the first gives the verdict.",
        _shares,
        default="0",
    )

    @property
    def results_type(self) -> type[TagResults]:
        return TagResults

    def check(self, dataset: Dataset, encoder: Encoder, data: str) -> None:
        if isinstance(encoder, KnowsWords):
            return
        if dataset.vocabulary:
            raise InputError(f"--vocabulary has no use with features that know no words. {_WITH_WORDS}")
        if not dataset.items:
            raise InputError(f"{data}: no item has tags, and these features know no words to tag by. {_WITH_WORDS}")
        if dataset.counts.get("tags") == 1:
            raise InputError(f"{data}: too few tags to learn from. At least two different ones are needed.")

    def fit(self, candidate: Candidate, train: Subset, encoder: Encoder) -> Tagger:
        tags = self._training_tags(train.examples)
        if candidate.unlearned == FREQUENCY:
            return _frequency(train, tags)
        return fit_tagger(candidate, train, encoder, tags)

    def validate(self, predictor: Tagger, held_out: Subset) -> TagResults:
        return _suggest(predictor, held_out, self._training_tags(held_out.examples), n_shown=0)

    def evaluate(self, predictor: Tagger, test: Subset) -> TagResults:
        """Test photos are always scored on their true tags."""
        return _suggest(predictor, test, tags_of(test.examples))

    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        return self.evaluate(_frequency(train, self._training_tags(train.examples)), test)

    def score(self, predictor: Tagger, new: Subset) -> Scored:
        names = predictor.gallery.classes
        truth = [set(tags) for tags in unify_spellings([item.label for item in new.items], established=names)]
        suggested = _padded(predictor.suggest(new.vectors, TAGS_A_PHOTO).tags, TAGS_A_PHOTO)
        hits = np.array(
            [[tag >= 0 and names[tag] in own for tag in tags] for tags, own in zip(suggested, truth, strict=True)]
        )
        recall = hits.sum(axis=1) / [len(own) for own in truth]
        figures = {f"recall@{TAGS_A_PHOTO}": float(recall.mean()), "precision@1": float(hits[:, 0].mean())}
        return Scored(HeldOutResults(rows=new.rows, score=hits.mean(axis=1)), figures)

    def measures(self, results: TagResults, examples: Examples) -> dict[str, float]:
        tested = np.flatnonzero([item.split != REVIEWED for item in examples.items])
        truth = tags_of(examples).matrix[tested]
        return tagging_measures(results.tags, results.hits, truth, np.searchsorted(tested, results.rows))

    def sweep(self) -> tuple[str, Mapping[float, Self]]:
        shares = sorted({0.0, *self.tag_noise})
        return "tag_noise", {share: replace(self, tag_noise=[share]) for share in shares if len(shares) > 1}

    def follow_up(self, evaluation: Evaluation[TagResults], experiment: Experiment) -> None:
        examples = experiment.examples
        if examples.words:
            evaluation.metrics["ladder"] = self._ladder(evaluation, experiment)
        with suppress(ValueError):  # photos that share no tag form no chunklet
            chunklets = tags_of(examples).chunklets(examples.everything.rows, examples.seed)
            evaluation.illustrations["n_chunklets"] = chunklets.probabilities.shape[1]
            evaluation.illustrations["chunklets"] = largest_chunklets(chunklets)

    def fit_deployed(self, evaluation: Evaluation[TagResults], experiment: Experiment) -> Tagger:
        """The saved model has the true tags. Its vote is the folds' commonest, for which the probabilities hold."""
        examples, votes = experiment.examples, evaluation.results[evaluation.metrics["deployed"]].votes
        reach, ridge = statistics.mode(map(tuple, votes.tolist()))
        vote = None if self.tag_noise[0] else Vote(reach or None, ridge)
        return fit_tagger(
            evaluation.deployed(experiment), examples.everything, experiment.encoder, tags_of(examples), vote
        )

    def explain_unmeasured(self, predictor: Tagger, examples: Examples, items: str) -> Unmeasured:
        words = "your vocabulary" if examples.dataset.vocabulary else "a list of everyday words"
        tagged = counted(len(examples.items), f"tagged {items.removesuffix('s')}")
        if not examples.words:
            basis = f"Tags are suggested by a vote of your {tagged}."
        elif examples.items:
            basis = (
                f"Tags are suggested by their names, from your own tags and {words}, and corrected by your {tagged}."
            )
        else:
            basis = f"Tags are suggested by their names alone, from {words}."
        return Unmeasured(basis, advice_on_labels(examples, items, "tag"))

    def _ladder(self, evaluation: Evaluation[TagResults], experiment: Experiment) -> list[Rung]:
        """Measure what the names give alone, what the user's tags add, and what a learned metric adds to those."""
        examples, metrics = experiment.examples, evaluation.metrics
        by_name = [
            self.evaluate(
                fit_names_alone(examples.subset(fold.train), self._training_tags(examples)), examples.subset(fold.test)
            )
            for fold in experiment.split.folds
        ]
        rungs = {"names alone": TagResults.join(by_name), "with your tags": evaluation.results[metrics["baseline"]]}
        if metrics["method"] != metrics["baseline"]:
            learned = "a tuned network" if metrics["method"] == TUNED_METHOD else "a learned metric"
            rungs[f"with {learned}"] = evaluation.results[metrics["method"]]
        return climb(rungs, Bootstrap.of(experiment, self.measure))

    def _training_tags(self, examples: Examples) -> TagTable:
        return tags_of(examples, noise=self.tag_noise[0])


@dataclass(frozen=True, eq=False, kw_only=True)
class _Frequency(Tagger):
    """Gives every photo the most frequent tags. It is never saved."""

    def suggest(self, vectors: Matrix, top_k: int, n_shown: int = 0) -> Suggestions:
        shares, n_queries = self.gallery.labels.mean(axis=0), vectors.shape[0]
        tags, scores = best_tags(np.where(shares > 0, shares, -np.inf)[None], top_k)
        return Suggestions(
            tags.repeat(n_queries, axis=0), scores.repeat(n_queries, axis=0), np.empty((n_queries, 0), int)
        )


def _frequency(train: Subset, tags: TagTable) -> Tagger:
    gallery = replace(Gallery.of(train), classes=tags.vocabulary, labels=tags.matrix[train.rows])
    return _Frequency(space=Space([]), gallery=gallery)


def _suggest(tagger: Tagger, photos: Subset, truth: TagTable, n_shown: int = N_SHOWN) -> TagResults:
    suggestions = tagger.suggest(photos.vectors, N_RANKS, n_shown)
    tags = _padded(suggestions.tags, N_RANKS)
    hits = (truth.matrix[photos.rows[:, None], np.maximum(tags, 0)].toarray() > 0) & (tags >= 0)
    neighbors = _padded(tagger.gallery.rows[suggestions.neighbors[:, :n_shown]], n_shown)
    score = hits[:, :TAGS_A_PHOTO].mean(axis=1)
    return TagResults(
        rows=photos.rows,
        score=score,
        job=hits[:, 0].astype(float),
        tags=tags,
        hits=hits,
        neighbors=neighbors,
        votes=np.array([[tagger.reach or 0, tagger.ridge]]),
    )


def _padded(indices: np.ndarray, width: int) -> np.ndarray:
    return np.pad(indices, ((0, 0), (0, width - indices.shape[1])), constant_values=-1)

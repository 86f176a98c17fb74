"""From training items and their tags to a tagger, which uses the tags' names if the encoder knows words."""

from dataclasses import replace

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import DIRECTIONS, ColumnRange
from pipelines.labels.everyday_words import EVERYDAY_WORDS
from pipelines.model.findable import MEANINGS
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.options.setup import Setup
from pipelines.problems.fitting import fit_space
from pipelines.problems.tagging.names import Names
from pipelines.problems.tagging.naming_tagger import NamingTagger, offered_words, with_decisions, with_meanings
from pipelines.problems.tagging.ridge_vote import mean_squared_distance
from pipelines.problems.tagging.tagger import Tagger
from pipelines.problems.tagging.tags import TagChunklets, TagTable
from pipelines.problems.tagging.votes import Vote, best_vote, usual_votes
from pipelines.training.candidates import Candidate

_UNREDUCED = Setup({DIRECTIONS: 0})
_FEWEST_TO_CHOOSE_BY = 200  # tagged items. With fewer, chance would pick the vote more often than merit
_MOST_MEASURED = 500  # unlabelled items, for the library's spread
_FEWEST_TO_MEASURE = 10
_SPREAD_OF_UNIT_VECTORS = 2.0


def fit_tagger(
    candidate: Candidate, train: Subset, encoder: Encoder, tags: TagTable, vote: Vote | None = None
) -> Tagger:
    """Without a `vote`, parts of the training items choose one."""

    def supervise(train: Subset, X: Matrix) -> TagChunklets:
        return TagChunklets(X, tags.chunklets(train.rows, train.examples.seed))

    if train.examples.words and not candidate.learner:  # only a metric needs fewer directions to be fitted quickly
        candidate = replace(candidate, setup=Setup(candidate.setup | _UNREDUCED))
    fitted = fit_space(candidate, train, encoder, supervise, dtype=np.float32)
    with train.sharing():
        gallery = train.once("entries", lambda: _entries(train, tags))
        names = train.once("names", lambda: _names(train, gallery))
        setup = _UNREDUCED if names else candidate.setup
        vote = vote or train.once(("vote", setup.features_key), lambda: _choose_vote(train, encoder, setup, gallery))
    tagger = _tagger(train, fitted.space, replace(gallery, points=fitted.points().astype(np.float32)), names)
    return replace(tagger, reach=vote.reach, ridge=vote.ridge)


def fit_names_alone(train: Subset, tags: TagTable) -> Tagger:
    """Return what a run without tags would give, if its vocabulary were the training items' tags."""
    gallery = _entries(train, tags)
    used = [tags.vocabulary[code] for code in np.flatnonzero(gallery.labels.sum(axis=0))]
    nothing = gallery.take(np.arange(0))
    words = train.examples.words
    assert words is not None
    names = NamingTagger.fit_names(
        replace(words, unlabelled=np.vstack([gallery.extras[MEANINGS], words.unlabelled])), nothing
    )
    is_offered = offered_words(nothing, names, [*used, *train.examples.dataset.vocabulary], is_built_in=False)
    return NamingTagger(space=Space([]), gallery=nothing, names=names, spread=1.0, is_offered=is_offered)


def _entries(train: Subset, tags: TagTable) -> Gallery:
    gallery = replace(Gallery.of(train), classes=tags.vocabulary, labels=tags.matrix[train.rows])
    words = train.examples.words
    return with_decisions(with_meanings(gallery, train.vectors[:, : words.width]), train.items) if words else gallery


def _names(train: Subset, gallery: Gallery) -> Names | None:
    return NamingTagger.fit_names(train.examples.words, gallery) if train.examples.words else None


def _tagger(train: Subset, space: Space, gallery: Gallery, names: Names | None) -> Tagger:
    words, vocabulary = train.examples.words, train.examples.dataset.vocabulary
    if names is None or words is None:
        return Tagger(space=space, gallery=gallery, has_trend=True)
    library = gallery.points
    is_tuned = any(isinstance(step, ColumnRange) and step.start for step in space.steps)  # and so reads no meanings
    if len(words.unlabelled) and not is_tuned:
        library = np.vstack([library, space.embed(words.unlabelled[:_MOST_MEASURED])])
    spread = float(mean_squared_distance(library)) if len(library) >= _FEWEST_TO_MEASURE else _SPREAD_OF_UNIT_VECTORS
    is_offered = offered_words(gallery, names, vocabulary or EVERYDAY_WORDS, is_built_in=not vocabulary)
    return NamingTagger(space=space, gallery=gallery, names=names, spread=spread, is_offered=is_offered)


def _choose_vote(train: Subset, encoder: Encoder, setup: Setup, gallery: Gallery) -> Vote:
    """Choose under the cosine, for all methods alike."""
    has_names = train.examples.words is not None
    votes = usual_votes(len(train.examples.items), has_names=has_names)
    if has_names and len(train) < _FEWEST_TO_CHOOSE_BY:
        return votes[0]
    space = Space(encoder.fit_head(train, setup), cosine=True)
    placed = replace(gallery, points=space.embed(train.vectors).astype(np.float32))
    return best_vote(votes, train, placed, lambda known: _tagger(train, space, known, _names(train, known)))

"""The first steps: from the user's files to items with labels and features."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines._errors import InputError
from pipelines._progress import Track, quietly
from pipelines.datasets.counts import Vocabulary
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.reading import Reading
from pipelines.datasets.repeats import mark_repeats
from pipelines.datasets.words import Words, some_meanings
from pipelines.encoders.text.sentences import CUT_NOTE
from pipelines.io.sources import Sources
from pipelines.io.text import counted
from pipelines.labels.everyday_words import EVERYDAY_WORDS
from pipelines.labels.marks import with_marked_queries
from pipelines.labels.tag_names import leaf_of
from pipelines.media.medium import extract_features
from pipelines.media.words import describe_names
from pipelines.training.plan import Plan

_NOTES_KEPT = 20
_MOST_NAMED = 2000  # of the labels in use. Rarer ones are learned from their examples alone


class Unlabelled(NamedTuple):
    dataset: Dataset
    features: Features  # in the columns of the labelled items' features

    def usable(self, like: Examples) -> Examples:
        """Return those that have features, as examples of the same run."""
        dataset = replace(self.dataset.keeping(self.features.rows), schema=like.dataset.schema)
        return Examples(dataset, replace(self.features, rows=list(range(len(dataset.items)))), like.recipe, like.seed)


def read_dataset(plan: Plan, sources: Sources | None = None) -> Dataset:
    """List the items of `--data` with their labels, and refuse data that cannot be learned from."""
    settings = plan.settings
    sources = sources or Sources(encoding=settings.encoding, exclude=settings.exclude)
    if not settings.data_path.exists():
        raise InputError(f"{settings.data} does not exist.")
    if settings.label_pattern and not plan.labels.takes_pattern:
        raise InputError(f"--label-pattern cuts out classes, and {plan.name} learns from none.")
    reading = Reading.for_training(settings, sources)
    dataset = plan.labels.read(plan.medium, settings.data_path, reading)
    if not dataset.unlearnable:
        plan.medium.prepare_training(dataset, settings.data_path, reading)
    if settings.corrections and not dataset.decides:
        raise InputError("--corrections has no use here: only labels that a run reviews can be corrected.")
    dataset.notes += sources.notes
    dataset.cautions += dict.fromkeys(sources.cautions)
    dataset.encoding = dataset.schema.encoding = settings.encoding
    dataset.schema.label_pattern = settings.label_pattern
    return dataset


def describe_items(plan: Plan, dataset: Dataset, recipe: Recipe, track: Track = quietly) -> Examples:
    """Return the labelled items that have features. The others are listed as skipped."""
    dataset = with_marked_queries(plan.medium.divided(dataset, recipe))
    found = _extract(plan, dataset, recipe, track)
    dataset.skipped += [(dataset.items[row].id, reason) for row, reason in sorted(found.failures.items())]
    needs_none = plan.starts_with_few_labels or plan.reader_of_names(recipe) or dataset.unlearnable
    if not found.rows and not (needs_none and dataset.unlabelled and dataset.unlabelled.items):
        name, reason = dataset.skipped[0]
        raise InputError(f"{plan.settings.data}: none of its items can be used, such as {name}: {reason}.")
    notes = [f"{item.id}: {item.note}." for item in dataset.items if item.note]
    dataset.notes += notes[:_NOTES_KEPT]
    if len(notes) > _NOTES_KEPT:
        dataset.notes.append(f"Likewise for {len(notes) - _NOTES_KEPT:,} more.")
    if n_cut := sum(item.note.startswith(CUT_NOTE) for item in dataset.items):
        dataset.cautions.append(f"The encoder read only the beginning of {counted(n_cut, 'long text')}.")
    usable = replace(dataset.keeping(found.rows), unlabelled=dataset.unlabelled and Dataset([]))
    features = replace(found, rows=list(range(len(found.rows))), failures={}, notes={})
    examples = Examples(usable, features, recipe, plan.settings.seed)
    if examples.items:
        mark_repeats(examples, are_natural=plan.medium.repeats_are_natural)
    return examples


def describe_unlabelled(
    plan: Plan, dataset: Dataset, recipe: Recipe, vocabulary: list[str], track: Track = quietly
) -> Unlabelled:
    asked = replace(dataset.unlabelled or Dataset([]), encoding=dataset.encoding)
    return Unlabelled(asked, Vocabulary(vocabulary).renumber(_extract(plan, asked, recipe, track, may_lack=True)))


def describe_words(plan: Plan, examples: Examples, unlabelled: Unlabelled, track: Track = quietly) -> Words:
    """Return the names of the labels and of the vocabulary, as the plan's `reader_of_names` understands them."""
    encoder = plan.reader_of_names(examples.recipe)
    assert encoder is not None
    require_some(plan, examples, unlabelled)
    uses = Counter(label for item in examples.items for label in item.labels)
    names = [*(label for label, _ in uses.most_common(_MOST_NAMED)), *examples.dataset.vocabulary, *EVERYDAY_WORDS]
    vectors = describe_names(list(map(leaf_of, names)), encoder, examples.recipe, plan.settings.cache, track)
    meanings = unlabelled.features.vectors if unlabelled.features.rows else vectors[:0]
    return Words(names, vectors, vectors[-len(EVERYDAY_WORDS) :], some_meanings(meanings))


def require_some(plan: Plan, examples: Examples, unlabelled: Unlabelled) -> None:
    if not (examples.items or unlabelled.features.rows):
        row, reason = min(unlabelled.features.failures.items())
        name = unlabelled.dataset.items[row].id
        raise InputError(f"{plan.settings.data}: none of its items can be used, such as {name}: {reason}.")


def with_words(examples: Examples, words: Words) -> Examples:
    if not examples.items:
        nothing = Features([], np.empty((0, words.width), np.float32), [words.width], {})
        examples = replace(examples, features=nothing)
    return replace(examples, words=words)


def read_examples(plan: Plan, track: Track = quietly) -> Examples:
    """Read the labelled items, and describe them."""
    dataset, recipe = read_dataset(plan), plan.recipe()
    recipe = plan.recipe_for_data(recipe, dataset.recipe)
    plan.check(dataset, recipe)
    examples = describe_items(plan, dataset, recipe, track)
    if not plan.reader_of_names(recipe):
        return examples
    unlabelled = describe_unlabelled(plan, dataset, recipe, examples.features.names, track)
    return with_words(examples, describe_words(plan, examples, unlabelled, track))


def _extract(plan: Plan, dataset: Dataset, recipe: Recipe, track: Track, *, may_lack: bool = False) -> Features:
    cache, embeddings = plan.settings.cache, Path(plan.settings.embeddings)
    return extract_features(
        plan.medium, dataset, recipe, cache=cache, track=track, embeddings=embeddings, may_lack_vectors=may_lack
    )

"""What every encoder offers, whether it computes classic features or runs a network."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from threadpoolctl import threadpool_info

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Matrix, Recipe
from pipelines.encoders.heads import Transformer, apply_steps
from pipelines.options.setup import Setup


class Encoder(Protocol):
    """Turns items into vectors. Making one is cheap: a network is loaded when it is first needed, and then kept."""

    def encode(self, items: Sequence[Any], /) -> Features:
        """Describe decoded items, such as pictures or texts. Nothing is learned, so the vectors serve every split."""
        ...

    def fit_head(self, train: Subset, setup: Setup, /) -> list[Transformer]:
        """Learn, from training items alone, the steps from their vectors to what a metric is fitted on."""
        ...

    def fit_and_apply_head(self, train: Subset, setup: Setup, /) -> tuple[list[Transformer], Matrix]:
        """Return also the training rows after the steps. A step that sees labels keeps each row's own from it."""
        steps = self.fit_head(train, setup)
        return steps, apply_steps(steps, train.vectors)


@runtime_checkable
class KnowsWords(Protocol):
    """An encoder whose first block of features can be compared with words, by their dot product."""

    def encode_words(self, phrases: Sequence[str], /) -> np.ndarray: ...


class Described(NamedTuple):
    """One item's descriptors. Where it has several windows or faces, each block has a row for each."""

    blocks: Sequence[np.ndarray]
    places: np.ndarray | None = None  # a window's start and end in seconds, or a face's box


def encode_each(describe: Callable[[Any], Described], items: Sequence[Any], *, threaded: bool = True) -> Features:
    """Describe the items one by one. One that raises UnreadableItem becomes a failure."""

    def attempt(item: object) -> Described | str:
        try:
            return describe(item)
        except UnreadableItem as reason:
            return str(reason)

    with ThreadPoolExecutor(available_threads() if threaded and len(items) > 1 else 1) as pool:
        return features_of(list(pool.map(attempt, items)))


def features_of(described: Sequence[Described | str]) -> Features:
    """Join the items' descriptors. A text stands for the reason why an item has none."""
    failures = {row: one for row, one in enumerate(described) if isinstance(one, str)}
    good = {row: one for row, one in enumerate(described) if isinstance(one, Described)}
    if not good:
        return Features([], None, [], failures)
    vectors = np.vstack([np.concatenate(one.blocks, axis=-1) for one in good.values()]).astype(np.float32)
    blocks = [block.shape[-1] for block in next(iter(good.values())).blocks]
    places = [one.places for one in good.values() if one.places is not None]
    owners = np.repeat(np.arange(len(places)), list(map(len, places)))
    windows = np.column_stack([owners, np.vstack(places)]) if places else None
    return Features(list(good), vectors, blocks, failures, windows=windows)


def available_threads() -> int:
    """Return the number of threads that BLAS has, which the workflow and the user's environment both limit."""
    return min((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1)


def unknown_recipe(recipe: Recipe) -> InputError:
    return InputError(f"This release does not know the features {recipe}. Upgrade mlcore-pipelines.")

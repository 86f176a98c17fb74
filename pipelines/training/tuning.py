"""Tuning a network on one split's training items, and describing every item with it."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

import mlcore
from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.counts import tag_matrix
from pipelines.datasets.dataset import TAGS, Dataset, Item
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import GIVEN, Recipe
from pipelines.encoders import hub
from pipelines.encoders.encoder import available_threads
from pipelines.encoders.images.backbones import IMAGE_COMPANIONS, TUNABLE_TYPES
from pipelines.encoders.images.recipes import DEFAULT_BACKBONE
from pipelines.encoders.images.tuned import pictures_in
from pipelines.encoders.weights import Weights, find_weights
from pipelines.io.images import quiet_decoders
from pipelines.io.keys import content_key
from pipelines.io.records import find_record, write_record
from pipelines.media.pictures import Tunable
from pipelines.training.budget import LEARNING_RATE, Budget
from pipelines.training.plan import Plan
from pipelines.training.reading import Unlabelled
from pipelines.training.splits import InnerFold

if TYPE_CHECKING:
    from pipelines.encoders.images.tunable import TunableNetwork

_PICTURES_AT_ONCE = 64
_PICTURES_MEASURED = 32
_MOST_VALIDATING = 600
_MOST_TAGS = 300


class Tuned(NamedTuple):
    recipe: Recipe  # of the tuned network alone
    weights: bytes  # the changed ones
    vectors: np.ndarray  # of the labelled items, and then of the others
    note: str


def tune(plan: Plan, examples: Examples, unlabelled: Unlabelled, fold: InnerFold, key: str, track: Track) -> Tuned:
    """Until it is done, the stem's tokens and the state of training lie in the cache under names made of `key`."""
    import torch

    from pipelines.encoders.images.tunable import TunableNetwork

    assert isinstance(plan.medium, Tunable)
    fold = _with_further_rows(fold, plan.medium.always_training(examples))
    items = [*examples.items, *unlabelled.usable(examples).items]
    read, weights = _reader(plan, examples.recipe), network_to_tune(plan, examples.recipe)
    some = read([examples.items[row] for row in fold.train[:: len(fold.train) // _PICTURES_MEASURED + 1]])
    budget = Budget.of(_config(weights), [one.size for one in some], len(fold.train), has_gpu=torch.cuda.is_available())
    recipe = weights.recipe | {"patches": budget.patches, "blocks": budget.blocks}
    network = TunableNetwork(recipe)

    held_out = fold.validation[:_MOST_VALIDATING]
    rows = np.array([*held_out, *_some_of(examples.subset(fold.train), budget.most_images - len(held_out))])

    def cached(part: object) -> Path:
        return plan.settings.cache / "tuning" / f"{content_key(key, recipe, part)}.safetensors"

    tokens = _cached_tokens(network, [items[row] for row in rows], read, cached, track)
    try:
        tuning = mlcore.fine_tune(
            network.tail,
            tokens,
            **_supervision(examples.subset(rows)),
            validation=range(len(held_out)),
            max_steps=budget.steps,
            learning_rate=LEARNING_RATE,
            checkpoint=cached("state"),
            random_state=plan.settings.seed,
            track=lambda steps: track(steps, "Tuning the network"),
        )
    except ValueError as error:
        raise InputError(f"--tune: {error}") from None

    vectors = np.empty((len(items), 2 * tokens.shape[2]), np.float32)
    for part in track(_parts(len(rows)), "Running the tuned blocks"):
        vectors[rows[part]] = network.vectors(tokens[part])
    others = np.setdiff1d(np.arange(len(items)), rows)
    for part in track(_parts(len(others)), "Describing the other images"):
        vectors[others[part]] = network.vectors(network.tokens(read([items[row] for row in others[part]])))
    for name in ("state", *(part.start for part in _parts(len(rows)))):
        cached(name).unlink(missing_ok=True)

    changed = network.changed_weights()
    note = (
        f"The last {budget.blocks} blocks of {Path(weights.name).name} were tuned on {len(rows) - len(held_out):,} "
        f"training images, at {budget.patches} patches each. Validation kept step {tuning.best_step} of "
        f"{len(tuning.losses)}, where its MAP was {tuning.scores[tuning.best_step]:.3f}, from {tuning.scores[0]:.3f}."
    )
    return Tuned(recipe | {"weights": hashlib.sha256(changed).hexdigest()[:32]}, changed, vectors, note)


def network_to_tune(plan: Plan, recipe: Recipe) -> Weights:
    assert isinstance(plan.medium, Tunable)
    if recipe == GIVEN:
        raise InputError("--tune needs the images themselves, so it has no use with --embeddings.")
    if recipe["medium"] == "table":
        raise InputError("--tune trains a network for images, so it has no use with a table.")
    if any(plan.problem.sweep()[1]):
        raise InputError(f"--tune cannot go with a sweep of --{plan.problem.sweep()[0].replace('_', '-')}.")
    if "backbone" in recipe and "network" not in recipe and not plan.medium.tune_backbone:
        own = find_weights(recipe["backbone"], IMAGE_COMPANIONS)
        if _config(own).get("model_type") in TUNABLE_TYPES:
            return own
    weights = find_weights(plan.medium.tune_backbone or DEFAULT_BACKBONE, IMAGE_COMPANIONS)
    if _config(weights).get("model_type") not in TUNABLE_TYPES:
        raise InputError(f"Only a DINOv2 or ViT network can be tuned, and {weights.name} is neither.")
    return weights


def _config(weights: Weights) -> dict[str, Any]:
    return json.loads((weights.path / hub.CONFIG).read_bytes()) if weights.path.is_dir() else {}


def _reader(plan: Plan, recipe: Recipe) -> Callable[[Sequence[Item]], list[Image.Image]]:
    assert isinstance(plan.medium, Tunable)
    decode = plan.medium.picture_decoder(recipe)

    def read(items: Sequence[Item]) -> list[Image.Image]:
        with quiet_decoders(), ThreadPoolExecutor(available_threads()) as pool:
            return [pictures_in(decoded.content)[0] for decoded in pool.map(decode, items)]

    return read


def _with_further_rows(fold: InnerFold, rows: np.ndarray) -> InnerFold:
    """Every seventh of them validates, as the fold's own may be too few to search each other."""
    held_out = rows[::7]
    return InnerFold([*fold.train, *np.setdiff1d(rows, held_out).tolist()], [*fold.validation, *held_out.tolist()])


def _some_of(train: Subset, count: int) -> np.ndarray:
    """Of too many items, take runs of one class, so that each still has classmates."""
    shuffled = np.random.default_rng(train.examples.seed).permutation(len(train))
    order = shuffled[np.argsort(train.codes[shuffled], kind="stable")]
    runs = np.array_split(order, math.ceil(len(order) / 8))
    drawn = np.random.default_rng(train.examples.seed).permutation(len(runs))
    return train.rows[np.sort(np.concatenate([runs[run] for run in drawn])[:count])]


def _parts(count: int) -> list[slice]:
    return [slice(start, start + _PICTURES_AT_ONCE) for start in range(0, count, _PICTURES_AT_ONCE)]


def _cached_tokens(
    network: "TunableNetwork",
    items: Sequence[Item],
    read: Callable[[Sequence[Item]], list[Image.Image]],
    cached: Callable[[object], Path],
    track: Track,
) -> np.ndarray:
    tokens = None
    for part in track(_parts(len(items)), "Running the frozen blocks"):
        record = find_record(cached(part.start))
        own = record.arrays["tokens"] if record else network.tokens(read(items[part]))
        if not record:
            write_record(cached(part.start), None, {"tokens": own})
        tokens = np.empty((len(items), *own.shape[1:]), own.dtype) if tokens is None else tokens
        tokens[part] = own
    assert tokens is not None
    return tokens


def _supervision(images: Subset) -> dict[str, Any]:
    examples, dataset = images.examples, images.examples.dataset
    if examples.pairs is not None:
        return {"constraints": examples.pairs[images.rows]}
    if examples.classes:
        return {"y": images.codes}
    if dataset.decides != TAGS:
        return {"y": _as_points(images.targets, dataset)}
    uses = Counter(tag for item in images.items for tag in item.labels)
    names = {tag: count for tag, count in uses.most_common(_MOST_TAGS) if count > 1}
    tags = tag_matrix([[tag for tag in item.labels if tag in names] for item in images.items], list(names)).toarray()
    tags *= np.log(1 + len(images) / np.array(list(names.values())))  # sharing a rare tag says more
    return {"constraints": mlcore.Chunklets(tags / np.maximum(tags.sum(axis=1, keepdims=True), 1e-12))}


def _as_points(targets: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Standardise each number of a pose. An angle becomes a point on a circle."""
    columns = []
    for name, values in zip(dataset.schema.label_columns, targets.T, strict=True):
        if name in dataset.schema.angles:
            turns = 2 * np.pi * values / dataset.schema.angles[name][1]
            columns += [np.cos(turns), np.sin(turns)]
        else:
            columns.append(values / (values.std() or 1))
    return np.column_stack(columns)

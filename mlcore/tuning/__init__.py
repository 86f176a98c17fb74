"""Fine-tuning any torch module, so that rows which belong together come to lie together."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mlcore._checks import check_number
from mlcore.constraints import Constraints
from mlcore.constraints.labels import Classes, Targets, encode_labels
from mlcore.distances.euclidean import unit_rows
from mlcore.evaluation import ranking_measures
from mlcore.tuning.links import Links, Sampler

if TYPE_CHECKING:
    import torch

_N_CHECKS, _PATIENCE = 6, 2  # validations in a whole tuning, and how many in a row may bring no gain
_STEPS_BETWEEN_SAVES = 20
_WARM_UP = 0.1  # of the steps


class Tuning(NamedTuple):
    """What `fine_tune` did: each step's loss, the validation MAP by step, and the step whose weights it kept."""

    losses: list[float]
    scores: dict[int, float]
    best_step: int


def fine_tune(
    module: "torch.nn.Module",
    X: Any,
    y: ArrayLike | None = None,
    *,
    constraints: Constraints | None = None,
    validation: ArrayLike | None = None,
    max_steps: int = 250,
    batch_size: int = 64,
    learning_rate: float = 1e-4,
    temperature: float = 0.1,
    checkpoint: str | os.PathLike[str] | None = None,
    device: str = "auto",
    random_state: int = 0,
    track: Callable[[Sequence[int]], Iterable[int]] = iter,
) -> Tuning:
    """Train a module in place, under the supervised contrastive loss. Compare its outputs by their cosine.

    AdamW's learning rate rises over the first tenth of the steps, and then falls linearly to 0. Parameters that do not
    require a gradient stay as they are.

    Parameters
    ----------
    module : torch.nn.Module
        It maps a batch of `X`'s rows, in float32 or as integers, to a vector each.
    X : array, memory map or tensor of shape (n_samples, ...)
        It is read a batch at a time, so it may lie on disk.
    y : array-like of shape (n_samples,) or (n_samples, n_targets), default=None
        Class labels, or a matrix of numeric targets, of which the nearest count as alike.
    constraints : Pairs, Triplets, Quadruplets, Chunklets or Relevance, default=None
        In place of `y`. Rows that nothing joins count as different.
    validation : array-like of int, default=None
        Rows that do not train. They search each other now and then, and the weights with the best mean average
        precision are kept. Training stops once that has twice failed to rise.
    max_steps : int, default=250
        How many batches to train on.
    batch_size : int, default=64
        The rows of a batch, which has about four of each class.
    learning_rate : float, default=1e-4
        At its peak.
    temperature : float, default=0.1
        By which the cosines are divided.
    checkpoint : path, default=None
        A safetensors file for the state of training. If it exists, training goes on from there, to the same result.
    device : str, default="auto"
        With "auto", a GPU where torch can use one. The module is left there.
    random_state : int, default=0
        Seeds the batches, and any randomness of the module.
    track : callable, default=iter
        It is given the steps and yields them, as `tqdm` does, to show progress.

    Returns
    -------
    Tuning
        With `losses`, `scores` and `best_step`.

    Examples
    --------
    >>> import torch
    >>> from sklearn.datasets import load_digits
    >>> from mlcore import fine_tune
    >>> X, y = load_digits(return_X_y=True)
    >>> tuning = fine_tune(torch.nn.Linear(64, 16), X, y, validation=range(300), max_steps=60, learning_rate=0.01)
    >>> tuning.scores[tuning.best_step] > tuning.scores[0] + 0.1
    True
    """
    import torch

    from mlcore.estimators.neural import loop, networks
    from mlcore.estimators.neural.losses import contrastive_loss
    from mlcore.tuning.state import State

    check_number("max_steps", max_steps, 1, whole=True)
    check_number("batch_size", batch_size, 2, whole=True)
    check_number("temperature", temperature, above=True)
    links = Links.of(_supervision(len(X), y, constraints))
    held_out = np.unique(np.asarray([] if validation is None else validation, int))
    if not np.isin(held_out, np.arange(len(X))).all():
        raise ValueError(f"validation must hold row numbers from 0 to {len(X) - 1:,}.")
    rows = np.setdiff1d(np.arange(len(X)), held_out)
    sampler, place = Sampler(links.among(rows), batch_size), networks.choose_device(device)
    module.to(place)
    optimizer = torch.optim.AdamW([own for own in module.parameters() if own.requires_grad], learning_rate)
    state = State(module, optimizer)
    settings = repr((len(X), len(held_out), max_steps, batch_size, learning_rate, temperature, random_state))
    if checkpoint and Path(checkpoint).exists():
        state.resume(Path(checkpoint), settings)

    def embed(batch: np.ndarray) -> "torch.Tensor":
        inputs = torch.as_tensor(X[batch]).to(place)
        return module(inputs.float() if inputs.is_floating_point() else inputs).reshape(len(batch), -1)

    def loss_at(step: int) -> "torch.Tensor":
        """All that is random in a step follows from its number, so a checkpoint needs no generator's state."""
        random = np.random.default_rng([random_state, step])
        torch.manual_seed(random.integers(2**31))
        optimizer.param_groups[0]["lr"] = learning_rate * _share_of_peak(step, max_steps)
        batch = rows[sampler.draw(random)]
        embedded = embed(batch)
        return contrastive_loss(embedded, embedded.new_tensor(links.likeness(batch)), temperature)

    def validate() -> None:
        module.eval()
        with torch.no_grad():
            batches = np.array_split(held_out, math.ceil(len(held_out) / batch_size))
            points = np.concatenate([embed(batch).cpu().numpy() for batch in batches])
        state.note_score(_mean_average_precision(points, links.likeness(held_out)))

    # A GPU's fused attention adds up its gradients in any order, which would give another result each time.
    is_gpu = place.type == "cuda"
    attention = torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH) if is_gpu else nullcontext()
    with torch.random.fork_rng([place] if is_gpu else []), attention:
        if len(held_out) and not state.scores:
            validate()
        steps = _until_no_gain(track(range(len(state.losses), max_steps)), state.scores)
        for loss in loop.train(module, optimizer, ([step] for step in steps), loss_at, largest_gradient=1.0):
            if not math.isfinite(loss):
                raise ValueError(f"The loss is not finite. Check X, or lower learning_rate from {learning_rate}.")
            state.losses.append(loss)
            n_done = len(state.losses)
            if len(held_out) and (n_done == max_steps or n_done % math.ceil(max_steps / _N_CHECKS) == 0):
                validate()
            if checkpoint and n_done % _STEPS_BETWEEN_SAVES == 0:
                state.save(Path(checkpoint), settings)
    if state.best:
        module.load_state_dict(state.best)
    module.eval()
    return Tuning(state.losses, state.scores, state.best_step)


def _supervision(n_samples: int, y: ArrayLike | None, constraints: Constraints | None) -> Constraints:
    if (y is None) == (constraints is None):
        raise ValueError("Give either y or constraints.")
    if constraints is None:
        constraints = Targets(np.asarray(y, float)) if np.ndim(y) == 2 else Classes(encode_labels(y)[1])  # type: ignore[arg-type]
    if constraints.n_samples != n_samples:
        raise ValueError(f"X has {n_samples:,} rows, but the supervision is of {constraints.n_samples:,}.")
    return constraints


def _share_of_peak(step: int, n_steps: int) -> float:
    n_rising = max(_WARM_UP * n_steps, 1)
    return min((step + 1) / n_rising, (n_steps - step) / max(n_steps - n_rising, 1), 1)


def _until_no_gain(steps: Iterable[int], scores: dict[int, float]) -> Iterator[int]:
    """The untrained module's score does not count, as the first steps may do worse."""
    for step in steps:
        trained = list(scores.values())[1:]
        if len(trained) > _PATIENCE and max(trained[-_PATIENCE:]) <= max(trained[:-_PATIENCE]):
            return
        yield step


def _mean_average_precision(points: np.ndarray, likeness: np.ndarray) -> float:
    """A row's relevant rows are those that are at least half as alike as its best."""
    others, unit = ~np.eye(len(points), dtype=bool), unit_rows(points)
    cosines, likeness = (own[others].reshape(len(points), -1) for own in (unit @ unit.T, likeness))
    best = likeness.max(axis=1, keepdims=True, initial=0)
    has_mates = best[:, 0] > 0
    if not has_mates.any():
        raise ValueError("No two validation rows belong together, so they cannot judge the training.")
    return float(ranking_measures((2 * likeness >= best)[has_mates], cosines[has_mates])["average_precision"].mean())

"""How soon tuning reaches the best MAP of a plain pytorch-metric-learning script, on the same network and photos."""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from pytorch_metric_learning import losses, samplers
from transformers import AutoModel

import mlcore
from benchmarks.recording import publish, table
from mlcore.evaluation import ranking_measures
from pipelines.encoders.images.backbones import IMAGE_COMPANIONS
from pipelines.encoders.images.recipes import DEFAULT_BACKBONE
from pipelines.encoders.images.tunable import TunableNetwork
from pipelines.encoders.weights import find_weights
from pipelines.training.budget import LEARNING_RATE, Budget

SIDE, BATCH, PEERS_RATE, STEPS_BETWEEN_TESTS = 154, 64, 2e-5, 20
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class Race:
    """The photos, and a clock that stands still while the test photos are searched."""

    def __init__(self, folder: Path) -> None:
        self._started = time.perf_counter()
        rows = pd.read_csv(folder / "labels.csv").assign(code=lambda rows: pd.factorize(rows["label"])[0])
        rows["picture"] = [Image.open(folder / name).convert("RGB") for name in rows["image"]]
        self.train, self.test = (rows[rows["split"] == side] for side in ("train", "test"))
        self.curve: list[tuple[float, float]] = []

    def note(self, embed: Callable[[Sequence[Image.Image]], Any]) -> float:
        paused, pictures, codes = time.perf_counter(), list(self.test["picture"]), self.test["code"].to_numpy()
        with torch.no_grad():
            points = np.vstack([embed(pictures[start : start + BATCH]) for start in range(0, len(pictures), BATCH)])
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        others = ~np.eye(len(codes), dtype=bool)
        relevant, scores = (own[others].reshape(len(codes), -1) for own in (codes[:, None] == codes, points @ points.T))
        self.curve.append((paused - self._started, ranking_measures(relevant, scores)["average_precision"].mean()))
        print(self.curve[-1], flush=True)
        self._started += time.perf_counter() - paused
        return self.curve[-1][1]


def run_peer(race: Race, n_epochs: int) -> None:
    network, codes = AutoModel.from_pretrained(DEFAULT_BACKBONE), race.train["code"].to_numpy()
    optimizer, loss = torch.optim.AdamW(network.parameters(), PEERS_RATE), losses.SupConLoss(0.1)
    sampler = samplers.MPerClassSampler(codes, 4, BATCH, len(codes))

    def embed(pictures: Sequence[Image.Image], mirrored: float = 0) -> torch.Tensor:
        pixels = np.array([picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC) for picture in pictures]) / 255
        batch = torch.tensor((pixels - MEAN) / DEVIATION).permute(0, 3, 1, 2).float()
        return network(torch.where(torch.rand(len(batch), 1, 1, 1) < mirrored, batch.flip(3), batch)).pooler_output

    for _ in range(n_epochs):
        for rows in np.reshape(list(sampler), (-1, BATCH)):
            optimizer.zero_grad()
            loss(embed(list(race.train["picture"].iloc[rows]), 0.5), torch.tensor(codes[rows])).backward()
            optimizer.step()
        race.note(embed)


def run_ours(race: Race, goal: float) -> None:
    weights, pictures = find_weights(DEFAULT_BACKBONE, IMAGE_COMPANIONS), list(race.train["picture"])
    config = AutoModel.from_pretrained(DEFAULT_BACKBONE).config.to_dict()
    budget = Budget.of(config, [picture.size for picture in pictures], len(pictures), has_gpu=False)
    network = TunableNetwork(weights.recipe | {"patches": budget.patches, "blocks": budget.blocks})
    tokens = np.vstack([network.tokens(pictures[start : start + BATCH]) for start in range(0, len(pictures), BATCH)])
    tested: dict[int, np.ndarray] = {}

    def embed(some: Sequence[Image.Image]) -> np.ndarray:
        if id(some[0]) not in tested:
            tested[id(some[0])] = network.tokens(some)
        return network.vectors(tested[id(some[0])])

    def until_the_goal(steps: Sequence[int]) -> Iterator[int]:
        for step in steps:
            yield step
            if (step + 1) % STEPS_BETWEEN_TESTS == 0 and race.note(embed) >= goal:
                return

    settings: dict[str, Any] = {"max_steps": budget.steps, "learning_rate": LEARNING_RATE}
    mlcore.fine_tune(network.tail, tokens, race.train["code"].to_numpy(), **settings, track=until_the_goal)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds images/cars")
    parser.add_argument("--epochs", type=int, default=4)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002  (the peer's sampler draws from it)
    run_peer(peer := Race(arguments.data / "images/cars"), arguments.epochs)
    best = max(peer.curve, key=lambda point: point[1])
    run_ours(ours := Race(arguments.data / "images/cars"), best[1])
    rows = [
        [name, f"{point[1]:.3f}", f"{point[0]:.0f}", ", ".join(f"{score:.3f}" for _, score in race.curve)]
        for name, race, point in (("pytorch-metric-learning", peer, best), ("`fine_tune`", ours, ours.curve[-1]))
    ]
    publish("tuning peer", table(("Script", "MAP", "Seconds", "MAP at each test"), rows), timed=True)


if __name__ == "__main__":
    main()

"""EmbeddingAdapter alone: its cost, its speed beside pytorch-metric-learning, and the other methods on embeddings."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import mlcore
from benchmarks.recording import hardware, measure, publish, table
from mlcore.evaluation import retrieval_measures
from pipelines._progress import show_progress
from pipelines.datasets.dataset import Dataset, Item
from pipelines.encoders.text.sentences import EncodedPart, encoder_recipe
from pipelines.io.keys import cache_folder
from pipelines.media.medium import extract_features
from pipelines.media.text import Documents

_PEER_STEPS = (100, 200, 400, 800, 1600)
_PEER_RATES = (2e-3, 6e-3)


class Embedded(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    def test_map(self, points: np.ndarray) -> float:
        return float(retrieval_measures(points, self.y_test)["average_precision"].mean())


def embed(data: Path, name: str) -> Embedded:
    """Through the pipelines' encoder and its cache."""
    texts = pd.read_csv(data / "text" / name / f"{name}.csv")
    dataset = Dataset([Item(str(row), content=text.strip()) for row, text in enumerate(texts["text"])])
    recipe = encoder_recipe("") | {"language": "english"}
    features = extract_features(Documents(), dataset, recipe, cache=cache_folder(""), track=show_progress)
    X, y = EncodedPart(features.blocks[0]).apply(features.vectors), pd.factorize(texts["label"])[0]
    is_test = (texts["split"] == "test").to_numpy()
    return Embedded(X[~is_test], y[~is_test], X[is_test], y[is_test])


def fit_peer(embedded: Embedded, n_steps: int, learning_rate: float) -> np.ndarray:
    """The adapter's head, loss and batches in that library's own parts. Return the test rows' points."""
    import torch
    from pytorch_metric_learning import losses, samplers

    torch.manual_seed(0)
    mean, width = embedded.X.mean(axis=0), embedded.X.shape[1]
    X, X_test = (torch.nn.functional.normalize(torch.tensor(rows - mean)) for rows in (embedded.X, embedded.X_test))
    y = torch.tensor(embedded.y)
    linear, output = torch.nn.Linear(width, width, bias=False), torch.nn.Linear(512, width, bias=False)
    hidden = torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(width, 512), torch.nn.ReLU(), output)
    torch.nn.init.eye_(linear.weight)
    torch.nn.init.zeros_(output.weight)
    optimiser = torch.optim.Adam([*linear.parameters(), *hidden.parameters()], learning_rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, n_steps)
    loss, batch_size = losses.SupConLoss(temperature=0.1), 512
    order = list(samplers.MPerClassSampler(y, 8, batch_size, batch_size * n_steps))
    for rows in torch.tensor(order).split(batch_size):
        optimiser.zero_grad()
        loss(linear(X[rows]) + hidden(X[rows]), y[rows]).backward()
        optimiser.step()
        schedule.step()
    with torch.inference_mode():
        return np.asarray(torch.nn.functional.normalize(linear(X_test) + hidden.eval()(X_test)))


def race(embedded: Embedded, folder: Path) -> Iterator[list[str]]:
    """The peer has no rule for stopping, so it gets longer and longer runs until one reaches the adapter's MAP."""
    np.savez(folder / "split.npz", **embedded._asdict())
    ours = measure([sys.executable, "-m", __spec__.name, "--fit", folder / "split.npz"])
    seconds, reached = map(float, ours.output.split())
    yield ["`EmbeddingAdapter()`", f"{seconds:.1f}", f"{reached:.3f}", f"{ours.megabytes:,.0f}"]
    fit_peer(embedded, 2, 1e-3)  # its imports
    for n_steps in _PEER_STEPS:
        tries = []
        for learning_rate in _PEER_RATES:
            started = time.perf_counter()
            points = fit_peer(embedded, n_steps, learning_rate)
            tries.append((time.perf_counter() - started, embedded.test_map(points)))
        seconds, found = max(tries, key=lambda one: one[1])
        yield [f"pytorch-metric-learning, {n_steps} steps", f"{seconds:.1f}", f"{found:.3f}", ""]
        if found >= reached:
            return


def fit_ours(path: Path) -> None:
    embedded, adapter = Embedded(**np.load(path)), mlcore.EmbeddingAdapter(random_state=0)
    started = time.perf_counter()
    adapter.fit(embedded.X, embedded.y)
    print(time.perf_counter() - started, embedded.test_map(adapter.transform(embedded.X_test)))


def other_methods(embedded: Embedded) -> str:
    """Those that can pull whole classes together, set to do so and to compare by cosine."""
    methods: list[Any] = [
        mlcore.EmbeddingAdapter(),
        mlcore.SiameseNetwork(normalize=True),
        mlcore.NeuralNCA(normalize=True),
        mlcore.LDA(normalize=True),
        mlcore.DCA(normalize=True),
        mlcore.LDML(normalize=True),
        mlcore.ITML(n_neighbors=None, normalize=True),
        mlcore.KernelITML(n_neighbors=None, normalize=True),
    ]
    scores = {"frozen": embedded.test_map(embedded.X_test)}
    for method in methods:
        method.set_params(random_state=0).fit(embedded.X, embedded.y)
        scores[f"`{type(method).__name__}`"] = embedded.test_map(method.transform(embedded.X_test))
    return ", ".join(f"{name} {score:.3f}" for name, score in sorted(scores.items(), key=lambda one: -one[1])) + "."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds text/banking77 and text/hwu64")
    parser.add_argument("--fit", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.fit:
        return fit_ours(arguments.fit)
    if not arguments.data:
        parser.error("--data is required")
    with tempfile.TemporaryDirectory() as folder:
        rows = list(race(embed(arguments.data, "banking77"), Path(folder)))
    publish("adapter speed", f"{table(('Fit', 'Seconds', 'MAP', 'Peak MB'), rows)}\n\n{hardware()}")
    return publish("hwu64", other_methods(embed(arguments.data, "hwu64")))


if __name__ == "__main__":
    main()

"""Neighbour search: recall against queries a second, and exact search beside faiss's flat index."""

import time
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
from sklearn.datasets import make_blobs

from benchmarks.recording import chart, publish, table
from mlcore import NeighborIndex
from mlcore.search import nearest_neighbors
from pipelines.reporting.charts import COLOURS

EFFORTS: dict[str, list[Any]] = {
    "exact": [None],
    "ball_tree": [None],
    "lsh": [100, 200, 400, 800, 1600, 3200, 6400],
    "hnsw": [10, 16, 24, 32, 48, 64, 128],
}


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def measure_curve(name: str, spread: float, axes: Any, style: str) -> list[list[Any]]:
    """The centres are uniform within ± `spread`, and the points about them have a deviation of 1."""
    points = make_blobs(305_000, 64, centers=1000, center_box=(-spread, spread), random_state=0)[0].astype(np.float32)
    gallery, queries = points[:300_000], points[300_000:]
    truth, rows, exact_rate = nearest_neighbors(gallery, queries, k=10)[1], [], 0.0
    for place, (kind, efforts) in enumerate(EFFORTS.items()):
        asked = queries[:50] if kind == "ball_tree" else queries
        built, _ = timed(lambda index: index.build(gallery).query(queries[:1]), index := NeighborIndex(kind=kind))
        curve = []
        for effort in efforts:
            seconds, (_, found) = timed(index.set_params(n_candidates=effort).query, asked)
            curve.append(
                ((found[:, :, None] == truth[: len(asked), None]).any(axis=2).mean(), len(asked) / seconds, effort)
            )
        recall, rate, effort = next((point for point in curve if point[0] >= 0.95), curve[-1])
        exact_rate = exact_rate or rate
        rows.append(
            [
                name,
                f"`{kind}`",
                effort or "",
                f"{recall:.3f}",
                f"{rate:,.0f}",
                f"{rate / exact_rate:.3g}×",
                f"{built:.1f}",
            ]
        )
        axes.semilogy(
            *np.transpose([point[:2] for point in curve]), style, color=COLOURS[place], label=f"{kind}, {name}"
        )
    return rows


def measure_curves() -> None:
    with chart("recall", "Recall@10", "Queries a second") as axes:
        rows = measure_curve("separate", 10, axes, "o-") + measure_curve("overlapping", 3**0.5, axes, "s--")
        axes.axvline(0.95, color="k", linestyle=":")
    columns = (
        "Clusters",
        "Kind",
        "`n_candidates`",
        "Recall@10",
        "Queries a second",
        "Against exact",
        "Seconds to build",
    )
    publish("index", table(columns, rows), timed=True)


def measure_exact() -> None:
    points = np.random.default_rng(0).standard_normal((210_000, 64), dtype=np.float32)
    gallery, queries, flat = points[:200_000], points[200_000:], faiss.IndexFlatL2(64)
    flat.add(gallery)
    sides = (lambda: nearest_neighbors(gallery, queries, k=10), lambda: flat.search(queries, 10))
    (ours, found), (theirs, expected) = (min((timed(side) for _ in range(3)), key=lambda run: run[0]) for side in sides)
    publish(
        "exact search",
        f"`mlcore` takes {ours:.2f} s and faiss {faiss.__version__} {theirs:.2f} s, the best of three each. They "
        f"agree on {(found[1] == expected[1]).mean():.2%} of the neighbours.",
        timed=True,
    )


if __name__ == "__main__":
    measure_exact()
    measure_curves()

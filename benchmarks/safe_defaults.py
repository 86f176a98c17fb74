"""How much LMNN and NCA can lose to the unlearned distance on small tables, and what a wild row costs any method."""

import argparse
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks import small_tables
from benchmarks.defaults import errors
from benchmarks.methods import METHODS, seeded
from benchmarks.recording import publish, table
from mlcore import LMNN, NCA

LEARNED = (LMNN(), LMNN(hedge=False), NCA(), NCA(hedge=False))
_WILD_SPLITS = 5


def errors_on(source: small_tables.Source) -> np.ndarray:
    """The better unlearned distance's, then those of `LEARNED`."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        metrics = (None, StandardScaler(), *map(seeded, LEARNED))
        found = [[errors(metric, split)[0] for metric in metrics] for split in small_tables.splits(source)]
    raw, standardised, *learned = np.mean(found, axis=0)
    return np.array([min(raw, standardised), *learned])


def cost_of_a_wild_row(name: str) -> float:
    costs = []
    for seed in range(_WILD_SPLITS):
        X, test, y, test_y = train_test_split(*load_wine(return_X_y=True), test_size=0.3, random_state=seed)
        wild = np.full(X.shape[1], 1e7 if name == "ChiSquareLMNN" else -9999)  # it takes no negative values
        both = ((np.vstack([X, wild]), np.append(y, seed % 3), test, test_y), (X, y, test, test_y))
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            with_it, without = (errors(seeded(METHODS[name]()), split)[0] for split in both)
        costs.append(with_it - without)
    return float(np.mean(costs))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = []
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for kind, sources in {"development": small_tables.DEVELOPMENT, "unseen": small_tables.UNSEEN}.items():
            small_tables.read(next(iter(sources.values())))  # download before the workers start
            unlearned, *learned = np.transpose(list(pool.map(errors_on, sources.values())))
            for method, own in zip(LEARNED, learned, strict=True):
                worst = (own - unlearned).argmax()
                loss = f"{(own - unlearned)[worst]:.1f} ({list(sources)[worst]})"
                rows.append(
                    [f"{len(sources)} {kind}", f"`{method}`", f"{own.mean():.2f}", f"{unlearned.mean():.2f}", loss]
                )
        publish("small tables", table(("Tables", "Method", "Mean error", "Unlearned", "Worst loss"), rows))
        costs = dict(zip(METHODS, pool.map(cost_of_a_wild_row, METHODS), strict=True))
    named = dict.fromkeys(["LMNN", "LDA", max(costs, key=lambda name: costs[name])])
    cells = ", ".join(f"`{name}` {costs[name]:+.1f}" for name in named)
    publish(
        "wild row",
        f"{np.mean(list(costs.values())):+.1f} on average over {len(costs)} methods. {cells}, which is the most.",
    )


if __name__ == "__main__":
    main()

"""How good the defaults are: on public tables, and against published figures."""

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

import mlcore
from benchmarks.recording import publish, table
from benchmarks.tabular_sets import SETS, Split, splits
from mlcore.evaluation import knn_accuracy

LEARNED = ("LMNN", "NCA", "ITML", "AutoMetric")
N_SPLITS = {"isolet1": 3, "letters": 2, "segment": 10}
WEINBERGER_AND_SAUL = {"iris": (4.87, 4.37), "wine": (25.00, 8.72), "balance": (18.33, 11.16), "letters": (4.68, 3.60)}
MCFEE_AND_LANCKRIET = {
    "balance": (10.3, 7.9, 6.9),
    "ionosphere": (15.3, 12.3, 12.3),
    "wdbc": (3.1, 2.7, 2.6),
    "wine": (3.1, 1.4, 1.0),
}
KS, CS = (1, 3, 5, 7, 9, 11), (1.0, 10.0, 100.0, 1000.0, 10_000.0)


def errors(metric: Any, split: Split, ks: tuple[int, ...] = (3,)) -> list[float]:
    """Fit on the training part, and return the test error in % for each k."""
    fitted = None if metric is None else metric.fit(*split[:2])
    return [100 * (1 - knn_accuracy(*split, metric=fitted, k=k)) for k in ks]


def with_error(values: Any) -> str:
    """The mean, and its standard error over the splits."""
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.2f}"


def measure_tables(data: Path) -> None:
    means = []
    for name in SETS:
        figures = [
            [
                errors(metric, split)[0]
                for metric in (None, StandardScaler(), *(getattr(mlcore, method)(random_state=0) for method in LEARNED))
            ]
            for split in splits(data / name, N_SPLITS.get(name, 20))
        ]
        raw, standardised, *learned = np.mean(figures, axis=0)
        means.append([raw, standardised, min(raw, standardised), *learned])
        print(name, np.round(means[-1], 2), file=sys.stderr)
    row = [f"{value:.2f}" for value in np.mean(means, axis=0)]
    publish("tables", table(("Raw", "Standardised", "The better on each", *LEARNED), [row]))


def measure_lmnn_paper(data: Path) -> None:
    rows = []
    for name, published in WEINBERGER_AND_SAUL.items():
        metrics = (
            None,
            mlcore.LMNN(alpha=0, n_passes=1, max_impostors=None, scale=None, tol=1e-4, random_state=0),
            mlcore.LMNN(random_state=0),
        )
        found = np.array(
            [
                [errors(metric, split)[0] for metric in metrics]
                for split in splits(data / name, 5 if name == "letters" else 100)
            ]
        ).T
        rows.append(
            [name, f"{published[0]:.2f}", with_error(found[0]), f"{published[1]:.2f}", *map(with_error, found[1:])]
        )
    columns = ("Set", "Euclidean, theirs", "Euclidean, ours", "LMNN, theirs", "LMNN as in the paper", "LMNN by default")
    publish("lmnn paper", table(columns, rows))


def measure_mlr_paper(data: Path) -> None:
    rows = []
    for name, published in MCFEE_AND_LANCKRIET.items():
        scaled = [
            (scaler.transform(train), train_y, scaler.transform(test), test_y)
            for train, train_y, test, test_y in splits(data / name, 20, test_size=0.2)
            for scaler in [StandardScaler().fit(train)]
        ]
        families: list[list[Any]] = [[None]]
        families += [
            [mlcore.MLR(loss=loss, loss_weight=C, shrinkage=0, scale=None, random_state=0) for C in CS]
            for loss in ("auc", "map")
        ]
        cells = []
        for theirs, family in zip(published, families, strict=True):
            found = np.array([[error for metric in family for error in errors(metric, split, KS)] for split in scaled])
            cells += [theirs, with_error(found[:, found.mean(axis=0).argmin()])]
        rows.append([name, *cells, with_error([errors(mlcore.MLR(random_state=0), split)[0] for split in scaled])])
        print(*rows[-1], file=sys.stderr)
    columns = [f"{method}, {side}" for method in ("Euclidean", "MLR-AUC", "MLR-MAP") for side in ("theirs", "ours")]
    publish("mlr paper", table(("Set", *columns, "MLR by default, 3-NN"), rows))


def main() -> None:
    parts = {"tables": measure_tables, "lmnn-paper": measure_lmnn_paper, "mlr-paper": measure_mlr_paper}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds tabular/iris and so on")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mlcore.UnsatisfiableConstraintWarning)
    parts[arguments.part](arguments.data / "tabular")


if __name__ == "__main__":
    main()

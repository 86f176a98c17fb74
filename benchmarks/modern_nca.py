"""ModernNCA with its defaults, beside boosted and extra trees: its errors, and its time and memory."""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks.recording import hardware, measure, publish, table
from benchmarks.tabular_sets import SETS, splits
from mlcore import MLKR, ModernNCA

N_SPLITS = {"isolet1": 1, "letters": 1, "segment": 5}
SIZES = (5000, 200_000)
_ROWS_TESTED = 2000


def measure_errors(data: Path) -> None:
    methods = (ModernNCA, HistGradientBoostingClassifier, ExtraTreesClassifier)
    rows, means = [], []
    for name in SETS:
        errors = [
            [100 * (1 - method(random_state=0).fit(*split[:2]).score(*split[2:])) for method in methods]
            for split in splits(data / "tabular" / name, N_SPLITS.get(name, 10))
        ]
        means.append(np.mean(errors, axis=0))
        rows.append([name, len(errors), *(f"{error:.2f}" for error in means[-1])])
        print(*rows[-1], file=sys.stderr)
    rows.append(["**mean**", "", *(f"**{error:.2f}**" for error in np.mean(means, axis=0))])
    publish("modern nca", table(("Set", "Splits", "ModernNCA", "Boosted trees", "Extra trees"), rows))


def measure_concrete(data: Path) -> None:
    mixes = pd.read_csv(next((data / "regression" / "concrete").glob("*.csv*")))
    mixes = mixes.drop_duplicates(mixes.columns[:-1])
    X, y = mixes.iloc[:, :-1].to_numpy(), mixes.iloc[:, -1].to_numpy()
    methods = {
        "`ModernNCA`": ModernNCA,
        "`MLKR`": MLKR,
        "boosted trees": HistGradientBoostingRegressor,
        "extra trees": ExtraTreesRegressor,
    }
    cells = []
    for name, method in methods.items():
        folds = [KFold(5, shuffle=True, random_state=seed) for seed in range(3)]
        errors = [np.sqrt(np.mean((cross_val_predict(method(random_state=0), X, y, cv=cv) - y) ** 2)) for cv in folds]
        cells.append(f"{name} {np.mean(errors):.2f}")
    publish("modern nca concrete", f"On {len(y):,} distinct mixes: {', '.join(cells)}.")


def fit_once(n_rows: int) -> None:
    """Print the seconds that the fit takes, and its held-out error."""
    X, y = make_classification(n_rows + _ROWS_TESTED, 50, n_informative=10, n_redundant=0, n_classes=5, random_state=0)
    started = time.perf_counter()
    model = ModernNCA(random_state=0).fit(X[:n_rows], y[:n_rows])
    print(time.perf_counter() - started, 100 * (1 - model.score(X[n_rows:], y[n_rows:])))


def measure_cost() -> None:
    rows = []
    for n_rows in SIZES:
        run = measure([sys.executable, "-c", f"from benchmarks.modern_nca import fit_once; fit_once({n_rows})"])
        seconds, error = map(float, run.output.split())
        rows.append([f"{n_rows:,} × 50", f"{seconds:.1f}", f"{run.megabytes:,.0f}", f"{error:.1f}%"])
    publish("modern nca cost", f"{table(('Rows', 'Seconds', 'Peak MB', 'Error'), rows)}\n\n{hardware()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds tabular/iris and so on")
    data = parser.parse_args().data
    warnings.simplefilter("ignore", UserWarning)  # of duplicate rows
    measure_cost()
    measure_concrete(data)
    measure_errors(data)


if __name__ == "__main__":
    main()

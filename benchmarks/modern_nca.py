"""ModernNCA with its defaults, beside boosted and extra trees."""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
)

from benchmarks.recording import publish, table
from benchmarks.tabular_sets import SETS, splits
from mlcore import ModernNCA

N_SPLITS = {"isolet1": 1, "letters": 1, "segment": 5}


def measure_errors(data: Path) -> None:
    methods = (ModernNCA, HistGradientBoostingClassifier, ExtraTreesClassifier)
    means = []
    for name in SETS:
        errors = [
            [100 * (1 - method(random_state=0).fit(*split[:2]).score(*split[2:])) for method in methods]
            for split in splits(data / "tabular" / name, N_SPLITS.get(name, 10))
        ]
        means.append(np.mean(errors, axis=0))
        print(name, means[-1].round(2), file=sys.stderr)
    row = [f"{error:.2f}" for error in np.mean(means, axis=0)]
    publish("modern nca", table(("ModernNCA", "Boosted trees", "Extra trees"), [row]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds tabular/iris and so on")
    data = parser.parse_args().data
    warnings.simplefilter("ignore", UserWarning)  # of duplicate rows
    measure_errors(data)


if __name__ == "__main__":
    main()

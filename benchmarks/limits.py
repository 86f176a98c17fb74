"""How near NCA's gradient is to the processor's limit, and what the first call costs."""

import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.recording import hardware, measure, publish
from mlcore._parallel import own_threads
from mlcore.objectives.all_pairs import NeighborhoodLoss

N_ROWS, N_COLUMNS = 10_000, 50
FIRST_FIT = "from sklearn.datasets import load_iris; from mlcore import LMNN; LMNN().fit(*load_iris(return_X_y=True))"


def best_of(count: int, work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(count):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def measure_gradient() -> None:
    X, y = make_classification(N_ROWS, N_COLUMNS, n_informative=10, n_redundant=0, n_classes=5, random_state=0)
    loss, square = (
        NeighborhoodLoss(X.astype(np.float32), y, logarithmic=False),
        np.random.default_rng(0).random((3000, 3000), np.float32),
    )
    rate, seconds = 0.0, np.inf
    for _ in range(5):  # in turns, so that a busy machine slows both
        rate = max(rate, 2 * len(square) ** 3 / best_of(2, lambda: square @ square))
        time.sleep(1)  # BLAS's threads spin for a while
        with own_threads():
            seconds = min(seconds, best_of(3, lambda: loss.of_factor(0.4 * np.eye(N_COLUMNS))))
    least = 2 * 2 * N_ROWS**2 * N_COLUMNS / rate
    publish(
        "gradient",
        f"It takes {1000 * seconds:.0f} ms. Its two products over all pairs would take {1000 * least:.0f} ms at "
        f"the {rate / 1e9:.0f} GFLOP/s that a square float32 product reaches in the same run: "
        f"**{least / seconds:.0%}** of the limit.",
    )


def measure_first_call() -> None:
    with tempfile.TemporaryDirectory() as cache:
        command = ["env", "-u", "PYTHONDONTWRITEBYTECODE", f"NUMBA_CACHE_DIR={cache}", sys.executable, "-c", FIRST_FIT]
        cold, *later = (measure(command).seconds for _ in range(6))
    warm = np.median(later)
    imports = np.median([measure([sys.executable, "-c", FIRST_FIT.partition(";")[0]]).seconds for _ in range(5)])
    publish(
        "first call",
        f"It takes {cold:.1f} s with nothing compiled, and {warm:.1f} s from then on (the median of five). Of that, "
        f"starting Python and importing scikit-learn's data sets take {imports:.1f} s. {hardware()}",
    )


if __name__ == "__main__":
    measure_gradient()
    measure_first_call()

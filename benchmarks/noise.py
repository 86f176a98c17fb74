"""Made-up files from which nothing can be learned, but whose items are no independent cases.

Each kind gives a high score to a test that splits its items at random.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


def repeated_customers(random: np.random.Generator) -> pd.DataFrame:
    """A customer's rows share their label, and nearly share three of their numbers."""
    customers = random.permutation(np.repeat(np.arange(50), 4))
    table = _with_noise(random.normal(size=(50, 3))[customers], random)
    return table.assign(customer_id=[f"C{one}" for one in customers], label=_coins(50, random)[customers])


def group_named_once(random: np.random.Generator) -> pd.DataFrame:
    """The same, sorted by patient, who is named on the first row alone, as merged cells are exported."""
    table = repeated_customers(random).rename(columns={"customer_id": "patient"}).sort_values("patient")
    return table.assign(patient=table["patient"].mask(table["patient"].duplicated()))


def running_number(random: np.random.Generator) -> pd.DataFrame:
    """The rows were sorted by their label, and then numbered."""
    table = _with_noise(random.normal(size=(150, 3)), random)
    return table.assign(invoice=50_001 + np.arange(150), label=np.repeat(["paid", "late"], 75))


def days_in_order(random: np.random.Generator) -> pd.DataFrame:
    """The numbers drift from day to day, and the label is drawn anew every 15 days."""
    table = _with_noise(random.normal(size=(450, 3)).cumsum(axis=0), random)
    return table.assign(date=pd.date_range("2024-01-01", periods=450), label=np.repeat(_coins(30, random), 15))


def drifting_target(random: np.random.Generator) -> pd.DataFrame:
    """The numbers drift from day to day, and so does the target, by itself."""
    table = _with_noise(random.normal(size=(300, 3)).cumsum(axis=0), random)
    target = np.convolve(random.normal(size=314), np.ones(15), "valid")
    return table.assign(date=pd.date_range("2024-01-01", periods=300), target=target)


def forwarded_texts(random: np.random.Generator) -> pd.DataFrame:
    """Each text of random words is there twice: once as it is, and once forwarded."""
    texts = [" ".join(f"word{word}x" for word in random.integers(600, size=25)) for _ in range(90)]
    labels = random.choice(["red", "green", "blue"], 90)
    return pd.DataFrame({"text": [*texts, *(f"Fwd: {text} thanks" for text in texts)], "label": np.tile(labels, 2)})


class Noise(NamedTuple):
    title: str
    application: str
    method: str
    make: Callable[[np.random.Generator], pd.DataFrame]

    def write(self, seed: int, folder: Path) -> Path:
        self.make(np.random.default_rng(seed)).to_csv(folder / "data.csv", index=False)
        return folder / "data.csv"


NOISES = (
    Noise("Repeated customers", "table_classification", "LDA", repeated_customers),
    Noise("A group named on its first row", "table_classification", "LDA", group_named_once),
    Noise("A running number", "table_classification", "LDA", running_number),
    Noise("Days in order", "table_classification", "LDA", days_in_order),
    Noise("A drifting target", "kernel_regression", "MLKR", drifting_target),
    Noise("Forwarded texts", "text_retrieval", "KernelITML", forwarded_texts),
)


def _with_noise(signal: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    """Beside columns that mean nothing at all, so that a metric can gain by finding the three that tell items apart."""
    columns = np.hstack([signal + 0.05 * random.normal(size=signal.shape), 3 * random.normal(size=signal.shape)])
    return pd.DataFrame(columns.round(3), columns=list("abcdef"))


def _coins(count: int, random: np.random.Generator) -> np.ndarray:
    return random.choice(["up", "down"], count)

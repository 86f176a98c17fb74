"""The public tabular sets, each with the splits it is measured on."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

SETS = ("balance", "ionosphere", "iris", "isolet1", "letters", "mnist", "segment", "soybean", "usps", "wdbc", "wine")
Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # training rows and labels, test rows and labels


def splits(folder: Path, count: int, test_size: float = 0.3) -> Iterator[Split]:
    """Yield the set's own split if it has one, else `count` random ones, seeded 0, 1, ..."""
    if (folder / "train.csv.gz").exists():
        yield (*read_table(folder / "train.csv.gz"), *read_table(folder / "test.csv.gz"))
    elif folder.name == "mnist":
        yield (*_read_idx(folder, "train5k"), *_read_idx(folder, "t10k"))
    else:
        X, y = read_table(next(folder.glob("data.csv*")))
        for seed in range(count):
            train, test, train_y, test_y = train_test_split(X, y, test_size=test_size, random_state=seed)
            yield train, train_y, test, test_y


def read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Categories become indicator columns, all 0 where the value is missing."""
    table = pd.read_csv(path)
    return pd.get_dummies(table.drop(columns="label")).to_numpy(float), table["label"].to_numpy()


def _read_idx(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    images, labels = (
        gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes()) for kind in ("images-idx3", "labels-idx1")
    )
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784).astype(float), np.frombuffer(
        labels, np.uint8, offset=8
    )

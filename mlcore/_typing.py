"""Names for the kinds of value that the package passes around."""

from typing import Any, TypeAlias

import numpy as np

Matrix: TypeAlias = Any  # a checked 2-D ndarray, or a scipy CSR matrix
MatrixLike: TypeAlias = Any  # whatever scikit-learn accepts as X
Seed: TypeAlias = int | np.random.RandomState | None

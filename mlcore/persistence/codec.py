"""Objects as JSON plus named arrays, and back.

A file can name only classes on a fixed list, so reading one imports nothing and runs none of its code.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from mlcore._storable import BY_CLASS, BY_NAME


class MissingObjectError(ValueError):
    """The model needs something of the user's that `custom_objects` does not hold."""


def _known_class(name: str) -> type | None:
    """Imports that class's module alone."""
    import mlcore

    if name == "FrozenEstimator":
        return FrozenEstimator
    exported = getattr(mlcore, name) if name in mlcore.__all__ else None
    return exported if isinstance(exported, type) and issubclass(exported, BaseEstimator) else None


def is_known(value: object) -> bool:
    """Whether the value's own class is on the list. A user's subclass is not."""
    return _known_class(type(value).__name__) is type(value)


def encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return JSON data for `value`, and add the numeric arrays in it to `arrays`."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, dict):
        return {"dict": [encode([key, item], arrays) for key, item in value.items()]}
    if isinstance(value, np.ndarray):
        return _encode_array(value, arrays)
    if sparse.issparse(value):
        rows = value.tocsr()
        return {"sparse": encode([rows.data, rows.indices, rows.indptr, rows.shape], arrays)}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(), arrays)}
    if isinstance(value, BaseEstimator) and (is_known(value) or hasattr(value, "pairwise_scores")):
        parameters = value.get_params(deep=False)
        state = {name: item for name, item in vars(value).items() if name not in parameters}
        return {"estimator": [type(value).__name__, encode(parameters, arrays), encode(state, arrays)]}
    if type(value) in BY_CLASS:
        stored = BY_CLASS[type(value)]
        return {"part": [stored.name, encode(stored.values_of(value), arrays)]}
    return {"custom": getattr(value, "__name__", type(value).__name__)}


def _encode_array(array: np.ndarray, arrays: dict[str, np.ndarray]) -> dict[str, object]:
    if array.dtype.kind in "biuf":
        name = str(len(arrays))
        # safetensors writes the buffer as it lies, so anything but C order would come back scrambled.
        arrays[name] = np.array(array, order="C", copy=None)
        return {"array": name}
    plain = array.astype(np.int64) if array.dtype.kind in "mM" else array  # dates and durations
    items = encode(plain.ravel().tolist(), arrays)
    unstorable = [item["custom"] for item in items if isinstance(item, dict) and "custom" in item]
    if unstorable:
        raise ValueError(f"Labels of type {unstorable[0]} cannot be saved. Use strings or numbers.")
    return {"items": [array.dtype.str, list(array.shape), items]}


def build_part(name: str, values: dict[str, Any]) -> Any:
    """Make the dataclass that is stored under `name`, from its stored fields."""
    import mlcore

    for exported in mlcore.__all__:  # the estimators' modules put their parts on the list
        if name in BY_NAME:
            break
        _known_class(exported)
    return BY_NAME[name].build(**values)


def decode(
    data: Any,
    arrays: Mapping[str, np.ndarray],
    custom_objects: Mapping[str, Any],
    build: Callable[[str, dict[str, Any]], Any] = build_part,
) -> Any:
    """Undo `encode`. The loader of an earlier format gives its own way to `build` a part."""

    def custom(name: str) -> Any:
        if name not in custom_objects:
            raise MissingObjectError(
                f"The model needs your own {name!r}, which is not stored in the file. "
                f"Pass it as load(path, custom_objects={{{name!r}: ...}})."
            )
        return custom_objects[name]

    if isinstance(data, list):
        return [decode(item, arrays, custom_objects, build) for item in data]
    if not isinstance(data, dict):
        return data
    ((kind, body),) = data.items()
    if kind == "estimator":
        _known_class(body[0])  # before its parts, which its module has
    body = decode(body, arrays, custom_objects, build)
    match kind:
        case "float":
            return float(body)
        case "tuple":
            return tuple(body)
        case "dict":
            return dict(body)
        case "bytes":
            return bytes.fromhex(body)
        case "array":
            return arrays[body]
        case "items":
            dtype = np.dtype(body[0])
            if dtype.kind not in "USOMmc":
                raise ValueError(f"arrays of type {dtype} are never stored")
            if dtype.itemsize > 4096:  # a few bytes could ask for gigabytes, so the texts set the width
                dtype = np.dtype(dtype.kind)
            return np.fromiter(body[2], dtype=object).astype(dtype).reshape(body[1])
        case "sparse":
            matrix = sparse.csr_array(tuple(body[:3]), shape=body[3])
            matrix.check_format(full_check=True)
            return matrix
        case "random_state":
            random = np.random.RandomState()
            random.set_state(body)
            if not 0 <= random.get_state(legacy=False)["state"]["pos"] <= 624:  # numpy would read beyond its buffer
                raise ValueError("a random state is out of range")
            return random
        case "estimator":
            name, parameters, state = body
            cls = custom_objects.get(name) or _known_class(name) or custom(name)
            estimator = cls(**parameters)
            if any(key.startswith("__") or callable(getattr(type(estimator), key, None)) for key in state):
                raise ValueError(f"an attribute of {name} would hide one of its methods")
            vars(estimator).update(state)
            return estimator
        case "part":
            return build(*body)
        case "custom":
            return custom(body)
    raise ValueError(f"unknown entry {kind!r}")

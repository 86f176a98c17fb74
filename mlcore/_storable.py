"""The dataclasses that a model file may name, besides the estimators."""

from typing import TypeVar

Class = TypeVar("Class", bound=type)
STORABLE: dict[str, type] = {}


def storable(cls: Class) -> Class:
    """Put a dataclass on the list. Its name and its fields become part of the stored format."""
    STORABLE[cls.__name__] = cls
    return cls

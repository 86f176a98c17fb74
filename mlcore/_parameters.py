"""Estimators declare their parameters as a dataclass declares its fields."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def with_parameters(cls: Class) -> Class:
    """Write the constructor that scikit-learn asks for: one that only stores."""
    dataclass(eq=False, repr=False)(cls)
    # Libraries that recognise a dataclass rebuild it from its fields, which would lose what was fitted.
    del cls.__dataclass_fields__  # type: ignore[attr-defined]
    return cls

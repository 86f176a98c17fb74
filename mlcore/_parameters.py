"""Estimators declare their parameters as a dataclass declares its fields."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

from mlcore._docs import fill_docstring

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def with_parameters(cls: Class) -> Class:
    """Write the constructor that scikit-learn asks for: one that only stores. Also fill in the docstring."""
    dataclass(eq=False, repr=False)(cls)
    # Libraries that recognise a dataclass rebuild it from its fields, which would lose what was fitted.
    del cls.__dataclass_fields__  # type: ignore[attr-defined]
    fill_docstring(cls)
    return cls

"""The dataclasses that a model file may name, besides the estimators."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)


@dataclass(frozen=True)
class StoredClass:
    """A dataclass under the names that files know it by."""

    name: str
    cls: type
    stored_fields: Mapping[str, str]  # by their names in Python

    def values_of(self, instance: object) -> dict[str, object]:
        return {stored: getattr(instance, field) for field, stored in self.stored_fields.items()}

    def build(self, **stored_values: object) -> Any:
        python_names = {stored: field for field, stored in self.stored_fields.items()}
        return self.cls(**{python_names[stored]: value for stored, value in stored_values.items()})


BY_NAME: dict[str, StoredClass] = {}
BY_CLASS: dict[type, StoredClass] = {}


def storable(name: str, **stored_as: str) -> Callable[[Class], Class]:
    """Put a dataclass on the list, under a `name` that never changes, whatever Python calls the class.

    A field is stored under its own name. After renaming one, pass `new_name="stored_name"`.
    """

    def register(cls: Class) -> Class:
        stored_fields = {field.name: stored_as.get(field.name, field.name) for field in fields(cls)}
        BY_NAME[name] = BY_CLASS[cls] = StoredClass(name, cls, stored_fields)
        return cls

    return register

"""What is public. After adding to it, record that: python -m tests.public_api"""

import importlib
import inspect
import json
from pathlib import Path

from pipelines.model.model import Model
from pipelines.workflow.base import Task
from pipelines.workflow.registry import APPLICATIONS

RECORD = Path(__file__).with_suffix(".json")
MODULES = [
    *(f"mlcore{part}" for part in ("", ".evaluation", ".objectives", ".plot", ".search")),
    *(f"pipelines{part}" for part in ("", ".samples", ".suite", ".tracer")),
    *(f"pipelines.{name}" for name in APPLICATIONS),
]


def public_objects():
    """Each exported name, with the methods and properties that our own classes give it."""
    exported = {}
    for name in MODULES:
        module = importlib.import_module(name)
        exported |= {f"{name}.{own}": getattr(module, own) for own in module.__all__}
    for name, value in (exported | {"pipelines.load()": Model}).items():
        yield name, value
        if inspect.isclass(value) and not issubclass(value, Task):
            ours = [base for base in value.__mro__ if base.__module__.startswith(("mlcore", "pipelines"))]
            for member in sorted(
                {member for base in ours for member in vars(base) if not member.startswith(("_", "set_"))}
            ):
                if callable(found := getattr(value, member, None)) or isinstance(found, property):
                    yield f"{name}.{member}", found


def arguments(value):
    """A task's flags; or the parameters, with = after an optional one and * before one that must be named."""
    if inspect.isclass(value) and issubclass(value, Task):
        return [f"*{name}=" for name in sorted(value.flags())]
    if not callable(value) or value is Model or (inspect.isclass(value) and issubclass(value, BaseException)):
        return []
    found = [one for one in inspect.signature(value).parameters.values() if one.name != "self"]
    return [
        "**"
        if one.kind is one.VAR_KEYWORD
        else "*" * (one.kind is not one.POSITIONAL_OR_KEYWORD) + one.name + "=" * (one.default is not one.empty)
        for one in found
    ]


def surface():
    return {name: " ".join(arguments(value)) for name, value in public_objects()}


def breaks(recorded, present):
    """What a program written against `recorded` would miss."""
    for name, text in recorded.items():
        if name not in present:
            yield f"{name} is gone"
            continue
        before, now = text.split(), present[name].split()
        placed, places = ([one.strip("=") for one in side if one[0] != "*"] for side in (before, now))
        if places[: len(placed)] != placed:
            yield f"{name} has moved its arguments"
        for lost in {one.strip("*=") for one in before} - {one.strip("*=") for one in now}:
            yield f"{name} has lost {lost or '**'}"
        required = [{one.strip("*") for one in side if one[-1] not in "=*"} for side in (before, now)]
        for new in required[1] - required[0]:
            yield f"{name} now requires {new}"


if __name__ == "__main__":
    if lost := list(breaks(json.loads(RECORD.read_text()) if RECORD.exists() else {}, surface())):
        raise SystemExit("\n".join(lost))
    RECORD.write_text(json.dumps(surface(), indent=0, sort_keys=True) + "\n")

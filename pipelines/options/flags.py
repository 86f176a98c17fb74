"""Flags as fields of frozen dataclasses: whoever uses a flag declares it, and reads it as a typed attribute."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from typing import Any, Self, overload

from pipelines.options import parsers
from pipelines.options.parsers import Parser, Value


class Command(Enum):
    """What a flag can be given to."""

    RUN = auto()
    PREDICT = auto()
    ADD = auto()


Commands = tuple[Command, ...]
EVERY_COMMAND = tuple(Command)


@dataclass(frozen=True)
class Flag:
    help: str
    parse: Parser[object]
    default: str | None
    commands: Commands


@overload
def flag(help: str, *, default: str = "", commands: Commands = ...) -> str: ...
@overload
def flag(help: str, parse: Parser[Value], *, default: str = "", commands: Commands = ...) -> Value: ...
@overload
def flag(help: str, parse: Parser[Value], *, default: None, commands: Commands = ...) -> Value | None: ...
def flag(
    help: str, parse: Parser[object] = parsers.text, *, default: str | None = "", commands: Commands = (Command.RUN,)
) -> object:
    """Declare a field of `Options` as a flag. `default` is text, as a user would type it, or None for no value."""
    return field(
        default_factory=lambda: None if default is None else parse("", default),
        metadata={"flag": Flag(help, parse, default, commands)},
    )


@dataclass(frozen=True, kw_only=True)
class Options:
    """A dataclass whose fields may be flags, or further Options. The values are JSON data, so they reach any worker."""

    def flags(self, command: Command = Command.RUN) -> dict[str, Flag]:
        declared = {one.name: one.metadata["flag"] for one in fields(self) if "flag" in one.metadata}
        own = {name: one for name, one in declared.items() if command in one.commands}
        return {name: one for part in self._parts() for name, one in part.flags(command).items()} | own

    def values(self) -> dict[str, object]:
        own = {name: getattr(self, name) for name in self.flags() if name in self._flag_fields()}
        return {name: value for part in self._parts() for name, value in part.values().items()} | own

    def with_texts(self, texts: Mapping[str, str], command: Command = Command.RUN) -> Self:
        """Parse and take those of `texts` that are flags here."""
        given = {name: one for name, one in self.flags(command).items() if name in texts}
        return self.with_values({name: one.parse(spelled(name), texts[name]) for name, one in given.items()})

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """Take those of the parsed `values` that are flags here."""
        changes = {name: values[name] for name in self._flag_fields() if name in values}
        for name, held in self._held().items():
            changed = tuple(part.with_values(values) for part in held)
            changes[name] = changed if isinstance(getattr(self, name), tuple) else changed[0]
        return replace(self, **changes)

    def _flag_fields(self) -> list[str]:
        return [one.name for one in fields(self) if "flag" in one.metadata]

    def _held(self) -> dict[str, tuple["Options", ...]]:
        """Return the fields that hold Options, singly or in a tuple."""
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        held = {name: value if isinstance(value, tuple) else (value,) for name, value in values.items()}
        return {name: parts for name, parts in held.items() if parts and isinstance(parts[0], Options)}

    def _parts(self) -> list["Options"]:
        return [part for held in self._held().values() for part in held]


def spelled(name: str) -> str:
    """Return a flag as the command line writes it."""
    return "--" + name.replace("_", "-")


def as_flag_text(value: object) -> str:
    """Return what a value given from Python would be on the command line."""
    if value is None:
        return ""
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(value)

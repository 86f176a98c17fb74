"""cProfile's files. They are in marshal's format, whose own loader is not safe on untrusted files."""

import io
import struct
from collections import Counter
from typing import Any

from pipelines.media.traces.backtraces import function_name

_REMEMBERED = 0x80
_END = object()
_NUMBERS = {"i": "<i", "g": "<d"}
_TEXTS = {"z": "<B", "Z": "<B", "a": "<I", "A": "<I", "u": "<I", "t": "<I"}
_TUPLES = {")": "<B", "(": "<I"}


def parse_profile(content: bytes) -> dict[str, Any] | None:
    """Parse a profile. Return None if the text is not one."""
    calls: Counter[str] = Counter()
    edges: Counter[str] = Counter()
    try:
        for function, (_, count, _, _, callers) in _Decoder(content).value().items():
            calls[_name(*function)] += int(count)
            for caller, figures in callers.items():
                n_calls = figures[0] if isinstance(figures, tuple) else figures
                edges[f"{_name(*caller)} -> {_name(*function)}"] += int(n_calls)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, struct.error):
        return None
    return {"calls": dict(+calls), "edges": dict(+edges)} if +calls else None  # + drops the counts of 0


def _name(file: str, _: int, function: str) -> str:
    return function.split(" at 0x")[0] if file == "~" else function_name(file, function)


class _Decoder:
    """Only the numbers, text, tuples and dicts that a profile holds."""

    def __init__(self, content: bytes) -> None:
        self._stream = io.BytesIO(content)
        self._remembered: list[Any] = []

    def value(self) -> Any:
        code = self._number("<B")
        kind = chr(code & ~_REMEMBERED)
        index = len(self._remembered)
        if code & _REMEMBERED:
            self._remembered.append(None)
        value = self._read(kind)
        if code & _REMEMBERED:
            self._remembered[index] = value
        return value

    def _read(self, kind: str) -> Any:
        if kind in _NUMBERS:
            return self._number(_NUMBERS[kind])
        if kind in _TEXTS:
            return self._stream.read(self._number(_TEXTS[kind])).decode(errors="replace")
        if kind in _TUPLES:
            return tuple(self.value() for _ in range(self._number(_TUPLES[kind])))
        if kind == "l":
            return sum(self._number("<H") << 15 * digit for digit in range(min(self._number("<i"), 8)))
        if kind == "{":
            return {_flat(key): self.value() for key in iter(self.value, _END)}
        if kind == "r":
            return self._remembered[self._number("<I")]
        if kind == "0":
            return _END
        raise ValueError("not a type that a profile holds")

    def _number(self, form: str) -> Any:
        return struct.unpack(form, self._stream.read(struct.calcsize(form)))[0]


def _flat(key: Any) -> tuple[str, int, str]:
    """Hashing tuples nested by reference could take for ever."""
    if list(map(type, key)) != [str, int, str]:
        raise ValueError("not a function")
    return key

"""JSON and JSON lines, no deeper than the limit, with text as clean as a CSV's."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from pipelines._errors import InputError
from pipelines.io.limits import JSON_DEPTH
from pipelines.io.text import composed


def json_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Yield a value for each line. A file that is one value yields that, or the entries of that list."""
    try:
        whole = _parse(text, path)
    except InputError:
        raise
    except ValueError as error:
        if isinstance(error, json.JSONDecodeError) and text.lstrip().startswith("[") and error.msg != "Extra data":
            raise InputError(f"{path}, row {error.lineno}: not valid JSON ({error.msg}).") from None
    else:
        yield from enumerate(whole if isinstance(whole, list) else [whole], start=1)
        return
    for line, content in enumerate(text.split("\n"), start=1):
        try:
            if content.strip():
                yield line, _parse(content, f"{path}, row {line}: it")
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{path}, row {line}: not valid JSON ({getattr(error, 'msg', error)}).") from None


def _parse(text: str, source: object) -> Any:
    try:
        value = json.loads(text)
        if text.count("[") + text.count("{") > JSON_DEPTH.value:
            JSON_DEPTH.check(_depth(value), source)
        return _composed(value) if "\\u" in text else value
    except RecursionError:
        raise JSON_DEPTH.refusal(source) from None


def _depth(value: object) -> int:
    """Level by level, since recursion is what a deep value exhausts."""
    depth = 0
    containers = [value] if isinstance(value, list | dict) else []
    while containers:
        depth += 1
        parts = chain.from_iterable(one.values() if isinstance(one, dict) else one for one in containers)
        containers = [part for part in parts if isinstance(part, list | dict)]
    return depth


def _composed(value: object) -> object:
    """Escapes hide accents in the other form, and halves of characters, from the file's decoding."""
    if isinstance(value, dict):
        return {composed(name): _composed(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(_composed, value))
    return composed(value) if isinstance(value, str) else value

"""A run's flags, parsed and checked."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipelines._errors import InputError


@dataclass(frozen=True)
class Settings:
    """JSON data throughout. Paths are absolute, and `options` holds the application's own flags."""

    application: str
    data: str
    cache: str
    methods: list[str] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    features: str = "auto"
    backbone: str = ""
    embeddings: str = ""
    label_column: str = ""
    group_column: str = ""
    group_pattern: str = ""
    split: str = "auto"
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def data_path(self) -> Path:
        return Path(self.data)

    @property
    def reading(self) -> dict[str, Any]:
        """The flags that every reader takes."""
        return {name: getattr(self, name) for name in ("label_column", "group_column", "group_pattern", "split")}


def parse_path(text: str) -> str:
    return str(Path(text).expanduser().absolute()) if text else ""


def parse_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def parse_number(flag: str, text: Any, low: float = -math.inf, high: float = math.inf) -> float:
    try:
        if low <= (number := float(text)) <= high and math.isfinite(number):
            return number
    except (ValueError, TypeError):
        pass
    limits = [f" {word} {limit:.10g}" for word, limit in (("from", low), ("to", high)) if math.isfinite(limit)]
    raise InputError(f"{flag} must be a number{''.join(limits)}; got {text!r}.")


def parse_whole(flag: str, text: Any, low: float, high: float = math.inf) -> int:
    if not (number := parse_number(flag, text, low, high)).is_integer():
        raise InputError(f"{flag} must be a whole number; got {text!r}.")
    return int(number)


def parse_choice(flag: str, text: str, choices: tuple[str, ...]) -> str:
    if text.lower() not in choices:
        raise InputError(f"{flag} must be one of {', '.join(choices)}; got {text!r}.")
    return text.lower()


def parse_params(text: str) -> dict[str, Any]:
    try:
        if isinstance(params := json.loads(text or "{}"), dict):
            return params
    except (ValueError, RecursionError):
        pass
    raise InputError(f"""--params must be a JSON object, such as '{{"n_components": [16, 64]}}'; got {text!r}.""")

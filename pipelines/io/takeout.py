"""The JSON files that Google Takeout puts beside photos, with the people in them and the time they were taken."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from pipelines._errors import UnreadableItem

_LONGEST_NAME = 46  # characters, before any number and the extension
_NUMBERED = re.compile(r"(.*)(\(\d+\))")
_EDITED = re.compile(r"-(edited|effects|bearbeitet|modifié|editado|ha editado|modificato|bewerkt|redigerad)$", re.I)
_LATEST_TIME = 2**32


class Takeout(NamedTuple):
    people: list[str]
    time: float | None


def find_takeout(photo: Path) -> Path | None:
    """Google cuts long names short, moves a number such as (1) to the end, and gives an edited copy no file."""
    stems = [(photo.stem, "")]
    if numbered := _NUMBERED.fullmatch(photo.stem):
        stems.append((numbered[1], numbered[2]))
    stems += [(_EDITED.sub("", stem), number) for stem, number in stems]
    for stem, number in dict.fromkeys(stems):
        for name in (f"{stem}{photo.suffix}.supplemental-metadata", f"{stem}{photo.suffix}", stem):
            for length in (_LONGEST_NAME, len(name)):
                path = photo.with_name(f"{name[:length]}{number}.json")
                if os.path.isfile(path):  # noqa: PTH113  (Path's raises for a name that is too long)
                    return path
    return None


def read_takeout(path: Path) -> Takeout:
    """Another program's JSON gives neither people nor a time."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        raise UnreadableItem(f"its sidecar {path.name} cannot be read") from None
    people = _field(content, "people")
    names = [_field(person, "name") for person in people] if isinstance(people, list) else []
    seconds = str(_field(_field(content, "photoTakenTime"), "timestamp"))
    is_dated = re.fullmatch("-?[0-9]{1,10}", seconds) and 0 < abs(int(seconds)) < _LATEST_TIME
    return Takeout([name for name in names if isinstance(name, str)], float(seconds) if is_dated else None)


def _field(content: object, name: str) -> object:
    return content.get(name) if isinstance(content, dict) else None

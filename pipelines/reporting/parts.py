"""The parts that a report is made of. All their text is plain, and the page escapes it."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar


@dataclass
class Table:
    kind: ClassVar[str] = "table"
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: Sequence[str] = ()  # the first cells of rows to stress
    numeric: bool = True


@dataclass
class Chart:
    svg: bytes
    caption: str


@dataclass
class Charts:
    kind: ClassVar[str] = "charts"
    charts: Sequence[Chart]


@dataclass
class Bullets:
    kind: ClassVar[str] = "bullets"
    lines: Sequence[str]


@dataclass
class Picture:
    jpeg: bytes
    name: str


@dataclass
class Strip:
    """A labelled row of words, each right, wrong or neither (None), of pictures, and of lines of text."""

    label: str
    words: Sequence[tuple[str, bool | None]] = ()
    pictures: Sequence[Picture] = ()
    lines: Sequence[tuple[str, bool | None]] = ()
    sounds: Sequence[bytes] = ()  # an MP3 for each line
    wide: bool = False  # whether a picture takes the whole row


@dataclass
class Card:
    title: str
    strips: Sequence[Strip]


@dataclass
class Cards:
    kind: ClassVar[str] = "cards"
    cards: Sequence[Card]


@dataclass
class Section:
    title: str
    text: str = ""
    parts: Sequence[Table | Charts | Bullets | Cards] = field(default_factory=list)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"

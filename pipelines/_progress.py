"""Progress on the terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from tqdm import tqdm

Step = TypeVar("Step")


class Track(Protocol):
    """Shows progress over a sequence, while yielding it."""

    def __call__(self, steps: Sequence[Step], label: str, /) -> Iterable[Step]: ...


def show_progress(steps: Sequence[Step], label: str) -> Iterable[Step]:
    """Draw a bar on a terminal. A log gets one line in its place."""
    if sys.stderr.isatty():
        return tqdm(steps, desc=label, leave=False, dynamic_ncols=True)
    print(f"{label} ({len(steps):,})", file=sys.stderr, flush=True)
    return steps

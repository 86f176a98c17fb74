"""Progress on the terminal."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

Step = TypeVar("Step")
_SECONDS_BETWEEN_LINES = 15


class Track(Protocol):
    """Shows progress over a sequence, while yielding it."""

    def __call__(self, steps: Sequence[Step], label: str, /) -> Iterable[Step]: ...


def show_progress(steps: Sequence[Step], label: str) -> Iterable[Step]:
    """Draw a bar on a terminal. A log gets a line at the start, and another now and then."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        return tqdm(steps, desc=label, leave=False, dynamic_ncols=True)
    print(f"{label} ({len(steps):,})", file=sys.stderr, flush=True)
    return _with_lines(steps, label)


def _with_lines(steps: Sequence[Step], label: str) -> Iterator[Step]:
    started = told = time.monotonic()
    for done, step in enumerate(steps):
        now = time.monotonic()
        if done and now - told >= _SECONDS_BETWEEN_LINES:
            told = now
            left = (now - started) / done * (len(steps) - done)
            wait = f"{left:.0f} s" if left < 90 else f"{left / 60:.0f} min"
            print(f"{label}: {done:,} of {len(steps):,}, about {wait} to go", file=sys.stderr, flush=True)
        yield step

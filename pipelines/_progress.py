"""Progress on the terminal."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

Step = TypeVar("Step")
_SECONDS_BETWEEN_LINES = 15
_FEWEST_TIMED, _SECONDS_TIMED = 3, 5  # before the time left is estimated


class Track(Protocol):
    """Shows progress over a sequence, while yielding it."""

    def __call__(self, steps: Sequence[Step], label: str, /) -> Iterable[Step]: ...


def show_progress(steps: Sequence[Step], label: str) -> Iterable[Step]:
    """Draw a bar on a terminal. A log gets a line at the start, and another now and then."""
    if sys.stderr.isatty():
        return _with_bar(steps, label)
    print(f"{label} ({len(steps):,})", file=sys.stderr, flush=True)
    return _with_lines(steps, label)


def _with_bar(steps: Sequence[Step], label: str) -> Iterator[Step]:
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}{postfix}]"
    with tqdm(total=len(steps), desc=label, leave=False, dynamic_ncols=True, bar_format=layout) as bar:
        for step, time_left in zip(steps, _estimates(len(steps)), strict=True):
            bar.set_postfix_str(time_left, refresh=False)
            yield step
            bar.update()


def _with_lines(steps: Sequence[Step], label: str) -> Iterator[Step]:
    told = time.monotonic()
    for done, (step, time_left) in enumerate(zip(steps, _estimates(len(steps)), strict=True)):
        if done and time.monotonic() - told >= _SECONDS_BETWEEN_LINES:
            told = time.monotonic()
            line = ", ".join(filter(None, (f"{label}: {done:,} of {len(steps):,}", time_left)))
            print(line, file=sys.stderr, flush=True)
        yield step


def _estimates(n_steps: int) -> Iterator[str]:
    """Yield the time left before each step, or "" while it cannot be told.

    The first step may load a network or compile code, so the pace is taken from the later ones.
    """
    started = time.monotonic()
    for done in range(n_steps):
        if done <= 1:
            started = time.monotonic()
        elapsed = time.monotonic() - started
        if done < _FEWEST_TIMED or elapsed < _SECONDS_TIMED:
            yield ""
            continue
        left = elapsed / (done - 1) * (n_steps - done)
        yield f"about {left:.0f} s to go" if left < 90 else f"about {left / 60:.0f} min to go"


def quietly(steps: Sequence[Step], label: str) -> Iterable[Step]:
    """Show no progress."""
    return steps

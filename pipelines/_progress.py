"""Progress on the terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from tqdm import tqdm


def show_progress(steps: Sequence[Any], label: str) -> Iterable[Any]:
    """Draw a bar on a terminal. A log gets one line in its place."""
    if sys.stderr.isatty():
        return tqdm(steps, desc=label, leave=False, dynamic_ncols=True)
    print(f"{label} ({len(steps):,})", file=sys.stderr, flush=True)
    return steps

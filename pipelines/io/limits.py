"""How much a reader takes on. Each limit is checked before the memory that it guards is spent."""

import math
import os
from dataclasses import dataclass

from pipelines._errors import InputError, UnreadableItem


class OverLimit(InputError):
    """The file may be sound, and be read once the limit is raised."""

    def for_item(self) -> UnreadableItem:
        """Raise this from a MemoryError, which the cache of features does not take for lasting damage."""
        return UnreadableItem(str(self).removesuffix("."))


@dataclass(frozen=True)
class Limit:
    variable: str
    default: float
    excess: str  # what is wrong, with a place for the limit
    advice: str

    @property
    def value(self) -> float:
        text = os.environ.get(self.variable, "").strip()
        try:
            value = float(text) if text else self.default
        except ValueError:
            value = math.nan
        if not value > 0:
            raise InputError(f"{self.variable} must be a number above 0; got {text!r}.")
        return value

    def check(self, amount: float, source: object) -> None:
        if amount > self.value:
            raise self.refusal(source)

    def refusal(self, source: object) -> OverLimit:
        excess = self.excess.format(f"{self.value:,.12g}")
        return OverLimit(f"{source} {excess}. {self.advice}, or raise the environment variable {self.variable}.")


PIXELS = Limit("MLCORE_MAX_PIXELS", 210_000_000, "has too many pixels, more than {}", "Scale it down")
UNPACKED_GB = Limit("MLCORE_MAX_UNPACKED_GB", 1, "grows by more than {} GB when unpacked", "Use a part of it")
JSON_DEPTH = Limit("MLCORE_MAX_JSON_DEPTH", 100, "is nested too deeply, by more than {} levels", "Flatten it")
ROWS = Limit("MLCORE_MAX_ROWS", 20_000_000, "has more than {} rows", "Use fewer")
COLUMNS = Limit("MLCORE_MAX_COLUMNS", 2_000_000, "has more than {} columns", "Use fewer")
CELLS = Limit("MLCORE_MAX_CELLS", 200_000_000, "has more than {} cells (rows × columns)", "Use fewer rows or columns")
PAGES = Limit("MLCORE_MAX_PAGES", 5000, "has more than {} pages", "Split it")
DOCUMENT_MB = Limit("MLCORE_MAX_DOCUMENT_MB", 50, "has more than {} MB of text and markup", "Split it")
LIMITS = (PAGES, DOCUMENT_MB, PIXELS, UNPACKED_GB, JSON_DEPTH, ROWS, COLUMNS, CELLS)


def changed_limits() -> dict[str, str]:
    """Return the limits that the user has changed. They decide which files are skipped, so caches depend on them."""
    return {limit.variable: repr(limit.value) for limit in LIMITS if limit.value != limit.default}


def check_table(n_rows: int, n_columns: int, source: object) -> None:
    CELLS.check(n_rows * n_columns, source)
    ROWS.check(n_rows, source)
    COLUMNS.check(n_columns, source)


def check_growth(packed: int, unpacked: int, source: object) -> None:
    UNPACKED_GB.check((unpacked - packed) / 1e9, source)

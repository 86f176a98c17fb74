"""When two spellings are one name."""

import re
import unicodedata
from collections.abc import Collection

from pipelines.io.text import composed, visible


def label_key(label: str) -> str:
    """Return a key that ignores letter case and spacing, and is the same for 1 and 1.0."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return key[:-2] if key.endswith((".0", ",0")) and key[:-2].lstrip("-").isdecimal() else key


_NO_LABEL = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL"})


def clean_label(cell: object) -> str | None:
    text = "" if cell is None else " ".join(visible(composed(str(cell))).split())
    if re.fullmatch(r"-?[0-9](\.[0-9]+)?[eE][-+][0-9]{2}", text):  # as numpy's savetxt writes a class's number
        return f"{float(text):.15g}"
    return None if text in _NO_LABEL else text


_REGIONS = frozenset(
    {"eu", "emea", "apac", "apj", "latam", "mea", "mena", "anz", "euw", "europe", "asia", "africa", "oceania"}
)


def is_among_places(names: Collection[str]) -> bool:
    """Return True if the names are those of regions or countries, beside which NA is North America or Namibia."""
    are_codes = len(names) > 1 and all(re.fullmatch("[A-Z]{2}", name) for name in names)
    return are_codes or any(name.lower() in _REGIONS for name in names)

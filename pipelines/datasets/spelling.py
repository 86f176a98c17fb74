"""When two spellings are one label."""

import unicodedata


def label_key(label: str) -> str:
    """Equal for labels that differ by letter case or spacing alone, and for 1 and 1.0."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return key[:-2] if key.endswith((".0", ",0")) and key[:-2].lstrip("-").isdecimal() else key

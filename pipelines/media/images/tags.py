"""Cutting text into tags, and telling which spellings are one tag."""

import ast
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from pipelines._errors import InputError
from pipelines.io.text import composed, visible

_SEPARATORS = {"comma": ",，、،", "semicolon": ";；؛", "bar": "|｜", "space": " ", "none": ""}
_PUNCTUATION = ",，、،;；؛|｜\n\t"
_NOTHING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"})


def split_tags(cells: Sequence[object], separator: str = "") -> list[list[str]]:
    """Cut each cell into tags. Lists are taken as they are.

    Unless `separator` says, all cells decide together: spaces separate tags only if punctuation hardly
    occurs, so that "new york" stays whole in a file whose other rows say "sea; sky".
    """
    if separator and separator not in _SEPARATORS:
        raise InputError(f"--tag-separator must be one of {', '.join(_SEPARATORS)}; got {separator!r}.")
    values = list(map(_list_if_written_as_one, cells))
    if separator:
        marks = _SEPARATORS[separator] + "\n"
    else:
        texts = [value for value in values if isinstance(value, str)]
        punctuated = sum(any(mark in text for mark in _PUNCTUATION) for text in texts)
        spaced = sum(len(text.split()) > 1 for text in texts)
        marks = _PUNCTUATION if punctuated >= 0.05 * spaced else _PUNCTUATION + " "
    cut = re.compile("[" + re.escape(marks).replace("\\ ", r"\s") + "]")
    return [clean_tags(cut.split(value) if isinstance(value, str) else value) for value in values]


def clean_tags(tags: Iterable[object]) -> list[str]:
    """Trim, and drop the empty and the repeated."""
    trimmed = (" ".join(visible(composed(str(tag))).split()) for tag in tags if tag is not None)
    return list(dict.fromkeys(filter(None, trimmed)))


def _list_if_written_as_one(cell: object) -> str | list[object]:
    if isinstance(cell, list):
        return cell
    text = "" if cell is None else str(cell).strip()
    if re.fullmatch(r"""\[\s*(['"].*['"],?)?\s*\]""", text, re.DOTALL):  # a list as pandas writes it
        try:
            return list(ast.literal_eval(text))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            pass
    return "" if text.lower() in _NOTHING else text


def unify_spellings(tag_lists: Sequence[Sequence[str]], established: Iterable[str] = ()) -> list[list[str]]:
    """Give each tag one spelling: the `established` one, else the one used most. Lists come back sorted."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for tags in tag_lists:
        for tag in tags:
            spellings[tag_key(tag)][tag] += 1
    shown = {key: min(uses, key=lambda tag: (-uses[tag], tag)) for key, uses in spellings.items()}
    shown.update({tag_key(tag): tag for tag in established})
    return [[shown[key] for key in sorted(set(map(tag_key, tags)))] for tags in tag_lists]


@cache
def tag_key(tag: str) -> str:
    """One key for spellings that differ by letter case, a leading #, word separators or English plurals."""
    plain = unicodedata.normalize("NFKC", tag).casefold().removeprefix("#")
    words = re.sub(r"(?<=\w)[-_](?=\w)", " ", plain).split()
    return " ".join(map(_word_key, words)) or tag


def _word_key(word: str) -> str:
    # The stem alone would join animal with animation, and the ending alone plan with plane.
    without_ending = re.sub(r"(ies|es|(?<!s)s|ie|e|y)$", "", word) if len(word) > 2 else word
    return f"{_stemmer()(word)}/{without_ending}"


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem import PorterStemmer

    return PorterStemmer().stem

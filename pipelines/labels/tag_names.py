"""Cutting text into tags, and telling which spellings are one tag. A tag is a path, such as Places|Coast."""

import ast
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pipelines._errors import InputError
from pipelines.io.text import composed, visible

LEVELS = "|"  # between a tag and its parent
_SEPARATORS = {"comma": ",，、،", "semicolon": ";；؛", "bar": "|｜", "space": " ", "none": ""}
_PUNCTUATION = ",，、،;；؛|｜\n\t"
_NOTHING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"})
_LONGER_THAN_A_NAME = 4  # words
_FEWEST_COMBINATIONS = 3  # different cells, in which a word must stand to count as a tag by itself


def split_tags(cells: Sequence[object], separator: str = "") -> list[list[str]]:
    """Cut each cell into tags. Lists are taken as they are.

    Unless `separator` says, all cells decide together whether spaces separate tags too.
    """
    if separator and separator not in _SEPARATORS:
        raise InputError(f"--tag-separator must be one of {', '.join(_SEPARATORS)}; got {separator!r}.")
    values = list(map(_list_if_written_as_one, cells))
    if separator:
        marks = _SEPARATORS[separator] + "\n"
    else:
        texts = [value for value in values if isinstance(value, str)]
        marks = _PUNCTUATION + " " if _spaces_separate(texts) else _PUNCTUATION
    cut = re.compile("[" + re.escape(marks).replace("\\ ", r"\s") + "]")
    return [clean_tags(cut.split(value) if isinstance(value, str) else value) for value in values]


def _spaces_separate(texts: Sequence[str]) -> bool:
    """Tell "sea sky" from "new york", or refuse where the cells do not show which they are."""
    punctuated = sum(any(mark in text for mark in _PUNCTUATION) for text in texts)
    spaced = [text for text in texts if len(text.split()) > 1]
    if punctuated >= 0.05 * len(spaced):
        return False

    cells = [tuple(text.casefold().split()) for text in texts if text]
    n_cells_with = Counter(word for cell in set(cells) for word in set(cell))
    uses = [n_cells_with[word] for cell in cells for word in cell]
    combine_freely = sum(count >= _FEWEST_COMBINATIONS for count in uses) >= 0.75 * len(uses)
    if combine_freely or len(uses) >= _LONGER_THAN_A_NAME * len(cells):
        return True
    if max(uses) == 1 and 2 * len(set(cells)) <= len(cells):  # the cells repeat, and their words never part
        return False
    raise InputError(
        f"{spaced[0]!r} may be one tag or several. Give --tag-separator none if it is one, and --tag-separator space "
        "if each word is a tag."
    )


def split_joined(entries: Sequence[str]) -> list[str]:
    """Take apart keywords that were joined into a list's only entry. Among several entries, a comma is in a name."""
    if len(entries) != 1:
        return list(entries)
    return [part.strip() for part in re.split("[,;]", entries[0]) if part.strip()]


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


@lru_cache(maxsize=2**16)
def tag_key(tag: str) -> str:
    """Return a key that ignores a path's letter case and Unicode form."""
    plain = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", tag).casefold())
    return path_of(levels_of(plain)) or tag


def keys_of(tags: Iterable[str]) -> set[str]:
    return set(map(tag_key, tags))


def distinct(tags: Iterable[str]) -> list[str]:
    """Return each tag once, in its first spelling."""
    first: dict[str, str] = {}
    for tag in filter(None, tags):
        first.setdefault(tag_key(tag), tag)
    return list(first.values())


def levels_of(tag: str) -> list[str]:
    """Return the tag's parents from the top down, and then its own name."""
    levels = (" ".join(visible(composed(level)).split()) for level in tag.split(LEVELS))
    return list(filter(None, levels))


def leaf_of(tag: str) -> str:
    return tag.rpartition(LEVELS)[2]


def path_of(levels: Iterable[str]) -> str:
    return LEVELS.join(levels_of(LEVELS.join(levels)))


class TagNames:
    """Finds the tag that a label means. It may be a whole path, a path with slashes, or the last name of one."""

    def __init__(self, tags: Iterable[str]) -> None:
        self._whole = {tag_key(tag): tag for tag in distinct(tags)}
        self._by_other_name: dict[str, list[str]] = defaultdict(list)
        for tag in self._whole.values():
            for key in keys_of([leaf_of(tag), tag.replace(LEVELS, "/")]):
                self._by_other_name[key].append(tag)

    def matches(self, label: str) -> list[str]:
        key = tag_key(label)
        return [self._whole[key]] if key in self._whole else self._by_other_name.get(key, [])

    def whole_path(self, label: str, own: Iterable[str]) -> str:
        """Return the path that the label stands for, preferring one of the photo's `own`. A new tag stays as it is."""
        found = self.matches(label)
        if len(found) > 1:
            found = TagNames(own).matches(label) or found
        if len(found) > 1:
            raise InputError(f"the tag {label!r} may be {' or '.join(found)}. Write its whole path in --corrections.")
        return found[0] if found else path_of([label]) or label

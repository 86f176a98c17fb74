"""One number as people write it. Whether 1,234 has a decimal comma is for the caller to say."""

import math
import re
from collections.abc import Iterable

_CODES = r"(?:USD|EUR|GBP|JPY|CHF|INR|CNY|CAD|AUD|BRL|SEK|NOK|DKK|PLN|CZK|RUB|Rs\.?|kr\.?|zł|Kč|Ft|руб\.?)"
_CURRENCY = re.compile(rf"(?:\b(?:R|US|CA?|AU?|NZ|HK))?\$|[¢-¥֏৳฿₠-⃀＄￥円元]|^{_CODES}(?=\s)|(?<=\s){_CODES}$")
_DECORATION = re.compile(rf"{_CURRENCY.pattern}|[\s'’%]")
_NARROW = str.maketrans("０１２３４５６７８９．，＋－−", "0123456789.,+--")
_FORMS = {
    mark: re.compile(
        rf"[-+]?([1-9]\d{{0,2}}(\{other}\d{{3}})+|{lakhs}\d+|(?=\{mark}\d))(\{mark}\d*)?([eE][-+]?\d+)?", re.ASCII
    )
    for mark, other, lakhs in ((".", ",", r"[1-9]\d?(,\d\d)+,\d{3}|"), (",", ".", ""))
}


def undecorated(cell: str) -> str:
    """Remove spaces and currency signs, and move an accountant's minus to the front."""
    text = _DECORATION.sub("", cell if cell.isascii() else cell.translate(_NARROW))
    if text[:1] + text[-1:] == "()":
        return f"-{text[1:-1]}"
    return f"-{text[:-1]}" if text.endswith("-") and not text[:-1].isdecimal() else text  # 65- is a range


def currency_of(cell: str) -> str:
    """Return the text's currency sign or code, if it has one."""
    found = _CURRENCY.search(cell)
    return found[0] if found else ""


def unit_of(cell: str) -> str:
    """Return the text's percent sign or currency, if it has one."""
    return "%" if "%" in cell else currency_of(cell)


def is_number(cell: str) -> bool:
    text = undecorated(cell)
    return any(form.fullmatch(text) for form in _FORMS.values())


def parse_number(text: str, mark: str) -> float:
    """Read undecorated text by the given decimal mark. Infinity stands for what is not a number."""
    if not _FORMS[mark].fullmatch(text):
        return math.inf
    return float(text.replace("." if mark == "," else ",", "").replace(",", "."))


def shown_mark(texts: Iterable[str]) -> str:
    """Return the decimal mark that most of the undecorated texts need, or "" if they do not tell."""
    votes = 0
    for text in texts:
        if "." in text or "," in text:
            votes += bool(_FORMS["."].fullmatch(text)) - bool(_FORMS[","].fullmatch(text))
    if votes == 0:
        return ""
    return "." if votes > 0 else ","


def lone_number(cell: str, mark: str = "") -> float | None:
    """Read by `mark` if that fits, else by the other. Without one, a single point or comma is decimal."""
    text = undecorated(cell)
    if not mark:
        mark = "," if "," in text else "."
    other_mark = "." if mark == "," else ","
    for candidate in (mark, other_mark):
        value = parse_number(text, candidate)
        if math.isfinite(value):
            return value
    return None

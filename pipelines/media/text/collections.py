"""The formats of retrieval's public test collections."""

import re
from pathlib import Path

from pipelines._errors import InputError

_TOPIC = re.compile(r"<top>(.*?)</top>", re.DOTALL | re.IGNORECASE)
_FIELD = re.compile(r"<(\w+)>\s*(?:(?:Number|Topic|Description):)?([^<]*)")


def marco_records(text: str) -> list[tuple[str, str]]:
    """Ids and texts, if every line is an id, a tab and a text, as in MS MARCO. Its quotation marks are plain text."""
    rows = [line.rstrip("\t").split("\t") for line in text.split("\n") if line.strip()]
    is_marco = all(len(row) == 2 and len(row[0].split()) == 1 for row in rows)
    return [(name.strip(), words.strip()) for name, words in rows] if is_marco else []


def trec_topics(text: str) -> list[tuple[str, str]]:
    """Return each topic's number and its title, or else its description."""
    topics = [
        {tag.lower(): " ".join(value.split()) for tag, value in _FIELD.findall(one)} for one in _TOPIC.findall(text)
    ]
    return [(topic.get("num", "").lstrip("0"), topic.get("title") or topic.get("desc", "")) for topic in topics]


def refuse_trec_documents(path: Path, text: str) -> None:
    if re.match(r"\s*<DOC>\s*<DOCNO>", text, re.IGNORECASE):
        raise InputError(
            f"{path} holds documents in TREC's SGML, which is not read. Write them as JSONL with id and text."
        )

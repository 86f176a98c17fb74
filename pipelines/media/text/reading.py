"""Listing documents: text files in folders, lists with a text column, and the queries of a test collection."""

import re
from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue, listed_items, make_ids_distinct
from pipelines.datasets.dataset import QUERY_PREFIX, Dataset, Item
from pipelines.datasets.files import filed_items
from pipelines.datasets.reading import Reading
from pipelines.io.keys import content_key
from pipelines.io.limits import OverLimit
from pipelines.io.listings import LISTING_SUFFIXES, Listing, Row, column_key, read_listing
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sheets.stacking import sheet_of_listings
from pipelines.io.sources import Sources, is_own_output
from pipelines.io.text import UndecodableFile, some, suffix_of, visible
from pipelines.media.text.collections import marco_records, refuse_trec_documents, trec_topics

_IDS = ("id", "doc id", "docno", "document id", "query id", "qid", "item")
_TEXTS = ("text", "body", "content", "contents", "document", "abstract", "query", "message")
_LISTS = LISTING_SUFFIXES | {".json"}
_NOT_PLAIN = frozenset({".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub", ".zip", ".jpg", ".png", ".xlsx", ".pptx"})
_OTHER_COLUMNS = ("label", "class", "target", "category", "topic")  # by which a header is known too


def open_documents(data: Path, text_column: str, reading: Reading) -> Catalogue:
    """List the rows of a folder's own lists if it has any, and otherwise every file below it."""
    sources = reading.sources
    found = sources.files_in(data, ()) if data.is_dir() else [sources.use(data)]
    files = [path for path in found if path not in reading.set_aside and (path == data or not _is_aside(path, data))]
    lists = [path for path in files if suffix_of(path) in _LISTS and data in (path, path.parent)]
    if lists:
        sheet = sheet_of_listings([_read_list(path, text_column, reading) for path in lists])
        catalogue = listed_documents(sheet, text_column, reading) if sheet else Catalogue(data, Dataset([]))
        if others := [path.relative_to(data).as_posix() for path in files if path not in lists]:
            sources.cautions.append(f"The folder's lists hold the documents, so these were not read: {some(others)}.")
    else:
        items, folders = filed_items(files, data if data.is_dir() else data.parent, reading)
        for item in items:
            _open(item, sources)
        catalogue = Catalogue(data, Dataset(_checked(items, reading)), folders=folders)
    if not catalogue.items:
        raise InputError(f"{data} holds no documents: no text files, and no rows of a CSV or JSONL list.")
    return replace(catalogue, source=data)


def listed_documents(sheet: Sheet, text_column: str, reading: Reading) -> Catalogue:
    """Make a document of each row's title and text."""
    text = sheet.require(text_column, "--text-column") if text_column else sheet.find(_TEXTS)
    if text is None and reading.needs_content:
        raise InputError(
            f"{sheet.source} has no column named text. Name it with --text-column. {sheet.describe_columns()}"
        )
    ids, content_columns = sheet.find(_IDS), list(dict.fromkeys((sheet.find(["title"]), text)))
    items = listed_items(sheet, ids, reading)
    for item, *parts in zip(items, *map(sheet.texts, content_columns), strict=True):
        item.content = "\n".join(filter(None, parts))
    return Catalogue(
        sheet.source, Dataset(_checked(items, reading)), sheet, id_column=ids, content_columns=content_columns
    )


def open_collection(
    data: Path, beside: Path, text_column: str, reading: Reading
) -> tuple[Catalogue, list[Item], list[Item]]:
    """List a test collection. Return also its queries and its documents, under the ids that judgements use."""
    files = reading.sources.files_in(data if data.is_dir() else data.parent, ())
    named = [
        path for path in files if path.parent in (data, beside) and path.name.lower().startswith(("quer", "topic"))
    ]
    if len(named) != 1:
        raise InputError(
            f"The judgements in {beside} need one file of queries, such as queries.jsonl with id and text."
        )
    queries = _read_queries(named[0], reading)
    plain = replace(reading, group_column="", split="folds", set_aside=[*reading.set_aside, *named])
    catalogue = open_documents(data, text_column, plain)
    documents = list(catalogue.items)
    refuse_trec_documents(Path(documents[0].path or data), documents[0].content or "")
    for item in documents:  # judgements name a file without its folder and extension
        item.id = Path(item.id).stem if item.path else item.id
    make_ids_distinct(documents, data)
    make_ids_distinct(queries, named[0])
    for item in queries:
        item.id, item.line = QUERY_PREFIX + item.id, -1
    catalogue.items.extend(queries)
    return catalogue, queries, documents


def _read_list(path: Path, text_column: str, reading: Reading) -> Listing:
    sources, known = reading.sources, (*_IDS, *_TEXTS, *_OTHER_COLUMNS, *reading.label_names, text_column or "text")
    if not reading.label_names and suffix_of(path) == ".tsv":
        records = marco_records(sources.read_table_text(sources.use(path)))
        if records and set(map(column_key, known)).isdisjoint(map(column_key, records[0])):  # it has no header
            return Listing(path, ["id", text_column or "text"], [Row(*one) for one in enumerate(map(list, records), 1)])
    listing = read_listing(sources.use(path), known, sources)
    if listing.rows and listing.find([text_column] if text_column else _TEXTS) is None and reading.needs_content:
        raise InputError(
            f"{path} has no column named {text_column or 'text'}. Name it with --text-column. "
            f"{listing.describe_columns()}"
        )
    for row in listing.rows:
        if any(map(row.text, range(len(listing.columns or row.cells), len(row.cells)))):
            raise InputError(f"{listing.place(row)}: it has more cells than the header. Put its text in quotes.")
    return listing


def _read_queries(path: Path, reading: Reading) -> list[Item]:
    text = reading.sources.read_text(reading.sources.use(path))
    if suffix_of(path) in _LISTS and read_listing(path, (*_IDS, *_TEXTS), reading.sources).columns:
        return open_documents(path, "", reading).items
    lines = (re.split(r"[\s,;]+", line.strip(" \t,;"), maxsplit=1) for line in text.split("\n"))
    queries = trec_topics(text) or [
        (name.strip('"'), "".join(rest).strip('"')) for name, *rest in lines if name or rest
    ]
    return [
        Item(name, content=words, digest=_wording(words), fault="" if words else "the query is empty")
        for name, words in queries
    ]


def _checked(items: list[Item], reading: Reading) -> list[Item]:
    for item in items:
        item.digest = _wording(item.content or "")
        if reading.needs_content and not item.digest and not item.fault:
            item.fault = "the document is empty"
    return items


def _wording(text: str) -> str | None:
    """Return a hash that copies share, however their lines are wrapped and whatever their letter case."""
    words = visible(text).casefold().split()
    return content_key(" ".join(words)) if words else None


def _is_aside(path: Path, data: Path) -> bool:
    about_the_data = path.parent == data and path.name.lower().startswith(("readme", "licen", "source.md"))
    return about_the_data or is_own_output(path)


def _open(item: Item, sources: Sources) -> None:
    path = Path(item.path)
    try:
        item.content = "" if suffix_of(path) in _NOT_PLAIN else sources.read_text(sources.use(path))
    except (OverLimit, UndecodableFile) as error:
        item.fault = str(error).replace(str(path), "it").removesuffix(".")
        return
    except InputError:
        item.fault = "the file is damaged, or cannot be read"
        return
    if suffix_of(path) in _NOT_PLAIN or "\0" in item.content:
        item.content = ""
        item.fault = "it is not plain text"

"""Listing documents: text files in folders, lists with a text column, and the queries of a test collection."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.catalogue import Catalogue, listed_items, make_ids_distinct
from pipelines.datasets.dataset import QUERY_PREFIX, Dataset, Item, Judgement
from pipelines.datasets.files import catalogue_of_list, filed_items
from pipelines.datasets.reading import Reading
from pipelines.io.documents import PAGE_BREAK, read_document
from pipelines.io.keys import content_key
from pipelines.io.listings import LISTING_SUFFIXES, Listing, Row, column_key, read_listing
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sheets.stacking import sheet_of_listings
from pipelines.io.sources import is_own_output
from pipelines.io.text import composed, some, suffix_of, visible
from pipelines.media.text.collections import marco_records, refuse_trec_documents, trec_topics
from pipelines.media.text.label_studio import as_plain_list

BLANK_NOTE = "no text was found on these pages, which may be scans:"

_IDS = ("id", "doc id", "docno", "document id", "query id", "qid", "item")
_TEXTS = (
    "text",
    "body",
    "content",
    "contents",
    "document",
    "abstract",
    "query",
    "message",
    "comment",
    "review",
    "sentence",
)
_LISTS = LISTING_SUFFIXES | {".json"}
_FILES = ("file", "path", "filename", "filepath")
_OTHER_COLUMNS = ("label", "class", "target", "category", "topic")  # by which a header is known too


def open_documents(data: Path, text_column: str, reading: Reading) -> Catalogue:
    """List the rows of a folder's own lists if it has any, and otherwise every file below it."""
    sources = reading.sources
    found = sources.files_in(data, ()) if data.is_dir() else [sources.use(data)]
    files = [path for path in found if path not in reading.set_aside and (path == data or not _is_aside(path, data))]
    lists = [path for path in files if suffix_of(path) in _LISTS and data in (path, path.parent)]
    listings = [_read_list(path, text_column, reading) for path in lists]
    textless = [one for one in listings if one.rows and one.find([text_column] if text_column else _TEXTS) is None]
    of_files = [one for one in textless if one.find(_FILES) is not None and not text_column]
    are_strays = len(textless) == len(lists) < len(files) and not (text_column or reading.label_column)
    if textless and reading.needs_content and not (of_files or are_strays):
        raise InputError(
            f"{textless[0].path} has no column named {text_column or 'text'}. Name it with --text-column. "
            f"{textless[0].describe_columns()}"
        )
    if reading.needs_content and (sheet := sheet_of_listings(of_files)):
        catalogue = _documents_named_in(sheet, data, [path for path in files if path not in lists], reading)
    elif lists and not (are_strays and reading.needs_content):
        sheet = sheet_of_listings(list(map(_checked_widths, listings)))
        catalogue = listed_documents(sheet, text_column, reading) if sheet else Catalogue(data, Dataset([]))
        if others := [path.relative_to(data).as_posix() for path in files if path not in lists]:
            sources.cautions.append(f"The folder's lists hold the documents, so these were not read: {some(others)}.")
    else:
        items, folders = filed_items(files, data if data.is_dir() else data.parent, reading)
        catalogue = Catalogue(data, Dataset(_opened(items, reading)), folders=folders)
    if not catalogue.items:
        raise InputError(f"{data} holds no documents: no text files, and no rows of a CSV or JSONL list.")
    return replace(catalogue, source=data)


def _documents_named_in(sheet: Sheet, data: Path, files: list[Path], reading: Reading) -> Catalogue:
    """Read the files that a list names, and then the folder's others."""
    catalogue = catalogue_of_list(data, sheet, _FILES, files, reading)
    listed = {item.path for item in catalogue.items}
    catalogue.items.extend(filed_items([path for path in files if str(path) not in listed], data, reading)[0])
    _opened(catalogue.items, reading)
    return catalogue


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
    data: Path, beside: Path, judged: Sequence[Judgement], text_column: str, reading: Reading
) -> tuple[Catalogue, list[Item], list[Item]]:
    """List a test collection. Return also its queries and its documents, under the ids that judgements use."""
    files = reading.sources.files_in(data if data.is_dir() else data.parent, ())
    named = [path for path in files if path.parent in (data, beside) and path not in reading.set_aside]
    named = [path for path in named if path.name.lower().startswith(("quer", "topic"))]
    if any(len(one.query.split()) > 1 for one in judged) and len(named) != 1:  # they hold the queries themselves
        texts = dict.fromkeys(one.query for one in judged)
        queries, named = [Item(text, content=text, digest=_wording(text)) for text in texts], []
    elif len(named) == 1:
        queries = _read_queries(named[0], reading)
        make_ids_distinct(queries, named[0])
    else:
        raise InputError(
            f"The judgements in {beside} need one file of queries, such as queries.jsonl with id and text."
        )
    plain = replace(reading, group_column="", split="folds", set_aside=[*reading.set_aside, *named])
    catalogue = open_documents(data, text_column, plain)
    documents = list(catalogue.items)
    refuse_trec_documents(Path(documents[0].path or data), documents[0].content or "")
    if {one.item for one in judged}.isdisjoint(item.id for item in documents):
        for item in documents:  # judgements may name a file without its folder and extension
            item.id = Path(item.id).stem if item.path else item.id
    make_ids_distinct(documents, data)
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
    return as_plain_list(read_listing(sources.use(path), (*known, *_FILES), sources))


def _checked_widths(listing: Listing) -> Listing:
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
    words = visible(composed(text)).casefold().split()
    return content_key(" ".join(words)) if words else None


def _is_aside(path: Path, data: Path) -> bool:
    about_the_data = path.parent == data and path.name.lower().startswith(("readme", "licen", "source.md"))
    return about_the_data or is_own_output(path)


def _opened(items: list[Item], reading: Reading) -> list[Item]:
    for item in (item for item in items if not item.fault):
        try:
            item.content = read_document(Path(item.path), reading.sources)
        except UnreadableItem as reason:
            item.content, item.fault = "", str(reason)
        if suffix_of(Path(item.path)) == ".pdf" and item.content:
            blank = [str(number) for number, page in enumerate(item.content.split(PAGE_BREAK), 1) if not page.strip()]
            item.note = f"{BLANK_NOTE} {some(blank)}" if blank else ""
    return _checked(items, reading)

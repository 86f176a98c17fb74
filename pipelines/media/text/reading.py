"""Documents: text files in folders by class, lists with a text column, or documents with queries and qrels."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.corrections import for_review
from pipelines.datasets.dataset import QUERY_PREFIX, Dataset, Item, file_item
from pipelines.datasets.labels import settle_classes
from pipelines.datasets.listed import RecordFlags, make_ids_distinct
from pipelines.datasets.qrels import find_qrels, judge_queries
from pipelines.io.keys import content_key
from pipelines.io.limits import OverLimit
from pipelines.io.listings import LISTING_SUFFIXES, Listing, column_key, read_listing
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources, is_own_output
from pipelines.io.text import UndecodableFile, some, suffix_of, visible
from pipelines.media.text.collections import marco_records, refuse_trec_documents, trec_topics
from pipelines.media.text.leaks import mark_near_copies, remove_telling_headers

_IDS = ("id", "doc id", "docno", "document id", "query id", "qid", "item")
_TEXTS = ("text", "body", "content", "contents", "document", "abstract", "query", "message")
_LABELS = ("label", "class", "target", "category", "topic")
_LISTS = LISTING_SUFFIXES | {".json"}
_NOT_PLAIN = frozenset({".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub", ".zip", ".jpg", ".png", ".xlsx", ".pptx"})


@dataclass(frozen=True)
class DocumentReader(RecordFlags):
    text_column: str = ""
    qrels: str = ""
    needs_text: bool = True  # False when the user brings embeddings
    corrections: str = ""

    def read(self, data: Path, sources: Sources) -> Dataset:
        if qrels := find_qrels(data, self.qrels, sources):
            dataset = self._judged(data, qrels, sources).without_faults()
            self.keep_apart(dataset, [])
        else:
            listings: list[Listing] = []
            dataset = Dataset(self.documents(data, sources, labelled=True, listings=listings))
            make_ids_distinct(dataset.items, data)
            self.keep_apart(dataset, listings)
            remove_telling_headers(dataset)
            dataset = settle_classes(for_review(dataset, self.corrections, sources), data)
            mark_near_copies(dataset.items)
        dataset.schema.text_column = self.text_column
        return dataset

    def documents(
        self,
        data: Path,
        sources: Sources,
        *,
        labelled: bool,
        but: tuple[Path, ...] = (),
        listings: list[Listing] | None = None,
    ) -> list[Item]:
        """A folder's own lists if it has any, else every file below it. The lists are appended to `listings`."""
        found = sources.files_in(data, ()) if data.is_dir() else [sources.use(data)]
        files = [path for path in found if path not in but and (path == data or not _is_aside(path, data))]
        lists = [path for path in files if suffix_of(path) in _LISTS and data in (path, path.parent)]
        if lists:
            items = []
            for path in lists:
                prefix = f"{path.name}/" if len(lists) > 1 else ""
                items += self._listed(path, prefix, labelled, sources, [] if listings is None else listings)
            if others := [path.relative_to(data).as_posix() for path in files if path not in lists]:
                sources.cautions.append(
                    f"The folder's lists hold the documents, so these were not read: {some(others)}."
                )
        else:
            root = data if data.is_dir() else data.parent
            items = self.filed_items(files, root) if labelled else [file_item(path, root, sources) for path in files]
            for item in items:
                _open(item, sources)
        if not items:
            raise InputError(f"{data} holds no documents: no text files, and no rows of a CSV or JSONL list.")
        return self._checked(items)

    def framed(self, sheet: Sheet) -> list[Item]:
        """Unlabelled documents from a DataFrame."""
        text = sheet.find([self.text_column] if self.text_column else _TEXTS)
        title, ids = sheet.find(["title"]), sheet.find(_IDS)
        if text is None and self.needs_text:
            raise InputError(f"The DataFrame has no column named {self.text_column or 'text'}, but {sheet.names}.")
        columns = [sheet.texts(column) for column in dict.fromkeys((title, text)) if column is not None]
        names = [str(row) for row in range(len(sheet.lines))] if ids is None else sheet.texts(ids)
        items = [Item(name, numbered=ids is None) for name in names]
        for row, item in enumerate(items):
            item.content = "\n".join(filter(None, (column[row] for column in columns)))
        return self._checked(items)

    def _checked(self, items: list[Item]) -> list[Item]:
        for item in items:
            item.digest = _wording(item.content or "")
            if self.needs_text and not item.digest and not item.fault:
                item.fault = "the document is empty"
        return items

    def _listed(self, path: Path, prefix: str, labelled: bool, sources: Sources, listings: list[Listing]) -> list[Item]:
        if not labelled and suffix_of(path) == ".tsv":
            records = marco_records(sources.read_table_text(sources.use(path)))
            names = set(map(column_key, (*_IDS, *_TEXTS, *_LABELS, self.text_column or "text")))
            if records and names.isdisjoint(map(column_key, records[0])):  # no header
                return [Item(name, content=words) for name, words in records]
        listing = read_listing(sources.use(path), (*_IDS, *_TEXTS, *_LABELS, self.text_column or "text"), sources)
        text = listing.require(self.text_column, "--text-column") if self.text_column else listing.find(_TEXTS)
        if text is None and self.needs_text:
            raise InputError(
                f"{path} has no column named text. Name it with --text-column. {listing.describe_columns()}"
            )
        listings.append(listing)
        title = listing.find(["title"])
        items = self.listed_items(listing, _IDS, _LABELS if labelled else None, prefix)
        for item, row in zip(items, listing.rows, strict=True):
            if any(map(row.text, range(len(listing.columns or row.cells), len(row.cells)))):
                raise InputError(f"{listing.place(row)}: it has more cells than the header. Put its text in quotes.")
            item.content = "\n".join(filter(None, map(row.text, dict.fromkeys((title, text)))))
        return items

    def _judged(self, data: Path, qrels: list[Path], sources: Sources) -> Dataset:
        beside = sources.files_in(data if data.is_dir() else data.parent, ())
        folders = (data, qrels[0].parent)
        named = [path for path in beside if path.parent in folders and path.name.lower().startswith(("quer", "topic"))]
        if len(named) != 1:
            raise InputError(f"{qrels[0]} needs one file of queries beside it, such as queries.jsonl with id and text.")
        queries = self._queries(named[0], sources)
        reader = DocumentReader(text_column=self.text_column, needs_text=self.needs_text)
        documents = reader.documents(data, sources, labelled=False, but=(*qrels, *named))
        refuse_trec_documents(Path(documents[0].path or data), documents[0].content or "")
        for item in documents:  # qrels name a file without its folder and extension
            item.id = Path(item.id).stem if item.path else item.id
        make_ids_distinct(documents, data)
        make_ids_distinct(queries, named[0])
        dataset = Dataset([*documents, *queries])
        judge_queries(dataset, queries, documents, qrels, sources)
        for item in queries:
            item.id = QUERY_PREFIX + item.id
        return dataset

    def _queries(self, path: Path, sources: Sources) -> list[Item]:
        text = sources.read_text(sources.use(path))
        if suffix_of(path) in _LISTS and read_listing(path, (*_IDS, *_TEXTS), sources).columns:
            return replace(self, text_column="").documents(path, sources, labelled=False)
        lines = (re.split(r"[\s,;]+", line.strip(" \t,;"), maxsplit=1) for line in text.split("\n"))
        queries = trec_topics(text) or [
            (name.strip('"'), "".join(rest).strip('"')) for name, *rest in lines if name or rest
        ]
        return [
            Item(name, content=words, digest=_wording(words), fault="" if words else "the query is empty")
            for name, words in queries
        ]


def _wording(text: str) -> str | None:
    """Copies share it, however their lines are wrapped and whatever their letter case."""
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

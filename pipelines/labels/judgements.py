"""Relevance judgements: TREC qrels, or a list with the columns query, item and relevance."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import GALLERY, QUERY_PREFIX, Dataset, Item
from pipelines.datasets.reading import Reading
from pipelines.datasets.structure import assign_groups
from pipelines.io.listings import Listing, Row, column_key, read_listing
from pipelines.io.numerals import lone_number
from pipelines.io.sources import Sources
from pipelines.io.splits import split_in_name
from pipelines.labels.classes import Classes
from pipelines.media.medium import Medium
from pipelines.options import parsers
from pipelines.options.flags import flag

_QUERIES = ("query", "query id", "qid", "topic")
_ITEMS = ("item", "item id", "document", "document id", "doc", "doc id", "docno", "corpus id")
_GRADES = ("relevance", "grade", "rel", "score", "label")
# Without a header: the columns of the query, the item and the grade, by the number of cells.
_LAYOUTS = {4: (0, 2, 3), 3: (0, 1, 2), 2: (0, 1, None)}
_NAMED = re.compile(r"qrels?|relevance|judge?ments", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Judgements(Classes):
    """Which items are relevant to which queries. Without a file of judgements, those of one class are."""

    may_be_absent: bool = True
    qrels: str = flag(
        "Judgements (query, item, relevance), or TREC qrels. Default: a qrels file in the folder, else classes.",
        parsers.path,
    )

    def read(self, medium: Medium, data: Path, reading: Reading) -> Dataset:
        paths = find_qrels(data, self.qrels, reading.sources)
        if not paths:
            return super().read(medium, data, reading)
        reading = replace(reading, labelled=True, set_aside=paths)
        catalogue, queries, documents = medium.open_judged(data, paths[0].parent, reading)
        if queries is not documents:  # the groups are the queries' own
            dataset = medium.finish(catalogue, replace(reading, labelled=False))
            dataset.columns = catalogue.own_columns()
            assign_groups(
                dataset, reading.group_column, chosen=bool(reading.group_column), pattern=reading.group_pattern
            )
        else:
            dataset = medium.finish(catalogue, reading)
        judge_queries(dataset, queries, documents, paths, reading.sources)
        return dataset.without_faults()

    def column_names(self, reading: Reading) -> list[str]:
        return [] if reading.trained and reading.trained.judged else super().column_names(reading)

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        if reading.label_names:
            super().attach(catalogue, reading)


def find_qrels(data: Path, named: str, sources: Sources) -> list[Path]:
    """Return what --qrels names, else the file whose name says so, else those in a folder named qrels."""
    if named:
        return sources.files_in(Path(named), ()) if Path(named).is_dir() else [sources.use(Path(named))]
    if not data.is_dir():
        return []
    files = sources.files_in(data, ())
    found = [path for path in files if path.parent == data and _NAMED.search(path.name)]
    if len(found) > 1:
        raise InputError(f"{data} holds {found[0].name} and {found[1].name}. Name the judgements with --qrels.")
    return found or [path for path in files if path.parent.parent == data and path.parent.name.lower() == "qrels"]


def judge_queries(
    dataset: Dataset, queries: Sequence[Item], documents: Sequence[Item], paths: Sequence[Path], sources: Sources
) -> None:
    """Give each query its grades by document id as its label, and the documents to the gallery.

    `queries` and `documents` may be the same items: those that are judged as queries then become queries.
    Of several files, one that is named test holds the test queries.
    """
    dataset.schema.judged = True
    asked = {item.id if queries is documents else item.id.removeprefix(QUERY_PREFIX): item for item in queries}
    known = {item.id for item in documents}
    for item in (*documents, *queries):
        item.label = None
    unknown = []
    is_split = {split_in_name(path.name) == "test" for path in paths} == {True, False}
    for path in paths:
        for row, query, document, grade in read_qrels(sources.use(path), sources):
            if query not in asked or document not in known:
                kind, name = ("query", query) if query not in asked else ("document", document)
                unknown.append((f"{path.name}, row {row.line}", f"it names the unknown {kind} {name!r}"))
                continue
            item = asked[query]
            item.label = (item.label or {}) | {document: max(grade, 0.0)}
            if is_split and item.split != "test":
                item.split = split_in_name(path.name) or "train"
    source = paths[0] if len(paths) == 1 else paths[0].parent
    n_judged = sum(len(item.label or ()) for item in queries)
    if len(unknown) > n_judged or not n_judged:
        message = f"{source}: {len(unknown):,} judgements name unknown ids, and {n_judged:,} do not."
        if unknown:
            location, reason = unknown[0]
            message += f" In {location}, {reason}."
        raise InputError(message)
    dataset.skipped += unknown
    for item in documents:
        if not any((item.label or {}).values()):
            item.label = None
            item.split = GALLERY
    for item in queries:
        if item.split != GALLERY and not any((item.label or {}).values()):
            item.fault = item.fault or "the query has no relevant document"
    dataset.counts |= {
        "queries": sum(item.split != GALLERY and not item.fault for item in queries),
        "judgements": n_judged,
    }
    dataset.notes.append(f"{source.name} holds {n_judged:,} judgements. An unjudged item counts as irrelevant.")


def read_qrels(path: Path, sources: Sources) -> list[tuple[Row, str, str, float]]:
    """Return each judgement's row, query, item and grade."""
    listing = read_listing(path, (*_QUERIES, *_ITEMS), sources)
    query, item, grade = map(listing.find, (_QUERIES, _ITEMS, _GRADES))
    if query is None or item is None:
        listing = Listing(path, None, _trec_rows(sources.read_text(path)))
        width = min(max(len(listing.rows[0].cells), 2), 4) if listing.rows else 4
        query, item, grade = _LAYOUTS[width]
        for row in listing.rows:
            if len(row.cells) != width:
                raise InputError(f"{listing.place(row)}: a judgement is 'query 0 document relevance', as on row 1.")
    judgements = []
    for row in listing.rows:
        value = 1.0 if grade is None else lone_number(row.text(grade))
        if value is None or abs(value) >= 1e9:
            raise InputError(f"{listing.place(row)}: the relevance {row.text(grade)!r} is not a number.")
        judgements.append((row, row.text(query), row.text(item), value))
    return judgements


def _trec_rows(text: str) -> list[Row]:
    rows = [Row(number, _cells(line)) for number, line in enumerate(text.split("\n"), start=1)]
    rows = [row for row in rows if row.cells and not row.cells[0].startswith("#")]
    if rows and column_key(rows[0].cells[0]) in map(column_key, _QUERIES):  # a header set apart by spaces
        return rows[1:]
    return rows


def _cells(line: str) -> list[str]:
    """Where spaces, tabs or semicolons part the cells, a comma between digits is decimal."""
    is_parted = len(re.findall(r"[^\s;]+", re.sub(r"\s*,\s*", ",", line))) > 2
    return re.findall(r'(?:[^\s,;"]|(?<=\d),(?=\d))+' if is_parted else r'[^\s,;"]+', line)

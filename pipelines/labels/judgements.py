"""Relevance judgements: TREC qrels, or a list with the columns query, item and relevance."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import GALLERY, QUERY_PREFIX, Dataset, Item, Judgement
from pipelines.datasets.reading import Reading
from pipelines.datasets.structure import FEWEST_GROUPS, assign_groups
from pipelines.io.listings import Listing, Row, column_key, read_listing
from pipelines.io.numerals import lone_number
from pipelines.io.sources import Sources
from pipelines.io.splits import parse_split, split_in_name
from pipelines.labels.classes import Classes
from pipelines.media.medium import Medium
from pipelines.media.text.passages import SPANS
from pipelines.options import parsers
from pipelines.options.flags import flag

_QUERIES = ("query", "query id", "qid", "topic", "question")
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
        judged = read_judgements(paths, reading.sources)
        catalogue, queries, documents = medium.open_judged(data, paths[0].parent, judged, reading)
        if queries is not documents:  # the groups are the queries' own
            dataset = medium.finish(catalogue, replace(reading, labelled=False))
            dataset.columns = catalogue.own_columns()
            assign_groups(
                dataset, reading.group_column, chosen=bool(reading.group_column), pattern=reading.group_pattern
            )
        else:
            dataset = medium.finish(catalogue, reading)
        judge_queries(dataset, queries, documents, judged, paths[0] if len(paths) == 1 else paths[0].parent)
        if SPANS in dataset.extras and not dataset.grouped_by:
            _group_by_document(dataset, queries)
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
    dataset: Dataset, queries: Sequence[Item], documents: Sequence[Item], judged: Sequence[Judgement], source: Path
) -> None:
    """Give each query its grades by document id as its label, and the documents to the gallery.

    `queries` and `documents` may be the same items: those that are judged as queries then become queries.
    """
    dataset.schema.judged = True
    asked = {item.id if queries is documents else item.id.removeprefix(QUERY_PREFIX): item for item in queries}
    known = {item.id: item for item in documents}
    for item in (*documents, *queries):
        item.label = None
    unknown = []
    for one in judged:
        if one.query not in asked or one.item not in known:
            kind, name = ("query", one.query) if one.query not in asked else ("document", one.item)
            unknown.append((one.place, f"it names the unknown {kind} {name!r}"))
            continue
        query, text = asked[one.query], known[one.item].content
        earlier = (query.label or {}).get(one.item, 0.0) if one.spans else 0.0
        query.label = (query.label or {}) | {one.item: max(one.grade, earlier)}
        if one.split and query.split != "test":
            query.split = one.split
        if one.spans and one.grade > 0 and isinstance(text, str) and not known[one.item].fault:
            if max(start for start, _ in one.spans) >= len(text):
                raise InputError(f"{one.place}: the span starts beyond the {len(text):,} characters of {one.item}.")
            dataset.extras.setdefault(SPANS, {}).setdefault(query.id, {}).setdefault(one.item, []).extend(one.spans)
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


def _group_by_document(dataset: Dataset, queries: Sequence[Item]) -> None:
    """Keep the questions about one long document together.

    Or a metric that has only learned which documents were asked about would validate well, and then hide the others.
    """
    asked = [query for query in queries if query.label and query.split != "test"]
    documents = [max(query.label, key=query.label.get) for query in asked]
    if len(set(documents)) >= FEWEST_GROUPS:
        for query, document in zip(asked, documents, strict=True):
            query.group = document
        dataset.grouped_by = "the document that answers them"


def read_judgements(paths: Sequence[Path], sources: Sources) -> list[Judgement]:
    """Of several files, one that is named test holds the test queries."""
    is_split = {split_in_name(path.name) == "test" for path in paths} == {True, False}
    return [
        one._replace(split=split_in_name(path.name) or "train") if is_split else one
        for path in paths
        for one in read_qrels(sources.use(path), sources)
    ]


def read_qrels(path: Path, sources: Sources) -> list[Judgement]:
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
        split = parse_split(row.text(listing.find(["split"])), listing.place(row))
        place = f"{path.name}, row {row.line}"
        judgements.append(Judgement(place, row.text(query), row.text(item), value, _spans(listing, row), split))
    return judgements


def _spans(listing: Listing, row: Row) -> list[list[int]]:
    """Read the columns start and end, or a column spans with a list of such pairs."""
    start, end, listed = (row.text(listing.find([name])) for name in ("start", "end", "spans"))
    numbers = [lone_number(text) for text in ((start, end) if start or end else re.findall(r"[^][()\s,]+", listed))]
    whole = [int(number) for number in numbers if number is not None and 0 <= number < 2**53 and number.is_integer()]
    spans = [whole[index : index + 2] for index in range(0, len(whole) - 1, 2)]
    if 2 * len(spans) != len(numbers) or any(first >= last for first, last in spans):
        raise InputError(f"{listing.place(row)}: a span needs a start and a later end, counted in characters from 0.")
    return spans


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

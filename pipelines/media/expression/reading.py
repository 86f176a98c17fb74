"""Finding a study's matrix and labels, whichever way round they lie."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.io.listings import column_key
from pipelines.io.sheets.files import TABLE_SUFFIXES, choose_tables, open_sheet, table_files
from pipelines.io.sheets.grids import LABEL_COLUMNS
from pipelines.io.sheets.numbers import MISSING, is_number
from pipelines.io.sheets.sheet import Sheet, text_column
from pipelines.io.sources import Sources
from pipelines.io.text import suffix_of
from pipelines.media.expression.gct import read_cls, read_gct
from pipelines.media.expression.geo import is_geo, read_geo
from pipelines.media.expression.matrix import sample_sheet

_ABOUT_SAMPLES = re.compile(r"(samples?|labels?|classes|pheno\w*|annotations?|metadata|clinical|design)[._]", re.I)
_SAMPLE_FIELDS = frozenset({"split", "patient", "subject", "batch", "age", *LABEL_COLUMNS})
_MONTH = "(Mar|Mrz|Mär|Sept?|Dec|Dez|Oct|Okt|Nov|Apr|Feb)"
_DATE = re.compile(
    rf"\d\d?[-. /]+{_MONTH}([-. /]+\d+)?|{_MONTH}[- ]\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{{2,4}}", re.I
)
_DAY_NUMBER = re.compile(r"3[6-9]\d{3}|4\d{4}")  # how a spreadsheet counts the days of 1998 to 2036


def read_samples(
    data: Path, sources: Sources, labels_file: str | None, fields: Collection[str], genes: Collection[str] = ()
) -> list[Sheet]:
    """A sheet for each matrix, a sample a row. `fields` are annotations that flags name; `genes`, a model's.

    An empty `labels_file` is looked for, and None means that no labels are wanted.
    """
    files = table_files(data, sources, (".gct", ".cls", ".soft"))
    beside = [path for path in files if suffix_of(path) == ".cls" or _ABOUT_SAMPLES.match(path.name)]
    matrices = [path for path in files if path not in beside] or files
    sheets = []
    for path in choose_tables(data, matrices):
        sheet = _open(sources.use(path), sources)
        companion = Path(labels_file) if labels_file else None
        if labels_file == "":
            companion = _companion(path, set(beside) - {path}, sources)
        if companion is None:
            sheets.append(_upright(sheet, fields, genes))
        elif suffix_of(companion) == ".cls":
            sheet = sheet if sheet.annotations else _transposed(sheet, fields)
            sheets.append(_annotated(sheet, {"label": read_cls(sources.use(companion), len(sheet.lines), sources)}))
        else:
            sheets.append(_joined(sheet, open_sheet(companion, sources, fields), fields))
    return sheets


def dated_genes(genes: Sequence[str]) -> list[str]:
    """Return a note on names such as SEPT2 that a spreadsheet has turned into dates."""
    named = 2 * sum(map(str.isdecimal, genes)) < len(genes)  # Entrez ids are numbers of their own
    dates = [gene for gene in genes if _DATE.fullmatch(gene) or (named and _DAY_NUMBER.fullmatch(gene))]
    if not dates:
        return []
    return [f"{len(dates)} gene name(s) look like dates, such as {dates[0]}: a spreadsheet altered them."]


def _open(path: Path, sources: Sources) -> Sheet:
    suffix = suffix_of(path)
    if suffix == ".gct":
        return read_gct(path, sources)
    if suffix == ".tsv" or suffix not in TABLE_SUFFIXES:
        text = sources.read_table_text(path)
        if is_geo(text):
            return read_geo(str(path), text)
    return open_sheet(path, sources)


def _companion(matrix: Path, beside: Collection[Path], sources: Sources) -> Path | None:
    if suffix_of(matrix) == ".gct":
        found = [path for path in sources.files_in(matrix.parent, [".cls"]) if path.parent == matrix.parent]
        beside = [path for path in found if path.name.split(".")[0] == matrix.name.split(".")[0]] or beside or found
    if len(beside) > 1:
        raise InputError(f"{matrix.parent} holds several files of labels. Name one with --labels.")
    return next(iter(beside), None)


def _upright(sheet: Sheet, fields: Collection[str], genes: Collection[str]) -> Sheet:
    if sheet.annotations:
        return sheet
    if genes:
        down, across = (len(set(genes).intersection(names)) for names in (sheet.texts(0), sheet.names))
        return _transposed(sheet, fields) if down > across else sheet
    labels = [*filter(None, fields), *LABEL_COLUMNS]
    found = set(map(column_key, sheet.texts(0))).intersection(map(column_key, labels))
    return _transposed(sheet, fields) if found and sheet.find(labels) is None else sheet


def _transposed(sheet: Sheet, fields: Collection[str]) -> Sheet:
    """The first column names the genes. Other columns of text describe them, and rows of text the samples."""
    names = sheet.texts(0)
    named = {*map(column_key, fields), *_SAMPLE_FIELDS} - {""}
    columns = [sheet.texts(c) for c in range(len(sheet.names))]
    samples = [c for c in range(1, len(columns)) if not _is_words(columns[c][-200:])]
    rows = list(zip(*(columns[c] for c in samples), strict=True))
    about = {r for r, row in enumerate(rows) if column_key(names[r]) in named or _is_words(row[:6])}
    genes = [r for r in range(len(rows)) if r not in about]
    found = sample_sheet(
        sheet.source,
        [sheet.names[c] for c in samples],
        [names[r] for r in genes],
        [rows[r] for r in genes],
        {names[r]: rows[r] for r in sorted(about)},
        min(samples, default=0) + 1,
    )
    return replace(found, decimal=sheet.decimal)


def _is_words(cells: Sequence[str]) -> bool:
    return 2 * sum(cell.lower() not in MISSING and not is_number(cell) for cell in cells) > len(cells)


def _joined(sheet: Sheet, about: Sheet, fields: Collection[str]) -> Sheet:
    """Match the samples by the column of `about` that holds most of their names."""
    columns = [about.texts(c) for c in range(len(about.names))]
    # The samples are named down the first column or, if the sheet may lie on its side, across the header.
    candidates = {False: sheet.texts(0)}
    if not sheet.annotations:
        candidates[True] = sheet.names
    shared = {
        (across, c): len(set(column).intersection(names))
        for across, names in reversed(candidates.items())  # in a tie, the header wins
        for c, column in enumerate(columns)
    }
    across, key_column = max(shared, key=lambda choice: shared[choice])
    if shared[across, key_column] < 2:
        raise InputError(f"{about.source} names none of the samples of {sheet.source}. {about.describe_columns()}")
    if across:
        sheet = _transposed(sheet, fields)
    row_of = {name: row for row, name in enumerate(columns[key_column])}
    rows = [row_of.get(name) for name in sheet.texts(0)]
    annotations = {
        name: ["" if row is None else columns[c][row] for row in rows]
        for c, name in enumerate(about.names)
        if c != key_column
    }
    return _annotated(sheet, annotations)


def _annotated(sheet: Sheet, more: Mapping[str, Sequence[str]]) -> Sheet:
    kept = [c for c, name in enumerate(sheet.names) if name not in more]
    return replace(
        sheet,
        names=[*(sheet.names[c] for c in kept), *more],
        columns=[*(sheet.columns[c] for c in kept), *map(text_column, more.values())],
        annotations=sheet.annotations | set(more),
    )

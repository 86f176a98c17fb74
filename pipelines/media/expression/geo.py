"""The Gene Expression Omnibus's series matrices, and its SOFT files of a series (GSE) or a data set (GDS)."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from pipelines._errors import InputError
from pipelines.io.limits import check_table
from pipelines.io.listings import without_empty_tail
from pipelines.io.sheets.sheet import Sheet
from pipelines.media.expression.matrix import sample_sheet, tab_cells

# A value that was pasted with its line end, in a line about the samples.
_BREAK_IN_QUOTES = re.compile(r'^!\w+(?:\t"[^"\t]*")+', re.MULTILINE)


@dataclass
class _Entity:
    """What stands under one ^ line of a SOFT file, or the whole of a series matrix."""

    kind: str = ""
    name: str = ""
    fields: list[tuple[str, str]] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # its header first


def is_geo(text: str) -> bool:
    return text.lstrip().lstrip('"').startswith(("!Series_", "!Sample_", "^"))


def read_geo(source: str, text: str) -> Sheet:
    entities = _parse(source, text)
    samples = [entity for entity in entities if entity.kind == "SAMPLE" and entity.table]
    if samples:
        return _series(source, samples)
    tables = [entity for entity in entities if entity.table and entity.kind in ("", "DATASET")]
    if not tables or len(tables[0].table) < 2:
        raise InputError(f"{source} holds no expression values. GEO keeps those of sequencing in supplementary files.")
    header, *rows = tables[0].table
    columns = [c for c, name in enumerate(header) if c and (not tables[0].kind or name.startswith("GSM"))]
    names = [header[c] for c in columns]
    about = _subsets(entities, names) if tables[0].kind else _sample_lines(source, tables[0], len(names))
    values = [[row[c] for c in columns] for row in rows]
    return sample_sheet(
        source, names, [row[0] for row in rows], values, _annotations(about), min(columns, default=0) + 1
    )


def _parse(source: str, text: str) -> list[_Entity]:
    entities = [_Entity()]
    opened = 0  # the line on which the current table began
    for number, line in enumerate(_BREAK_IN_QUOTES.sub(_on_one_line, text).split("\n"), start=1):
        entity = entities[-1]
        word = line.strip().strip('"').lower()
        if word.startswith("!") and word.endswith(("_table_begin", "_table_end")):
            opened = number if word.endswith("begin") else 0
        elif opened and word:
            if not entity.table:
                entity.table.append(without_empty_tail(tab_cells(source, number, line)) or [""])
            elif entity.kind != "PLATFORM":
                entity.table.append(tab_cells(source, number, line, len(entity.table[0])))
        elif word.startswith("^"):
            kind, _, name = line.strip().strip('"')[1:].partition("=")
            entities.append(_Entity(kind.strip().upper(), name.strip()))
        elif word.startswith("!"):
            key, _, value = line.partition("=" if entity.kind else "\t")
            entity.fields.append((key.strip(' "!').lower(), value))
    if opened:
        raise InputError(f"{source}, row {opened}: the table that begins here does not end. Is the file cut off?")
    return entities


def _on_one_line(line: re.Match[str]) -> str:
    return line[0].replace("\n", " ")


def _series(source: str, samples: list[_Entity]) -> Sheet:
    measured = []
    for sample in samples:
        header, *rows = sample.table
        names = [name.upper() for name in header]
        if "VALUE" not in names:
            raise InputError(f"{source}: the table of {sample.name} has no VALUE column.")
        measured.append({row[0]: row[names.index("VALUE")] for row in rows})
        if 2 * len(measured[0].keys() & measured[-1].keys()) < len(measured[0]):
            raise InputError(
                f"{source}: {samples[0].name} and {sample.name} are from different platforms. Use one platform's "
                "series matrix."
            )
    genes = list(dict.fromkeys(gene for one in measured for gene in one))
    check_table(len(samples), len(genes), source)
    values = [[one.get(gene, "") for one in measured] for gene in genes]
    sheet = sample_sheet(source, [s.name for s in samples], genes, values, _annotations([s.fields for s in samples]), 1)
    sheet.row_word = "sample"
    return sheet


def _sample_lines(source: str, series: _Entity, n_samples: int) -> list[list[tuple[str, str]]]:
    lines = [(key, [*tab_cells(source, 0, cells), *[""] * n_samples]) for key, cells in series.fields]
    return [[(key, cells[s]) for key, cells in lines if key.startswith("sample_")] for s in range(n_samples)]


def _subsets(entities: Iterable[_Entity], samples: list[str]) -> list[list[tuple[str, str]]]:
    about = defaultdict(list)
    for fields in (dict(entity.fields) for entity in entities if entity.kind == "SUBSET"):
        for sample in fields.get("subset_sample_id", "").split(","):
            about[sample.strip()].append((fields.get("subset_type", "").strip(), fields.get("subset_description", "")))
    return [about[sample] for sample in samples]


def _annotations(samples: list[list[tuple[str, str]]]) -> dict[str, list[str]]:
    """Each characteristic, "tissue: liver", goes under its own name. What all samples share is left out."""
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(samples))
    second: dict[str, list[str]] = defaultdict(lambda: [""] * len(samples))  # of a two-colour array's other channel
    for sample, fields in enumerate(samples):
        for key, value in fields:
            name, colon, rest = value.partition(":")
            if not (colon and "characteristics" in key):
                name = key.removeprefix("sample_").removesuffix("_ch1").removesuffix("_ch2")
                rest = value
            column = (second if key.endswith("_ch2") else columns)[name.strip().lower()]
            column[sample] = column[sample] or rest.strip()
    for name, cells in second.items():
        columns[f"{name}_ch2"] = cells
        if len(set(columns.get(name, ()))) < 2:  # the first channel holds the reference
            columns[name] = cells
    varied = {name: cells for name, cells in columns.items() if len(set(cells)) > 1}
    return varied or {name: cells for name, cells in columns.items() if not name.startswith("contact")}

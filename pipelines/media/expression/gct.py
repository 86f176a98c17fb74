"""The Broad Institute's GCT matrices, versions 1.2 and 1.3, and CLS class files."""

import re
from pathlib import Path

from pipelines._errors import InputError
from pipelines.io.listings import without_empty_tail
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.media.expression.matrix import sample_sheet, tab_cells

_COUNT = re.compile(r"[0-9]{1,9}")


def read_gct(path: Path, sources: Sources) -> Sheet:
    text = sources.read_table_text(path)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip()]
    sizes = lines[1][1].split() if len(lines) > 2 and lines[0][1].strip('"').startswith("#1.") else []
    if len(sizes) not in (2, 4) or not all(map(_COUNT.fullmatch, sizes)):
        raise InputError(f"{path}, row 2: a GCT file has #1.2 or #1.3, then its numbers of genes and samples.")
    if len(sizes) == 2:  # version 1.2 has a description of each gene, and nothing of the samples
        sizes += ["1", "0"]
    n_genes, n_samples, n_gene_fields, n_sample_fields = map(int, sizes)
    header = without_empty_tail(tab_cells(str(path), *lines[2]))
    rows = [tab_cells(str(path), *line, len(header)) for line in lines[3:]]
    start = 1 + n_gene_fields
    if (len(rows) - n_sample_fields, len(header) - start) != (n_genes, n_samples):
        raise InputError(
            f"{path}, row {lines[1][0]}: it promises {n_genes:,} genes and {n_samples:,} samples, but the file holds "
            f"{len(rows) - n_sample_fields:,} and {len(header) - start:,}. Is it cut off?"
        )
    annotations = {row[0]: row[start:] for row in rows[:n_sample_fields]}
    genes = [row[0] for row in rows[n_sample_fields:]]
    values = [row[start:] for row in rows[n_sample_fields:]]
    return sample_sheet(str(path), header[start:], genes, values, annotations, start + 1)


def read_cls(path: Path, n_samples: int, sources: Sources) -> list[str]:
    """Labels are the names themselves, their numbers from 0, or any symbols in the names' order of first use."""
    lines = [line.split() for line in sources.read_text(path).split("\n") if line.strip()]
    if len(lines) < 3 or not _COUNT.fullmatch(lines[0][0]) or not lines[1][0].startswith("#"):
        raise InputError(f"{path}: a CLS file has a line of counts, '#' with the class names, and then the labels.")
    names = " ".join(lines[1])[1:].split()
    labels = [label for line in lines[2:] for label in line]
    if len(labels) != n_samples:
        raise InputError(f"{path}, row 3: it has {len(labels):,} labels, but the matrix has {n_samples:,} samples.")
    symbols = list(dict.fromkeys(labels))
    numbers = list(map(str, range(len(names))))
    if set(symbols) <= set(names):
        return labels
    if len(symbols) > len(names):
        raise InputError(f"{path}, row 3: it uses {len(symbols)} classes, but row 2 names {len(names)}.")
    are_numbers = set(symbols) <= set(numbers)
    if are_numbers and symbols != numbers[: len(symbols)]:
        sources.cautions.append(
            f"In {path.name}, 0 was read as {names[0]}, and so on. GSEA names classes by first appearance, and would "
            f"read {symbols[0]} as {names[0]}. If the file is meant so, write the names in place of the numbers."
        )
    meaning = dict(zip(numbers if are_numbers else symbols, names, strict=False))
    return [meaning[label] for label in labels]

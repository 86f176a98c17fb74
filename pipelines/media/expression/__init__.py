"""Gene expression: a matrix of samples and genes, whichever way round it lies."""

from dataclasses import dataclass
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Recipe
from pipelines.datasets.reading import Reading
from pipelines.datasets.schema import Schema
from pipelines.encoders.genes.counts import are_whole, depth_notes
from pipelines.encoders.genes.encoder import GeneEncoder
from pipelines.io.sheets.stacking import stacked
from pipelines.media.expression.reading import dated_genes, read_samples
from pipelines.media.tables import TABLE, Tables
from pipelines.options import parsers
from pipelines.options.flags import Command, flag


@dataclass(frozen=True, kw_only=True)
class Expression(Tables):
    items = "samples"
    numbers_only = True

    labels: str = flag(
        "A CLS file, or a table about the samples. Default: one in the folder, else the matrix's own.",
        parsers.path,
        commands=(Command.RUN, Command.ADD),
    )
    log: str = flag(
        "Take logarithms: yes, no, or auto for values that look like raw intensities.",
        parsers.choice("auto", "yes", "no"),
        default="auto",
    )
    counts: str = flag(
        "Normalise for sequencing depth: yes, no, or auto for values that look like read counts.",
        parsers.choice("auto", "yes", "no"),
        default="auto",
    )

    def open(self, path: Path, reading: Reading) -> Catalogue:
        about = self.labels if reading.label_names else None
        trained = reading.trained or Schema()
        fields = (reading.label_column, reading.group_column, *trained.label_columns)
        sheets = read_samples(path, reading.sources, about, fields, trained.features.names)
        return self.reader(reading).list_rows(stacked(sheets if reading.labelled else sheets[-1:]))

    def prepare_training(self, dataset: Dataset, data: Path, reading: Reading) -> None:
        values = dataset.values
        dataset.notes += dated_genes(dataset.schema.features.names)
        if values is None or not reading.needs_content:
            return
        if self.counts == "yes" and (values < 0).any():
            raise InputError(f"{data} has negative values, so it holds no read counts. Drop --counts yes.")
        if self.encoder(TABLE).are_counts(values):
            dataset.notes += depth_notes(values, [item.label for item in dataset.items])
        elif self.counts == "auto" and are_whole(values):
            dataset.notes.append(
                "The values are whole numbers, but do not look like read counts. If they are, give --counts yes."
            )

    def encoder(self, recipe: Recipe) -> GeneEncoder:
        return GeneEncoder(self.log, self.counts)

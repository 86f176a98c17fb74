"""Gene expression: a matrix of samples and genes, whichever way round it lies."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.corrections import for_review
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import GIVEN
from pipelines.datasets.labels import settle_classes
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.media.expression.counts import are_whole, depth_notes, looks_like_counts
from pipelines.media.expression.genes import GeneSelection, Normalisation, rank_genes
from pipelines.media.expression.reading import dated_genes, read_samples
from pipelines.media.medium import Reading
from pipelines.media.tables import Tables
from pipelines.media.transformers import Transformer
from pipelines.options import parsers
from pipelines.options.flags import Command, flag
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup


@dataclass(frozen=True, kw_only=True)
class Expression(Tables):
    """Samples with a class each. They are normalised, and the genes that tell the classes apart are selected."""

    items = "samples"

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

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        sheets = read_samples(settings.data_path, sources, self.labels, (settings.label_column, settings.group_column))
        dataset = self.reader(settings, numbers_only=True).tabulate(sheets)
        dataset.notes += dated_genes(dataset.schema.features.names)
        dataset = settle_classes(for_review(dataset, settings.corrections, sources), settings.data)
        if dataset.values is not None and not settings.embeddings:
            if self.counts == "yes" and (dataset.values < 0).any():
                raise InputError(f"{settings.data} has negative values, so it holds no read counts. Drop --counts yes.")
            dataset.notes += self._count_notes(dataset.values, [item.label for item in dataset.items])
        return dataset

    def _are_counts(self, values: np.ndarray) -> bool:
        return looks_like_counts(values) if self.counts == "auto" else self.counts == "yes"

    def _count_notes(self, values: np.ndarray, labels: list[str]) -> list[str]:
        if self._are_counts(values):
            return depth_notes(values, labels)
        if self.counts == "auto" and are_whole(values):
            return ["The values are whole numbers, but do not look like read counts. If they are, give --counts yes."]
        return []

    def open(self, path: Path, reading: Reading, label_columns: list[str]) -> Sheet:
        labels_file = self.labels if label_columns else None
        return read_samples(path, reading.sources, labels_file, label_columns, reading.schema.features.names)[-1]

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        normalisation, normalised, ranked = train.shared(self._normalise_and_rank)
        return [normalisation, GeneSelection.fit(normalised, ranked[: setup.n_genes])]

    def _normalise_and_rank(self, train: Subset) -> tuple[Normalisation, np.ndarray, np.ndarray]:
        if train.examples.recipe == GIVEN:
            normalisation = Normalisation.fit(train.vectors, "no", per_sample=False)
        elif self._are_counts(train.vectors):
            normalisation = Normalisation.fit_counts(train.vectors, self.log)
        else:
            normalisation = Normalisation.fit(train.vectors, self.log, per_sample=True)
        normalised = normalisation.apply(train.vectors)
        return normalisation, normalised, rank_genes(normalised, train.codes)

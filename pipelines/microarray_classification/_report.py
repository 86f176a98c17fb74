"""The sections of the microarray report."""

from functools import cached_property

import numpy as np

from pipelines.microarray_classification._experiment import PERMUTED_SETUP, GeneExperiment
from pipelines.microarray_classification._model import SampleClassifier
from pipelines.reporting.charts import COLOURS, drawing, short
from pipelines.reporting.parts import Chart, Charts, Section, Table
from pipelines.reporting.plots import confusion_matrix
from pipelines.reporting.sections import ReportSections

_GENES_SHOWN = 20


class GeneReport(ReportSections[GeneExperiment]):
    def sections(self) -> list[Section]:
        codes, classes = self.experiment.codes, self.experiment.classes
        text = (
            "Accuracy is the share of held-out samples that are classified rightly; always naming the largest class "
            f"would score {np.bincount(codes).max() / len(codes):.2f}. Balanced accuracy weighs the classes alike. "
            "Kernelized is LMNN in the space of a Gaussian kernel."
        )
        predicted = self.evaluation.outcomes[self.method]["predicted"]
        charts = [confusion_matrix(codes[self.evaluation.rows], predicted, classes, self.method)]
        genes, lines = self._genes(), ["Genes are ranked by a moderated t, and standardised, inside each fold."]
        if fitted := self.first_fit(self.method):
            classifier: SampleClassifier = fitted[0]
            levelled = classifier.levelling.apply(self.experiment.vectors)
            charts.append(self.held_out_map(classifier.embed(levelled), self.method))
            genes.parts = [*genes.parts, Charts([self._heat_map(levelled)])]
            offset = classifier.levelling.offset
            lines.insert(
                0,
                (
                    "No logarithm was taken."
                    if offset is None
                    else f"Values were log-transformed, as log2(x + {offset:.3g})."
                )
                + " Each sample was then brought to mean 0 and deviation 1." * classifier.levelling.per_sample,
            )
        return [
            self.results(text, {"Accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy"}),
            Section("Classes", parts=[Charts(charts)]),
            *self._permutation_test(),
            genes,
            self.protocol(lines),
        ]

    @cached_property
    def _names(self) -> list[str]:
        names = self.experiment.dataset.about["columns"]["names"]
        return names or [f"column {place}" for place in range(self.experiment.vectors.shape[1])]

    @cached_property
    def _top_genes(self) -> np.ndarray:
        means = self.evaluation.outcomes[self.method]["gene_shares"].mean(axis=0)
        return np.argsort(-means, kind="stable")[: min(_GENES_SHOWN, np.count_nonzero(means))]

    def _genes(self) -> Section:
        shares = self.evaluation.outcomes[self.method]["gene_shares"]
        cuts = np.sort(shares, axis=1)[:, -min(_GENES_SHOWN, shares.shape[1])]
        rows = [
            [
                self._names[gene],
                f"{own.mean():.1%}",
                f"{(own > 0).mean():.0%}",
                f"{((own > 0) & (own >= cuts)).mean():.0%}",
            ]
            for gene, own in zip(self._top_genes, shares[:, self._top_genes].T, strict=True)
        ]
        text = (
            f"A gene's share is its part of the squared distance under {self.method}, averaged over {len(shares)} "
            "fold(s). Stability is the share of folds that agree. A gene that few folds pick may be chance, or may "
            "stand in for others like it."
        )
        columns = ("Gene", "Share of the metric", "Stability: selected", f"Stability: in the top {_GENES_SHOWN}")
        return Section("Genes that carry the metric", text, [Table(columns, rows)])

    def _heat_map(self, levelled: np.ndarray) -> Chart:
        codes = self.experiment.codes
        values, sizes = levelled[np.argsort(codes, kind="stable")][:, self._top_genes], np.bincount(codes)
        values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
        peaks = np.array([part.mean(axis=0) for part in np.split(values, np.cumsum(sizes)[:-1]) if len(part)]).argmax(
            axis=0
        )
        order = np.argsort(peaks, kind="stable")
        caption = "Heat map of those genes in all samples. They were picked for differing, so this is no evidence."
        with drawing(caption, "Samples, by class", "") as (axes, chart):
            picture = axes.imshow(
                values.T[order], cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation="none"
            )
            axes.set_yticks(range(len(order)), [short(self._names[g], 16) for g in self._top_genes[order]], fontsize=8)
            axes.set_xticks(
                np.cumsum(sizes) - sizes / 2 - 0.5, [short(c, 10) for c in self.experiment.classes], fontsize=9
            )
            axes.vlines(np.cumsum(sizes)[:-1] - 0.5, -0.5, len(order) - 0.5, color="k", linewidth=1)
            axes.grid(False)
            axes.figure.colorbar(picture, label="Deviations from the gene's mean")
        return chart

    def _permutation_test(self) -> list[Section]:
        if not (test := self.metrics.get("permutation_test")):
            return []
        with drawing("Shuffled labels, and at the line the true ones.", "Balanced accuracy", "Shuffles") as (
            axes,
            chart,
        ):
            axes.hist(test["shuffled"], bins=np.linspace(0, 1, 41), color=COLOURS[0])
            axes.axvline(test["observed"], color=COLOURS[1], linewidth=2)
        text = (
            f"Could such accuracy be chance? {test['method']} on {PERMUTED_SETUP['n_genes']} genes, a procedure fixed "
            f"beforehand, has a balanced accuracy of {test['observed']:.3f}. With the labels shuffled "
            f"{len(test['shuffled'])} times, and the genes selected anew in each fold, it averages "
            f"{np.mean(test['shuffled']):.3f}: p = {test['p_value']:.3g}. This tests the genes, not the gain from "
            "learning."
        )
        return [Section("Permutation test", text, [Charts([chart])])]

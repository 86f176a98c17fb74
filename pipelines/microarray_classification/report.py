"""The report on classifying samples by their genes."""

import numpy as np

from pipelines.encoders.genes.selection import Normalisation
from pipelines.microarray_classification.studies import PERMUTED_GENES, PermutationTest
from pipelines.problems.classification import Classification
from pipelines.problems.classification.report import ACCURACIES, confusions, largest_share
from pipelines.reporting.charts import COLOURS, drawing, short
from pipelines.reporting.parts import Chart, Charts, Section, Table
from pipelines.reporting.report import Report
from pipelines.reporting.sections import class_maps, protocol, results_section

_GENES_SHOWN = 20


def gene_report(report: Report[Classification]) -> list[Section]:
    text = (
        "Accuracy is the share of held-out samples that are classified rightly; always naming the largest class "
        f"would score {largest_share(report):.2f}. Balanced accuracy weighs the classes alike. "
        "Kernelized is LMNN in the space of a Gaussian kernel."
    )
    sections = [
        results_section(report, text, ACCURACIES),
        Section("Classes", parts=[Charts([confusions(report), *class_maps(report, [report.method])])]),
    ]
    if "permutation_test" in report.evaluation.findings:
        sections.append(_permutation_test(report.evaluation.findings["permutation_test"]))
    normalisation = report.spaces[report.method].step(Normalisation)
    how = protocol(
        report, _in_words(normalisation), "Genes are ranked by a moderated t, and standardised, inside each fold."
    )
    return [*sections, _genes(report, normalisation), how]


def _in_words(normalisation: Normalisation) -> str:
    if normalisation.offset is None:
        text = "No logarithm was taken."
    else:
        text = f"Values were log-transformed, as log2(x + {normalisation.offset:.3g})."
    if normalisation.per_sample:
        text += " Each sample was then brought to mean 0 and deviation 1."
    if normalisation.depth is not None:
        text = (
            "Read counts were normalised for library size: each sample was thinned at random to the depth of the "
            f"shallowest training library, by its median-of-ratios size factor. {normalisation.depth.kept.sum():,} of "
            f"{len(normalisation.fills):,} genes have enough reads at that depth, and the rest were left out. {text}"
        )
    return text


def _genes(report: Report[Classification], normalisation: Normalisation) -> Section:
    examples, shares = report.examples, report.results().observed["gene shares"]  # (folds, genes)
    all_names = examples.dataset.schema.features.names or [f"column {gene}" for gene in range(shares.shape[1])]
    means = shares.mean(axis=0)
    top = np.argsort(-means, kind="stable")[: min(_GENES_SHOWN, np.count_nonzero(means))]
    names = [all_names[gene] for gene in top]
    cuts = np.sort(shares, axis=1)[:, -min(_GENES_SHOWN, shares.shape[1])]
    rows = []
    for name, by_fold in zip(names, shares[:, top].T, strict=True):
        selected = by_fold > 0
        in_top = selected & (by_fold >= cuts)
        rows.append([name, f"{by_fold.mean():.1%}", f"{selected.mean():.0%}", f"{in_top.mean():.0%}"])
    text = (
        f"A gene's share is its part of the squared distance under {report.method}, averaged over {len(shares)} "
        "fold(s). Stability is the share of folds that agree. A gene that few folds pick may be chance, or may "
        "stand in for others like it."
    )
    columns = ("Gene", "Share of the metric", "Stability: selected", f"Stability: in the top {_GENES_SHOWN}")
    heat_map = _heat_map(normalisation.apply(examples.vectors)[:, top], names, examples.codes, examples.classes)
    return Section("Genes that carry the metric", text, [Table(columns, rows), Charts([heat_map])])


def _heat_map(values: np.ndarray, genes: list[str], codes: np.ndarray, classes: list[str]) -> Chart:
    values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
    highest_class = np.argmax([values[codes == code].mean(axis=0) for code in np.unique(codes)], axis=0)
    gene_order, sample_order = np.argsort(highest_class, kind="stable"), np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    ends = np.cumsum(sizes)
    caption = "Heat map of those genes in all samples. They were picked for differing, so this is no evidence."
    with drawing(caption, "Samples, by class", "") as (axes, chart):
        shown = values[sample_order].T[gene_order]
        picture = axes.imshow(shown, cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation="none")
        axes.set_yticks(range(len(genes)), [short(genes[gene], 16) for gene in gene_order], fontsize=8)
        axes.set_xticks(ends - sizes / 2 - 0.5, [short(name, 10) for name in classes], fontsize=9)
        axes.vlines(ends[:-1] - 0.5, -0.5, len(genes) - 0.5, color="k", linewidth=1)
        axes.grid(False)
        axes.figure.colorbar(picture, label="Deviations from the gene's mean")
    return chart


def _permutation_test(test: PermutationTest) -> Section:
    with drawing("Shuffled labels, and at the line the true ones.", "Balanced accuracy", "Shuffles") as (axes, chart):
        axes.hist(test["shuffled"], bins=np.linspace(0, 1, 41), color=COLOURS[0])
        axes.axvline(test["observed"], color=COLOURS[1], linewidth=2)
    text = (
        f"Could such accuracy be chance? {test['method']} on {PERMUTED_GENES} genes, a procedure fixed "
        f"beforehand, has a balanced accuracy of {test['observed']:.3f}. With the labels shuffled "
        f"{len(test['shuffled'])} times, and the genes selected anew in each fold, it averages "
        f"{np.mean(test['shuffled']):.3f}: p = {test['p_value']:.3g}. This tests the genes, not the gain from "
        "learning."
    )
    return Section("Permutation test", text, [Charts([chart])])

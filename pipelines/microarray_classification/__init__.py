"""Classify samples by their gene expression, and show which genes carry the distance."""

from pipelines.encoders.genes.encoder import GENES
from pipelines.labels.classes import Classes
from pipelines.media.expression import Expression
from pipelines.microarray_classification.report import gene_report
from pipelines.microarray_classification.studies import GeneShares, Permutations, RepeatedFolds
from pipelines.problems.baselines import EUCLIDEAN, LINEAR_SVM
from pipelines.problems.classification import Classification
from pipelines.problems.classification.classifiers import VOTERS
from pipelines.training.candidates import Methods, has_scores
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["MicroarrayClassification", "Predict", "Score", "Search"]

_SCALED = {"scale": "uniform"}  # the genes are standardised already


class MicroarrayClassification(PipelineTask):
    """ITML, LMNN and their kernel forms on genes selected inside the folds, against Euclidean kNN and a linear SVM."""

    application = Application(
        name="microarray_classification",
        title="Microarray classification",
        medium=Expression(),
        labels=Classes(),
        problem=Classification(folding=RepeatedFolds(), studies=(GeneShares(), Permutations())),
        methods=Methods(
            learned={
                "ITML": _SCALED,
                "LMNN": {**_SCALED, "hedge": False},
                "KernelITML": {**_SCALED, "kernel": "rbf"},
                "Kernelized": _SCALED,
            },
            unlearned=[EUCLIDEAN, LINEAR_SVM],
            setups={GENES: [200, 50, 15], VOTERS: [5]},
            suits=has_scores,
        ),
        report=gene_report,
    )


run_if_named(MicroarrayClassification)

"""Classify samples by their gene expression, and show which genes carry the distance."""

from pipelines.evaluation.candidates import Methods, has_scores
from pipelines.media.expression import Expression
from pipelines.problems.baselines import EUCLIDEAN, LINEAR_SVM
from pipelines.problems.classification.samples import SampleClassification
from pipelines.reporting.sections.genes import gene_report
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, serve

__all__ = ["MicroarrayClassification", "Predict", "Score"]

_SCALED = {"scale": "uniform"}  # the genes are standardised already


class MicroarrayClassification(PipelineTask):
    """ITML, LMNN and their kernel forms on genes selected inside the folds, against Euclidean kNN and a linear SVM."""

    application = Application(
        name="microarray_classification",
        title="Microarray classification",
        medium=Expression(),
        problem=SampleClassification(),
        methods=Methods(
            learned={
                "ITML": _SCALED,
                "LMNN": {**_SCALED, "hedge": False},
                "KernelITML": {**_SCALED, "kernel": "rbf"},
                "Kernelized": _SCALED,
            },
            unlearned=[EUCLIDEAN, LINEAR_SVM],
            setups={"n_genes": [200, 50, 15], "n_voters": [5]},
            suits=has_scores,
        ),
        report=gene_report,
    )


serve(MicroarrayClassification)

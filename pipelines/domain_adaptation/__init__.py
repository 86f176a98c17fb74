"""Label items of a target domain that has few labels, with the help of a source domain that has many."""

from dataclasses import replace

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.domain_adaptation.classifier import POOLED, SOURCE_ONLY, TARGET_ONLY, fit_across_domains
from pipelines.domain_adaptation.medium import TwoDomains
from pipelines.domain_adaptation.reading import DomainLabels, source_columns
from pipelines.domain_adaptation.report import adaptation_report
from pipelines.domain_adaptation.studies import UnlabelledClasses
from pipelines.domain_adaptation.trials import TargetTrials
from pipelines.options.settings import Settings
from pipelines.problems.classification import Classification
from pipelines.training.candidates import Candidate, MethodChoice, Methods, has_embedding
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, TextParameter, run_if_named

__all__ = ["DomainAdaptation", "Predict", "Score", "Search"]

_ASYMMETRIC = "AsymmetricTransform"
_TRANSFORM = {"kernel": ["rbf", "linear"], "kernel_gamma": 1.0, "normalize": True, "scale": "uniform", "tol": 1e-3}


def _is_transform(learner: object) -> bool:
    return hasattr(learner, "get_bilinear_matrix")


class _Transforms(MethodChoice):
    def for_data(self, settings: Settings, dataset: Dataset) -> Methods:
        if source_columns(dataset) is not None:
            return Methods(
                learned={_ASYMMETRIC: {**_TRANSFORM, "loss_weight": 1000.0}},
                unlearned=[TARGET_ONLY],
                suits=_is_transform,
            )
        # Where the features agree, the transform has the identity to stay near.
        return Methods(
            learned={
                _ASYMMETRIC: {**_TRANSFORM, "loss_weight": [10.0, 100.0]},
                "ITML": {"scale": "uniform", "gamma": 0.1},
            },
            unlearned=[POOLED, TARGET_ONLY, SOURCE_ONLY],
            suits=lambda learner: _is_transform(learner) or has_embedding(learner),
        )

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        """Each kernel's own best is shown too, beside the choice among them."""
        found = super().candidates(settings, dataset)
        transforms = [one for one in found if one.learner == _ASYMMETRIC and "kernel" in one.params]
        if len({one.params["kernel"] for one in transforms}) > 1:
            found += [
                replace(one, method=f"{one.method} ({one.params['kernel']})", role="reference") for one in transforms
            ]
        return found


class DomainAdaptation(PipelineTask):
    """An asymmetric transform, linear and kernel, against either domain alone, both pooled, and a symmetric metric."""

    application = Application(
        name="domain_adaptation",
        title="Domain adaptation",
        medium=TwoDomains(),
        labels=DomainLabels(),
        problem=Classification(
            fit_classifier=fit_across_domains, folding=TargetTrials(), studies=(UnlabelledClasses(),)
        ),
        methods=_Transforms(),
        report=adaptation_report,
    )

    data = None  # --target takes its place
    target = TextParameter(
        "The domain to label: a table, or a folder of images. Rows with an empty label, and images outside a class, "
        "are unlabelled."
    )

    def given_flags(self) -> dict[str, str]:
        given = super().given_flags()
        if ("source" in given) != ("target" in given):
            raise InputError("--source and --target go together: give both, or neither for the bundled sample.")
        if "target" in given:
            return given | {"data": given["target"]}
        sample = self.application.sample
        files = {"source": str(sample / "source.csv.gz"), "data": str(sample / "target.csv.gz")}
        return {"target_labels": "3"} | given | files


run_if_named(DomainAdaptation)

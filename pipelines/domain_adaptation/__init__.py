"""Label items of a target domain that has few labels, with the help of a source domain that has many."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.domain_adaptation._domains import holds_images, read_domains
from pipelines.io.sources import Sources
from pipelines.media.describe import TABLE
from pipelines.media.extraction import Recipe
from pipelines.media.images.recipes import choose_image_recipe
from pipelines.study.candidates import Candidate, has_embedding, list_candidates
from pipelines.study.settings import Settings, parse_path, parse_whole
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.table_task import TABLE_OPTIONS, TableTask, table_reader

if TYPE_CHECKING:
    from pipelines.study.splits import Split

__all__ = ["DomainAdaptation", "Predict"]

_ASYMMETRIC = "AsymmetricTransform"
_TRANSFORM = {"kernel": ["rbf", "linear"], "kernel_gamma": 1.0, "normalize": True, "scale": "uniform", "tol": 1e-3}
_SAMPLE_LABELS = "3"


class _Application(Application):
    name, title, measure = "domain_adaptation", "Domain adaptation", "accuracy"
    experiment, model, report = "_experiment:AdaptationExperiment", "_model:AdaptationModel", "_report:AdaptationReport"
    recipe, reading_options, splitting_options = TABLE, (*TABLE_OPTIONS, "source"), ("target_labels", "trials")

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        return read_domains(Path(settings.options["source"]), settings.data_path, table_reader(settings), sources)

    def choose_recipe(self, settings: Settings) -> Recipe:
        if holds_images(settings.data_path, Sources()):
            return choose_image_recipe(settings.features, settings.backbone)
        return super().choose_recipe(settings)

    def split(self, settings: Settings, dataset: Dataset) -> "Split":
        from pipelines.domain_adaptation._trials import split_target

        return split_target(dataset, settings)

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        aligned = dataset.about["aligned"]
        # Where the features agree, the transform has the identity to stay near.
        transform = _TRANSFORM | {"loss_weight": [10.0, 100.0] if aligned else 1000.0}
        learned = {_ASYMMETRIC: transform} | ({"ITML": {"scale": "uniform", "gamma": 0.1}} if aligned else {})
        unlearned = [
            Candidate(name, "baseline")
            for name in ("Pooled", "Target only", "Source only")
            if aligned or "Target" in name
        ]

        def suits(method: Any) -> bool:
            return hasattr(method, "get_bilinear_matrix") or (aligned and has_embedding(method))

        found = list_candidates(settings, learned, unlearned, suits=suits)
        kernels = [one for one in found if one.method == _ASYMMETRIC and "kernel" in one.params]
        if len({one.params["kernel"] for one in kernels}) > 1:  # each kernel's own best, beside the choice among them
            found += [Candidate(f"{one.method} ({one.params['kernel']})", "reference", one.params) for one in kernels]
        return found


class DomainAdaptation(TableTask):
    """An asymmetric transform, linear and kernel, against either domain alone, both pooled, and a symmetric metric."""

    application = _Application()

    data = None  # type: ignore[assignment]
    source = Flag("The domain with many labels: a table, or a folder of images by class. Default: the bundled sample.")
    target = Flag(
        "The domain to label, likewise. Rows with an empty label, and images outside a class, are unlabelled."
    )
    target_labels = Flag("Train on this many target labels a class, and test on the rest. Default: folds of them all.")
    trials = Flag("How often --target-labels draws anew.", "10")

    def data_path(self) -> str:
        if bool(self.source) != bool(self.target):
            raise InputError("--source and --target go together: give both, or neither for the bundled sample.")
        return parse_path(self.target) or str(self.application.sample / "target.csv.gz")

    def options(self) -> dict[str, Any]:
        count = self.target_labels or ("" if self.target else _SAMPLE_LABELS)
        return super().options() | {
            "source": parse_path(self.source) or str(self.application.sample / "source.csv.gz"),
            "target_labels": parse_whole("--target-labels", count, 1) if count else None,
            "trials": parse_whole("--trials", self.trials, 1, 1000),
        }


serve_luigi_command(DomainAdaptation)

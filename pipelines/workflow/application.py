"""What the workflow asks of an application, and how it finds one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.io.keys import cache_folder
from pipelines.io.sources import Sources
from pipelines.media.extraction import Recipe
from pipelines.model.folder import MANIFEST, read_model
from pipelines.study.candidates import Candidate
from pipelines.study.model import Model
from pipelines.study.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from pipelines.study.splits import Split

APPLICATIONS = (
    "photo_tagging",
    "face_verification",
    "text_retrieval",
    "music_similarity",
    "activity_recognition",
    "microarray_classification",
    "program_debugging",
    "kernel_regression",
    "ranking",
    "domain_adaptation",
    "image_retrieval",
    "pose_estimation",
    "clustering",
)


class Application(ABC):
    """Whatever is heavy is imported when it is needed, so that a run with nothing to do ends at once."""

    name: ClassVar[str]
    title: ClassVar[str]
    measure: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    # Its subclasses of Experiment, Model and ReportSections, as "module:class" within its package.
    experiment: ClassVar[str]
    model: ClassVar[str]
    report: ClassVar[str]
    recipe: ClassVar[Recipe]  # for an application with one way of describing its items
    reading_options: ClassVar[tuple[str, ...]] = ()  # the options that change what `read` returns
    splitting_options: ClassVar[tuple[str, ...]] = ()
    exports: ClassVar[tuple[str, ...]] = ()  # the flags of Predict that `export` serves

    @property
    def sample(self) -> Path:
        """The bundled sample: inside the package when installed, under data/ in a checkout."""
        package = Path(__file__).parents[1]
        installed = package / "_samples"
        return (installed if installed.is_dir() else package.parent / "data" / "samples") / self.name

    @property
    def purpose(self) -> str:
        """One sentence for the head of its report: its package's docstring."""
        return import_module(f"pipelines.{self.name}").__doc__ or ""

    def part(self, name: str) -> Any:
        return resolve_name(f"pipelines.{self.name}.{name}")

    @abstractmethod
    def read(self, settings: Settings, sources: Sources) -> Dataset: ...

    @abstractmethod
    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]: ...

    def choose_recipe(self, settings: Settings) -> Recipe:
        if settings.features == "pretrained" or settings.backbone:
            raise InputError(f"{self.name} has no pretrained features. Give a model's vectors with --embeddings.")
        return self.recipe

    def split(self, settings: Settings, dataset: Dataset) -> "Split":
        from pipelines.study.splits import make_split

        classes = all(isinstance(item.label, str) for item in dataset.items)
        return make_split(dataset, settings, stratified=classes, repeats=settings.options.get("repeats", 1))

    def sweep(self, settings: Settings) -> tuple[str, Sequence[float]] | None:
        """An option, and the values at which to repeat the evaluation for a curve."""
        return None

    def export(self, table: "pd.DataFrame", items: Sequence[Item], flags: Mapping[str, str]) -> list[str]:
        """Write predictions in the application's own formats. Return lines for the terminal."""
        return []


def root_task_type(name: str) -> Any:
    """The application's root task, whose name is the module's in CamelCase."""
    if name not in APPLICATIONS:
        raise InputError(f"There is no application {name!r}. Choose from {', '.join(APPLICATIONS)}.")
    return getattr(import_module(f"pipelines.{name}"), name.title().replace("_", ""))


def find_application(name: str) -> Application:
    return root_task_type(name).application


def load_model(folder: Path, cache_dir: str | Path | None, backbone: str | None) -> Model:
    """Open a model folder, or the --out folder that holds one."""
    inner = folder / "model"
    holds_one = inner.is_dir() and not inner.is_symlink() and not (folder / MANIFEST).exists()
    manifest, parts = read_model(inner if holds_one else folder)
    if manifest["application"] not in APPLICATIONS:
        raise InputError(f"{folder} is a model of {manifest['application']!r}, which this release does not have.")
    application = find_application(manifest["application"])
    kind = application.part(application.model)
    try:
        model = kind._restore(manifest, parts)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # whoever altered it may have renewed the checksums, so it can fail in any way
        raise InputError(f"{folder} does not hold a valid model ({error!r:.300}).") from None
    model._cache = cache_folder(cache_dir)
    if backbone:
        if "backbone" not in model.features:
            raise InputError(f"The model in {folder} uses no backbone, so --backbone has no use.")
        model.features = {**model.features, "backbone": backbone}
    return model

"""What the workflow asks of an application, and how it finds one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pipelines._errors import InputError
from pipelines.features.extractor import Extractor, Recipe
from pipelines.readers.dataset import Dataset, Item
from pipelines.readers.sources import Sources
from pipelines.reporting.parts import Section
from pipelines.storage.keys import cache_folder
from pipelines.storage.model_folder import read_model
from pipelines.study.candidates import Candidate
from pipelines.study.experiment import Experiment
from pipelines.study.model import Model
from pipelines.study.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from pipelines.study.evaluation import Evaluation

APPLICATIONS = ("photo_tagging",)


class Application(ABC):
    """Methods import what is heavy when they are called, so that a run with nothing to do ends at once."""

    name: ClassVar[str]
    title: ClassVar[str]
    measure: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    reading_options: ClassVar[tuple[str, ...]] = ()  # the options that change what `read` returns
    exports: ClassVar[tuple[str, ...]] = ()  # the flags of Predict that `export` serves

    @property
    def sample(self) -> Path:
        """The bundled sample: inside the package when installed, under data/ in a checkout."""
        package = Path(__file__).parents[1]
        installed = package / "_samples"
        return (installed if installed.is_dir() else package.parent / "data" / "samples") / self.name

    @abstractmethod
    def read(self, settings: Settings, sources: Sources) -> Dataset: ...

    @abstractmethod
    def choose_recipe(self, settings: Settings) -> Recipe: ...

    @abstractmethod
    def build_extractor(self, recipe: Recipe) -> Extractor: ...

    @abstractmethod
    def candidates(self, settings: Settings) -> list[Candidate]: ...

    @abstractmethod
    def experiment_type(self) -> type[Experiment]: ...

    @abstractmethod
    def model_type(self) -> type[Model]: ...

    @abstractmethod
    def sections(
        self, experiment: Any, evaluation: "Evaluation", preview: Callable[[Item], bytes]
    ) -> list[Section]: ...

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
    manifest, parts = read_model(folder / "model" if (folder / "model").is_dir() else folder)
    try:
        model = find_application(manifest["application"]).model_type()._restore(manifest, parts)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{folder} does not hold a valid model ({error!r}).") from None
    model._cache = cache_folder(cache_dir)
    if backbone:
        if "backbone" not in model.features:
            raise InputError(f"The model in {folder} uses no backbone, so --backbone has no use.")
        model.features = {**model.features, "backbone": backbone}
    return model

"""The applications by name, and opening a model of any of them."""

import os
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from pipelines._errors import InputError
from pipelines._progress import Track, show_progress
from pipelines.datasets.counts import Vocabulary
from pipelines.io.keys import cache_folder
from pipelines.io.sources import Sources
from pipelines.model.folder import MANIFEST, read_model, while_unchanged
from pipelines.model.item_reader import ItemKind, ItemReader
from pipelines.model.library import library_of, with_absolute_paths
from pipelines.model.model import Model
from pipelines.model.stored import Contents, Description, from_files
from pipelines.reporting.application import Application
from pipelines.training.scoring import judge_models

# Each is a module of `pipelines`, which declares itself when it is imported.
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
    "table_classification",
    "text_classification",
)


_declared: dict[str, Application] = {}


def declare(application: Application) -> None:
    _declared[application.name] = application


def find_application(name: str) -> Application:
    if name in APPLICATIONS and name not in _declared:
        import_module(f"pipelines.{name}")
    if name not in _declared:
        raise InputError(f"There is no application {name!r}. Choose from {', '.join(APPLICATIONS)}.")
    return _declared[name]


def load_model(folder: Path, cache_dir: str | None, backbone: str | None, track: Track = show_progress) -> Model:
    """Open a model folder, or the --out folder that holds one."""
    description, contents, library = while_unchanged(_model_folder(folder), _read)
    application = find_application(description.application).for_labels(contents.schema.label_kind)
    if backbone and "backbone" not in description.features:
        raise InputError(f"The model in {folder} uses no backbone, so --backbone has no use.")
    reader = ItemReader(
        application=application.name,
        kind=ItemKind(medium=application.medium, labels=application.labels),
        recipe=description.features | ({"backbone": backbone} if backbone else {}),
        n_features=description.n_features,
        schema=contents.schema,
        vocabulary=Vocabulary(contents.vocabulary),
        cache=cache_folder(cache_dir),
        track=track,
        tuned_weights=description.tuned_weights,
    )
    return Model(description, contents, reader, partial(judge_models, application.problem, application.name), library)


def gallery_size(folder: Path) -> int:
    return len(set(_read(folder)[1].predictor.gallery.ids))


def watch_model(folder: Path, sources: Sources) -> None:
    sources.watch(_model_folder(folder) / MANIFEST)


def _model_folder(folder: Path) -> Path:
    inner = folder / "model"
    holds_one = inner.is_dir() and not inner.is_symlink() and not (folder / MANIFEST).exists()
    return inner if holds_one else folder


def _read(folder: Path) -> tuple[Description, Contents, Path | None]:
    """Return also the folder of the gallery's files, if it has any."""
    manifest, parts = read_model(folder)
    if manifest["application"] not in (*APPLICATIONS, *_declared):
        raise InputError(f"{folder} is a model of {manifest['application']!r}, which this release does not have.")
    find_application(manifest["application"])  # its module names the predictor
    try:
        description, contents = from_files(manifest, parts)
        if "library" not in manifest:
            return description, contents, library_of(contents.predictor.gallery)
        library = Path(os.path.normpath(folder.resolve() / manifest["library"]))
        return description, replace(contents, predictor=with_absolute_paths(contents.predictor, library)), library
    except (InputError, MemoryError):
        raise
    except Exception as error:  # whoever altered it may have renewed the checksums, so it can fail in any way
        raise InputError(f"{folder} does not hold a valid model ({error!r:.300}).") from None

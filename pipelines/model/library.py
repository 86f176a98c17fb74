"""Where the files of a model's gallery lie. A stored model knows them only by relative paths."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from pipelines.model.gallery import Gallery, text_array
from pipelines.model.predictor import Predictor

_FILES_LOOKED_FOR = 20


def with_relative_paths(predictor: Predictor, library: Path) -> Predictor:
    return _with_paths(predictor, lambda path: relative_path(Path(path), library))


def with_absolute_paths(predictor: Predictor, library: Path) -> Predictor:
    return _with_paths(predictor, lambda path: os.path.normpath(library / path))


def relative_path(path: Path, start: Path) -> str:
    """Return the path with forward slashes. On Windows a path on another drive has to stay absolute."""
    return Path(os.path.relpath(path, start) if path.anchor == start.anchor else path).as_posix()


def library_of(gallery: Gallery) -> Path | None:
    """Return the folder from which the gallery's ids lead to its files, if it holds absolute paths."""
    if gallery.paths is None or not Path(gallery.paths[0]).is_absolute():
        return None
    folders = Path(gallery.paths[0]).parents
    return folders[min(len(Path(gallery.ids[0]).parts), len(folders)) - 1]


def find_library(predictor: Predictor, library: Path, clues: Iterable[Path]) -> Path:
    """Return `library` if the gallery's files are still there, and else the folder above a clue that has them."""
    paths = predictor.gallery.paths
    assert paths is not None
    some = [relative_path(Path(path), library) for path in paths[:: len(paths) // _FILES_LOOKED_FOR + 1]]
    above = dict.fromkeys(folder for clue in clues for folder in (clue, *clue.parents))
    for folder in (library, *(place for parent in above for place in (parent, parent / library.name))):
        if 2 * sum(os.path.isfile(folder / path) for path in some) >= len(some):  # noqa: PTH113  (Path's may raise)
            return folder
    return library


def _with_paths(predictor: Predictor, change: Callable[[str], str]) -> Predictor:
    gallery = predictor.gallery
    if gallery.paths is None:
        return predictor
    return replace(
        predictor, gallery=replace(gallery, paths=text_array([one and change(one) for one in gallery.paths]))
    )

"""The files beside a photo that hold its tags."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pipelines.io.sources import Sources
from pipelines.media.images.decoding import IMAGE_SUFFIXES
from pipelines.media.images.keywords import embedded_keywords
from pipelines.media.images.xmp import Keywords, xmp_keywords

SIDECAR_SUFFIXES = frozenset({".txt", ".xmp"})


class Sidecars:
    def __init__(self, files: Iterable[Path], sources: Sources) -> None:
        files = list(files)
        self._sources = sources
        self._paths = {str(path).casefold(): path for path in files if path.suffix.lower() in SIDECAR_SUFFIXES}
        self._shots = Counter(_shot(path) for path in files if path.suffix.lower() in IMAGE_SUFFIXES)

    def beside(self, photo: Path, suffix: str) -> Path | None:
        """photo.jpg.xmp, or else photo.xmp."""
        return self._paths.get(f"{photo}{suffix}".casefold()) or self._paths.get(_shot(photo) + suffix)

    def to_write(self, photo: Path) -> Path:
        """The photo's own XMP sidecar, which may not exist yet. photo.xmp is not its own beside a raw file."""
        found, long = self.beside(photo, ".xmp"), photo.with_name(photo.name + ".xmp")
        is_own = found and (found.name.casefold() == long.name.casefold() or self._shots[_shot(photo)] == 1)
        return found if found and is_own else long

    def keywords(self, photo: Path) -> Keywords:
        """Those of its XMP sidecar. They may be none because all were rejected."""
        path = self.beside(photo, ".xmp")
        return xmp_keywords(self._sources.use(path).read_bytes()) if path else Keywords()

    def keywords_here_or_within(self, photo: Path) -> Keywords:
        found = self.keywords(photo)
        return found if found.tags or found.accepted is not None else embedded_keywords(photo)


def _shot(path: Path) -> str:
    return str(path.with_suffix("")).casefold()

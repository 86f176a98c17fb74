"""Names for cached work that change whenever the work would."""

import hashlib
import json
from functools import cache
from pathlib import Path

import platformdirs


def content_key(*parts: object) -> str:
    """Hash JSON data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@cache
def code_version() -> str:
    """Hash both packages' source, so that an upgrade never serves an older release's results."""
    root = Path(__file__).parents[2]
    files = [path for package in ("mlcore", "pipelines") for path in sorted((root / package).rglob("*.*"))]
    return content_key([file_digest(path) for path in files if path.suffix in (".py", ".pyi", ".html", ".css")])


def cache_folder(chosen: str | Path | None) -> Path:
    """Return the folder that the user named, else the platform's cache folder."""
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_cache_path("mlcore-pipelines")


def names_path(cache: Path, data: Path) -> Path:
    """Return where the cache remembers which content each of the data's names stood for."""
    return cache / "names" / f"{content_key(str(data.resolve()))}.safetensors"

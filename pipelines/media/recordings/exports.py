"""A phone app's export: a folder that is one recording, with a table for each sensor."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pipelines.datasets.dataset import Item
from pipelines.encoders.sensors.channels import SENSORS, sensor_named
from pipelines.io.keys import content_key
from pipelines.io.sheets.files import TABLE_SUFFIXES
from pipelines.io.sources import Sources
from pipelines.io.text import printable, suffix_of

_METADATA = ("metadata", "meta")  # Sensor Logger's file, and phyphox's folder


def sensor_tables(folder: Path) -> dict[str, Path]:
    """Return an export's table for each sensor, in the order of SENSORS. Any other folder has none."""
    paths = sorted(folder.iterdir())
    # A single letter may name a sensor in a column, but a.csv is no accelerometer's.
    tables = [path for path in paths if suffix_of(path) in TABLE_SUFFIXES and len(_stem(path)) > 1]
    found = {sensor_named(_stem(path)): path for path in tables if path.is_file() and path.stat().st_size}
    by_sensor = {sensor: found[sensor] for sensor in SENSORS if sensor in found}
    return by_sensor if len(by_sensor) > 1 or any(_stem(path) in _METADATA for path in paths) else {}


def join_exports(items: Sequence[Item], root: Path, sources: Sources) -> list[Item]:
    """Make one item of those that name an export, or files in it, with the same label and segment."""
    exports = _exports_of(Path(item.path) for item in items)
    joined, seen = [], set()
    for item in items:
        folder = exports.get(Path(item.path))
        if folder is None or item.fault:
            joined.append(item)
            continue
        key = (folder, item.label, str(item.content))
        if key not in seen:
            seen.add(key)
            name = folder.relative_to(root).as_posix() if root in folder.parents else folder.name
            segment = f"#{item.content[0]:.15g}" if item.content else ""
            digest = content_key({sensor: sources.digest(path) for sensor, path in sensor_tables(folder).items()})
            joined.append(replace(item, id=printable(name) + segment, path=str(folder), digest=digest))
    return joined


def _exports_of(paths: Iterable[Path]) -> dict[Path, Path]:
    """Return the export that each path is or lies in, if any."""
    by_folder = defaultdict(list)
    for path in paths:
        folder = path if path.is_dir() else path.parent
        by_folder[folder.parent if folder.name.lower() in _METADATA else folder].append(path)
    exports = [folder for folder in by_folder if folder.is_dir() and sensor_tables(folder)]
    return {path: folder for folder in exports for path in by_folder[folder]}


def _stem(path: Path) -> str:
    return path.name.partition(".")[0].lower()

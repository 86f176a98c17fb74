"""Lists that name two photos a row."""

from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.files import find_media_list, located
from pipelines.io.images import IMAGE_SUFFIXES
from pipelines.io.locator import Locator
from pipelines.io.sources import Sources

LEFT_COLUMNS = ("left", "image1", "file1", "first")
RIGHT_COLUMNS = ("right", "image2", "file2", "second")


class NamedFaces:
    """Gives each photo that a list of pairs names one item."""

    def __init__(self, root: Path, sources: Sources) -> None:
        self._root = root
        self._sources = sources
        self._ids: dict[str, str] = {}
        self.items: dict[str, Item] = {}

    def add(self, name: str, locator: Locator, person: str | None = None) -> str:
        if name not in self._ids:
            item = located(Item("", person), name, locator, self._root, self._sources)
            self._ids[name] = self.items.setdefault(item.id, item).id
        return self._ids[name]


def list_faces(path: Path, sources: Sources) -> Dataset | None:
    """Return the faces of a list of pairs, or None if `path` is no such list.

    Its `comparisons` each hold the pair's id, the photos' names as the list has them, and the photos' ids.
    """
    listings = [] if path.is_dir() else find_media_list(path, LEFT_COLUMNS, RIGHT_COLUMNS, sources)
    if not listings:
        return None
    listing = listings[0]
    if listing.find(RIGHT_COLUMNS) is None or not listing.rows:
        raise InputError(f"{path} needs rows under the columns left and right. {listing.describe_columns()}")
    faces = NamedFaces(path.parent, sources)
    locator = Locator(path.parent, sources.files_in(path.parent, IMAGE_SUFFIXES))
    pairs = []
    for number, row in enumerate(listing.rows):
        names = [row.text(listing.find(LEFT_COLUMNS)), row.text(listing.find(RIGHT_COLUMNS))]
        ids = [faces.add(name, locator) for name in names]
        pairs.append((row.text(listing.find(["id"])) or str(number), names, ids))
    return Dataset(list(faces.items.values()), extras={"comparisons": pairs})

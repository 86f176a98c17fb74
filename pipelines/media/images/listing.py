"""Finding the images that a folder holds, or that a list names."""

from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset, Item, file_item
from pipelines.datasets.files import catalogue_of_folders, catalogue_of_list, find_file_list
from pipelines.datasets.reading import Reading
from pipelines.io.images import IMAGE_SUFFIXES, NO_IMAGES
from pipelines.io.listings import LISTING_SUFFIXES, read_listing
from pipelines.io.locator import Locator
from pipelines.io.sources import Sources

_FILE_COLUMNS = ("image", "file", "filename", "path", "filepath", "imagepath", "photo", "picture", "img")
IMAGE_COLUMNS = (*_FILE_COLUMNS, "sourcefile", "item", "imageid", "name", "id")


def open_images(data: Path, reading: Reading) -> Catalogue:
    """List the images that a list names, and then the folder's others. Without a list, their folders count."""
    root, sources = data if data.is_dir() else data.parent, reading.sources
    images = sources.files_in(root, IMAGE_SUFFIXES)
    if sheet := find_file_list(data, IMAGE_COLUMNS, reading):
        catalogue = catalogue_of_list(data, sheet, IMAGE_COLUMNS, images, reading)
        listed = {item.path for item in catalogue.items}
        catalogue.items.extend(
            file_item(path, root, sources) for path in images if root == data and str(path) not in listed
        )
        return catalogue
    if not (data.is_dir() and images):
        raise InputError(f"{data} has no images. Give a folder of them, or a list with a column named image.")
    return catalogue_of_folders(images, data, reading)


def list_photos(data: Path, sources: Sources) -> Dataset:
    """List the photos to answer for: a folder, one file, or a list of paths relative to the list."""
    if data.is_dir():
        items = [file_item(path, data, sources) for path in sources.files_in(data, IMAGE_SUFFIXES)]
    elif sources.use(data).suffix.lower() not in LISTING_SUFFIXES | {".txt"}:
        items = [file_item(data, data.parent, sources)]
    else:
        listing = read_listing(data, IMAGE_COLUMNS, sources)
        locator = Locator(data.parent, sources.files_in(data.parent, IMAGE_SUFFIXES))
        items = []
        for name in dict.fromkeys(row.text(listing.find(IMAGE_COLUMNS) or 0) for row in listing.rows):
            path = locator.best_path(name)
            if not sources.excludes(path, data.parent):
                items.append(Item(name, path=str(path), digest=sources.digest(path)))
    if not items:
        raise InputError(f"{data} {NO_IMAGES}")
    return Dataset(items)

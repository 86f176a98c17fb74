"""Images with one class each: a folder a class, or a list with a column of files and one of labels."""

from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, file_item
from pipelines.datasets.dependence import group_numbered_files
from pipelines.datasets.listed import RecordFlags, find_media_list, located, make_ids_distinct
from pipelines.io.locator import Locator
from pipelines.io.sources import Sources
from pipelines.media.images.decoding import IMAGE_SUFFIXES
from pipelines.media.images.tag_lists import IMAGE_COLUMNS

_LABELS = ("label", "class", "category", "target")
_GROUPS = ("group", "artist", "photographer", "uploader", "object")


def read_classed_images(data: Path, flags: RecordFlags, sources: Sources) -> Dataset:
    root = data if data.is_dir() else data.parent
    images = sources.files_in(root, IMAGE_SUFFIXES)
    grouped_by = flags.group_column
    listings = find_media_list(data, IMAGE_COLUMNS, (*_LABELS, flags.label_column or "label"), sources)
    if listings:
        locator = Locator(root, images)
        grouped_by = grouped_by or listings[0].name_of(_GROUPS)
        items = []
        for listing in listings:
            listed = replace(flags, group_column=grouped_by).listed_items(listing, IMAGE_COLUMNS, _LABELS)
            items += [located(item, item.id, locator, root, sources) for item in listed]
        make_ids_distinct(items, data)
        listed_paths = {item.path for item in items}
        unlisted = [path for path in images if root == data and str(path) not in listed_paths]
        items += [file_item(path, root, sources) for path in unlisted]
    elif data.is_dir() and images:
        items = [replace(item, digest=sources.digest(Path(item.path))) for item in flags.filed_items(images, data)]
    else:
        raise InputError(
            f"{data} has no images. Give a folder for each class, or a list with the columns image and label."
        )
    dataset = Dataset(items)
    flags.keep_apart(dataset, listings, grouped_by)
    if not (dataset.grouped_by or dataset.time_memory or any(item.split for item in items)):
        group_numbered_files(dataset)
    return dataset

"""A photo library, whose faces are to be found and grouped, as against photos that are sorted by person."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pipelines._errors import UnreadableItem
from pipelines.datasets.dataset import FACES, Dataset, Item
from pipelines.datasets.reading import Reading
from pipelines.io.images import IMAGE_SUFFIXES, quiet_decoders, read_image
from pipelines.labels.corrections import find_decisions
from pipelines.labels.faces import PhotoNotes, is_name
from pipelines.labels.photos.sidecars import SIDECAR_SUFFIXES, Sidecars

FEWEST_PEOPLE = 6  # with two photos each, so that training, validation and test each get two

_OF_A_TIME_OR_A_CAMERA = re.compile(
    r"(?<![\da-z])(19|20)\d\d(?![\da-z])|^(19|20)\d{6}\b|dcim|^\d{3}[a-z_]{5}$|camera|screenshots"
)
_PHOTOS_LOOKED_AT = 24
_FEWEST_PORTRAITS = 0.6  # the share of those that show one face, where the photos are sorted by person


def is_sorted_by_person(items: Sequence[Item], faces: str) -> bool:
    """Return True if the folders are enough people to verify on. An item's label is the name of its folder."""
    in_folders = [item for item in items if item.label]
    folders = {item.id.rpartition("/")[0] for item in in_folders}
    n_repeated = sum(count > 1 for count in Counter(item.label for item in in_folders).values())
    n_dated = sum(any(map(_is_of_a_time, folder.split("/"))) for folder in folders)
    if n_repeated < FEWEST_PEOPLE or 2 * len(in_folders) < len(items) or 2 * n_dated >= len(folders):
        return False
    looked_at = in_folders[:: len(in_folders) // _PHOTOS_LOOKED_AT + 1]
    with quiet_decoders():
        return sum(_is_portrait(item, faces) for item in looked_at) >= _FEWEST_PORTRAITS * len(looked_at)


def read_notes(items: Sequence[Item], data: Path, reading: Reading) -> None:
    """Put what each photo's files say of its faces into its `content`."""
    sidecars = Sidecars(reading.sources.files_in(data, IMAGE_SUFFIXES | SIDECAR_SUFFIXES), reading.sources)
    with quiet_decoders():
        for item in items:
            try:
                notes = PhotoNotes.read(Path(item.path), sidecars)
            except UnreadableItem as reason:
                item.fault = item.fault or str(reason)
                continue
            may_be_a_person = is_name(item.label or "") and not _is_of_a_time(item.label)
            item.content = notes._replace(folder=item.label if may_be_a_person else "")


def as_library(dataset: Dataset, reading: Reading) -> Dataset:
    notes = {item.id: item.content for item in dataset.items if item.content}
    for item in dataset.items:
        item.label, item.group, item.split = None, "", ""
    decisions = [one for one in find_decisions(dataset, reading, FACES) if one.item in notes]
    return replace(
        dataset,
        decides=FACES,
        decisions=[one for one in decisions if not notes[one.item].is_overruled(one)],
        schema=replace(dataset.schema, label_kind=FACES),
        recipe={"every_face": True},
        unlearnable="It is a library.",
    ).without_faults()


def _is_of_a_time(folder: str) -> bool:
    return bool(_OF_A_TIME_OR_A_CAMERA.search(folder.casefold()))


def _is_portrait(item: Item, faces: str) -> bool:
    """Return True if one face stands out. A photo that cannot be read says nothing against its folder."""
    from pipelines.encoders.faces.cascades import CascadeFinder
    from pipelines.encoders.faces.finding import is_crop

    with suppress(UnreadableItem):
        picture = read_image(Path(item.path))
        if not is_crop(picture, faces):
            sides = [found.size[0] for found in CascadeFinder().detect(picture)]
            return len(sides) == 1 or (len(sides) > 1 and sides[1] < 0.75 * sides[0])
    return True

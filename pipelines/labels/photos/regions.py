"""Face regions in XMP, by the Metadata Working Group's guidelines.

A region gives its centre and size as shares of the picture as it is stored, before EXIF's orientation is applied.
"""

import copy
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from lxml import etree
from PIL import ExifTags

from pipelines._errors import UnreadableItem
from pipelines.io.images import explain_failure, open_image
from pipelines.labels.decisions import plain_label
from pipelines.labels.photos.xmp import RDF, Field, Packet, add_child

_NAMESPACES = {
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
}
_MWG, _AREA, _DIMENSIONS = (f"{{{namespace}}}" for namespace in _NAMESPACES.values())
REGIONS = Field("mwg-rs", _NAMESPACES["mwg-rs"], "Regions")

# By EXIF's orientation, from the stored picture to the upright one: whether to mirror x, to mirror y, and then to swap.
_TURNS = {
    2: (True, False, False),
    3: (True, True, False),
    4: (False, True, False),
    5: (False, False, True),
    6: (False, True, True),
    7: (True, True, True),
    8: (True, False, True),
}


class Area(NamedTuple):
    """A box's centre and size, as shares of the picture."""

    x: float
    y: float
    w: float
    h: float

    def holds(self, x: float, y: float) -> bool:
        return abs(x - self.x) <= self.w / 2 and abs(y - self.y) <= self.h / 2

    def is_same_face(self, other: "Area") -> bool:
        """Detectors frame a face differently, but each box holds the other's centre."""
        return self.holds(other.x, other.y) and other.holds(self.x, self.y)


class Frame(NamedTuple):
    """A picture's size as it is stored, and its orientation."""

    width: int
    height: int
    orientation: int = 1

    @classmethod
    def of(cls, path: Path) -> Self:
        try:
            with open_image(path) as image:
                # HEIF's decoder has turned the picture already, and Pillow gives a TIFF its upright size.
                turned = image.info.get("original_orientation")
                orientation = turned or image.getexif().get(ExifTags.Base.Orientation)
                frame = cls(*image.size, orientation if orientation in _TURNS else 1)
                return cls(*frame.upright_size, frame.orientation) if turned or image.format == "TIFF" else frame
        except UnreadableItem:
            raise
        except Exception as error:  # decoders raise nearly anything on damaged bytes
            raise UnreadableItem(explain_failure(path, error)) from error

    @property
    def upright_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self._turn[2] else (self.width, self.height)

    def upright(self, stored: Area) -> Area:
        return self._swapped(self._mirrored(stored))

    def stored(self, upright: Area) -> Area:
        return self._mirrored(self._swapped(upright))

    def _mirrored(self, area: Area) -> Area:
        return area._replace(x=1 - area.x if self._turn[0] else area.x, y=1 - area.y if self._turn[1] else area.y)

    def _swapped(self, area: Area) -> Area:
        return Area(area.y, area.x, area.h, area.w) if self._turn[2] else area

    @property
    def _turn(self) -> tuple[bool, bool, bool]:
        return _TURNS.get(self.orientation, (False, False, False))


class Region(NamedTuple):
    name: str
    area: Area
    element: etree._Element

    def rename(self, name: str) -> None:
        """With no name, the region stays as an unnamed face."""
        self.element.attrib.pop(f"{_MWG}Name", None)
        for earlier in self.element.findall(f"{_MWG}Name"):
            self.element.remove(earlier)
        if name:
            add_child(self.element, f"{_MWG}Name").text = name


def face_regions(packet: Packet) -> list[Region]:
    return [region for element in packet.elements(REGIONS) for region in _faces_in(element)]


def take_regions(packet: Packet, source: Packet) -> None:
    """Give a sidecar that has none the photo's own regions, which it would otherwise hide."""
    if not packet.has(REGIONS):
        for element in source.elements(REGIONS)[:1]:
            placeholder = packet.element_to_write(REGIONS)
            placeholder.getparent().replace(placeholder, copy.deepcopy(element))


def add_region(packet: Packet, name: str, stored: Area, frame: Frame) -> None:
    regions = packet.element_to_write(REGIONS)
    if not len(regions):
        regions.set(f"{RDF}parseType", "Resource")
    regions = _fields_of(regions)
    if regions.find(f"{_MWG}AppliedToDimensions") is None:
        size = {"w": frame.width, "h": frame.height, "unit": "pixel"}
        _add_structure(regions, "AppliedToDimensions", "stDim", size)
    bag = regions.find(f"{_MWG}RegionList/*")
    if bag is None:
        listed = regions.find(f"{_MWG}RegionList")
        bag = add_child(add_child(regions, f"{_MWG}RegionList") if listed is None else listed, f"{RDF}Bag")
    entry = add_child(bag, f"{RDF}li")
    entry.set(f"{RDF}parseType", "Resource")
    add_child(entry, f"{_MWG}Name").text = name
    add_child(entry, f"{_MWG}Type").text = "Face"
    shares = {part: f"{share:.5f}" for part, share in stored._asdict().items()}
    _add_structure(entry, "Area", "stArea", shares | {"unit": "normalized"})


def _faces_in(regions: etree._Element) -> Iterator[Region]:
    for entry in map(_fields_of, _fields_of(regions).findall(f"{_MWG}RegionList/*/{RDF}li")):
        place = entry.find(f"{_MWG}Area")
        if place is None or _value(entry, f"{_MWG}Type") not in ("Face", ""):
            continue
        try:
            area = Area(*(float(_value(_fields_of(place), _AREA + part).replace(",", ".")) for part in Area._fields))
        except ValueError:  # a point or a circle
            continue
        if all(map(math.isfinite, area)):
            yield Region(plain_label(_value(entry, f"{_MWG}Name")), area, entry)


def _fields_of(structure: etree._Element) -> etree._Element:
    """A structure's fields are its own attributes and children, or those of a description inside it."""
    description = structure.find(f"{RDF}Description")
    return structure if description is None else description


def _value(structure: etree._Element, name: str) -> str:
    return (structure.get(name) or structure.findtext(name) or "").strip()


def _add_structure(parent: etree._Element, name: str, prefix: str, values: dict[str, object]) -> None:
    structure = add_child(parent, _MWG + name, {prefix: _NAMESPACES[prefix]})
    for field, value in values.items():
        structure.set(f"{{{_NAMESPACES[prefix]}}}{field}", str(value))

"""Putting tags into an XMP packet, and taking them out of every field in which a photo manager keeps them."""

import re
from collections.abc import Sequence

from lxml import etree

from pipelines.labels.photos.xmp import Field, Packet
from pipelines.labels.photos.xmp_reading import ACCEPTED, DIGIKAM, FLAT, GUESSED, GUESSES, LIGHTROOM, KeywordLists
from pipelines.labels.tag_names import LEVELS, keys_of, leaf_of, levels_of, path_of, tag_key

_ACDSEE = "http://ns.acdsee.com/iptc/1.0/"
_PDF_KEYWORDS = Field("pdf", "http://ns.adobe.com/pdf/1.3/", "Keywords")
_ACDSEE_CATEGORIES = Field("acdsee", _ACDSEE, "categories")
_FLAT_LISTS = (FLAT, LIGHTROOM._replace(name="weightedFlatSubject"), Field("acdsee", _ACDSEE, "keywords"))
_SLASHED_LISTS = (DIGIKAM, Field("microsoft", "http://ns.microsoft.com/photo/1.0/", "LastKeywordXMP"))
_BARRED_LISTS = (
    LIGHTROOM,
    Field("mediapro", "http://ns.iview-multimedia.com/mediapro/1.0/", "CatalogSets"),
    Field("expressionmedia", "http://ns.microsoft.com/expressionmedia/1.0/", "CatalogSets"),
)
KEYWORD_FIELDS = (*_FLAT_LISTS, *_SLASHED_LISTS, *_BARRED_LISTS, _PDF_KEYWORDS, _ACDSEE_CATEGORIES)


def with_guesses(tags: Sequence[str]) -> bytes:
    """Return a new packet whose tags will not be taken for the owner's, whichever manager saves it again."""
    packet, paths = Packet(), [path_of([GUESSES, *levels_of(tag)]) for tag in tags]
    packet.set_entries(FLAT, paths)
    add_tags(packet, paths, (LIGHTROOM, DIGIKAM))
    return packet.to_bytes()


def add_tags(packet: Packet, tags: Sequence[str], fields: Sequence[Field] = (FLAT, LIGHTROOM, DIGIKAM)) -> None:
    """Put each tag into those of the lists that lack it."""
    lists, grown = KeywordLists(packet), {}
    for field in fields:
        entries = lists.entries(field)
        held = keys_of(lists.paths[field])
        for tag in tags:
            entry = _as_entry(tag, field)
            if tag_key(tag) not in held and not (field == FLAT and tag_key(entry) in keys_of(entries)):
                entries.append(entry)
        grown[field] = entries
    for field, entries in grown.items():
        packet.set_entries(field, entries)


def remove_tags(packet: Packet, tags: Sequence[str]) -> None:
    """Take the tags out of every field, and any guesses of them too."""
    lists, unwanted = KeywordLists(packet), keys_of(_with_their_guesses(tags))
    names = names_to_remove(lists, tags)

    kept = {}
    for field in _FLAT_LISTS:
        kept[field] = [entry for entry in lists.entries(field) if tag_key(entry) not in names]
    for field in _SLASHED_LISTS:
        kept[field] = [entry for entry in packet.entries(field) if tag_key(lists.tag_of_slashed(entry)) not in unwanted]
    for field in (*_BARRED_LISTS, GUESSED, ACCEPTED):
        entries = lists.entries(field) if field == LIGHTROOM else packet.entries(field)
        kept[field] = [entry for entry in entries if tag_key(entry) not in unwanted]
    for field, entries in kept.items():
        packet.set_entries(field, entries)

    keywords = re.split(r"\s*[,;]\s*", packet.text(_PDF_KEYWORDS))
    if not names.isdisjoint(keys_of(keywords)):
        packet.set_text(_PDF_KEYWORDS, ", ".join(word for word in keywords if tag_key(word) not in names))
    _remove_categories(packet, unwanted)


def names_to_remove(lists: KeywordLists, tags: Sequence[str]) -> set[str]:
    """Return the keys of the flat keywords that only these tags account for: their names, and their parents'."""
    unwanted = keys_of(_with_their_guesses(tags))
    held = [path for paths in lists.paths.values() for path in paths]
    leaving = [path for path in held if tag_key(path) in unwanted]
    staying = [path for path in held if tag_key(path) not in unwanted]
    names = unwanted | keys_of(name for path in leaving for name in (path.replace(LEVELS, "/"), *levels_of(path)))
    return names - keys_of(level for path in staying for level in levels_of(path))


def _with_their_guesses(tags: Sequence[str]) -> list[str]:
    return [*tags, *(path_of([GUESSES, tag]) for tag in tags)]


def _as_entry(tag: str, field: Field) -> str:
    if field == DIGIKAM:
        return "/".join(level.replace("/", LEVELS) for level in levels_of(tag))  # as Immich keeps AC/DC one name
    return leaf_of(tag) if field == FLAT else tag


def _remove_categories(packet: Packet, unwanted: set[str]) -> None:
    """ACDSee's field, which digiKam fills too, holds a tree of categories as XML text."""
    try:
        tree = etree.fromstring(packet.text(_ACDSEE_CATEGORIES).encode(), etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError:
        return
    for category in list(tree.iter("Category")):
        lineage = [category, *category.iterancestors("Category")]
        if tag_key(path_of([one.text or "" for one in reversed(lineage)])) not in unwanted:
            continue
        category.set("Assigned", "0")
        for one in lineage:
            if len(one) == 0 and one.get("Assigned") != "1" and one is not tree:
                one.getparent().remove(one)
        packet.set_text(_ACDSEE_CATEGORIES, etree.tostring(tree, encoding="unicode"))

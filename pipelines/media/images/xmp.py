"""The keywords in an XMP packet: reading them, and changing them while all else in it stays.

Photo managers keep them in three lists. dc:subject is flat. darktable and Lightroom write hierarchies into
lr:hierarchicalSubject, and digiKam into digiKam:TagsList; Immich reads these two alone. Two lists of our own say which
keywords are only a model's guesses, and which are guesses that someone has accepted.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from lxml import etree

from pipelines._errors import UnreadableItem
from pipelines.io.text import decode_leniently
from pipelines.media.images.tags import clean_tags, tag_key

Hierarchy: TypeAlias = tuple[str, ...]  # from the root to the tag
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
EMPTY_PACKET = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="">
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
""".encode()


class _List(NamedTuple):
    prefix: str
    namespace: str
    name: str
    container: str = "Bag"
    separator: str = ""  # between the levels of a hierarchy

    @property
    def tag(self) -> str:
        return f"{{{self.namespace}}}{self.name}"

    def read(self, root: etree._Element) -> list[str]:
        return clean_tags(text for element in root.iter(self.tag) for text in element.itertext(etree.Element))


_SUBJECT = _List("dc", "http://purl.org/dc/elements/1.1/", "subject")
_LIGHTROOM = _List("lr", "http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject", separator="|")
_DIGIKAM = _List("digiKam", "http://www.digikam.org/ns/1.0/", "TagsList", "Seq", "/")
_GUESSED = _List("mlcore", "urn:mlcore-pipelines:xmp:1/", "Guessed")
_ACCEPTED = _GUESSED._replace(name="Accepted")


@dataclass(frozen=True)
class Keywords:
    tags: list[str] = field(default_factory=list)  # the owner's: without guesses, and without darktable's bookkeeping
    hierarchies: Mapping[str, Hierarchy] = field(default_factory=dict)  # of the tags that have one
    accepted: list[str] | None = None  # None unless `with_decisions` has written the packet


def xmp_keywords(packet: bytes | str) -> Keywords:
    """The tags are dc:subject; failing that the leaves of Lightroom's hierarchy; failing that digiKam's whole paths."""
    text = packet if isinstance(packet, str) else decode_leniently(packet)
    return _keywords_in(_parse(re.sub(r"<\?.*?\?>", "", text, flags=re.DOTALL).encode(errors="replace")))


def with_guesses(tags: Sequence[str]) -> bytes:
    """A new packet, whose tags will not be taken for the owner's."""
    root = _parse(EMPTY_PACKET)
    for kind in (_SUBJECT, _GUESSED):
        _append(root, kind, tags)
    return _serialised(root, EMPTY_PACKET)


def with_decisions(
    packet: bytes, own: Keywords, accepted: Sequence[str], rejected: Sequence[str], known: Mapping[str, Hierarchy]
) -> bytes:
    """Put the accepted tags into all three lists, and take the rejected ones out.

    `own` is what the photo has so far, here or elsewhere, which a new list must repeat or it would hide them. `known`
    holds the hierarchies of other photos' tags.
    """
    root = _parse(packet)
    hierarchies = {tag_key(tag): levels for tag, levels in {**known, **own.hierarchies}.items()}
    owned, unwanted = _keys(own.tags), _keys(rejected)
    kept = [tag for tag in own.tags if tag_key(tag) not in unwanted]
    added = [tag for tag in accepted if tag_key(tag) not in owned]
    is_hidden = not _keywords_in(root).tags
    # darktable lists a hierarchy's upper levels among the flat keywords too.
    parents = _keys(level for levels in own.hierarchies.values() for level in levels[:-1])
    for kind in (_SUBJECT, _LIGHTROOM, _DIGIKAM):
        wanted = [*kept, *added] if is_hidden or not kind.read(root) else added
        _remove(root, kind, unwanted)
        if kind.separator:
            wanted = [tag for tag in wanted if tag in added or tag_key(tag) not in parents]
            wanted = [kind.separator.join(hierarchies.get(tag_key(tag), (tag,))) for tag in wanted]
        _append(root, kind, wanted)
    _remove(root, _GUESSED, _keys(accepted) | unwanted)
    _remove(root, _ACCEPTED, unwanted)
    _append(root, _ACCEPTED, added, even_if_empty=True)
    return _serialised(root, packet)


def guesses_in(packet: bytes) -> list[str]:
    return _GUESSED.read(_parse(packet))


def _keywords_in(root: etree._Element) -> Keywords:
    in_lightroom, in_digikam = (
        [tuple(entry.split(kind.separator)) for entry in kind.read(root)] for kind in (_LIGHTROOM, _DIGIKAM)
    )
    bookkeeping = {levels for levels in (*in_lightroom, *in_digikam) if levels[0] == "darktable" and len(levels) > 1}
    in_lightroom, in_digikam = ([one for one in own if one not in bookkeeping] for own in (in_lightroom, in_digikam))
    not_tags = {level for levels in bookkeeping for level in levels}
    not_tags -= {level for levels in (*in_lightroom, *in_digikam) for level in levels}
    flat = [tag for tag in _SUBJECT.read(root) if tag not in not_tags and not tag.startswith("darktable|")]
    tags = flat or clean_tags(levels[-1] for levels in in_lightroom) or ["/".join(levels) for levels in in_digikam]
    guessed = _keys(_GUESSED.read(root))
    nested = [levels for levels in (*in_digikam, *in_lightroom) if len(levels) > 1]
    return Keywords(
        [tag for tag in tags if tag_key(tag) not in guessed],
        {name: levels for levels in nested for name in (levels[-1], "/".join(levels)) if name in tags},
        _ACCEPTED.read(root) if root.find(f".//{_ACCEPTED.tag}") is not None else None,
    )


def _keys(tags: Iterable[str]) -> set[str]:
    return set(map(tag_key, tags))


def _parse(content: bytes) -> etree._Element:
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in content[:4]
    try:
        root = etree.fromstring(
            content if is_wide else content.strip(b"\0 \t\r\n"), etree.XMLParser(resolve_entities=False)
        )
    except etree.XMLSyntaxError as error:
        raise UnreadableItem(f"its XMP keywords are damaged ({error.msg})") from None
    if root.getroottree().docinfo.doctype:
        raise UnreadableItem("its XMP keywords are damaged (XMP has no DOCTYPE)")
    return root


def _serialised(root: etree._Element, original: bytes) -> bytes:
    return etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=b"<?xml " in original[:20]) + b"\n"


def _remove(root: etree._Element, kind: _List, keys: set[str]) -> None:
    for entry in root.findall(f".//{kind.tag}/*/{_RDF}li"):
        levels = (entry.text or "").strip().split(kind.separator or "\0")
        is_bookkeeping = levels[0] == "darktable" and len(levels) > 1
        if _keys([levels[-1], "/".join(levels)]) & keys and not is_bookkeeping:
            entry.getparent().remove(entry)


def _append(root: etree._Element, kind: _List, entries: Sequence[str], *, even_if_empty: bool = False) -> None:
    present = set(kind.read(root))
    new = [entry for entry in clean_tags(_NOT_IN_XML.sub("", entry) for entry in entries) if entry not in present]
    if new or even_if_empty:
        container = _container(root, kind)
        for entry in new:
            _child(container, f"{_RDF}li").text = entry


def _container(root: etree._Element, kind: _List) -> etree._Element:
    """The list's element of entries, which is made if need be."""
    rdf = next(root.iter(f"{_RDF}RDF"), None)
    if rdf is None:
        raise UnreadableItem("it is XML, but not XMP")
    element = rdf.find(f"*/{kind.tag}")
    if element is None:
        description = rdf.find(f"{_RDF}Description")
        if description is None:
            description = _child(rdf, f"{_RDF}Description")
            description.set(f"{_RDF}about", "")
        element = _child(description, kind.tag, {kind.prefix: kind.namespace})
    container = element.find("*")
    if container is None:  # a lone value may stand without one
        value, element.text = (element.text or "").strip(), None
        container = _child(element, f"{_RDF}{kind.container}")
        if value:
            _child(container, f"{_RDF}li").text = value
    return container


def _child(parent: etree._Element, tag: str, namespaces: Mapping[str, str] | None = None) -> etree._Element:
    """A new last child, on a line of its own."""
    indent = "\n" + " " * len(list(parent.iterancestors()))
    if len(parent):
        parent[-1].tail = indent + " "
    else:
        parent.text = indent + " "
    child = etree.SubElement(parent, tag, nsmap=namespaces)
    child.tail = indent
    return child

"""An XMP packet whose fields can be read and changed while all else in it stays."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from lxml import etree

from pipelines._errors import UnreadableItem
from pipelines.io.text import decode_leniently

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_EMPTY = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="">
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
""".encode()


class Field(NamedTuple):
    prefix: str
    namespace: str
    name: str
    container: str = "Bag"  # of its entries, if it is a list

    @property
    def spellings(self) -> tuple[str, str]:
        """Its name as lxml writes it. Some programs leave out the namespace's last slash."""
        return f"{{{self.namespace}}}{self.name}", f"{{{self.namespace.rstrip('/')}}}{self.name}"


class Packet:
    """Without `content` it is a new, empty packet."""

    def __init__(self, content: bytes = _EMPTY) -> None:
        self._root = _parse(content)
        self._has_declaration = b"<?xml " in content[:20]

    @classmethod
    def to_read(cls, *parts: bytes | str) -> Self:
        """Forgive a wrong encoding, as the packet is not written back. A large one comes in several parts."""
        texts = [part if isinstance(part, str) else decode_leniently(part) for part in parts]
        packets = [cls(re.sub(r"<\?.*?\?>", "", text, flags=re.DOTALL).encode(errors="replace")) for text in texts]
        whole, *extensions = packets or [cls()]
        for extension in extensions:
            whole._root.append(extension._root)
        return whole

    @property
    def toolkit(self) -> str:
        """The library that last wrote the packet, if it says."""
        return self._root.get("{adobe:ns:meta/}xmptk", "")

    def uses(self, namespace: str) -> bool:
        return any(namespace in description.nsmap.values() for description in self._descriptions())

    def has(self, field: Field) -> bool:
        return bool(self.elements(field) or self._attributes(field))

    def entries(self, field: Field) -> list[str]:
        """Return a list's entries. A lone value, which may be an attribute, is one entry."""
        texts = [description.get(name) for description, name in self._attributes(field)]
        for element in self.elements(field):
            texts += element.itertext(etree.Element)
        return [text.strip() for text in texts if text.strip()]

    def set_entries(self, field: Field, entries: Sequence[str]) -> None:
        """Make the list hold these entries, and leave alone those that it holds already."""
        if list(entries) == self.entries(field):
            return
        for description, name in self._attributes(field):
            del description.attrib[name]
        for element in self.elements(field):
            if element.find("*") is None:  # a lone value, which needs a container now
                element.text = None
            for entry in element.findall(f"*/{RDF}li"):
                if (entry.text or "").strip() not in entries:
                    entry.getparent().remove(entry)
        element = self.element_to_write(field)
        container = element.find("*")
        if container is None:
            container = add_child(element, f"{RDF}{field.container}")
        present = set(self.entries(field))
        for text in dict.fromkeys(entries):
            if text not in present:
                add_child(container, f"{RDF}li").text = _NOT_IN_XML.sub("", text)

    def text(self, field: Field) -> str:
        return next(iter(self.entries(field)), "")

    def set_text(self, field: Field, text: str) -> None:
        attributes = self._attributes(field)
        for description, name in attributes:
            description.set(name, text)
        if not attributes:
            element = self.element_to_write(field)
            element[:] = []
            element.text = text

    def to_bytes(self) -> bytes:
        return etree.tostring(self._root.getroottree(), encoding="UTF-8", xml_declaration=self._has_declaration) + b"\n"

    def _descriptions(self) -> Iterator[etree._Element]:
        """Yield the descriptions of the photo itself. Deeper ones describe what it was made from."""
        for rdf in self._root.iter(f"{RDF}RDF"):
            yield from rdf.iterchildren(etree.Element)

    def elements(self, field: Field) -> list[etree._Element]:
        return [element for parent in self._descriptions() for element in parent if element.tag in field.spellings]

    def _attributes(self, field: Field) -> list[tuple[etree._Element, str]]:
        return [(parent, name) for parent in self._descriptions() for name in parent.attrib if name in field.spellings]

    def element_to_write(self, field: Field) -> etree._Element:
        if elements := self.elements(field):
            return elements[0]
        rdf = next(self._root.iter(f"{RDF}RDF"), None)
        if rdf is None:
            raise UnreadableItem("it is XML, but not XMP")
        description = rdf.find(f"{RDF}Description")
        if description is None:
            description = add_child(rdf, f"{RDF}Description")
            description.set(f"{RDF}about", "")
        return add_child(description, field.spellings[0], {field.prefix: field.namespace})


def _parse(content: bytes) -> etree._Element:
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in content[:4]
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True)  # a depth map or a mask may be many megabytes
    try:
        root = etree.fromstring(content if is_wide else content.strip(b"\0 \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableItem(f"its XMP keywords are damaged ({error.msg})") from None
    if root.getroottree().docinfo.doctype:
        raise UnreadableItem("its XMP keywords are damaged (XMP has no DOCTYPE)")
    return root


def add_child(parent: etree._Element, tag: str, namespaces: Mapping[str, str] | None = None) -> etree._Element:
    """Append a child on a line of its own."""
    indent = "\n" + " " * len(list(parent.iterancestors()))
    if len(parent):
        parent[-1].tail = indent + " "
    else:
        parent.text = indent + " "
    child = etree.SubElement(parent, tag, nsmap=namespaces)
    child.tail = indent
    return child

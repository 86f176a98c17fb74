"""Suggested tags as XMP sidecars, for photo managers to import."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from xml.sax.saxutils import escape

from pipelines.datasets.dataset import Item
from pipelines.io.atomic import write_new

if TYPE_CHECKING:
    import pandas as pd

_PACKET = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
   <dc:subject>
    <rdf:Bag>
{keywords}
    </rdf:Bag>
   </dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
"""
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def write_sidecars(table: "pd.DataFrame", items: Sequence[Item], folder: Path) -> list[str]:
    """Write `photo.xmp` for `photo.jpg`, under the photo's subfolders. An existing sidecar is left alone."""
    answered = table.dropna(subset="rank").groupby("item", sort=False)["prediction"].agg(list)
    paths = {item.id: folder / _inside(item.id) for item in items}
    stems = Counter(str(path.with_suffix("")).casefold() for path in paths.values())
    written = 0
    for name, tags in answered.items():
        path = paths[str(name)]
        short, long = path.with_suffix(".xmp"), path.with_name(path.name + ".xmp")
        shared = stems[str(path.with_suffix("")).casefold()] > 1  # a.jpg beside a.png
        spellings = (short, long, short.with_suffix(".XMP"), long.with_suffix(".XMP"))
        if not any(map(os.path.lexists, spellings)):
            keywords = "\n".join(f"     <rdf:li>{escape(_NOT_IN_XML.sub('', tag))}</rdf:li>" for tag in tags)
            written += write_new(long if shared else short, _PACKET.format(keywords=keywords).encode())
    lines = [f"Wrote {written:,} XMP sidecars: {folder}"]
    if written < len(answered):
        lines.append(f"Left {len(answered) - written:,} existing sidecars as they were.")
    return lines


def _inside(name: str) -> Path:
    """The item's path without the parts that would lead out of the folder."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    return Path(*(part for part in parts if part.strip("/.") and not part.endswith(":")))

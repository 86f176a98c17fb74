"""The loader of format 2, whose galleries had a field for all that any predictor keeps."""

from dataclasses import replace
from typing import Any

from mlcore import toolkit
from pipelines.model.gallery import Gallery


def build_version2_part(name: str, values: dict[str, Any]) -> Any:
    if name == "Gallery":
        kept = {extra: values.pop(extra, None) for extra in ("tracks", "artists", "titles")}
        values["extras"] = {extra: array for extra, array in kept.items() if array is not None}
    if name == "Clusterer":
        values["gallery"] = with_clusters_for_points(values["gallery"])
    return toolkit.build_part(name, values)


def with_clusters_for_points(gallery: Gallery) -> Gallery:
    """A clustering's entries had their cluster's number in place of a point."""
    return replace(gallery, points=gallery.points[:, :0], extras={"clusters": gallery.points[:, 0].astype(int)})

"""Two photos compared by a face network alone, with no training."""

import os
from typing import NamedTuple

import numpy as np

from pipelines._errors import InputError, UnreadableItem
from pipelines.encoders.faces.recipes import build_network, choose_face_recipe
from pipelines.io.sources import Sources
from pipelines.options import parsers
from pipelines.workflow.base import TextParameter
from pipelines.workflow.receipts import ReceiptTask


class FaceComparison(NamedTuple):
    """Whether two photos show the same person: whether their `distance` is under the network's `threshold`."""

    same: bool
    distance: float
    threshold: float


def compare_faces(
    left: str | os.PathLike[str], right: str | os.PathLike[str], *, backbone: str | os.PathLike[str] | None = None
) -> FaceComparison:
    """Compare the most prominent faces of two photos, with no training. This is not fit for access control.

    Parameters
    ----------
    left, right : str or path
        The photos.
    backbone : str or path, default=None
        A folder with OpenCV's or dlib's face models. By default, the best network at hand.
    """
    from pipelines.encoders.faces.finding import find_faces
    from pipelines.io.images import quiet_decoders

    recipe = choose_face_recipe("pretrained", os.fspath(backbone or ""), "auto")
    if "network" not in recipe:
        raise InputError(f"No threshold is known for the backbone {backbone}. Train a model on it, and use Predict.")
    network = build_network(recipe)
    vectors = []
    for photo in (left, right):
        try:
            with quiet_decoders():
                faces = find_faces(parsers.absolute(os.fspath(photo)), network, "auto", every=False)
        except UnreadableItem as reason:
            raise InputError(f"{photo}: {reason}.") from None
        vectors.append(network.describe(faces[0].picture))
    distance = float(np.linalg.norm(vectors[0] - vectors[1]))
    return FaceComparison(distance < network.threshold, distance, network.threshold)


class Compare(ReceiptTask):
    """Say whether two photos show the same person, by a face network alone. Not fit for access control."""

    task_namespace = "pipelines"
    left = TextParameter("One photo.")
    right = TextParameter("The other.")
    backbone = TextParameter("A folder with OpenCV's or dlib's face models. Default: the best network at hand.")

    def work(self, sources: Sources) -> None:
        if not (self.left and self.right):
            raise InputError("Compare needs --left and --right, the two photos.")
        left, right = (sources.use(parsers.absolute(photo)) for photo in (self.left, self.right))
        same, distance, threshold = compare_faces(left, right, backbone=self.backbone)
        answer, side = ("same", "under") if same else ("different", "not under")
        print(f"{answer}: the faces' distance is {distance:.3f}, which is {side} the network's {threshold:g}.")

"""The task that compares two faces with no model."""

from pipelines._errors import InputError
from pipelines.io.sources import Sources
from pipelines.media.faces.comparing import compare_faces
from pipelines.options import parsers
from pipelines.workflow.base import TextParameter
from pipelines.workflow.receipts import ReceiptTask


class Compare(ReceiptTask):
    """Say whether two photos show the same person, by a face network alone. Not fit for access control."""

    task_namespace = "pipelines"
    left = TextParameter("One photo.")
    right = TextParameter("The other.")
    backbone = TextParameter("A folder with OpenCV's or dlib's face models. Default: OpenCV's, from the hub.")

    def work(self, sources: Sources) -> None:
        if not (self.left and self.right):
            raise InputError("Compare needs --left and --right, the two photos.")
        left, right = (sources.use(parsers.absolute(photo)) for photo in (self.left, self.right))
        same, distance, threshold = compare_faces(left, right, backbone=self.backbone)
        answer, side = ("same", "under") if same else ("different", "not under")
        print(f"{answer}: the faces' distance is {distance:.3f}, which is {side} the network's {threshold:g}.")

"""One run being served, with the kind of review that suits it."""

from typing import TypeVar

from pipelines._errors import InputError
from pipelines.datasets.dataset import CLASSES, FACES, JUDGEMENTS, TAGS
from pipelines.model.model import Model
from pipelines.serve.face_review import FaceReview
from pipelines.serve.review import LabelReview, MarkReview, Review
from pipelines.serve.serving import Run, Serving

Kind = TypeVar("Kind", bound=Review)

_REVIEWS: dict[str, type[Review]] = {CLASSES: LabelReview, TAGS: LabelReview, JUDGEMENTS: MarkReview, FACES: FaceReview}


class NotReviewable(InputError):
    """What is served takes no decisions, or none of this kind."""


class Session(Serving):
    """Without a `run`, it only answers with the model."""

    def __init__(self, model: Model, run: Run | None = None) -> None:
        super().__init__(model, run)
        self.notices: list[str] = []
        decides = run.pool.examples.dataset.decides if run else ""
        self.review = _REVIEWS[decides](self, run) if run and decides else None

    def require_review(self) -> Review:
        if self.run is None:
            raise NotReviewable("A model by itself is served read-only. Serve the --out of its run to review it.")
        if self.review is None:
            raise NotReviewable(f"This {self.model.application} run has no labels that a review can decide.")
        return self.review

    def require(self, kind: type[Kind]) -> Kind:
        review = self.require_review()
        if not isinstance(review, kind):
            raise NotReviewable(f"This review decides {review.decides}, so that has no use here.")
        return review

    def close(self) -> None:
        if self.review:
            self.review.refits.stop()

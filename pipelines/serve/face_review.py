"""The review of a library's faces, which regroups them after each decision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pipelines._errors import UnreadableItem
from pipelines.datasets.dataset import Decision
from pipelines.datasets.examples import Examples
from pipelines.media.faces.strips import cut_from, face_in
from pipelines.model.model import with_contents
from pipelines.problems.people import PeopleInPhotos
from pipelines.problems.people.album import like_earlier
from pipelines.problems.people.grouping import Grouping
from pipelines.problems.people.listing import listed_groups
from pipelines.reporting.export import as_cell
from pipelines.reporting.review import FACE_LIST
from pipelines.serve.review import Review
from pipelines.serve.serving import Run, Serving
from pipelines.serve.shelf import UnknownItem


class FaceReview(Review):
    def __init__(self, serving: Serving, run: Run) -> None:
        super().__init__(serving, run)
        examples = _only(run.pool.examples, set(self.ids))
        plan = run.application.for_labels(self.decides)
        assert isinstance(plan.problem, PeopleInPhotos)
        self._problem, self._candidates = plan.problem, plan.candidates(examples.dataset, examples.recipe)
        self.album, self._start = plan.problem.open_album(examples, plan.medium.encoder(examples.recipe))

        ids, listed = examples.ids[self.album.photos], listed_groups(run.folder / FACE_LIST)
        numbers = zip(ids, self.album.numbers, strict=True)
        groups = np.array([listed.get((str(as_cell(name)), str(number)), 0) for name, number in numbers])
        decisions = examples.dataset.decisions
        self._grouping = Grouping.fit(self.album, self._start, decisions, self._candidates, groups)
        self._grouped_version = 0

    def grouping(self) -> Grouping:
        with self.ledger() as ledger:
            if self._grouped_version != ledger.version:
                self._grouping, self._grouped_version = self._grouping.after(ledger.decisions()), ledger.version
            return self._grouping

    def decide(self, decisions: Sequence[Decision], *, in_bulk: bool = False) -> list[Decision]:
        placed = [self._grouping.labelled([self.face(one)], one.label)[0] for one in decisions]
        exact = [one._replace(part=own.part) for one, own in zip(decisions, placed, strict=True)]
        return super().decide(exact, in_bulk=in_bulk)

    def face(self, named: Decision) -> int:
        face = self.album.face_of(named) if self._serving.shelf.require(named.item) in self.album.faces_of else None
        if face is None:
            raise UnknownItem(f"{named.item} has no face {named.part_key}.")
        return face

    def refit(self) -> None:
        with self.ledger() as ledger:
            decisions, version = ledger.decisions(), ledger.version
        grouping = Grouping.fit(self.album, self._start, decisions, self._candidates)
        model = with_contents(self._serving.model, grouping.likeness.method, self._problem.model_of(grouping))
        with self._lock:
            self._grouping = replace(grouping, groups=like_earlier(grouping.groups, self._grouping.groups))
            self._grouped_version, self.n_refits = version, self.n_refits + 1
            self._serving.swap_in(model)

    def counts(self) -> dict[str, Any]:
        grouping = self.grouping()
        groups, sizes = np.unique(grouping.groups[grouping.known.is_face], return_counts=True)
        size_of = dict(zip(groups.tolist(), sizes.tolist(), strict=True))
        labels = {name: size_of[group] for group, name in grouping.names.items()}
        return {"faces": int(sizes.sum()), "labelled": sum(labels.values()), "labels": labels}

    def questions(self, count: int) -> list[dict[str, Any]]:
        grouping = self.grouping()
        return [
            {"one": self.described(grouping, one), "other": self.described(grouping, other)}
            for one, other in grouping.questions(count)
        ]

    def described(self, grouping: Grouping, faces: Sequence[int] | np.ndarray) -> list[dict[str, Any]]:
        """`state` says whether the user has given the face its group's name, or has set it aside."""
        album, known = self.album, grouping.known
        return [
            {
                "item": album.examples.ids[album.photos[face]],
                "face": int(album.numbers[face]),
                "group": int(grouping.groups[face]) or None,
                "name": grouping.names.get(int(grouping.groups[face]), ""),
                "state": "named" if known.names[face] else known.mark(face),
            }
            for face in faces
        ]

    def picture(self, item: str, number: int) -> bytes:
        """Cut the face from its photo if the cache has lost it."""
        face = self.face(Decision(item, "", None, part=str(number)))
        try:
            path = self.album.examples.items[self.album.photos[face]].path
            return face_in(self._serving.shelf.stored(item), number) or cut_from(
                path, self.album.areas(item)[number - 1]
            )
        except UnreadableItem:
            return b""


def _only(examples: Examples, ids: set[str]) -> Examples:
    """Leave out the photos that were removed from the model."""
    features, rows = examples.features, [row for row, item in enumerate(examples.items) if item.id in ids]
    faces = np.isin(features.owners, rows)
    windows = np.column_stack([np.searchsorted(rows, features.owners[faces]), features.boxes[faces]])
    features = replace(features, rows=list(range(len(rows))), vectors=features.vectors[faces], windows=windows)
    return replace(examples, dataset=examples.dataset.keeping(rows), features=features)

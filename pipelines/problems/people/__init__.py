"""The people in a photo library: its faces in groups, of which any may have a name."""

from dataclasses import dataclass, replace

import numpy as np

from pipelines.datasets.examples import Examples
from pipelines.encoders.encoder import Encoder
from pipelines.model.gallery import Gallery, text_array
from pipelines.model.seen import fingerprints
from pipelines.model.stored import Contents
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.problems.people.album import Album
from pipelines.problems.people.grouping import Grouping
from pipelines.problems.people.learning import Likeness, unlearned_likeness
from pipelines.problems.verification import Verification
from pipelines.problems.verification.naming import Naming
from pipelines.problems.verification.verifier import GROUP_NAME, Verifier

_SHARPNESS = 20  # the log odds of a match fall by this much over one usual threshold
_EVEN_ODDS = 12 / 11  # of that threshold, as the networks' makers have it
_BY_NEAREST_PHOTO = [1.0, 0.0, 1.0, 0.0, -0.5]  # the nearest of a person's many photos is near by chance


@dataclass(frozen=True, kw_only=True)
class PeopleInPhotos(Verification):
    """It verifies as its parent does, where the photos come sorted by person."""

    group_distance: float | None = flag(
        "The distance under which a library's groups of faces are merged, until decisions correct it. Default: the "
        "network's.",
        parsers.number(1e-6),
        default=None,
    )

    def open_album(self, examples: Examples, encoder: Encoder) -> tuple[Album, Likeness]:
        album, start = Album(examples), unlearned_likeness(examples, encoder, self.group_distance)
        album.take_names_from_folders(start.space.embed(examples.vectors), start.usual)
        return album, start

    def model_of(self, grouping: Grouping) -> Contents:
        """Only the faces that the user has named give their names to new ones. A search finds the others too."""
        album, likeness, known = grouping.album, grouping.likeness, grouping.known
        examples, names = album.examples, sorted(set(known.names) - {""})
        code_of = {name: code for code, name in enumerate(names)}
        codes = np.array([code_of.get(name, -1) for name in known.names])
        columns = {GROUP_NAME: text_array([grouping.names.get(group, "") for group in grouping.groups.tolist()])}
        faces = Gallery.of(examples.everything, grouping.points.astype(float))
        faces = replace(faces, classes=names, labels=codes, columns=columns)
        slope = _SHARPNESS / likeness.usual
        verifier = Verifier(
            space=likeness.space,
            gallery=faces.take(np.flatnonzero(codes >= 0)),
            trained=np.empty(0, int),
            slope=slope,
            intercept=slope * _EVEN_ODDS * likeness.usual,
            naming=Naming(_BY_NEAREST_PHOTO, self.unknown_rate),
        )
        others = faces.take(np.flatnonzero(codes < 0))
        seen = fingerprints(examples.dataset, examples.features)
        return Contents(verifier, examples.dataset.schema, [], seen=seen, others=others or None)

"""Finding how a device was turned against training, from the windows in which its wearer moves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from pipelines._errors import UnreadableItem
from pipelines.media.recordings.wear import Wear, thinned

UNKNOWN = -1
Namer = Callable[[np.ndarray], np.ndarray]  # from features to each window's activity, or UNKNOWN

_WINDOWS_TRIED = 24
_FAR_SHARE = 0.4  # of a recording's windows
_SHORTEST_TURNED_PART = 8  # windows
_LONGEST_HANDLING = 48  # windows; a minute by default
_N_HEADINGS = 12
_LEAST_AGREEMENT = 0.8  # of windows, between two turns that fit alike
# These are all factors between two misfits.
_WORTH_TRYING = 1.3  # a new wearer fits worse than training's own, even the right way round
_CLEARLY_BETTER = 1.2
_AS_GOOD = 1.05
_COST_OF_ODD_ANGLE = 1.15  # a device mostly sits along its edges, and such a turn keeps the wearer's own tilt
_ADVICE = "Wear it as in training, or train with --orientation any"


@dataclass(frozen=True)
class TurnSearch:
    """The search for one recording, whose units are training's."""

    wear: Wear
    vectors: np.ndarray
    describe: Callable[[np.ndarray, np.ndarray], np.ndarray]  # the features of these windows after this rotation
    name: Namer

    def find(self) -> np.ndarray | None:
        """Return the rotation that turns it back, or None if it needs none. Raise UnreadableItem if in doubt."""
        moving = np.flatnonzero(self.wear.are_moving(self.vectors))
        # A few lively windows in a long recording are as likely to be fidgeting as walking.
        if self.wear.movements is None or len(moving) < min(_SHORTEST_TURNED_PART, len(self.vectors) / 3):
            moves_tilted = len(moving) > _WINDOWS_TRIED and self._is_tilted(self.vectors[moving])
            if moves_tilted or (self._is_tilted(self.vectors) and not self._lies_on_another_side()):
                self._refuse()
            return None

        rotation = self._best_rotation(moving)
        if rotation is None and self._is_tilted(self.vectors[moving]):
            self._refuse()
        self._refuse_turned_part(moving, rotation)
        return rotation

    def _best_rotation(self, moving: np.ndarray) -> np.ndarray | None:
        """Return the rotation under which these windows show known activities, if it beats leaving them as they are."""
        tried = thinned(moving, _WINDOWS_TRIED)
        misfit, is_tilted = self.wear.misfit(self.vectors[tried]), self._is_tilted(self.vectors[tried])
        if misfit < _WORTH_TRYING and not is_tilted:
            return None
        fits = []
        for rotation, cost in self._rotations(tried):
            turned = self.describe(tried, rotation)
            if not self._is_tilted(turned):
                fits.append((cost * self.wear.misfit(turned), rotation))
        if not fits:
            return None
        least, best = min(fits, key=lambda fit: fit[0])
        if misfit < (1.0 if is_tilted else _CLEARLY_BETTER) * least:
            return None
        if np.mean(self.name(self.describe(tried, best)) == UNKNOWN) > 0.5:
            return None

        some = thinned(np.arange(len(self.vectors)), 4 * _WINDOWS_TRIED)
        answers = self.name(self.describe(some, best))
        for own, rival in fits:
            is_rival = own < _AS_GOOD * least and turn_angle(rival @ best.T) > 60
            if is_rival and np.mean(self.name(self.describe(some, rival)) == answers) < _LEAST_AGREEMENT:
                raise UnreadableItem(
                    f"the device was worn another way round than in training, and it is unclear which. {_ADVICE}"
                )
        return best

    def _rotations(self, windows: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """Return the quarter turns, and the rotations that put down where it was in training, each with its cost."""
        quarter_turns = scipy.spatial.transform.Rotation.create_group("O").as_matrix().round()
        rotations = [(matrix, 1.0) for matrix in quarter_turns]
        upright = self.wear.upright
        if upright is not None:
            down = self.wear.down(self.vectors[windows])
            righting, _ = scipy.spatial.transform.Rotation.align_vectors([upright], [down])
            rotations += [(heading @ righting.as_matrix(), _COST_OF_ODD_ANGLE) for heading in _headings(upright)]
        return rotations

    def _lies_on_another_side(self) -> bool:
        """Return True if rolling the wearer over gives a posture of training, and the same answers as now."""
        if self.wear.upright is None:
            return False
        some = thinned(np.arange(len(self.vectors)), _WINDOWS_TRIED)
        rolled = [self.describe(some, heading) for heading in _headings(self.wear.upright)]
        usual = [self.name(vectors) for vectors in rolled if not self._is_tilted(vectors)]
        return bool(usual) and bool(np.mean(usual == self.name(self.vectors[some])) > 0.5)

    def _is_tilted(self, vectors: np.ndarray) -> bool:
        return bool(self.wear.are_tilted(thinned(vectors, 10 * _WINDOWS_TRIED)).mean() > _FAR_SHARE)

    def _refuse(self) -> None:
        """Refuse a tilted recording, unless the answer is that its activity is unknown, which may well be so."""
        if np.mean(self.name(thinned(self.vectors, 10 * _WINDOWS_TRIED)) == UNKNOWN) < _LEAST_AGREEMENT:
            raise UnreadableItem(
                "the device points as it never did in training, and too little known movement shows whether it was "
                f"worn another way round. {_ADVICE}"
            )

    def _is_handled(self, stretch: np.ndarray, rotation: np.ndarray) -> bool:
        """Return True if the device was only briefly in hand, as in taking it off, and that is answered unknown."""
        upright = np.flatnonzero(self.wear.are_upright(self.vectors, rotation))
        first = upright[upright < stretch[0]].max(initial=0)
        last = upright[upright > stretch[-1]].min(initial=len(self.vectors))
        is_unknown = np.mean(self.name(self.describe(stretch, rotation)) == UNKNOWN) >= _LEAST_AGREEMENT
        return bool(is_unknown and last - first <= _LONGEST_HANDLING)

    def _refuse_turned_part(self, moving: np.ndarray, rotation: np.ndarray | None) -> None:
        """Refuse if a stretch needs another rotation than the rest, as the still windows between could have either."""
        vectors = self.vectors[moving] if rotation is None else self.describe(moving, rotation)
        tilted = moving[self.wear.are_tilted(vectors)]
        longest = max(np.split(tilted, np.flatnonzero(np.diff(tilted) > 2) + 1), key=len)
        if len(longest) < _SHORTEST_TURNED_PART:
            return
        if self._is_handled(longest, np.eye(3) if rotation is None else rotation):
            return
        own = self._best_rotation(longest)
        if own is None and not self._is_tilted(self.vectors[longest]):
            own = np.eye(3)
        if own is not None and turn_angle(own if rotation is None else own @ rotation.T) > 60:
            raise UnreadableItem(
                "the device was turned another way round part of the way through. Cut the recording there, or train "
                "with --orientation any"
            )


def _headings(axis: np.ndarray) -> np.ndarray:
    """Return evenly spread rotations about the axis."""
    angles = np.linspace(0, 2 * np.pi, _N_HEADINGS, endpoint=False)
    return scipy.spatial.transform.Rotation.from_rotvec(angles[:, None] * axis).as_matrix()


def turn_angle(rotation: np.ndarray) -> float:
    """Return the rotation's angle in degrees."""
    return float(np.degrees(np.arccos(np.clip((np.trace(rotation) - 1) / 2, -1, 1))))

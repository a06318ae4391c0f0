"""A source bound to a target: takes keys of the one to all the vertices of the other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.eyeballs import Eyeball
from ..anatomy.probe import STILL
from ..deform.jaw import SourceJaw
from ..deform.problem import Keys, Problem, Solution
from ..geometry.fields import homogeneous, times
from ..geometry.vectors import dot, mask_of
from ..matching.correspondence import Correspondence
from ..matching.extent import extent
from ..matching.source_keys import SourceKeys
from ..matching.symmetry import Symmetry, mirror_mean
from ..model.arrays import Bools, Floats, Ints
from ..model.face import Face
from ..model.names import Role
from ..model.result import Motion
from ..model.settings import Settings
from .brow_cards import BrowCards
from .carrier import Carrier
from .followers import Followers
from .gaze import Gaze
from .missing_eye import MissingEye
from .protection import freedom
from .tongue import Tongue
from .whole_head import WholeHead

# Vertices times keys that are carried to the mesh at once: 100 MB an array.
_CHUNK = 8_000_000


@dataclass(frozen=True, eq=False)
class Rig:
    """Keys that were solved together, before they are carried to the whole mesh."""

    given: Sequence[Floats]  # the source's offsets
    skulls: Sequence[Floats | None]  # each key's motion of the head as a whole
    keys: Keys
    images: Ints  # per key, the one that is its mirror image, or -1
    solution: Solution
    followers: Floats

    def state(self, key: int) -> list[Floats]:
        """All that decides a key's motion, besides its own offsets and those of its mirror image."""
        both = [key, self.images[key]] if self.images[key] >= 0 else [key]
        return [self.solution.motion[..., both], self.solution.jaw[..., both], self.followers[..., key]]


class Binding:
    """Depends on the faces' rest shapes and the settings, never on a key."""

    def __init__(
        self, source: Face, theirs: Anatomy, target: Face, ours: Anatomy, fit: Correspondence, settings: Settings
    ) -> None:
        self.source, self.target, self.fit = theirs, ours, fit
        head, parts = ours.head, ours.parts
        self._whole_head = WholeHead(source, theirs, target, ours)
        self._missing_eye, self._brow_cards = MissingEye(theirs, fit.sides), BrowCards(theirs)
        self.symmetry = Symmetry.of(fit) if settings.eyelids in ("BOTH", "NONE") else None

        eyeballs = {side: Eyeball.of(ours, side) for side in fit.sides}
        self.problem = Problem(fit, theirs, ours, eyeballs, settings)
        self._gazes = {
            side: Gaze(theirs, their_ball, our_ball)
            for side, our_ball in eyeballs.items()
            if our_ball and (their_ball := Eyeball.of(theirs, side))
        }
        self._source_jaw, self._tongue = SourceJaw(theirs), Tongue(theirs, ours)
        self.followers = Followers(ours, fit.proxy)
        self._on_jaw = np.flatnonzero((parts.mouth.jaw > 0) & ~parts.having(Role.SKIN))
        self._rides = parts.mouth.jaw[self._on_jaw, None].astype(np.float32) * homogeneous(head.points[self._on_jaw])

        self._protect = target.protect
        free = np.ones(len(head.points), np.float32) if target.protect is None else freedom(head, target.protect)
        self._held = np.flatnonzero((free < 1) & ~mask_of(head.skin.vertices, len(free)))
        self.freedom, self._freedom = free.copy(), free[self._held, None, None]
        # What is joined to the skin but is no skin moves as its role has it.
        free[parts.having(Role.STILL, Role.UPPER_TEETH, Role.MOUTH)] = 0
        for eyeball in filter(None, eyeballs.values()):
            free[eyeball.vertices] *= 1 - eyeball.turning
        self.carrier = Carrier(fit, theirs, ours, self.problem, free[head.skin.vertices] * extent(fit, ours))

    def read_keys(
        self, given: Sequence[Floats], mixes: Floats, is_added: Bools, lid_lines: Floats
    ) -> tuple[list[Floats | None], Keys]:
        """The source's offsets as motions of the whole head, and as the problem takes them."""
        skulls = [self._whole_head.affine(offsets) for offsets in given]
        expressions = [self._expression(*key) for key in zip(given, skulls, strict=True)]
        gazes = {side: np.zeros((4, 3, len(given)), np.float32) for side in self.fit.sides}
        gazes |= {side: gaze.bone(expressions) for side, gaze in self._gazes.items()}
        source_jaws = [self._source_jaw.read(offsets) for offsets in expressions]
        return skulls, Keys(SourceKeys(self.source.head, expressions), mixes, is_added, source_jaws, gazes, lid_lines)

    def solve(self, given: Sequence[Floats], mixes: Floats, is_added: Bools, lid_lines: Floats, images: Ints) -> Rig:
        """See `Keys` and `Rig` for the arguments."""
        skulls, keys = self.read_keys(given, mixes, is_added, lid_lines)
        solution = self.problem.solve(keys)
        ground = self._skin(solution, keys, images, np.arange(len(given)), self.followers.ground)
        return Rig(given, skulls, keys, images, solution, self.followers.field(ground, mixes))

    def motions(self, rig: Rig, wanted: Ints) -> Iterator[tuple[int, Motion]]:
        """The `wanted` keys, in any order."""
        head = self.target.head
        outward = head.frame.outward.astype(np.float32)
        wanted = wanted[np.argsort(np.maximum(wanted, rig.images[wanted]), kind="stable")]  # mirror images together
        for chunk in np.array_split(wanted, min(len(wanted) * len(head.points) // _CHUNK + 1, len(wanted))):
            for key, moves in zip(
                chunk, np.ascontiguousarray(self._on_head(rig, chunk).transpose(2, 0, 1)), strict=True
            ):
                rows = np.flatnonzero((dot(moves, moves) > STILL**2)[head.welded])
                vertices, offsets = head.vertices[rows], moves.take(head.welded[rows], axis=0) @ outward
                if (skull := rig.skulls[key]) is None:
                    yield key, Motion(vertices.astype(np.int32), offsets)
                    continue
                whole = self._whole_head.on_target(rig.given[key], skull)
                whole = whole if self._protect is None else whole * (1 - self._protect[:, None])
                whole[vertices] += offsets
                yield key, Motion.of(whole)

    def _expression(self, offsets: Floats, skull: Floats | None) -> Floats:
        """What the target's face is to repeat of a key."""
        offsets = offsets if skull is None else self._whole_head.expression(offsets, skull)
        return self._brow_cards.pressed_in(self._missing_eye.without(offsets))

    def _skin(self, solution: Solution, keys: Keys, images: Ints, chosen: Ints, vertices: Ints | None = None) -> Floats:
        """Each key is averaged with the reflection of its mirror image, since the proxy is not symmetric."""
        if self.symmetry is None or not len(paired := np.flatnonzero(images[chosen] >= 0)):
            return self.carrier.skin(solution, keys.source, chosen, vertices)
        needed, place = np.unique(np.r_[chosen, images[chosen[paired]]], return_inverse=True)
        own, other = np.split(place, [len(chosen)])
        skin = self.carrier.skin(solution, keys.source, needed, vertices)
        if vertices is None:
            across = skin.take(self.symmetry.target, axis=0)
        else:
            across = self.carrier.skin(solution, keys.source, needed, self.symmetry.target[vertices])
        return mirror_mean(skin.take(own, axis=2), across.take(other, axis=2), paired)

    def _on_head(self, rig: Rig, chosen: Ints) -> Floats:
        """The field of the welded head and its parts."""
        head, keys = self.target.head, rig.keys
        moves = np.zeros((len(head.points), 3, len(chosen)), np.float32)
        moves[head.skin.vertices] = skin = self._skin(rig.solution, keys, rig.images, chosen)
        moves[self.followers.vertices] = rig.followers[..., chosen]
        jaw, paired = rig.solution.jaw, np.flatnonzero(rig.images[chosen] >= 0)
        across = jaw[..., rig.images[chosen[paired]]] * np.array([-1, 1, 1, 1], np.float32)[:, None, None]
        moves[self._on_jaw] = times(self._rides, mirror_mean(jaw[..., chosen], across, paired))
        for side, gaze in self._gazes.items():
            moves[gaze.ours.vertices] += gaze.field(keys.gazes[side][..., chosen])
        for column, key in enumerate(chosen):  # the few keys in which a part has a motion of its own
            offsets = keys.source.offsets[key]
            if (gesture := self._tongue.own_motion(offsets, keys.source_jaws[key])) is not None:
                moves[self._tongue.vertices, :, column] += gesture
            for side, gaze in self._gazes.items():
                if (
                    not keys.gazes[side][..., key].any()
                    and (own := gaze.reshaping(offsets, skin[..., column])) is not None
                ):
                    moves[gaze.ours.vertices, :, column] = own
        moves[self._held] *= self._freedom
        if len((parts := self.target.parts).tied):
            moves[parts.tied] = times(parts.ties, moves)
        return moves

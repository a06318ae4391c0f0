"""Binds a source to a target, and takes the source's keys to all of the target's vertices."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import UP
from ..anatomy.jaw import Jaw
from ..anatomy.probe import STILL
from ..deform.problem import Keys, Problem, Solution
from ..geometry.fields import homogeneous, times, travel
from ..geometry.vectors import put_rows, smoothstep
from ..matching.correspondence import Correspondence
from ..matching.extent import extent
from ..matching.source_keys import SourceKeys
from ..matching.symmetry import REFLECTION, Symmetry, mirror_mean
from ..model.arrays import Bools, Floats, Ints
from ..model.face import Face
from ..model.names import NO_MOUTH, Role
from ..model.result import Motion
from ..model.settings import Settings
from ..model.threads import in_parallel
from .bite import shutting_weights
from .brow_cards import BrowCards
from .carrier import Carrier
from .dot_eyes import dot_eyes, within_mixes
from .followers import Followers
from .gaze import gazes
from .missing_eye import MissingEye
from .missing_mouth import MissingMouth
from .protection import freedom
from .socket import Socket
from .still_chin import StillChin
from .tongue import Tongue
from .whole_head import WholeHead

# Motion below this fraction of a key's largest, and below three times `STILL`, is a scan's noise and is faded out.
_NOISE = 0.01


@dataclass(frozen=True, eq=False)
class SolvedBatch:
    """Keys that were solved together, before they are carried to the whole mesh."""

    given: Sequence[Floats]  # The source's (n, 3) offsets.
    skulls: Sequence[Floats | None]  # Each key's (4, 3) affine motion of the whole head.
    keys: Keys
    images: Ints  # (keys,) the index of each key's mirror image, or -1.
    solution: Solution
    followers: Floats  # The (k, 3, keys) motion of `Followers.vertices`.
    dots: Floats  # (keys, dot eyes, 4) from `DotEye.read`.

    def state(self, key: int) -> Floats:
        """Return all numbers that decide a key's motion, apart from its own offsets and its mirror image's."""
        both = [key, self.images[key]] if self.images[key] >= 0 else [key]
        own = self.solution.motion[..., both], self.solution.jaw[..., both], self.followers[..., key], self.dots[key]
        return np.nan_to_num(np.concatenate([values.ravel() for values in own], dtype=np.float32))

    def unresolved(self, key: int) -> tuple[str, ...]:
        """Return the openings, the mouth or an eye's side, at which the key visibly breaks a contact."""
        return tuple(name for name, is_broken in self.solution.unresolved.items() if is_broken[key])


class Binding:
    """Holds all that depends on the two rest shapes and the settings, but not on a key."""

    def __init__(
        self, source: Face, theirs: Anatomy, target: Face, ours: Anatomy, fit: Correspondence, settings: Settings
    ) -> None:
        self.source, self.target, self.fit = theirs, ours, fit
        head, parts = ours.head, ours.parts
        self._whole_head = WholeHead(source, theirs, target, ours)
        self._missing_eye, self._brow_cards = MissingEye(theirs, fit.sides), BrowCards(theirs)
        self.missing_mouth = MissingMouth(theirs) if NO_MOUTH in head.marks else None
        self.symmetry = Symmetry.of(theirs, fit) if settings.eyelids in ("BOTH", "NONE") else None

        self.problem = Problem(fit, theirs, ours, settings)
        hinge = self.problem.hinge
        eyeballs = {eye.side: eye.ball for eye in self.problem.eyes if eye.ball}
        self._dots = dot_eyes(theirs, ours, fit.sides)
        sliding = {dot.side for dot in self._dots}
        self._gazes = gazes(theirs, {side: ball for side, ball in eyeballs.items() if side not in sliding})
        self.sockets = [Socket(fit, eye) for eye in self.problem.eyes]
        self._source_jaw, self.jaw, self._tongue = Jaw(theirs), Jaw(ours), Tongue(theirs, ours)
        self._still_chin = StillChin(theirs, self._source_jaw, ours, fit)
        self._on_jaw = self.jaw.carried, self.jaw.weights[:, None] * homogeneous(head.points[self.jaw.carried])
        self._on_rising_jaw = self._on_jaw
        if hinge:
            weights = shutting_weights(ours, hinge, hinge.weights[fit.proxy.cell])
            rising = np.flatnonzero(weights)
            self._on_rising_jaw = rising, weights[rising, None] * homogeneous(head.points[rising])
        self.followers = Followers(ours, fit.proxy)

        self._protect = target.protect
        self.freedom = freedom(ours, target.protect)
        self._protected = np.flatnonzero(self.freedom < 1)
        # Eyeballs, upper teeth and still parts that are joined to the skin do not take the skin's motion.
        as_skin = np.float32(1) * ~parts.having(Role.STILL, Role.UPPER_TEETH, Role.MOUTH)
        for eyeball in eyeballs.values():
            as_skin[eyeball.vertices] *= 1 - eyeball.turning
        self._as_skin = as_skin[head.skin.vertices, None].repeat(3, axis=1)  # numpy is slow to spread over 3 columns.
        on_hinge = hinge.weights[fit.proxy.cell] if hinge else 0
        self.carrier = Carrier(fit, theirs, self.problem, np.maximum(extent(fit, ours), on_hinge))
        self.skin_freedom = self._as_skin[:, 0] * self.freedom[head.skin.vertices]
        drivers = self.followers.drivers if len(self.followers.vertices) else self.followers.vertices
        across = self.symmetry.target[drivers] if self.symmetry else drivers[:0]
        self._onto_drivers = self.carrier.onto(np.r_[drivers, across])

    def read_keys(
        self, given: Sequence[Floats], mixes: Floats, is_added: Bools, lid_lines: Floats
    ) -> tuple[list[Floats | None], Keys]:
        """Split the source's (n, 3) offsets into motions of the whole head, and the expressions to solve for."""
        skulls = [self._whole_head.affine(offsets) for offsets in given]
        expressions = [self._expression(*key) for key in zip(given, skulls, strict=True)]
        bones = {side: np.zeros((4, 3, len(given)), np.float32) for side in self.fit.sides}
        bones |= {side: gaze.bone(expressions) for side, gaze in self._gazes.items()}
        source_jaws = [self._source_jaw.read(offsets) for offsets in expressions]
        return skulls, Keys(SourceKeys(self.source.head, expressions), mixes, is_added, source_jaws, bones, lid_lines)

    def solve(
        self, given: Sequence[Floats], mixes: Floats, is_added: Bools, lid_lines: Floats, images: Ints
    ) -> SolvedBatch:
        """Solve the keys and finish their nodes. `Keys` and `SolvedBatch` describe the arguments."""
        skulls, keys = self.read_keys(given, mixes, is_added, lid_lines)
        solution = self.problem.solve(keys)
        for socket in self.sockets:
            socket.follow(solution.motion, solution.guess, solution.turning)
        noise = np.minimum(3 * STILL, _NOISE * solution.largest) + np.float32(1e-20)
        solution.motion[:] *= smoothstep(noise, 3 * noise, travel(solution.motion))[:, None]
        dots = np.zeros((len(given), len(self._dots), 4), np.float32)
        for number, dot in enumerate(self._dots):
            readings = map(dot.read, map(self._without_skull, given, skulls), lid_lines)
            dots[:, number] = within_mixes(np.array(list(readings)), mixes)
        return SolvedBatch(given, skulls, keys, images, solution, self._followers_field(solution, keys, images), dots)

    def motions(self, batch: SolvedBatch, wanted: Ints) -> Iterator[tuple[int, Motion]]:
        """Yield the index and the motion of each `wanted` key, in any order."""
        skin_of, pairs = self.carrier.keys(batch.solution, batch.keys.source), np.maximum(wanted, batch.images[wanted])
        groups = (wanted[pairs == pair] for pair in np.unique(pairs))  # Mirror images share their work.
        return chain.from_iterable(in_parallel(lambda keys: list(self._motions(batch, keys, cache(skin_of))), groups))

    def _motions(
        self, batch: SolvedBatch, keys: Ints, skin_of: Callable[[int], Floats]
    ) -> Iterator[tuple[int, Motion]]:
        head = self.target.head
        for key in keys:
            skin, image = skin_of(key), batch.images[key]
            if self.symmetry and image >= 0:
                skin = mirror_mean(skin, skin_of(image).take(self.symmetry.target, axis=0), self.symmetry.unpaired)
            motion = head.motion(self._on_head(batch, key, skin), STILL)
            if (skull := batch.skulls[key]) is not None:
                whole = self._whole_head.on_target(batch.given[key], skull)
                whole = whole if self._protect is None else whole * (1 - self._protect[:, None])
                whole[motion.vertices] += motion.offsets
                motion = Motion.of(whole)
            yield key, motion

    def _expression(self, offsets: Floats, skull: Floats | None) -> Floats:
        """Return the part of a key's (n, 3) offsets that the target's face should repeat."""
        offsets = self._missing_eye.without(self._without_skull(offsets, skull))
        offsets = self.missing_mouth.without(offsets) if self.missing_mouth else offsets
        for dot in self._dots:
            offsets = dot.lids.without(offsets) if dot.lids.works_lids(offsets) else offsets
        return self._still_chin.with_jaw(self._brow_cards.onto_skin(offsets))

    def _without_skull(self, offsets: Floats, skull: Floats | None) -> Floats:
        return offsets if skull is None else self._whole_head.expression(offsets, skull)

    def _followers_field(self, solution: Solution, keys: Keys, images: Ints) -> Floats:
        if not len(self.followers.vertices):
            return np.zeros((0, 3, len(images)), np.float32)
        drivers = self._onto_drivers(solution, keys.source)
        if self.symmetry:
            drivers, across = np.split(drivers, 2)
            paired, unpaired = images >= 0, np.flatnonzero(self.symmetry.target[self.followers.drivers] < 0)
            drivers[..., paired] = mirror_mean(drivers[..., paired], across[..., images[paired]], unpaired)
        return self.followers.field(drivers * self.skin_freedom[self.followers.drivers, None, None], keys.mixes)

    def _on_head(self, batch: SolvedBatch, key: int, skin: Floats) -> Floats:
        """Return one key's (points, 3) motion of the welded head and its parts, given that of the `skin`."""
        head, keys, jaw = self.target.head, batch.keys, batch.solution.jaw[..., key]
        moves, offsets = np.zeros((len(head.points), 3), np.float32), keys.source.offsets[key]
        # Vertices are held only after the two sides are averaged, since one side may be held alone.
        put_rows(moves, head.skin.vertices, skin * self._as_skin)
        put_rows(moves, self.followers.vertices, batch.followers[..., key])
        if (image := batch.images[key]) >= 0:
            across = batch.solution.jaw[..., image] * np.r_[REFLECTION, 1][:, None]
            jaw = mirror_mean(jaw, across, np.zeros(0, int))
        if jaw.any():
            # A key that is added to an open jaw, such as mouthClose, only brings it back.
            rises = np.r_[head.skin.mouth.centre, 1] @ jaw[:, UP] > 0 and not keys.is_added[key]
            carried, skinning = self._on_rising_jaw if rises else self._on_jaw
            put_rows(moves, carried, times(skinning, jaw))
        if (gesture := self._tongue.own_motion(offsets, keys.source_jaws[key])) is not None:
            moves[self._tongue.vertices] += gesture
        for side, gaze in self._gazes.items():
            if (bone := keys.gazes[side][..., key]).any():
                moves[gaze.ours.vertices] += gaze.field(bone)
            elif (own := gaze.reshaping(offsets, skin)) is not None:
                moves[gaze.ours.vertices] = own
        for dot, reading in zip(self._dots, batch.dots[key], strict=True):
            dot.pose(moves, reading)
        moves[self._protected] *= self.freedom[self._protected, None]
        if len((parts := self.target.parts).tied):
            moves[parts.tied] = parts.ties @ moves
        return moves

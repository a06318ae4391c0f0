"""A source bound to a target: takes any key of the one to all the vertices of the other."""

from __future__ import annotations

import numpy as np

from ..anatomy.eyeballs import Eyeball
from ..anatomy.probe import STILL
from ..deform.companions import Companions
from ..deform.jaw import SourceJaw
from ..deform.skin_motion import SkinMotion
from ..deform.system import Bones
from ..geometry.vectors import dot, length, mask_of, put_rows, smoothstep
from ..matching.pairing import Pairing
from ..model.arrays import Floats
from ..model.face import Face
from ..model.names import Role
from ..model.result import Motion
from ..model.settings import Settings
from .brow_cards import BrowCards
from .followers import Lashes, rooted_rows
from .gaze import Gaze
from .missing_eye import MissingEye
from .protection import freedom
from .tongue import Tongue
from .whole_head import WholeHead


class Binding:
    """Depends on the faces' rest shapes and the settings, never on a key."""

    def __init__(self, source: Face, target: Face, pairing: Pairing, settings: Settings) -> None:
        self.pairing = pairing
        theirs, head, parts = pairing.source.head, pairing.target.head, pairing.target.parts
        self._source_skin = theirs.originals[theirs.skin.vertices]
        self._inward, self._outward = theirs.frame.inward.astype(np.float32), head.frame.outward.astype(np.float32)
        self._whole_head = WholeHead(source, theirs, target, head.frame)
        self._missing_eye, self._brow_cards = MissingEye(pairing), BrowCards(pairing.source)

        eyeballs = {side: Eyeball.of(pairing.target, side) for side in pairing.sides}
        self.skin = SkinMotion(pairing, settings, eyeballs)
        self._gazes = {
            side: Gaze(pairing.source, eyeball, ours)
            for side, ours in eyeballs.items()
            if ours and (eyeball := Eyeball.of(pairing.source, side))
        }
        self.companions = Companions(theirs)
        self._source_jaw, self._tongue = SourceJaw(pairing.source), Tongue(pairing)
        self._lashes = [Lashes(pairing.target, side) for side in head.skin.eyes]
        self._rooted, self._roots = parts.on_skin, rooted_rows(pairing.target)
        is_skin = mask_of(head.skin.vertices, len(head.points))
        self._on_jaw = np.flatnonzero((parts.mouth.jaw > 0) & ~parts.having(Role.SKIN))
        self._jaw_points, self._jaw_weights = head.points[self._on_jaw], parts.mouth.jaw[self._on_jaw, None]

        self._protect = target.protect
        free = np.ones(len(is_skin), np.float32) if target.protect is None else freedom(head, target.protect)
        self._held = np.flatnonzero((free < 1) & ~is_skin)
        self._freedom = free[self._held, None]
        free[parts.having(Role.STILL, Role.UPPER_TEETH)] = 0
        self._skin_freedom = free[is_skin, None] if free[is_skin].min() < 1 else None

    def expression(self, offsets: Floats) -> tuple[Floats, Floats, Floats | None]:
        """A key without what moves the head as a whole, that on the source's skin in face space, and the
        motion of the target as a whole, if there is any."""
        offsets, whole = self._whole_head.split(offsets)
        offsets = self._missing_eye.without(offsets)
        source_skin = offsets.take(self._source_skin, axis=0) @ self._inward
        self._brow_cards.press_into(source_skin, offsets)
        return offsets, source_skin, whole

    def transfer(self, offsets: Floats, companion: Floats | None = None) -> Motion:
        """A key with a `companion` is made to look right when the two are added."""
        head = self.pairing.target.head
        offsets, source_skin, whole = self.expression(offsets)
        moves = self._on_head(offsets, source_skin, companion)
        rows = np.flatnonzero((dot(moves, moves) > STILL**2)[head.welded])
        moves = moves.take(head.welded[rows], axis=0) @ self._outward
        if whole is None:
            return Motion(head.vertices[rows].astype(np.int32), moves)
        whole = whole if self._protect is None else whole * (1 - self._protect[:, None])
        whole[head.vertices[rows]] += moves
        return Motion.of(whole)

    def _on_head(self, offsets: Floats, source_skin: Floats, companion: Floats | None) -> Floats:
        """The motion of the welded head and its parts, in face space."""
        head = self.pairing.target.head
        bones = Bones(self._source_jaw.read(offsets), {side: gaze.turn(offsets) for side, gaze in self._gazes.items()})
        skin, jaw = self.skin.solve(source_skin, bones)
        if companion is not None:
            skin = self._added_to(companion, source_skin, skin)
        if self._skin_freedom is not None:
            skin *= self._skin_freedom

        moves = np.zeros(head.points.shape, np.float32)
        put_rows(moves, head.skin.vertices, skin)
        moves[self._rooted] = self._roots @ skin
        for lashes in self._lashes:
            lashes.follow(moves, skin)
        if jaw:
            moves[self._on_jaw] = self._jaw_weights * jaw.offsets(self._jaw_points)
        if (gesture := self._tongue.own_motion(offsets, bones.source_jaw)) is not None:
            moves[self._tongue.vertices] += gesture
        for side, gaze in self._gazes.items():
            if turn := bones.eyes[side]:
                moves[gaze.ours.vertices] = gaze.offsets(turn)
            elif (reshaping := gaze.reshaping(offsets, skin)) is not None:
                moves[gaze.ours.vertices] = reshaping
        moves[self._held] *= self._freedom
        return moves

    def _added_to(self, companion: Floats, source_skin: Floats, alone: Floats) -> Floats:
        """What takes the skin from the companion's pose to that of the sum, where the key moves it at all."""
        companion, under, _ = self.expression(companion)
        source_jaw = self._source_jaw.read(companion)
        base, jaw = self.skin.solve(under, Bones(source_jaw, {}))
        both = self.skin.solve(under + source_skin, Bones(source_jaw, {}, jaw))[0]
        return np.asarray((both - base) * smoothstep(0, 0.02, length(alone))[:, None], np.float32)

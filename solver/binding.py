"""A source bound to a target: takes any key of the one to all the vertices of the other."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from .arrays import Floats, Ints
from .detail import Detail
from .face import Face
from .missing_eye import MissingEye
from .names import Role
from .pairing import Pairing
from .parts.eyeballs import Eyeball, Gaze
from .parts.followers import Lashes, rooted_rows
from .parts.probe import STILL
from .parts.tongue import Tongue
from .protection import freedom
from .result import Motion
from .settings import Settings
from .system import System
from .whole_head import WholeHead


class Binding:
    """Depends on the faces' rest shapes and the settings, never on a key."""

    def __init__(self, source: Face, target: Face, pairing: Pairing, settings: Settings) -> None:
        self.pairing = pairing
        anatomy, proxy = pairing.target, pairing.proxy
        head, parts = anatomy.head, anatomy.parts
        self._head = head
        eyeballs = {side: Eyeball.of(anatomy, side) for side in pairing.sides}
        self.system = System(pairing, settings, eyeballs)
        self._gazes = {
            side: Gaze(pairing.source, theirs, ours)
            for side, ours in eyeballs.items()
            if ours and (theirs := Eyeball.of(pairing.source, side))
        }
        self._whole_head = WholeHead(source, pairing.source.head, target, head.frame)
        self._missing_eye = MissingEye(pairing)
        self._tongue = Tongue(pairing)
        self._lashes = [lashes for side in head.skin.eyes if len((lashes := Lashes(anatomy, proxy, side)).vertices)]
        self._on_jaw = np.flatnonzero((parts.mouth.jaw > 0) & ~parts.having(Role.SKIN))
        self._jaw_points, self._jaw_weights = head.points[self._on_jaw], parts.mouth.jaw[self._on_jaw, None]

        detail = Detail(pairing)
        self._detail_gain = detail.gain[:, None]
        count = len(head.points)
        followers = [(parts.on_skin, rooted_rows(anatomy, proxy)), *((one.vertices, one.rows) for one in self._lashes)]
        self._to_followers = sparse.vstack([rows for _, rows in followers], format="csr")
        self._followers = np.concatenate([vertices for vertices, _ in followers])
        self._to_skin = _placed(proxy.interpolation, head.skin.vertices, count)
        self._detail = _placed(detail.sampler, head.skin.vertices, count) if detail.sampler.nnz else None

        self._protect = target.protect
        free = np.ones(count, np.float32) if target.protect is None else freedom(head, target.protect)
        is_skin = np.zeros(count, bool)
        is_skin[head.skin.vertices] = True
        free[is_skin & parts.having(Role.STILL, Role.UPPER_TEETH)] = 0
        self._held = np.flatnonzero(free < 1)
        self._freedom = free[self._held, None]

    def expression(self, offsets: Floats) -> tuple[Floats, Floats | None]:
        """The part of the source's offsets that is for the solver, and the target's motion as a whole."""
        offsets, whole = self._whole_head.split(offsets)
        return self._missing_eye.without(offsets), whole

    def transfer(self, offsets: Floats) -> Motion:
        head = self._head
        offsets, whole = self.expression(offsets)
        turns = {side: gaze.turn(offsets) for side, gaze in self._gazes.items()}
        pose = self.system.pose(offsets, turns)

        outward = head.frame.outward
        on_nodes = pose.motion if self._detail is None else pose.motion - self._detail_gain * pose.sampled
        moves = self._to_skin @ (on_nodes @ outward).astype(np.float32)
        if self._detail is not None:
            moves += self._detail @ offsets @ (self.pairing.source.head.frame.inward @ outward).astype(np.float32)
        for side, taut in pose.taut.items():
            if taut:
                membrane = self.system.membranes[side]
                moves[membrane.vertices] += taut * membrane.creases @ outward
        moves[self._followers] = self._to_followers @ (pose.motion @ outward)
        for lashes in self._lashes:
            moves[lashes.vertices] += lashes.tilt(pose.motion) @ outward
        if pose.jaw:
            moves[self._on_jaw] = self._jaw_weights * pose.jaw.offsets(self._jaw_points) @ outward
        if (gesture := self._tongue.own_motion(offsets, pose.source_jaw)) is not None:
            moves[self._tongue.vertices] += gesture @ outward
        for side, gaze in self._gazes.items():
            turn = turns[side]
            if (own := turn.offsets(gaze.ours.points) if turn else gaze.reshaping(offsets)) is not None:
                moves[gaze.ours.vertices] = own @ outward
        moves[self._held] *= self._freedom

        moved = np.einsum("ij,ij->i", moves, moves) > (STILL * head.frame.size) ** 2
        rows = np.flatnonzero(moved[head.welded])
        motion = Motion(head.vertices[rows].astype(np.int32), moves.take(head.welded[rows], axis=0))
        if whole is None:
            return motion
        whole = whole if self._protect is None else whole * (1 - self._protect[:, None])
        whole[motion.vertices] += motion.offsets
        return Motion.of(whole)


def _placed(matrix: sparse.csr_matrix, rows: Ints, count: int) -> sparse.csr_matrix:
    """`matrix` as the ascending `rows` of a float32 matrix that has `count`."""
    sizes = np.zeros(count + 1, np.int64)
    sizes[rows + 1] = np.diff(matrix.indptr)
    return sparse.csr_matrix(
        (matrix.data.astype(np.float32), matrix.indices, np.cumsum(sizes)), (count, matrix.shape[1])
    )

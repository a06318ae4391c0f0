"""One key on every vertex of the target's skin: solved on the proxy, then carried to the mesh."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..anatomy.eyeballs import Eyeball
from ..geometry.rigid import Rigid
from ..matching.detail import Detail
from ..matching.pairing import Pairing
from ..matching.symmetry import Symmetry, mirrored
from ..model.arrays import Floats
from ..model.settings import Settings
from .system import Bones, System


class SkinMotion:
    def __init__(self, pairing: Pairing, settings: Settings, eyeballs: Mapping[str, Eyeball | None]) -> None:
        self.system = System(pairing, settings, eyeballs)
        self._interpolation = pairing.interpolation
        self._detail = Detail(pairing)
        self._symmetry = Symmetry.of(pairing) if settings.eyelids in ("BOTH", "NONE") else None

    def solve(self, source: Floats, bones: Bones) -> tuple[Floats, Rigid | None]:
        """The motion of the target's skin and jaw, from that of the source's skin, all in face space."""
        if (symmetry := self._symmetry) is None:
            return self._solve(source, bones)
        handedness = symmetry.handedness(source)
        if handedness > 0:
            return self._solve(source, bones)
        if handedness < 0:  # solved as its mirror image, so that the two come out alike
            moves, jaw = self._solve(mirrored(source, symmetry.source), bones.mirrored())
            return mirrored(moves, symmetry.target), jaw and jaw.mirrored()
        moves, jaw = self._solve(source, bones)
        return (moves + mirrored(moves, symmetry.target)) / 2, jaw and jaw.symmetric()

    def _solve(self, source: Floats, bones: Bones) -> tuple[Floats, Rigid | None]:
        system, detail = self.system, self._detail
        pose = system.pose(source, bones)
        moves = self._interpolation @ (pose.motion - detail.gain * pose.sampled).astype(np.float32)
        if detail.sampler.nnz:
            moves += detail.sampler @ source
        system.lining.on_skin(moves, pose.jaw)
        for side, taut in pose.taut.items():
            system.membranes[side].iron(moves, taut)
        if system.unfolder and pose.strained is not None:
            system.unfolder.open_skin(moves, pose.strained)
        return moves, pose.jaw

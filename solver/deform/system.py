"""Where the terms meet: one sparse least-squares problem, factored once for all keys.

The unknown is the correction c to the guess u0, the source's motion sampled and scaled:

    minimise  gradients(u) + anchor |c|^2 + eyelids(u) + lips(u) + smoothness(u),   u = u0 + c.

The three axes share one matrix. What is not linear follows the solve as a local correction.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..anatomy.eyeballs import Eyeball
from ..anatomy.probe import STILL
from ..geometry.factor import factorised
from ..geometry.rigid import Rigid
from ..geometry.vectors import apply, length, smoothstep
from ..matching.pairing import Pairing
from ..model.arrays import Bools, Floats
from ..model.names import SIDES
from ..model.settings import Settings
from .jaw import TargetJaw
from .lining import Lining
from .terms.cheeks import Cheeks
from .terms.eyelids import Closure, Eyelids
from .terms.folds import Unfolder
from .terms.gradients import Gradients
from .terms.lips import Lips
from .terms.membrane import Membrane
from .terms.smoothness import Smoothness
from .terms.socket import Socket

# In face sizes: the anchor lets a correction spread about this far.
_ANCHOR_REACH = 0.3
# Skin that moves less than this share of the key's largest motion takes less of the correction.
_FULLY_MOVING = 0.15
_LID_TOLERANCE = 1e-3  # in face sizes, for lids that stay apart


@dataclass(frozen=True, eq=False)
class Bones:
    """What is rigid in a key: the source's jaw, and the turn of each of the target's eyeballs."""

    source_jaw: Rigid | None
    eyes: dict[str, Rigid | None]
    target_jaw: Rigid | None = None  # where another key has already put it

    def mirrored(self) -> Bones:
        eyes = {other: turn.mirrored() for side, other in (SIDES, SIDES[::-1]) if (turn := self.eyes.get(side))}
        return Bones(
            self.source_jaw and self.source_jaw.mirrored(), {**eyes}, self.target_jaw and self.target_jaw.mirrored()
        )


@dataclass(frozen=True, eq=False)
class Pose:
    """One key on the proxy's nodes, in face space."""

    sampled: Floats  # the source's motion
    motion: Floats
    jaw: Rigid | None
    taut: dict[str, float]  # per side, how far the upper lid is drawn smooth
    strained: Bools | None  # where to look for folds


class System:
    def __init__(self, pairing: Pairing, settings: Settings, eyeballs: Mapping[str, Eyeball | None]) -> None:
        smoothing = settings.smoothing_weight * settings.smoothing
        self._gradients = Gradients(pairing)
        self.eyelids = {side: Eyelids(pairing, side, settings) for side in pairing.sides}
        self.lips = Lips(pairing, settings)
        self._smoothness = Smoothness(pairing, smoothing)
        across = sum((lids.rim.matrix for lids in self.eyelids.values()), self.lips.rim.matrix)
        self._solve = factorised(
            self._gradients.matrix + sparse.diags(_anchors(pairing)) + across + self._smoothness.matrix
        )
        self.sampler = pairing.sampler(pairing.fit.matches)
        self._scales = pairing.scales * pairing.presence[:, None, None]

        self._sockets = {side: Socket(pairing, side, lids.rim, eyeballs[side]) for side, lids in self.eyelids.items()}
        self.membranes = {side: Membrane(pairing, lids, min(smoothing, 1)) for side, lids in self.eyelids.items()}
        self._jaw, self.lining = TargetJaw(pairing), Lining(pairing)
        self._cheeks = Cheeks(pairing, self.lips.rim.firmness)
        self.unfolder = Unfolder(pairing) if smoothing else None

    def pose(self, source: Floats, bones: Bones) -> Pose:
        """Solve one key, given the motion of the `source`'s skin."""
        sampled = (self.sampler @ source).astype(float)
        closures = {
            side: lids.closure(sampled)
            for side, lids in self.eyelids.items()
            if bones.eyes.get(side) or lids.are_moved(sampled)
        }
        # Lips that reach across a jaw held open by another key only get back to their gap at rest.
        lip_gaps = self.lips.wanted(sampled, may_press=bones.target_jaw is None)

        def settle(motion: Floats) -> None:
            self.lips.rim.settle(motion, lip_gaps, self.lips.tolerance)
            for side, closure in closures.items():
                self.eyelids[side].rim.settle(motion, closure.wanted, _LID_TOLERANCE * (1 - closure.shut))

        motion = self._solved(source, sampled, closures, lip_gaps)
        settle(motion)
        jaw = bones.target_jaw or (bones.source_jaw and self._jaw.fit(bones.source_jaw, sampled, motion))
        self.lining.on_nodes(motion, jaw)
        # Lips that cross are meant to: mending them would spoil the sum with an open jaw.
        may_mend = not self.lips.cross(sampled)
        if may_mend and self.lips.are_moved(sampled) and self._cheeks.clear(motion, jaw):
            settle(motion)

        taut = {}
        for side, closure in closures.items():
            taut[side] = self.membranes[side].tauten(motion, closure.closed)
            self._sockets[side].clear(motion, bones.eyes.get(side), closure)
            if closure.shut:
                self.eyelids[side].rim.settle(motion, closure.wanted)
            self._sockets[side].follow(motion)

        strained = None
        if self.unfolder and may_mend:
            strained = self.unfolder.strained(motion)
            # Evening out the steep motion of a closing lid would notch its edge.
            self.unfolder.open_nodes(motion, strained, None if max(taut.values(), default=0) > 0.3 else settle)
        travel = length(motion)
        noise = min(3 * STILL, 0.01 * travel.max()) + 1e-30
        return Pose(sampled, motion * smoothstep(noise, 3 * noise, travel)[:, None], jaw, taut, strained)

    def _solved(self, source: Floats, sampled: Floats, closures: dict[str, Closure], lip_gaps: Floats) -> Floats:
        guess = apply(self._scales, sampled)
        for side, closure in closures.items():
            self.eyelids[side].adapt(guess, sampled, closure)
        load = self._gradients.load(source) + self._smoothness.load(guess)
        self.lips.rim.add_load(load, lip_gaps, guess)
        for side, closure in closures.items():
            self.eyelids[side].rim.add_load(load, closure.wanted, guess)
        # What the source leaves still stays still, with no step at the border.
        travel = length(guess)
        moving = np.minimum(travel / (_FULLY_MOVING * travel.max() + 1e-30), 1)
        return np.asarray(guess + (moving * (2 - moving))[:, None] * self._solve(load))


def _anchors(pairing: Pairing) -> Floats:
    """How firmly each node keeps to the guess. A brow moves as far as the source's, however low it sits."""
    proxy = pairing.proxy
    firmness = np.ones(len(proxy.nodes))
    for side in pairing.sides:
        if (brow := pairing.source.landmarks.get(f"brow.{side}")) is not None:
            firmness += 100 * smoothstep(1, 0.3, length((pairing.fit.places - brow) / (0.45, 0.1, 0.5))) * ~proxy.inside
    return np.asarray(firmness * proxy.areas / _ANCHOR_REACH**2)

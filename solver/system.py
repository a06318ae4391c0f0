"""Where the terms meet: one sparse least-squares problem, factored once for all keys.

The unknown is the correction c to the guess u0, the source's motion sampled and scaled:

    minimise  gradients(u) + anchor |c|^2 + eyelids(u) + lips(u) + smoothness(u),   u = u0 + c.

The three axes share one matrix. What is not linear follows the solve as a local correction.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .arrays import Floats, apply, length, smoothstep
from .factor import factorised
from .pairing import Pairing
from .parts.eyeballs import Eyeball
from .parts.jaw import Jaw
from .parts.probe import STILL
from .rigid import Rigid
from .settings import Settings
from .terms.cheeks import Cheeks
from .terms.eyelids import Eyelids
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


@dataclass(frozen=True, eq=False)
class Pose:
    """One key on the proxy's nodes, in face space."""

    sampled: Floats  # the source's motion
    motion: Floats
    source_jaw: Rigid | None
    jaw: Rigid | None
    taut: dict[str, float]  # per side, how far the upper lid is drawn smooth


class System:
    def __init__(self, pairing: Pairing, settings: Settings, eyeballs: dict[str, Eyeball | None]) -> None:
        self._pairing = pairing
        self._gradients = Gradients(pairing)
        self.lips = Lips(pairing, settings)
        self.eyelids = {side: Eyelids(pairing, side, settings) for side in pairing.sides}
        self._sockets = {side: Socket(pairing, side, lids.rim, eyeballs[side]) for side, lids in self.eyelids.items()}
        smoothing = settings.smoothing_weight * settings.smoothing
        self.membranes = {side: Membrane(pairing, lids, min(smoothing, 1)) for side, lids in self.eyelids.items()}
        self._smoothness = Smoothness(pairing, smoothing)
        self._unfolder = Unfolder(pairing) if smoothing else None
        self._jaw = Jaw(pairing)
        self._cheeks = Cheeks(pairing, self.lips.rim.firmness)

        self._sampler = pairing.sampler(pairing.fit.matches)
        self._scales = pairing.scales * pairing.presence[:, None, None]
        anchor = sparse.diags(_anchors(pairing))
        across = sum(term.rim.matrix for term in (self.lips, *self.eyelids.values()))
        self._solve = factorised(self._gradients.matrix + anchor + across + self._smoothness.matrix)

    def sample(self, offsets: Floats) -> Floats:
        """The source's own `offsets` at the nodes, in its face space."""
        return np.asarray(self._sampler @ offsets @ self._pairing.source.head.frame.inward)

    def pose(self, offsets: Floats, turns: dict[str, Rigid | None]) -> Pose:
        """Solve one key, in which the target's eyeballs make these `turns`."""
        sampled = self.sample(offsets)
        guess = apply(self._scales, sampled)
        eyes = {
            side: lids.closure(sampled)
            for side, lids in self.eyelids.items()
            if turns.get(side) or np.abs(sampled[lids.rim.zone]).max() > 5 * STILL
        }
        lip_gaps, is_crossed = self.lips.wanted(sampled), self.lips.cross(sampled)

        def settle(motion: Floats) -> None:
            self.lips.rim.settle(motion, lip_gaps, self.lips.tolerance)
            for side, closure in eyes.items():
                self.eyelids[side].rim.settle(motion, closure.wanted)

        for side, closure in eyes.items():
            self.eyelids[side].adapt(guess, sampled, closure)
            if closure.shut:
                self.eyelids[side].rim.settle(guess, closure.wanted)

        strains = self._gradients.sampler @ offsets @ self._pairing.source.head.frame.inward
        load = self._gradients.load(strains) + self._smoothness.load(guess) + self.lips.rim.load(lip_gaps, guess)
        for side, closure in eyes.items():
            load += self.eyelids[side].rim.load(closure.wanted, guess)
        travel = length(guess)
        moving = np.minimum(travel / (_FULLY_MOVING * travel.max() + 1e-30), 1)
        motion = guess + (moving * (2 - moving))[:, None] * self._solve(load)
        settle(motion)

        source_jaw = self._jaw.on_source(offsets)
        jaw = source_jaw and self._jaw.on_target(source_jaw, sampled, motion)
        self._jaw.carry_lining(motion, jaw)
        if not is_crossed and self._cheeks.clear(motion, jaw):
            settle(motion)
        taut = {side: self.membranes[side].tauten(motion, closure.closed) for side, closure in eyes.items()}
        for side, closure in eyes.items():
            self._sockets[side].clear(motion, turns.get(side), closure)
            if closure.shut:
                self.eyelids[side].rim.settle(motion, closure.wanted)
            self._sockets[side].follow(motion)
        if self._unfolder and not is_crossed:
            self._unfolder.open(motion, settle)

        travel = length(motion)
        noise = min(3 * STILL, 0.01 * travel.max()) + 1e-30
        return Pose(sampled, motion * smoothstep(noise, 3 * noise, travel)[:, None], source_jaw, jaw, taut)


def _anchors(pairing: Pairing) -> Floats:
    """How firmly each node keeps to the guess. A brow moves as far as the source's, however low it sits."""
    proxy = pairing.proxy
    firmness = np.ones(len(proxy.nodes))
    for side in pairing.sides:
        if (brow := pairing.source.landmarks.get(f"brow.{side}")) is not None:
            firmness += 100 * smoothstep(1, 0.3, length((pairing.fit.places - brow) / (0.45, 0.1, 0.5))) * ~proxy.inside
    return np.asarray(firmness * proxy.areas / _ANCHOR_REACH**2)

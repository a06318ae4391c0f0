"""The one problem that decides the motion of the target's skin, for all keys at once.

The guess u0 is the source's motion, sampled at the nodes and scaled. With c_k a correction to it in key k,

    minimise    sum over keys of  E(u0_k + c_k),
                E = gradients + anchor + eyelids + lips + smoothness                 (`energies`)
    subject to  in each pose w, which is a key alone or a mix, at x + sum_k w_k u_k, (`eye`, `mouth`)
                    lids meet, and overlap only a little     lips keep their bite, seal and do not cross
                    lids stay outside the eyeball            skin stays outside the teeth, the lining inside the skin
                    no edge folds
    where       u_k = u0_k + m_k (c*_k + y_k (c_k - c*_k)),  and c*_k is the minimum without constraints.

The mobility m_k is 1 on the nodes that the key moves, and fades to 0 on the others. So the terms act on
moving nodes alone, and what the source leaves still is exactly still, with no step. The yield y_k goes with
the key's own motion there (`region`), so that each key in a mix gives up a share of what it does.

E has one Hessian for all keys and axes. One sparse factor gives its minimum for all keys, and `active_set` the
least costly way from there into the constraints.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..anatomy.anatomy import Anatomy
from ..anatomy.eyeballs import Eyeball
from ..anatomy.probe import STILL
from ..geometry import mesh
from ..geometry.factor import factorised
from ..geometry.fields import homogeneous, times, travel
from ..geometry.rigid import Rigid
from ..geometry.vectors import mask_of, smoothstep
from ..marks.tracing import MOUTH
from ..matching.correspondence import Correspondence
from ..matching.extent import matched
from ..matching.scaling import node_scales
from ..matching.source_keys import SourceKeys, sampler
from ..model.arrays import Bools, Floats
from ..model.settings import Settings
from .energies.anchor import anchor_weights
from .energies.eyelids import Closure, Eyelids
from .energies.gradients import Gradients
from .energies.lips import Lips
from .energies.smoothness import Smoothness
from .eye import EyeContact
from .jaw import TargetJaw
from .lid import Lid
from .lining import hardness
from .mouth import MouthContact
from .region import Energy
from .remembered import RememberedByKeys
from .rim import Rim
from .sliding import Sliding
from .socket import Socket, eye_surface
from .thin_lips import ThinLips

# How far contact reaches over the skin, in widths of the opening. In face sizes, that counts as at least the smallest.
_LIP_REACH, _SMALLEST_MOUTH = 1.1, 0.8
_LID_REACH, _SMALLEST_EYE = 0.7, 0.4
_FULLY_MOVING = 0.15  # of a key's largest motion: a node that moves less takes less of the correction
_SOCKET_LINKS = 1e-3  # of an edge's usual weight: hidden skin follows the lids, and does not hold them back
_LID_EDGE_LINKS = 10  # the same: a lid's margin keeps its thickness
_NOISE = 0.01  # of a key's largest motion: less than this, and than three times `STILL`, is a scan's noise
_RESHAPED = 0.01  # in face sizes: a smaller change to a lid or a lip breaks no contact


@dataclass(frozen=True, eq=False)
class Keys:
    """The keys that are solved together."""

    source: SourceKeys
    mixes: Floats  # (keys, mixes) weights
    is_added: Bools  # per key, whether it is only ever seen in a mix
    source_jaws: Sequence[Rigid | None]
    gazes: Mapping[str, Floats]  # per side, the (4, 3, keys) bone of the target's eyeball
    lid_lines: Floats  # per key, as in `Face`, or NaN


@dataclass(frozen=True, eq=False)
class Solution:
    motion: Floats  # the field of the nodes
    sampled: Floats  # that of the source under them
    jaw: Floats  # a (4, 3, keys) bone
    taut: Floats  # (eyes, keys): how far each upper lid is drawn smooth
    unresolved: dict[str, Bools]  # for the mouth and each eye, the (keys,) that visibly break a contact there


class Problem:
    """Depends on the two rest shapes and the settings, never on a key."""

    def __init__(
        self,
        fit: Correspondence,
        source: Anatomy,
        target: Anatomy,
        eyeballs: Mapping[str, Eyeball | None],
        settings: Settings,
    ) -> None:
        proxy, scales = fit.proxy, node_scales(fit)
        self._around, self._sampler = sampler(fit.matches, len(fit.source.points))
        self.scales = (scales * matched(fit)[:, None, None]).astype(np.float32)
        self.hardness = hardness(fit, source, target)
        self._blur = sparse.csr_matrix(sparse.identity(len(scales)) + proxy.neighbour_mean, dtype=np.float32) / 2
        self._jaw = TargetJaw(fit, target, scales, self.hardness)
        self._hard = np.flatnonzero(self.hardness[proxy.nodes])
        hard = proxy.nodes[self._hard]
        self._soft = 1 - self.hardness[hard, None, None]
        # Per skin vertex, the share of the jaw's motion that it takes as bone.
        self.riding = self.hardness * (target.parts.mouth.jaw[proxy.skin.vertices] if self.hardness.any() else 0)
        self._rides = self.riding[hard, None] * homogeneous(proxy.skin.points[hard])

        self._thin_lips = ThinLips(fit, self.hardness[proxy.nodes])
        self._lips = Lips(
            fit,
            Rim(fit, MOUTH, _LIP_REACH * max(proxy.skin.mouth.width, _SMALLEST_MOUTH)),
            settings.lip_weight * settings.lips,
        )
        self._eyelids, self._sockets, self._lids, self._slidings = {}, [], [], {}
        surfaces = {side: eye_surface(target.head, side, eyeballs[side]) for side in fit.sides}
        for side in fit.sides:
            rim = Rim(fit, side, _LID_REACH * max(proxy.openings[side].width, _SMALLEST_EYE))
            self._lids.append(lid := Lid(fit, target, side, rim))
            weight = settings.eyelid_weight_of(side)
            self._eyelids[side] = Eyelids(rim, fit.source.eyes[side], lid.below_brow, weight, settings.lid_gap)
            self._sockets.append(socket := Socket(fit, side, rim, eyeballs[side]))
            following = np.where(proxy.inside[rim.zone], socket.following, lid.following)
            self._slidings[side] = Sliding(proxy, self._eyelids[side], eyeballs[side], surfaces[side], following)
        smoothing = settings.smoothing_weight * settings.smoothing
        self.lids = np.stack([lid.stretching for lid in self._lids], axis=1) * min(smoothing, 1)

        hidden = mask_of(np.concatenate([socket.nodes for socket in self._sockets]), len(scales))
        links = proxy.weights.copy()
        links.data = links.data * np.where(hidden[mesh.row_indices(links)] | hidden[links.indices], _SOCKET_LINKS, 1)
        self._gradients, self._smoothness = Gradients(fit, scales, links), Smoothness(fit, links, self.lids, smoothing)
        brows = [source.landmarks[name] for side in fit.sides if (name := f"brow.{side}") in source.landmarks]
        self._at_openings = [self._lips.squares, *(term.squares for term in self._eyelids.values())]
        hessian = self._gradients.hessian + sparse.diags(
            anchor_weights(fit, brows, sum(lid.beyond for lid in self._lids))
        )
        edge = sparse.diags(sum(lid.edge for lid in self._lids))
        hessian += mesh.laplacian(_LID_EDGE_LINKS * smoothing * (edge @ links @ edge))
        hessian = sparse.csr_matrix(
            sum((term.hessian for term in (self._smoothness.squares, *self._at_openings)), hessian)
        )
        self._solve, self._last = factorised(hessian), RememberedByKeys()

        energy = Energy(hessian, smoothing)
        self._mouth, self._eyes = MouthContact(fit, target, self._lips, self.hardness, energy, settings), {}
        for (side, term), lid in zip(self._eyelids.items(), self._lids, strict=True):
            weight, turning = settings.eyelid_weight_of(side), self._slidings[side].share
            self._eyes[side] = EyeContact(fit, term, lid.aside, surfaces[side], energy, weight, turning)

    def solve(self, keys: Keys) -> Solution:
        around = keys.source.on_skin(self._around)
        sampled = times(self._sampler, around)
        guess = self.scales @ sampled
        for lid in self._lids:
            lid.confine(guess)
        closures = {side: self._closure(side, sampled, keys) for side in self._eyelids}
        turning = np.zeros(guess[:, 0].shape, np.float32)
        for side, sliding in self._slidings.items():
            closures[side] = sliding.steer(guess, closures[side])
            turning[self._eyelids[side].rim.zone] = sliding.shares(closures[side])
        parting = self._lips.parting(sampled, guess)
        taut = np.array([closure.closed for closure in closures.values()], np.float32).clip(0, 1)

        wanted = parting.wanted, *(closure.wanted for closure in closures.values())
        motion, mobility, largest = self._last.of(self._unconstrained, around, guess, taut, turning, *wanted)

        jaw = self._jaw.bone(keys.source_jaws, sampled, motion, parting.pressure)
        motion[self._hard] = self._soft * motion[self._hard] + times(self._rides, jaw)
        self._thin_lips.follow(motion)
        unresolved = {MOUTH: self._mouth.constrain(motion, mobility, keys.mixes, parting, jaw, keys.is_added)}
        for side, eye in self._eyes.items():
            unresolved[side] = eye.constrain(
                motion, mobility, keys.mixes, closures[side], keys.gazes[side], self.lids @ taut
            )
        for socket in self._sockets:
            socket.follow(motion, guess, turning)
        noise = np.minimum(3 * STILL, _NOISE * largest) + np.float32(1e-20)
        motion *= smoothstep(noise, 3 * noise, travel(motion))[:, None]
        return Solution(motion, sampled, jaw, taut, unresolved)

    def settle(self, keys: Keys, before: Floats, after: Floats, jaws: Sequence[Floats], is_pinned: Bools) -> Floats:
        """The correction that restores the contacts of solved keys, which were reshaped from `before` to `after`.

        `jaws` has the bone of each. The constraints are soft, so they would push the solved keys further too if they
        ran again. Only what they ask beyond that is due to the reshaping.
        """
        sampled = times(self._sampler, keys.source.on_skin(self._around))
        parting = self._lips.parting(sampled, self.scales @ sampled)
        is_reshaped, pushes = travel(after - before).max(axis=1) > _RESHAPED, []
        for start, jaw in zip((before, after), jaws, strict=True):
            motion, mobility = start.copy(), self._mobility(start)[0] * ~is_pinned
            if is_reshaped[self._lips.rim.nodes].any():
                reshaped = self._lips.reshaped(parting, start - before, is_pinned | keys.is_added)
                self._mouth.constrain(motion, mobility, keys.mixes, reshaped, jaw, keys.is_added)
            for side, term in self._eyelids.items():
                if is_reshaped[term.rim.nodes].any():
                    closure = term.reshaped(self._closure(side, sampled, keys), start - before, is_pinned)
                    taut = np.outer(self.lids.sum(axis=1), closure.closed.clip(0, 1))
                    self._eyes[side].constrain(motion, mobility, keys.mixes, closure, keys.gazes[side], taut)
            pushes.append(motion - start)
        anyway, push = pushes
        push *= 1 - ((anyway * push).sum(axis=1) / (np.square(push).sum(axis=1) + 1e-12)).clip(0, 1)[:, None]
        for socket in self._sockets:
            socket.follow(push, np.zeros_like(push), np.zeros_like(push[:, 0]))
        return np.asarray(push)

    def _unconstrained(
        self, around: Floats, guess: Floats, taut: Floats, turning: Floats, *wanted: Floats
    ) -> tuple[Floats, ...]:
        """The motion that minimises the energy, then `_mobility`. `wanted` is for the lips and for each eye."""
        load = self._gradients.load(around) * (1 - turning[:, None]) + self._smoothness.load(guess, taut, turning)
        for squares, rows in zip(self._at_openings, wanted, strict=True):
            load += squares.load(rows, guess)
        mobility, largest = self._mobility(guess)
        correction = self._solve(load.reshape(len(load), -1)).reshape(load.shape)
        return guess + mobility[:, None] * correction, mobility, largest

    def _closure(self, side: str, sampled: Floats, keys: Keys) -> Closure:
        term = self._eyelids[side]
        return term.closure(
            sampled, keys.source.on_skin(term.source_rim), keys.lid_lines, keys.mixes, self._slidings[side].share
        )

    def _mobility(self, guess: Floats) -> tuple[Floats, Floats]:
        """(nodes, keys), and each key's largest motion."""
        moved = travel(guess)
        largest = moved.max(axis=0)
        moved = self._blur @ moved
        moved /= _FULLY_MOVING * largest + np.float32(1e-20)
        # Where one lid or lip moves, the other and the skin around both must be free to answer.
        for rim in (self._lips.rim, *(term.rim for term in self._eyelids.values())):
            around = times(rim.spread, np.minimum(rim.evened(rim.sums @ moved), 1)) * rim.near[:, None]
            moved[rim.zone] = np.maximum(moved[rim.zone], around)
        moved = np.minimum(moved, 1) * np.prod([lid.free for lid in self._lids], axis=0)
        return moved * (2 - moved), largest

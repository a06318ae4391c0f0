"""The optimisation that decides the motion of the target's skin, for all keys at once.

The unknown u_k is the motion of the proxy's nodes in key k. It is found in three steps.

1. The guess g_k is the source's motion, sampled at the nodes and scaled to the target. On the lids, `lid` limits how
   much skin it drags along, and `sliding` makes it a rotation if the eye is large. If the mouth stands
   open, `hinge` makes the jaw's part a rotation too. That also keeps its lips from crossing, so it skips step 3.

2. The free motion is f_k = L (g_k + m_k c_k), where the correction c_k minimises

       E(g_k + c_k) = gradients + anchor + eyelids + lips + smoothness + slivers             (see `energies`).

   The mobility m_k is 1 on the nodes that the key moves and fades to 0 on the others, so what the source leaves still
   is exactly still. L changes only the mouth's lining: it skins the hard lining to the skull and to the jaw bone, which
   is fitted to the chin (`lining`, `jaw_fit`), and gives the inside of a thin lip the motion of the outside.

3. The result is u_k = f_k + m_k y_k d_k. With H the Hessian of E, and x the nodes at rest, the d_k

       minimise    sum_k d_k' H d_k
       subject to  the contacts holding at x + sum_k w_k u_k, for each pose w: a key alone, or a mix of keys.

   At an eye (`eye`), the lids meet, overlap only a little, and stay outside the eyeball. At the mouth (`mouth`), the
   lips keep their bite, seal and do not cross, the skin stays outside the teeth, and the lining stays inside the skin.
   At both, no edge folds. The yield y_k grows with the key's own motion (`region`), so each key in a mix gives up a
   part of what it does. The contacts are soft, and the solution says which keys still visibly break one.

All keys and axes share H, so step 2 needs one sparse factorisation, and `active_set` solves step 3. Nothing changes
u_k afterwards. The skin inside the eye sockets takes no part in the contacts, and `rig` moves it with the lids.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..anatomy.anatomy import Anatomy
from ..geometry import mesh
from ..geometry.factor import factorised
from ..geometry.fields import homogeneous, times, travel
from ..geometry.rigid import Rigid
from ..marks.tracing import MOUTH
from ..matching.correspondence import Correspondence
from ..matching.extent import matched
from ..matching.scaling import node_scales
from ..matching.source_keys import SourceKeys, sampler
from ..model.arrays import Bools, Floats
from ..model.settings import Settings
from .energies.anchor import anchor_weights
from .energies.gradients import Gradients
from .energies.lips import LipTerm
from .energies.slivers import Slivers
from .energies.smoothness import Smoothness
from .eye import EyeContact, EyeTerms
from .hinge import Hinge
from .jaw_fit import JawFit, stands_open
from .lining import hardness
from .mouth import MouthContact
from .region import Energy
from .remembered import RememberedByKeys
from .rim import ProxyRim
from .thin_lips import ThinLips

# Contacts move skin this many mouth widths from the lips. For that, a mouth is at least so many face sizes wide.
_LIP_REACH, _SMALLEST_MOUTH = 1.1, 0.8
_FULLY_MOVING = 0.15  # A node has full mobility from this fraction of its key's largest motion.
_IN_SOCKET = 1e-3  # Edges in an eye socket have this much of their weight, so they do not hold the lids back.
_LID_EDGE_STIFFNESS = 10  # Edges on a lid's margin gain this many times their weight, so it keeps its thickness.
_RESHAPED = 0.01  # In face sizes. A smaller change to a lid or a lip breaks no contact.


@dataclass(frozen=True, eq=False)
class Keys:
    """The keys that are solved together."""

    source: SourceKeys
    mixes: Floats  # (keys, mixes) weights.
    is_added: Bools  # (keys,) true for a key that is never seen alone, such as mouthClose.
    source_jaws: Sequence[Rigid | None]
    gazes: Mapping[str, Floats]  # The (4, 3, keys) bone of each of the target's eyeballs.
    lid_lines: Floats  # (keys,) as in `Face`, or NaN.


@dataclass(frozen=True, eq=False)
class Solution:
    motion: Floats  # (nodes, 3, keys): u.
    guess: Floats  # (nodes, 3, keys): g.
    sampled: Floats  # (nodes, 3, keys): the source's motion at the matched points, before scaling.
    largest: Floats  # (keys,) the largest motion in the guess.
    turning: Floats  # (nodes, keys) from 0 to 1: how far the guess is a lid's rotation.
    jaw: Floats  # The (4, 3, keys) jaw bone.
    flattening: Floats  # (eyes, keys) from 0 to 1: how far each upper lid loses its folds.
    unresolved: dict[str, Bools]  # For the mouth and each eye, the (keys,) that visibly break a contact there.


class Problem:
    """Holds all that depends on the two rest shapes and the settings, but not on a key.

    scales:      (nodes, 3, 3) matrices that take the source's motion to the target's size.
    hardness:    per skin vertex, 1 where the mouth's lining is rigid.
    jaw_weights: per skin vertex, its skinning weight on the jaw bone.
    upper_lids:  (nodes, eyes), 1 on the skin that stretches over each eye.
    """

    def __init__(self, fit: Correspondence, source: Anatomy, target: Anatomy, settings: Settings) -> None:
        proxy, scales = fit.proxy, node_scales(fit, source, target)
        self._sampled_vertices, self._sampler = sampler(fit.matches, len(fit.source.points))
        self.scales = (scales * matched(fit)[:, None, None]).astype(np.float32)
        self._blur = sparse.csr_matrix(sparse.identity(len(scales)) + proxy.neighbour_mean, dtype=np.float32) / 2

        self.hardness = hardness(fit, source, target)
        self.jaw_weights = self.hardness * (target.parts.mouth.jaw[proxy.skin.vertices] if self.hardness.any() else 0)
        self._jaw_fit = JawFit(fit, source, target, scales, self.hardness)
        self._hard = np.flatnonzero(self.hardness[proxy.nodes])
        hard = proxy.nodes[self._hard]
        self._softness = 1 - self.hardness[hard, None, None]
        self._on_jaw = self.jaw_weights[hard, None] * homogeneous(proxy.skin.points[hard])
        self._thin_lips = ThinLips(fit, self.hardness[proxy.nodes])

        lip_rim = ProxyRim(fit, MOUTH, _LIP_REACH * max(proxy.skin.mouth.width, _SMALLEST_MOUTH))
        self._lips = LipTerm(fit, lip_rim, settings.lip_weight * settings.lips)
        self.hinge = Hinge(fit, source, target, self._lips) if stands_open(target) else None
        self.eyes = eyes = [EyeTerms(fit, target, side, settings) for side in fit.sides]
        self._rim_terms = [self._lips.squares, *(eye.eyelids.squares for eye in eyes)]
        smoothing = settings.smoothing_weight * settings.smoothing
        self.upper_lids = np.stack([eye.lid.stretching for eye in eyes], axis=1) * min(smoothing, 1)

        hidden = np.any([proxy.skin.insides[side][proxy.nodes] for side in fit.sides], axis=0)
        edges = proxy.weights.copy()
        edges.data = edges.data * np.where(hidden[mesh.row_indices(edges)] | hidden[edges.indices], _IN_SOCKET, 1)
        self._gradients = Gradients(fit, scales, edges)
        self._smoothness = Smoothness(fit, edges, self.upper_lids, smoothing)
        self._slivers = Slivers(fit, self.upper_lids, smoothing)
        brows = [source.landmarks[name] for side in fit.sides if (name := f"brow.{side}") in source.landmarks]
        anchor = sparse.diags(anchor_weights(fit, brows, sum(eye.lid.beyond for eye in eyes)))
        margin = sparse.diags(sum(eye.lid.edge for eye in eyes))
        hessian = self._gradients.hessian + anchor + self._slivers.squares.hessian
        hessian += mesh.laplacian(_LID_EDGE_STIFFNESS * smoothing * (margin @ edges @ margin))
        hessian = sparse.csr_matrix(sum((one.hessian for one in (self._smoothness.squares, *self._rim_terms)), hessian))
        self._solve, self._last = factorised(hessian), RememberedByKeys()

        energy = Energy(hessian, smoothing)
        self._mouth_contact = MouthContact(fit, target, self._lips, self.hardness, energy, settings)
        self._eye_contacts = [EyeContact(fit, eye, energy) for eye in eyes]

    def solve(self, keys: Keys) -> Solution:
        # 1. The guess.
        on_source = keys.source.on_skin(self._sampled_vertices)
        sampled = times(self._sampler, on_source)
        of_skin = self.hinge.without_jaw(sampled, keys.source_jaws, keys.is_added) if self.hinge else sampled
        guess = self.scales @ of_skin
        for eye in self.eyes:
            eye.lid.confine(guess)
        closures, turning = [], np.zeros(guess[:, 0].shape, np.float32)
        for eye in self.eyes:
            closure = eye.closure(sampled, keys.source, keys.lid_lines, keys.mixes)
            closures.append(closure := eye.sliding.rotate_lids(guess, closure))
            turning[eye.eyelids.rim.zone] = eye.sliding.weights(closure)

        # 2. The free motion.
        parting = self._lips.parting(of_skin, guess, keys.source.on_skin(self._lips.pressing.vertices))
        if self.hinge:
            jaw, turned, parting = self.hinge.turn(sampled, parting, keys.source_jaws, keys.is_added, keys.mixes)
            is_jaw = keys.is_added | [rigid is not None for rigid in keys.source_jaws]
            guess, on_source = guess + turned, on_source * ~is_jaw
        flattening = np.array([closure.closed for closure in closures], np.float32).clip(0, 1)
        goals = parting.goal, *(closure.goal for closure in closures)
        motion, mobility, largest = self._last.of(self._minimum, on_source, guess, flattening, turning, *goals)
        if not self.hinge:
            jaw = self._jaw_fit.bone(keys.source_jaws, sampled, motion, parting.pressure)
        motion[self._hard] = self._softness * motion[self._hard] + times(self._on_jaw, jaw)
        self._thin_lips.follow(motion)

        # 3. The contacts.
        unresolved = {}
        if not self.hinge:
            unresolved[MOUTH] = self._mouth_contact.constrain(motion, mobility, keys.mixes, parting, jaw, keys.is_added)
        for eye, contact, closure in zip(self.eyes, self._eye_contacts, closures, strict=True):
            gaze, flattened = keys.gazes[eye.side], self.upper_lids @ flattening
            unresolved[eye.side] = contact.constrain(motion, mobility, keys.mixes, closure, gaze, flattened)
        return Solution(motion, guess, sampled, largest, turning, jaw, flattening, unresolved)

    def settle(self, keys: Keys, before: Floats, after: Floats, jaws: Sequence[Floats], is_pinned: Bools) -> Floats:
        """Return the correction that restores the contacts of solved keys that were reshaped from `before` to `after`.

        All three are (nodes, 3, keys). `jaws` has the jaw bone before and after, and keys that are pinned do not move.
        Soft contacts push a little further each time that they run, so what they would add to `before` is left out.
        """
        sampled = times(self._sampler, keys.source.on_skin(self._sampled_vertices))
        parting = self._lips.parting(sampled, self.scales @ sampled, keys.source.on_skin(self._lips.pressing.vertices))
        is_reshaped, pushes = travel(after - before).max(axis=1) > _RESHAPED, []
        for start, jaw in zip((before, after), jaws, strict=True):
            motion, mobility = start.copy(), self._mobility(start)[0] * ~is_pinned
            if not self.hinge and is_reshaped[self._lips.rim.nodes].any():
                reshaped = self._lips.reshaped(parting, start - before, is_pinned | keys.is_added)
                self._mouth_contact.constrain(motion, mobility, keys.mixes, reshaped, jaw, keys.is_added)
            for eye, contact in zip(self.eyes, self._eye_contacts, strict=True):
                if is_reshaped[eye.eyelids.rim.nodes].any():
                    closure = eye.closure(sampled, keys.source, keys.lid_lines, keys.mixes)
                    closure = eye.eyelids.reshaped(closure, start - before, is_pinned)
                    flattened = np.outer(self.upper_lids.sum(axis=1), closure.closed.clip(0, 1))
                    contact.constrain(motion, mobility, keys.mixes, closure, keys.gazes[eye.side], flattened)
            pushes.append(motion - start)
        anyway, push = pushes
        push *= 1 - ((anyway * push).sum(axis=1) / (np.square(push).sum(axis=1) + 1e-12)).clip(0, 1)[:, None]
        return np.asarray(push)

    def _minimum(
        self, on_source: Floats, guess: Floats, flattening: Floats, turning: Floats, *goals: Floats
    ) -> tuple[Floats, ...]:
        """Return g + m c, and then what `_mobility` returns. The `goals` are those of the lips and of each eye."""
        rhs = self._gradients.rhs(on_source) * (1 - turning[:, None]) + self._smoothness.rhs(guess, flattening, turning)
        rhs += self._slivers.rhs(guess, flattening)
        for term, goal in zip(self._rim_terms, goals, strict=True):
            rhs += term.rhs(goal, guess)
        mobility, largest = self._mobility(guess)
        correction = self._solve(rhs.reshape(len(rhs), -1)).reshape(rhs.shape)
        return guess + mobility[:, None] * correction, mobility, largest

    def _mobility(self, guess: Floats) -> tuple[Floats, Floats]:
        """Return the (nodes, keys) mobility m, and the (keys,) largest motions."""
        moved = travel(guess)
        largest = moved.max(axis=0)
        moved = self._blur @ moved
        moved /= _FULLY_MOVING * largest + np.float32(1e-20)
        # Where one lid or lip moves, the other one and the skin around both must be able to move too.
        for rim in (self._lips.rim, *(eye.eyelids.rim for eye in self.eyes)):
            around = times(rim.spread, np.minimum(rim.evened(rim.sums @ moved), 1)) * rim.near[:, None]
            moved[rim.zone] = np.maximum(moved[rim.zone], around)
        moved = np.minimum(moved, 1) * np.prod([eye.lid.free for eye in self.eyes], axis=0)
        return moved * (2 - moved), largest

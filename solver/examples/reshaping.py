"""Holds the solved keys while an artist's examples change them step by step."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from ..geometry.fields import mixed, travel
from ..geometry.vectors import smoothstep
from ..marks.tracing import MOUTH
from ..model.arrays import Floats, Ints
from ..model.face import Face, lid_lines
from ..model.mixes import Mix
from ..model.names import Role
from ..model.result import Motion
from ..rig.binding import Binding
from . import sharing, weights
from .chin_room import ChinRoom
from .reading import KeyTraits, Reader
from .reflection import Reflection
from .settling import Settling

# In face sizes.
_NOTHING = 1e-6
_LIPS, _AROUND_LIPS = 0.1, 0.45  # The lips, and the skin around them, reach this far from their edges.
_WORTH_SETTLING = 0.004  # A smaller correction would not be visible, so the key is left as it is.
# A key learns as its weight over all examples rises through this range. So an "oo" alone does not reshape the jaw.
_SHOWN = 0.15, 0.45


class Reshaping:
    """Offsets are (points, 3) on the welded head, in face space.

    pinned:  the keys that are exactly the artist's shapes. Only another such shape replaces them.
    changed: the keys that have changed since the last `settle`, each with its offsets at that time.
    """

    def __init__(
        self,
        binding: Binding,
        solved: Mapping[str, Motion],
        source: Face,
        mixes: Sequence[Mix],
        companions: Mapping[str, str | None],
    ) -> None:
        """`companions` comes from `find_companions`."""
        self._binding, self._head, self._parts = binding, binding.target.head, binding.target.parts
        self._solved, self._source, self._companions = solved, source, companions
        self._mixes = [mix for mix in mixes if mix.keys() <= solved.keys()]
        self._point_of = np.full(binding.target.count, -1)
        self._point_of[self._head.vertices] = self._head.welded
        self.points = self._head.points
        self._keys: dict[str, Floats] = {}
        self._reshaped: set[str] = set()
        self.pinned: set[str] = set()
        self.changed: dict[str, Floats] = {}

    @cached_property
    def reader(self) -> Reader:
        return Reader(self._binding.target)

    @cached_property
    def _reflection(self) -> Reflection:
        return Reflection(self._binding.target)

    @cached_property
    def _settling(self) -> Settling:
        return Settling(self._binding)

    @property
    def names(self) -> Collection[str]:
        return self._solved.keys()

    def __contains__(self, name: str) -> bool:
        return name in self._solved

    def __getitem__(self, name: str) -> Floats:
        if name not in self._keys:
            self._keys[name] = self.on_head(self._solved[name])
        return self._keys[name]

    def on_head(self, motion: Motion) -> Floats:
        points, offsets = self._point_of[motion.vertices], np.zeros((len(self._head.points) + 1, 3), np.float32)
        offsets[points] = motion.offsets @ self._head.frame.inward
        return offsets[:-1]

    def on_face(self, offsets: Floats) -> Motion:
        return self._head.motion(offsets, _NOTHING)

    def read(self, motion: Motion) -> KeyTraits:
        beyond = motion.offsets[self._point_of[motion.vertices] < 0] / self._head.frame.size
        return self.reader.read(self.on_head(motion), float(np.square(beyond).sum()))

    def mixed(self, mix: Mix) -> Floats:
        return sum((np.float32(weight) * self[name] for name, weight in mix.items()), self._still())

    def completed(self, offsets: Floats, like: Floats, silent: Iterable[slice]) -> Floats:
        """Fill in what an example leaves out with the motion of the key that it is `like`, adapted to its skin.

        It leaves out the `silent` ranges of the face's vertices, and any eyeballs that it does not move.
        """
        is_silent = np.zeros(len(offsets) + 1, bool)
        for vertices in silent:
            is_silent[self._point_of[vertices]] = True
        is_silent = is_silent[:-1] & ~offsets.any(axis=1)  # A seam may join two objects.
        if is_silent.any():
            offsets = np.where(is_silent[:, None], like, offsets)
            along = self._settling.carried_along(like[..., None], offsets[..., None], jaw=True)[..., 0]
            offsets += along * is_silent[:, None]
        eyeballs = self._parts.having(Role.EYEBALL)
        return offsets if offsets[eyeballs].any() else np.where(eyeballs[:, None], like, offsets)

    def put(self, name: str, offsets: Floats, *, pinned: bool = False) -> None:
        if np.abs(offsets - self[name]).max() > _NOTHING:
            self.changed.setdefault(name, self[name])
            self._keys[name] = offsets.astype(np.float32, copy=False)
            self._reshaped.add(name)
        self.pinned = self.pinned | {name} if pinned else self.pinned - {name}

    def change(self, name: str) -> Floats:
        """Return the change of a key since the last `settle`."""
        return self[name] - self.changed[name] if name in self.changed else self._still()

    def mixed_change(self, mix: Mix) -> Floats:
        return sum((np.float32(weight) * self.change(name) for name, weight in mix.items()), self._still())

    def mirrored(self, offsets: Floats) -> Floats:
        is_free = self._binding.freedom * ~self._parts.having(Role.STILL)
        return np.asarray(self._reflection.of(offsets) * is_free[:, None])

    def halves(self, offsets: Floats, one: str, other: str) -> dict[str, Floats]:
        """Split a two-sided example into two keys that add up to it. On a face with one eye, that side takes all."""
        if not self[one].any() or not self[other].any():
            return {one if self[one].any() else other: offsets}
        right, left = sorted((one, other), key=lambda name: self._reflection.leaning(self[name]))
        half = offsets * self._reflection.left_weight()[:, None]
        return {left: half, right: offsets - half}

    def learn(
        self, examples: Sequence[Floats], mixes: Sequence[Mix], held: Collection[str], *, estimate: bool
    ) -> list[dict[str, float]]:
        """Change the keys of each example's mix so that they add up to it, and return the weights that were used.

        With `estimate`, the mixes are only priors. A key with weight 0 in a mix may then explain part of the example,
        as a jaw does in a smile, but it learns nothing from it. Keys that are `held` do not change.
        """
        names = list(dict.fromkeys(name for mix in mixes for name in mix))
        usual = np.array([[mix.get(name, 0) for name in names] for mix in mixes])
        wanted = np.stack(examples, axis=2)
        rows = np.flatnonzero(np.any([self[name].any(axis=1) for name in names], axis=0) | wanted.any(axis=(1, 2)))
        keys, wanted = np.stack([self[name][rows] for name in names], axis=2), wanted[rows]
        shown = smoothstep(*_SHOWN, np.linalg.norm(usual, axis=0))
        learns = (shown > 0) & ~np.isin(names, list(held))
        found, gains = usual.copy(), np.ones(len(names))
        if estimate:
            for number, mix in enumerate(mixes):
                own = np.flatnonzero(np.isin(names, list(mix)))
                fit = keys[..., own], wanted[..., number], usual[number, own], self.reader.areas[rows]
                found[number, own] = weights.amounts(*fit)
            gains = np.where(learns, weights.gains(found, usual), 1)
        fitted = mixed(keys, found.T.astype(np.float32))
        residuals = wanted - fitted
        for number, example in enumerate(examples):
            residuals[self.reader.swapped(example, self._scattered(rows, fitted[..., number]))[rows], :, number] = 0
        is_soft = self._parts.having(Role.SKIN, Role.FOLLOWER)[rows]
        found, others = (usual > 0) * (found + _NOTHING) / gains, (usual == 0) * found
        changes = sharing.distributed(residuals, found, sharing.key_variances(keys, self.points[rows], is_soft), others)
        changes *= self._binding.freedom[rows, None, None]
        changes += keys * (gains - 1).astype(np.float32)
        changes *= shown.astype(np.float32)
        if estimate:
            changes += keys * weights.restored(keys, changes, usual, self.reader.areas[rows])
        for key in np.flatnonzero(learns):
            self.put(names[key], self[names[key]] + self._scattered(rows, changes[..., key]))
        return [{name: float(w) for name, w in zip(names, row, strict=True) if w} for row in found]

    def reseal(self) -> dict[str, str]:
        """Update keys such as mouthClose to undo their reshaped jaw key. Map each that changed to its jaw key."""
        skin, resealed = self._head.skin, {}
        depth = np.full(len(self._head.points), np.inf)
        depth[skin.vertices] = np.where(skin.nearest_to(MOUTH), skin.depth, np.inf)
        for name, jaw in self._companions.items():
            if jaw in self.changed and name in self and name not in self.pinned:
                before, change, lips = self.changed[jaw], self.change(jaw), depth < _LIPS
                gain = np.vdot(change[lips], before[lips]) / (np.vdot(before[lips], before[lips]) + 1e-12)
                undone = (change - gain * before) * smoothstep(_AROUND_LIPS, _LIPS / 2, depth)[:, None]
                scaled = (1 + gain) * self[name]
                along = self._settling.carried_along(scaled[..., None], (scaled - undone)[..., None])[..., 0]
                self.put(name, scaled - undone + along)
                resealed[name] = jaw
        return resealed

    def settle(self) -> list[str]:
        """Restore the contacts of lids, lips and teeth, and return the keys that had to change."""
        names = [name for name in self._solved if name in self.changed or any(name in mix for mix in self._mixes)]
        before = self.changed
        if not before or self.pinned.issuperset(names):
            self.changed = {}
            return []
        self._keep_teeth_above_chin()
        read = self._settling.read
        given, is_added = [self._source.keys[name] for name in names], np.isin(names, list(self._companions))
        mixes = np.array([[mix.get(name, 0) for mix in self._mixes] for name in names], np.float32)
        _, source_keys = self._binding.read_keys(given, mixes, is_added, lid_lines(self._source, names))
        after = np.stack([self[name][read] for name in names], axis=2)
        at_first = np.stack([before.get(name, self[name])[read] for name in names], axis=2)
        corrections = self._settling.corrections(source_keys, at_first, after, np.isin(names, list(self.pinned)))
        gave_way = np.flatnonzero(travel(corrections).max(axis=0) > _WORTH_SETTLING)
        if len(gave_way):
            keys = np.stack([self[names[key]] for key in gave_way], axis=2)
            settled = self._settling.corrected(keys, corrections[..., gave_way])
            for column, key in enumerate(gave_way):
                self.put(names[key], settled[..., column])
        self.changed = {}
        return [names[key] for key in gave_way]

    def _keep_teeth_above_chin(self) -> None:
        if self._binding.problem.hinge:  # Its teeth are in full view, where the artist has put them.
            return
        room, free = ChinRoom(self._binding.target), self.changed.keys() - self.pinned
        for pose in [*({name: 1.0} for name in self.changed if name not in self._companions), *self._mixes]:
            if free & pose.keys() and (fraction := room.fraction(self.mixed(pose))) < 1:
                for name in free & pose.keys():
                    self.put(name, self[name] * (1 - (1 - fraction) * room.weights[:, None]))
        for name in free - self._companions.keys():
            self.put(name, self[name] + room.tongue_lift(self.change(name)))

    def motions(self) -> dict[str, Motion]:
        """Return every key. One that was not reshaped is the same `Motion` object that was solved."""
        motions = dict(self._solved)
        for name in self._reshaped:
            solved = motions[name]
            beyond = self._point_of[solved.vertices] < 0
            outside = Motion(solved.vertices[beyond], solved.offsets[beyond])
            motions[name] = Motion.sum([outside, self.on_face(self[name])])
        return motions

    def _still(self) -> Floats:
        return np.zeros((len(self._head.points), 3), np.float32)

    def _scattered(self, rows: Ints, values: Floats) -> Floats:
        offsets = self._still()
        offsets[rows] = values
        return offsets

"""A source and a target laid over each other: what all the terms of the transfer start from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, LEFT, UP
from ..anatomy.head import REACH
from ..anatomy.surface import Matches
from ..geometry import mesh
from ..geometry.interpolation import interpolation
from ..geometry.rigid import Rigid
from ..geometry.vectors import length, smoothstep
from ..marks.tracing import MOUTH
from ..model.arrays import Floats
from ..model.errors import TransferError
from .correspondence import Correspondence, correspond
from .proxy import Proxy

# In face sizes behind the lips: the lining is soft up to the first, and may be hard past the second.
_SOFT_DEPTH, HARD_DEPTH = 0.1, 0.28


@dataclass(frozen=True, eq=False)
class Pairing:
    """Arrays here have one row for each node of the target's proxy."""

    source: Anatomy
    target: Anatomy
    proxy: Proxy
    fit: Correspondence

    @classmethod
    def of(cls, source: Anatomy, target: Anatomy) -> Pairing:
        if not source.head.skin.eyes.keys() & target.head.skin.eyes.keys():
            raise TransferError("The faces have one eye each, marked as different sides: mark them as the same side")
        copy = _in_step(source, target)
        target = copy or target
        proxy = Proxy.of(target.head.skin, is_copy=copy is not None)
        return cls(source, target, proxy, correspond(source, target, proxy))

    @cached_property
    def sides(self) -> list[str]:
        """The sides on which both faces have an eye."""
        return [side for side in self.proxy.skin.eyes if side in self.source.head.skin.eyes]

    def sampler(self, matches: Matches) -> sparse.csr_matrix:
        """Takes values on the source's skin to the matched points."""
        count = len(self.source.head.skin.points)
        return mesh.weighted_rows(matches.corners, matches.weights.astype(np.float32), count)

    @cached_property
    def source_depth(self) -> Floats:
        return self.fit.matches.sample(self.source.head.skin.depth)

    @cached_property
    def mouth_scale(self) -> Floats:
        """How much farther the lower face moves on the target, along each axis.

        A small mouth in a full-sized jaw needs a size between that of the mouth and of the face.
        """
        ratio = self.proxy.skin.mouth.width / self.source.head.skin.mouth.width
        return np.asarray(ratio * np.clip(ratio**-0.5, (0.75, 0.75, 0.85), (1, 1.3, 1.15)))

    def eye_scale(self, side: str) -> Floats:
        """(3, 3): takes motion at the source's eye to the target's, which may face another way."""
        ours, theirs = self.proxy.skin.eyes[side], self.source.head.skin.eyes[side]
        return np.asarray(ours.axes.T @ theirs.axes * (ours.width / theirs.width))

    @cached_property
    def scales(self) -> Floats:
        """(nodes, 3, 3): takes the source's motion to the size and direction that suit the target there."""
        lower_face = smoothstep(0.85, 0.35, self.fit.places[:, UP])
        scales = np.eye(3) + lower_face[:, None, None] * np.diag(self.mouth_scale - 1)
        # Skin that slides sideways goes round the teeth, which on a snout is mostly along it.
        ours, theirs = self.proxy.skin.mouth, self.source.head.skin.mouth
        sharper = ours.centre[FORWARD] / ours.width - theirs.centre[FORWARD] / theirs.width
        slope = -2.4 * sharper * np.clip(2 * self.fit.places[:, LEFT] / theirs.width, -1, 1) * lower_face
        slope *= smoothstep(1.0, 0.3, self.source_depth)
        scales[:, LEFT, LEFT] /= np.hypot(1, slope)
        scales[:, FORWARD, LEFT] = slope * scales[:, LEFT, LEFT]
        for side in self.sides:
            near = self.proxy.skin.nearest_to(side)[self.proxy.nodes] * smoothstep(0.4, 0.1, self.source_depth)
            scales += self.proxy.blurred(near, 2)[:, None, None] * (self.eye_scale(side) - scales)
        return np.asarray(scales)

    @cached_property
    def presence(self) -> Floats:
        """1 where the source has a say. It fades on skin that the source lacks, and before a body begins."""
        from_face = length(self.proxy.points - (0, 0.5, 0))
        matched = np.maximum(smoothstep(0.5, 0.15, self.fit.misfit), self.proxy.inside)
        # A loose match on the back of the skull would only pick up a scan's noise.
        _, above, ahead = (self.proxy.points - np.mean([eye.centre for eye in self.proxy.skin.eyes.values()], axis=0)).T
        skull = smoothstep(-1.0, -1.4, ahead) * smoothstep(-0.2, 0.2, above) * (1 - self.trust)
        return np.asarray(matched * (1 - skull) * smoothstep(REACH - 0.5, REACH - 1.2, from_face))

    @cached_property
    def likeness(self) -> Floats:
        """1 where the target has the very shape of the source, so that there is nothing to adapt."""
        edges = self.proxy.graph
        start, end = mesh.row_indices(edges), edges.indices
        apart = self.proxy.points - self.fit.places
        stretch = np.bincount(start, length(apart[start] - apart[end]), len(apart))
        strain = stretch / (np.bincount(start, edges.data, len(apart)) + 1e-12)
        return smoothstep(0.08, 0.02, self.proxy.blurred(strain, 4))

    @cached_property
    def trust(self) -> Floats:
        """1 where the match is beyond doubt, so that the source's motion needs no smoothing."""
        return np.ones(len(self.proxy.nodes)) if self.fit.same_topology else self.likeness

    @cached_property
    def hardness(self) -> Floats:
        """Per skin vertex, 1 in a deep lining whose teeth are joined to it, or that the source cannot match."""
        skin, theirs = self.proxy.skin, self.source.head.skin
        is_soft = theirs.depth[theirs.insides[MOUTH]].max(initial=0) > 0.4
        is_soft = is_soft and self.source.parts.mouth.has_teeth and self.target.parts.mouth.has_teeth
        hardness = smoothstep(_SOFT_DEPTH, HARD_DEPTH, skin.depth) * (skin.insides[MOUTH] & (not is_soft))
        return np.asarray(hardness * (1 - self.trust[self.proxy.cell]))

    @cached_property
    def interpolation(self) -> sparse.csr_matrix:
        """(skin vertices, nodes): takes values at the nodes to all the skin, as far as it is soft."""
        proxy, skin = self.proxy, self.proxy.skin
        # By a corner, upper and lower are linked and may touch, yet they part.
        sides = 0.06 * skin.side * smoothstep(0.15, 0, skin.depth)
        crowded = smoothstep(4, 16, proxy.blurred(np.bincount(proxy.cell).astype(float), 2))[proxy.cell]
        blur = crowded * smoothstep(0.04, 0.15, skin.depth)
        return interpolation(np.c_[skin.points, sides], proxy.nodes, proxy.cell, proxy.weights, 1 - self.hardness, blur)

    @cached_property
    def fit_error(self) -> float:
        """RMS distance left between the skins over the face, in percent of its size."""
        weights = self.proxy.areas * (self.proxy.depth < 0.7) * ~self.proxy.inside
        return float(100 * np.sqrt(weights @ self.fit.misfit**2 / weights.sum()))


def _in_step(source: Anatomy, target: Anatomy) -> Anatomy | None:
    """The target in exactly the source's frame, or None unless it is the same head in other polygons.

    Each frame is levelled by its own mesh, and a degree between them would tilt every key.
    """
    names = [name for name in target.head.skin.openings if name in source.head.skin.openings]
    ours, theirs = target.head.skin.outline(names), source.head.skin.outline(names)
    rigid = Rigid.fit(ours, theirs - ours)
    if length(ours + rigid.offsets(ours) - theirs).mean() > 0.01:
        return None
    return Anatomy(target.head.turned(rigid.rotation.T), target.count)

"""A head in its own face space, to which things with a known truth are added."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from expression_transfer.solver.anatomy.head import Cutout, Head
from expression_transfer.solver.anatomy.roles.lip_pieces import LipPiece
from expression_transfer.solver.anatomy.skin import Skin
from expression_transfer.solver.model.arrays import Bools, Floats, Ints
from expression_transfer.solver.model.evidence import Evidence, Material
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import Role

from .. import heads

_MOUTH_ROLES = [role.value for role in (Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH, Role.TONGUE)]


def analysed(face: Face) -> Head:
    cutout = Cutout.of(face)
    return Head.of(cutout, cutout.twins)


@dataclass(frozen=True, eq=False)
class Figure:
    """`bare` is the head before any addition. Its points come first in `points`.

    colours, names: each triangle's sRGB and material.
    is_fused, kinds: each vertex's truth: whether it is hair, a hat or a horn, and its `LipPiece`.
    """

    bare: Head
    points: Floats
    triangles: Ints
    colours: Floats
    names: Ints
    is_fused: Bools
    kinds: Ints

    @classmethod
    def of(cls, head: heads.Head) -> Figure:
        bare = analysed(head.face(shape_only=True))
        colours = head.colours[bare.originals]
        colours[bare.skin.vertices] = np.median(colours[bare.skin.vertices], axis=0)  # Some have painted hair.
        colours = colours[bare.triangles].mean(axis=1) ** (1 / 2.2)
        kinds = np.where(np.isin(head.roles[bare.originals], _MOUTH_ROLES), LipPiece.MOUTHPART, LipPiece.OTHER)
        names = np.full(len(colours), "Material", object)
        return cls(bare, bare.points, bare.triangles, colours, names, np.zeros(len(kinds), bool), kinds)

    @property
    def skin(self) -> Skin:
        return self.bare.skin

    def face(self, coloured: bool = True, named: bool = True, one_material: bool = False) -> Face:
        """Return what the solver takes, with as much evidence as is asked for. The texture has a pixel a triangle."""
        count = len(self.triangles)
        image = np.rint(255 * np.c_[self.colours.clip(0, 1), np.ones(count)]).astype(np.uint8)[None]
        uvs = np.repeat(np.c_[(np.arange(count) + 0.5) / count, np.zeros(count)][:, None], 3, axis=1)
        names, material_of = np.unique(np.full(count, "Material") if one_material else self.names, return_inverse=True)
        materials = tuple(Material(name if named else "Material", image if coloured else None) for name in names)
        evidence = Evidence(materials=materials, material_of=material_of, uvs=uvs)
        return Face(self.points.astype(np.float32), self.triangles.astype(np.int32), self.bare.marks, evidence=evidence)

    def painted(self, chosen: Bools, colour: Floats, name: str | None = None) -> Figure:
        """Paint the triangles that touch the chosen vertices of the skin, and give them the material `name`."""
        touched = np.asarray(np.isin(self.triangles, self.skin.vertices[chosen]).any(axis=1))
        names = np.where(touched, name, self.names) if name else self.names
        return replace(self, colours=np.where(touched[:, None], colour, self.colours), names=names)

    def sculpted(self, offsets: Floats, is_fused: bool) -> Figure:
        """Move the skin by (skin, 3) offsets."""
        points, truth = self.points.copy(), self.is_fused.copy()
        points[self.skin.vertices] += offsets
        truth[self.skin.vertices] |= offsets.any(axis=1) & is_fused
        return replace(self, points=points, is_fused=truth)

    def plus(self, points: Floats, triangles: Ints, colour: Floats, name: str, kind: LipPiece | None = None) -> Figure:
        """Add a piece of this `kind`. With no kind, it is hair that is meant to share points with the skin."""
        return Figure(
            self.bare,
            np.r_[self.points, points],
            np.r_[self.triangles, triangles + len(self.points)],
            np.r_[self.colours, np.tile(colour, (len(triangles), 1))],
            np.r_[self.names, np.full(len(triangles), name, object)],
            np.r_[self.is_fused, np.full(len(points), kind is None)],
            np.r_[self.kinds, np.full(len(points), kind or LipPiece.OTHER)],
        )

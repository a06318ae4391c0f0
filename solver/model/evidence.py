"""What a character says about itself besides its shape. All of it is optional, and geometry can overrule it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .arrays import Floats, Ints

# In pixels. Readers shrink larger textures to about this side, which still shows a painted lash.
TEXTURE_SIDE = 1024
CLAY = 0.75  # The grey of whatever has no known colour.
# What the keys of `Evidence.own_keys` do.
SHUTS_EYES, OPENS_JAW = "shuts eyes", "opens jaw"
# The barycentric points at which a triangle's colour is sampled: the centres of its nine equal parts.
_SPOTS = (
    np.array([(7, 1, 1), (1, 7, 1), (1, 1, 7), (4, 4, 1), (4, 1, 4), (1, 4, 4), (5, 2, 2), (2, 5, 2), (2, 2, 5)]) / 9
)


@dataclass(frozen=True, eq=False)
class Material:
    """`image` is its base colour as (rows, columns, 4) sRGB bytes, with the row at v = 0 first.

    A plain colour is one pixel, and an unknown one None. Alpha is 255 unless the material uses it.
    """

    name: str
    image: Ints | None = None


@dataclass(frozen=True, eq=False)
class Bone:
    """A bone's (3,) `head` at rest, and the (k,) `weights` of the (k,) `vertices` that it moves."""

    name: str
    head: Floats
    vertices: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class Evidence:
    """Facts about a face of n vertices and m triangles, in that face's space.

    up:          the character's (3,) up direction.
    objects:     the objects' names. `object_of` (n,) is each vertex's index into them.
    materials:   the materials. `material_of` (m,) is each triangle's index into them.
    uvs:         (m, 3, 2) texture coordinates of the triangles' corners.
    bones:       the bones that deform the face. A VRM's humanoid bones go by their humanoid names.
    own_keys:    maps `SHUTS_EYES` or `OPENS_JAW` to the (n, 3) offsets of the face's own keys that do so.
    tints:       (m, 3, 3) sRGB vertex colours at the triangles' corners. They tint materials that have no texture.
    """

    up: Floats | None = None
    objects: tuple[str, ...] = ()
    object_of: Ints | None = None
    materials: tuple[Material, ...] = ()
    material_of: Ints | None = None
    uvs: Floats | None = None
    bones: tuple[Bone, ...] = ()
    own_keys: Mapping[str, Floats] = field(default_factory=dict)
    tints: Floats | None = None

    def summary(self) -> list[Floats]:
        """Return arrays to checksum, to tell whether the evidence has changed."""
        names = [
            *self.objects,
            *(each.name for each in self.materials),
            *(bone.name for bone in self.bones),
            *self.own_keys,
        ]
        arrays = [self.up, self.object_of, self.material_of, self.uvs, self.tints, *self.own_keys.values()]
        arrays += [material.image for material in self.materials]
        arrays += [each for bone in self.bones for each in (bone.head, bone.vertices, bone.weights)]
        return [np.array(names, str), *(np.asarray(each) for each in arrays if each is not None)]

    def colours_at(self, triangles: Ints, weights: Floats) -> Floats:
        """Return (k, 4) RGBA from 0 to 1 at (k, 3) barycentric `weights`. An unknown colour is NaN, with alpha 1."""
        colours = np.full((len(triangles), 4), (np.nan, np.nan, np.nan, 1), np.float32)
        if self.material_of is None:
            return colours
        material_of = self.material_of[triangles]
        for number in np.flatnonzero(np.bincount(material_of)):
            image, chosen = self.materials[number].image, np.flatnonzero(material_of == number)
            if image is None or (self.uvs is None and image.size > 4):
                continue
            uv = np.zeros((len(chosen), 2))
            if self.uvs is not None:
                (a, b, c), at = self.uvs.take(triangles[chosen], axis=0).transpose(1, 0, 2), weights[chosen]
                uv = np.nan_to_num(at[:, :1] * a + at[:, 1:2] * b + at[:, 2:] * c, posinf=0, neginf=0)
            sides = np.array(image.shape[1::-1])
            column, row = np.minimum((uv % 1 * sides).astype(np.intp), sides - 1).T
            colours[chosen] = image[row, column] / 255
        return colours

    def paint_at(self, triangles: Ints, weights: Floats) -> Floats:
        """Return the (k, 3) sRGB that a viewer sees at the same places: tinted, and `CLAY` where it is unknown."""
        colours = self.colours_at(triangles, weights)[:, :3]
        colours[np.isnan(colours)] = CLAY
        if self.tints is not None:
            is_plain = np.ones(len(triangles), bool)
            if self.material_of is not None:
                is_plain = np.array([each.image is None or each.image.size <= 4 for each in self.materials])
                is_plain = is_plain[self.material_of[triangles]]
            colours[is_plain] *= np.einsum("kc,kci->ki", weights[is_plain], self.tints[triangles[is_plain]])
        return colours

    def colours_of(self, triangles: Ints) -> Floats:
        """Return (k, 4): the mean colour of each triangle's opaque part, and the fraction of it that is opaque."""
        if all(material.image is None for material in self.materials):
            return self.colours_at(triangles, _SPOTS[:0])
        spots = self.colours_at(np.repeat(triangles, len(_SPOTS)), np.tile(_SPOTS, (len(triangles), 1)))
        spots = spots.reshape(len(triangles), len(_SPOTS), 4)
        painted = (spots[..., 3:] > 0.5) + 1e-6
        return np.asarray(
            np.c_[(spots[..., :3] * painted).sum(axis=1) / painted.sum(axis=1), painted.mean(axis=1).round(3)]
        )

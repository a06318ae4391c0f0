"""Draws a character as the image network knows things: in its own colours, lit from the front, dark in its hollows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..geometry import mesh
from ..geometry.camera import Camera
from ..geometry.raster import Fragments, covering, rasterize
from ..geometry.vectors import dot, unit
from ..model.arrays import Bools, Floats, Ints
from ..model.face import Face
from .framing import snapped
from .network import PATCH

CELLS = 2  # A patch is read as this many cells along each side.
_SAMPLES = 2  # A pixel is the mean of this many samples along each side.
# These three are in halves of the picture's side.
_DEPTH_RANGE = 3.2  # Triangles that lie further before or behind the camera's centre are left out.
_HULL_GAP = 0.12  # An inside-out surface that is this close over another is a toon outline, and is seen through.
_HOLLOW_DEPTH = 0.04  # A hollow this far below the blurred surface is fully shaded.
_HOLLOW_BLUR = 1 / 40  # The radius of that blur, in sides of the picture.
_LEAST_HULL = 0.15  # An outline is looked for only if this share of the picture shows the backs of triangles.
_LEAST_SMOOTH = 0.6  # A triangle is shaded flat if the cosine to a corner's normal is lower.
_DARKEST = 0.1  # Black is drawn this light, so that its shading shows.


@dataclass(frozen=True)
class Lighting:
    """The defaults are used for looking, and the fit varies them. Colours are sRGB, and the light is in view space."""

    direction: tuple[float, float, float] = (-0.2, 0.5, 0.85)
    ambient: float = 0.3
    hollow_shade: float = 0.5
    background: tuple[float, float, float] = (0.3, 0.34, 0.4)


@dataclass(frozen=True, eq=False)
class Picture:
    """A picture and where its parts lie on the character. All images are by column and then by row upwards.

    image:     (size, size, 3) sRGB.
    shown:     (side, side) the patches that show something, within the circle that fits the picture.
    triangles: (size, size) the triangle in view, or -1.
    nearness:  (size, size) the surface's z in view space. Beside the character it is that of the nearest pixel on it.
    is_back:   (size, size) whether the back of a triangle is in view.
    """

    camera: Camera
    image: Floats
    shown: Bools
    triangles: Ints
    nearness: Floats
    is_back: Bools

    @cached_property
    def cells(self) -> Floats:
        """(k, CELLS * CELLS, 2): the middles of the cells of the k shown patches, in view space."""
        within = (np.argwhere(np.ones((CELLS, CELLS))) + 0.5) / CELLS
        return np.asarray((np.argwhere(self.shown)[:, None] + within) * PATCH * self.camera.pixel - self.camera.half)

    def pixels_at(self, places: Floats) -> tuple[Ints, Ints]:
        """Return the pixels at (..., 2) places in view space, as an index into an image."""
        pixels = self.camera.view_to_pixels(places).astype(int).clip(0, self.camera.size - 1)
        return pixels[..., 0], pixels[..., 1]

    def surface_at(self, places: Floats) -> Floats:
        """Return the (..., 3) points of the character that are seen at (..., 2) places in view space."""
        return self.camera.from_view(np.concatenate([places, self.nearness[self.pixels_at(places)][..., None]], -1))


class Studio:
    """Takes pictures of one face. With an `anchor`, each is taken by the nearest camera of its lattice."""

    def __init__(self, face: Face, anchor: Camera | None = None) -> None:
        self._face, self._evidence, self._anchor = face, face.evidence, anchor
        self._areas = mesh.area_normals(face.vertices, face.triangles).astype(float)
        self._smooth = unit(mesh.corner_sums(face.triangles, len(face.vertices)) @ self._areas).astype(np.float32)
        self._is_cut_out = _cut_outs(face)

    def shoot(self, camera: Camera, lighting: Lighting = Lighting()) -> Picture:
        """The camera's size must be a multiple of `PATCH`."""
        camera = snapped(camera, self._anchor) if self._anchor else camera
        fine = replace(camera, size=camera.size * _SAMPLES)
        pixels = self._visible(fine)
        triangles = pixels.image(pixels.triangles, fine.size, -1)[1::_SAMPLES, 1::_SAMPLES]
        nearness = pixels.image(pixels.nearness * fine.pixel, fine.size, 0)[1::_SAMPLES, 1::_SAMPLES]
        nearness = nearness[tuple(ndimage.distance_transform_edt(triangles < 0, None, False, True))]
        depth = ndimage.gaussian_filter(nearness, _HOLLOW_BLUR * camera.size, truncate=2.5) - nearness
        hollow = (depth / (_HOLLOW_DEPTH * camera.half)).clip(0, 1) * (triangles >= 0)

        to_light, to_camera = np.array([unit(np.array(lighting.direction)) @ camera.axes, camera.axes[2]], np.float32)
        own, number = np.unique(pixels.triangles, return_inverse=True)
        normals = unit(self._areas[own]).astype(np.float32)
        at_corners = self._smooth.take(self._face.triangles[own], axis=0)
        is_smooth = (dot(at_corners, normals[:, None]) > _LEAST_SMOOTH).all(axis=1, keepdims=True)
        lit = np.where(is_smooth, dot(at_corners, to_light), dot(normals, to_light)[:, None])
        facing = dot(pixels.weights, (lit * np.sign(dot(normals, to_camera))[:, None]).take(number, axis=0))
        light = lighting.ambient + (1 - lighting.ambient) * facing.clip(0)
        colours = _DARKEST + (1 - _DARKEST) * self._evidence.paint_at(pixels.triangles, pixels.weights)
        samples = np.full((fine.size, fine.size, 3), lighting.background, np.float32)
        samples[pixels.columns, pixels.rows] = colours * light[:, None]
        image = sum(samples[column::_SAMPLES, row::_SAMPLES] for column, row in np.ndindex(_SAMPLES, _SAMPLES))
        image = image * ((1 - lighting.hollow_shade * hollow) / _SAMPLES**2)[..., None]

        side = camera.size // PATCH
        is_inside = np.hypot(*(np.indices((side, side)) + 0.5 - side / 2)) <= side / 2
        shown = (triangles >= 0).reshape(side, PATCH, side, PATCH).any(axis=(1, 3)) & is_inside
        is_back = self._is_back(camera, triangles) & (triangles >= 0)
        return Picture(camera, image.clip(0, 1), shown, triangles, nearness, is_back)

    def _visible(self, camera: Camera) -> Fragments:
        points = camera.project(self._face.vertices)
        chosen = covering(points, self._face.triangles, *camera.bounds)
        corners, nearness = self._face.triangles.take(chosen, axis=0), points[:, 2] / (camera.size / 2)
        chosen = chosen[
            mesh.touching(nearness < _DEPTH_RANGE, corners) & mesh.touching(nearness > -_DEPTH_RANGE, corners)
        ]
        pixels = self._drawn(camera, points, chosen)
        if self._is_back(camera, pixels.triangles).sum() <= _LEAST_HULL * len(pixels.triangles):
            return pixels
        # Culling all back faces would also remove an outline, but a mesh may be inside out, or a single sheet.
        fronts = self._drawn(camera, points, chosen[~self._is_back(camera, chosen)])
        nearest = pixels.image(pixels.nearness, camera.size, 0)[fronts.columns, fronts.rows]
        fronts = fronts.only(np.flatnonzero(nearest - fronts.nearness < _HULL_GAP * camera.size / 2))
        is_replaced = fronts.image(np.ones(len(fronts.rows), bool), camera.size, False)
        others = pixels.only(np.flatnonzero(~is_replaced[pixels.columns, pixels.rows]))
        return Fragments(*map(np.concatenate, zip(vars(others).values(), vars(fronts).values(), strict=True)))

    def _is_back(self, camera: Camera, triangles: Ints) -> Bools:
        return dot(self._areas.take(triangles, axis=0), camera.axes[2]) < 0

    def _drawn(self, camera: Camera, points: Floats, chosen: Ints) -> Fragments:
        def is_solid(drawn: Ints, weights: Floats) -> Bools:
            triangles = chosen[drawn]
            solid = ~self._is_cut_out[triangles]
            solid[~solid] = self._evidence.colours_at(triangles[~solid], weights[~solid])[:, 3] > 0.5
            return np.asarray(solid)

        has_cut_outs = self._is_cut_out[chosen].any()
        corners = self._face.triangles.take(chosen, axis=0)
        pixels = rasterize(points, corners, *camera.bounds, is_solid if has_cut_outs else None)
        return replace(pixels, triangles=chosen[pixels.triangles])


def _cut_outs(face: Face) -> Bools:
    """Tell which triangles have a material that is clear anywhere. A character that is mostly glass is drawn solid."""
    evidence, none = face.evidence, np.zeros(len(face.triangles), bool)
    if evidence.material_of is None:
        return none
    is_clear = [np.array(False) if each.image is None else each.image[..., 3] < 128 for each in evidence.materials]
    is_glass = np.array([clear.all() for clear in is_clear])[evidence.material_of]
    return none if is_glass.mean() > 0.5 else np.array([clear.any() for clear in is_clear])[evidence.material_of]

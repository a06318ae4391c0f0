"""The kinds of teeth that Open Face can add, and which of them suits a face.

Human teeth are the donor's own. The other kinds are modelled along the donor's arch. Lengths are in mouth widths.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.frame import FORWARD, LEFT, UP
from ..geometry import mesh
from ..geometry.vectors import length, unit
from ..model.arrays import Floats, Ints
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE, Role, Teeth
from .mouths.mouth import Donor
from .picture import SurfacePicture
from .pieces import cap, halved, tube
from .planning import Plan

# In face sizes. The lips of a muzzle lie the first distance ahead of the eyes, and the tip of a beak the second.
_MUZZLE, _BEAK = 0.37, 1.0
_ROUND_HEAD = 1 / 3  # A wide mouth on a round head lies up to this fraction of its width ahead of the eyes.
_ROUND_EYE = 0.65  # A cartoon's eye is more than this many times as high as wide.
_SIDE_EYE = np.radians(43)  # A grazer's eyes face farther to the side than this. A dog's or a cat's face up to 40°.
# A nose lies within the first distance of the lips' tip, in face sizes, and covers the second area.
_SNOUT_TIP, _LEAST_NOSE = 0.5, 0.02
_DARK, _PIXELS = 0.3, 40  # No channel of a dark nose is brighter than this, from 0 to 1.

_SIDES = 8  # Each ring of a tooth or a gum has this many vertices.
_ARCH_ANGLE, _ARCH_RINGS = np.radians(80), 21  # The arch is part of an ellipse, which runs this far to each side.
_FRONT = 0.1  # The donor's teeth within this distance of the midline give the height of the bite.
_THICKNESS = 0.025  # This is half the thickness of a gum or a band.
_BAND_HEIGHT, _GUM_HEIGHT = 0.24, 0.09
_CROWN = 0.075  # A gum's edge is this far from the bite.
# A tooth has these rings from its root to its tip, as fractions of its length and of its width.
_POINTED = np.array([(-0.2, 1), (0.3, 0.9), (0.7, 0.55), (1, 0.1)])
_CHISEL = np.array([(-0.2, 0.9), (0.3, 1), (0.9, 1), (1, 0.8)])
# Each tooth of one side has a place from 0 at the front to 1 at the back, a half width, a half thickness and a length.
_SMALL_TEETH = [(0.05, 0.022, 0.016, 0.06), (0.15, 0.022, 0.016, 0.06)]
_CHEEK_TEETH = [(place, 0.04, 0.02, 0.075) for place in (0.56, 0.7, 0.84)]
_TEETH = {
    (Teeth.FANGS, Role.UPPER_TEETH): [*_SMALL_TEETH, (0.38, 0.042, 0.032, 0.2), *_CHEEK_TEETH],
    (Teeth.FANGS, Role.LOWER_TEETH): [*_SMALL_TEETH, (0.28, 0.036, 0.028, 0.15), *_CHEEK_TEETH],
    (Teeth.RODENT, Role.UPPER_TEETH): [(0.125, 0.068, 0.018, 0.2)],
    (Teeth.RODENT, Role.LOWER_TEETH): [(0.1, 0.042, 0.016, 0.09)],
}

Shape = tuple[Floats, Ints]


def suited_teeth(plan: Plan) -> Teeth:
    """Return no teeth for a beak, fangs for a hunter's muzzle, a band for round eyes, and else flat human teeth."""
    if plan.beak:
        return Teeth.NONE
    lids = {name: plan.modelled[name].marks for name in plan.modelled.keys() - {MOUTH_OUTLINE}}
    rims = {name: plan.face.vertices[np.concatenate([*marks.values()])] for name, marks in lids.items()}
    outlines = {name: plan.surface.frame.points_in(points) for name, points in (plan.features | rims).items()}
    eyes = np.vstack([outlines[name] for name in EYE_OUTLINES if name in outlines])
    ahead = outlines[MOUTH_OUTLINE][:, FORWARD].max() - eyes[:, FORWARD].mean()
    eye = next(outlines[name] for name in EYE_OUTLINES if name in outlines)
    across, height, depth = np.ptp(eye, axis=0)
    if ahead <= max(_MUZZLE, _ROUND_HEAD * np.ptp(outlines[MOUTH_OUTLINE][:, LEFT])):
        return Teeth.BAND if height > _ROUND_EYE * np.hypot(across, depth) else Teeth.HUMAN
    if ahead > _BEAK and not _has_dark_nose(plan, outlines[MOUTH_OUTLINE]):
        return Teeth.NONE
    return Teeth.HUMAN if _has_side_eyes(plan, eye) else Teeth.FANGS


def _has_side_eyes(plan: Plan, eye: Floats) -> bool:
    """Tell whether the skin round an eye's (k, 3) outline faces sideways. The outline's own depth is too uncertain."""
    points, skin = plan.surface.points, plan.surface.welded[plan.surface.is_skin]
    around = skin[length(mesh.middles(points, skin) - eye.mean(axis=0)) < np.ptp(eye, axis=0).max()]
    normal = np.abs(mesh.area_normals(points, around).sum(axis=0))
    return bool(np.arctan2(normal[LEFT], normal[FORWARD]) > _SIDE_EYE)


def _has_dark_nose(plan: Plan, lips: Floats) -> bool:
    """Tell whether a dark patch lies on the tip of the snout, above its (k, 3) `lips`, as it does on no beak."""
    surface = plan.surface
    picture = SurfacePicture(surface.points - lips[lips[:, FORWARD].argmax()], surface.welded, _SNOUT_TIP, _PIXELS)
    on_tip, is_above = picture.nearness > -_SNOUT_TIP, picture.places()[..., UP] > 0
    is_dark = picture.colours(plan.paint).max(axis=2) < _DARK
    above, below = ((is_dark & on_tip & side).sum() * picture.pixel**2 for side in (is_above, ~is_above))
    return bool(above > _LEAST_NOSE + below)


def with_teeth(donor: Donor, kind: Teeth) -> Donor:
    """Return the donor with this kind of teeth in place of its own. With none, its own still size the mouth."""
    if kind in (Teeth.HUMAN, Teeth.NONE):
        return donor
    parts = dict(donor.parts)
    for role in (Role.UPPER_TEETH, Role.LOWER_TEETH):
        points, triangles, is_gum = donor.parts[role]
        shapes = list(_row(_Arch(points[np.unique(triangles[~is_gum])], role), kind, role))
        starts = np.cumsum([0, *(len(own) for own, _ in shapes)])
        triangles = np.vstack([own + start for (_, own), start in zip(shapes, starts, strict=False)])
        is_gum = (np.arange(len(triangles)) < len(shapes[0][1])) & (kind is not Teeth.BAND)
        parts[role] = np.vstack([own for own, _ in shapes]), triangles, is_gum
    return Donor(parts)


class _Arch:
    """The line along the biting edge of a row of (n, 3) `teeth`. `rootward` is the unit vector towards its gum."""

    def __init__(self, teeth: Floats, role: Role) -> None:
        self.rootward = np.eye(3)[UP] * (1 if role is Role.UPPER_TEETH else -1)
        bite = (teeth[np.abs(teeth[:, LEFT]) < _FRONT] @ self.rootward).min()
        self._front = bite * self.rootward + (0, 0, teeth[:, FORWARD].max() - _THICKNESS)
        self._radii = np.ptp(teeth[:, LEFT]) / 2 - _THICKNESS, np.ptp(teeth[:, FORWARD])

    def at(self, places: Floats) -> tuple[Floats, Floats]:
        """Return the (k, 3) points and outward normals at (k,) places, which run from -1 to 1."""
        sin, cos, (across, depth) = np.sin(places * _ARCH_ANGLE), np.cos(places * _ARCH_ANGLE), self._radii
        points = self._front + np.c_[across * sin, 0 * sin, depth * (cos - 1)]
        return points, unit(np.c_[depth * sin, 0 * sin, across * cos])


def _row(arch: _Arch, kind: Teeth, role: Role) -> Iterator[Shape]:
    """Yield the gum, or the band, and then each tooth."""
    points, outward = arch.at(np.linspace(-1, 1, _ARCH_RINGS))
    edge, height = (0, _BAND_HEIGHT) if kind is Teeth.BAND else (_CROWN, _GUM_HEIGHT)
    yield _swept(points + (edge + height / 2) * arch.rootward, _THICKNESS * outward, height / 2 * arch.rootward)
    along, widths = (_CHISEL if kind is Teeth.RODENT else _POINTED).T[..., None]
    for place, width, thickness, size in _TEETH.get((kind, role), ()):
        for point, normal in zip(*arch.at(np.array([-place, place])), strict=True):
            centres = point + (_CROWN - size * along) * arch.rootward
            yield _swept(centres, thickness * widths * normal, width * widths * np.cross(normal, arch.rootward))


def _swept(centres: Floats, one: Floats, other: Floats) -> Shape:
    """Return a closed tube round (k, 3) `centres`. Its section is a rounded box with half axes `one` and `other`."""
    angles = (np.arange(_SIDES) + 0.5) * 2 * np.pi / _SIDES
    cos, sin = (np.sign(wave) * np.sqrt(np.abs(wave)) for wave in (np.cos(angles)[:, None], np.sin(angles)[:, None]))
    rings = centres[:, None] + cos * one[..., None, :] + sin * other[..., None, :]
    points, quads = np.r_[rings.reshape(-1, 3), centres[[0, -1]]], tube(len(centres), _SIDES)
    ends = cap(quads[0, ::-1, 0], len(points) - 2), cap(quads[-1, :, 1], len(points) - 1)
    triangles = np.vstack([halved(quads), *ends])
    volume = np.linalg.det(points[triangles]).sum()
    return (points, triangles) if volume > 0 else _swept(centres, -one, other)

"""Finds where each control sits on a face, from the motion of its keys alone. So it needs no marks and no transfer."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ....solver.geometry.mesh import touching, vertex_areas
from ....solver.geometry.rays import hits
from ....solver.geometry.vectors import length, mask_of, unit
from ....solver.model.arrays import Floats, Ints
from ....solver.model.result import Motion
from ...names.spellings import other_side
from .design import CONTROLS, DRAGS, GAZE_TRAVEL, TARGET, TRAVEL, Control, X, Y, Z

# A vertex counts towards a key's place by this power of its motion, so the place is where the key is strongest.
_SHARPNESS = 4
_LEAST_ALONG = 0.1  # A key that moves less than this fraction of its way along the drag is placed by all its motion.
_HALF_WIDTHS = 3.3  # Under that weighting, a feature's half width is this many standard deviations.
_UNIT = 0.35  # The unit of the face's frame is this fraction of its radius, which is about as far as the jaw opens.
# An axis of the face is turned onto an axis of the world that is within this many degrees.
_SNAP_SIDEWAYS, _SNAP_UPRIGHT = 15, 35
_GAZE_DEGREES = 30  # ARKit's gaze keys turn an eye about this far.
_LARGEST_DOT = 0.2  # A small control's radius is at most this many units.
ROW = 0.6  # A row of sliders is this many units high.
_LID_MARGIN = 0.12  # The controls of the lids stand this many units off the eye.
_DOTS_PER_MOUTH = 9  # Half of the mouth's width is this many radii of a small control.
_SPACING = 2.8  # Small controls are kept this many radii apart, so that each can be clicked.
_SPACING_ROUNDS = 20
_MOST_LIFT = 2.0  # A control is moved forward onto skin that is at most this many units ahead of it.
_LIPS = ("ctl_lip", "ctl_corner")
_OUTLINES = ("eye", "target", "upper lid", "lower lid", "brow", "jaw")
_UPRIGHT_GUIDES = ("jawOpen", "eyeBlink", "brow", "mouthLowerDown", "mouthUpperUp", "noseSneer")
_FORWARD_GUIDES = ("jawForward", "mouthPucker", "mouthFunnel", "tongueOut")


@dataclass(frozen=True)
class Placement:
    """A control's (3,) `position` in the face's frame, and half the (3,) `size` of its shape."""

    position: Floats
    size: Floats


@dataclass(frozen=True)
class _Spot:
    """Where a key is strongest, its mean (3,) motion there, and the (3, 3) covariance of that region."""

    position: Floats
    motion: Floats
    spread: Floats


_NOWHERE = _Spot(np.zeros(3), np.zeros(3), np.eye(3) / _HALF_WIDTHS**2)


def _spot(vertices: Floats, areas: Floats, motion: Motion, moved: Floats) -> _Spot | None:
    """Return where the (k,) distances `moved` of a motion's vertices are greatest, or None if all are 0."""
    weights = areas[motion.vertices] * (moved / (moved.max(initial=0) or 1)) ** _SHARPNESS
    if not weights.any():
        return None
    weights, points = weights / weights.sum(), vertices[motion.vertices]
    around = points - weights @ points
    return _Spot(weights @ points, weights @ motion.offsets, (around.T * weights) @ around)


def _spots(vertices: Floats, triangles: Ints, motions: Mapping[str, Motion]) -> dict[str, _Spot]:
    areas = vertex_areas(vertices, triangles)
    return {role: spot for role, motion in motions.items() if (spot := _whole_spot(vertices, areas, motion))}


def _whole_spot(vertices: Floats, areas: Floats, motion: Motion) -> _Spot | None:
    return _spot(vertices, areas, motion, length(motion.offsets.astype(float)))


def _dragged_spot(vertices: Floats, areas: Floats, motion: Motion, role: str, control: Control) -> _Spot:
    """Return where a key moves the face most in the way that it is dragged. A sneer also pulls the brow down."""
    drag = next((drag for drag in DRAGS[role] if drag.control is control), DRAGS[role][0])
    along = np.maximum(drag.sign * motion.offsets[:, drag.axis], 0).astype(float)
    is_that_way = along.max() > _LEAST_ALONG * length(motion.offsets).max()
    return (is_that_way and _spot(vertices, areas, motion, along)) or _whole_spot(vertices, areas, motion) or _NOWHERE


def _snapped(direction: Floats, degrees: float) -> Floats:
    nearest = np.eye(3)[np.abs(direction).argmax()] * np.sign(direction)
    return nearest if nearest @ direction > np.cos(np.radians(degrees)) else direction


def _perpendicular(axis: Floats, candidates: Iterable[Floats]) -> Floats:
    """Return the direction, perpendicular to `axis`, of the first candidate that has one."""
    across = (one - (one @ axis) * axis for one in map(unit, candidates))
    return unit(next(one for one in across if length(one) > 0.1))


def face_frame(vertices: Floats, triangles: Ints, motions: Mapping[str, Motion]) -> Floats | None:
    """Return the (4, 4) matrix from the face's frame to that of its (n, 3) vertices, or None if no key moves.

    `motions` are the keys by role. The frame is mirrored where the keys for the left are on the right.
    """
    spots = _spots(vertices, triangles, motions)
    if not spots:
        return None
    positions = np.array([spot.position for spot in spots.values()])
    centre = positions.mean(axis=0)
    radius = np.sqrt(positions.var(axis=0).sum() + np.mean([spot.spread.trace() for spot in spots.values()]))
    sided = (role for role in spots if role.endswith("Left") and role not in ("jawLeft", "mouthLeft"))
    pairs = [spots[role].position - spots[other].position for role in sided if (other := other_side(role)) in spots]
    left = _snapped(_perpendicular(np.zeros(3), [np.sum([np.zeros(3), *pairs], axis=0), np.eye(3)[0]]), _SNAP_SIDEWAYS)

    def along(axis: int, guides: tuple[str, ...]) -> Floats:
        chosen = (role for role in spots if role.startswith(guides) and DRAGS[role][0].axis == axis)
        return np.asarray(sum((DRAGS[role][0].sign * unit(spots[role].motion) for role in chosen), np.zeros(3)))

    up = _perpendicular(left, [along(Y, _UPRIGHT_GUIDES), *np.eye(3)[::-1]])
    up = _perpendicular(left, [_snapped(up, _SNAP_UPRIGHT)])
    forward = np.cross(left, up)
    frame = np.eye(4)
    frame[:3] = np.column_stack([left, up, -forward if forward @ along(Z, _FORWARD_GUIDES) < 0 else forward, centre])
    frame[:3, :3] *= _UNIT * (radius or 1)
    return frame


def swapped_sides(motions: Mapping[str, Motion]) -> dict[str, str]:
    """Return the other role for each of the jaw's and mouth's sideways keys that moves against its name.

    Rigs disagree on whose left is meant. `motions` are in the face's frame.
    """
    swaps: dict[str, str] = {}
    for left, right in (("jawLeft", "jawRight"), ("mouthLeft", "mouthRight")):
        moves = [motions[role].offsets[:, X].sum() if role in motions else 0 for role in (left, right)]
        swaps |= {left: right, right: left} if moves[0] < moves[1] else {}
    return swaps


def control_places(vertices: Floats, triangles: Ints, motions: Mapping[str, Motion]) -> dict[Control, Placement]:
    """Return the place of every control that gives one of these keys. All arrays are in the face's frame."""
    spots, areas = _spots(vertices, triangles, motions), vertex_areas(vertices, triangles)
    own: dict[Control, _Spot] = {}
    for control in (control for control in CONTROLS if motions.keys() & control.keys.values()):
        roles = [role for role in (*control.at, *control.keys.values()) if role in spots]
        own[control] = _dragged_spot(vertices, areas, motions[roles[0]], roles[0], control) if roles else _NOWHERE
    lips = np.array([spot.position for control, spot in own.items() if control.name.startswith(_LIPS)]).reshape(-1, 3)
    mouth = max(np.ptp(lips[:, X]) / 2, _LARGEST_DOT) if len(lips) > 1 else 1.0
    places = {control: _place(control, spot, spots, lips, mouth) for control, spot in own.items()}
    _keep_apart([place for control, place in places.items() if control.shape not in _OUTLINES])
    for jaw in (place for control, place in places.items() if control.shape == "jaw"):
        riders = (place.position[Y] for control, place in places.items() if control.shape in ("mouth", "tongue"))
        jaw.position[Y] = min(jaw.position[Y], min(riders, default=np.inf) - _LARGEST_DOT)
    moved = mask_of(np.concatenate([motion.vertices for motion in motions.values()]), len(vertices))
    _lift_onto_skin(list(places.values()), vertices, triangles[touching(moved, triangles)])
    if eyes := [place for control, place in places.items() if control.parent == TARGET.name]:
        for eye in eyes:
            eye.position[Z] += GAZE_TRAVEL / np.tan(np.radians(_GAZE_DEGREES))
        # It is small, since seen from the front a frame round the eyes would take the clicks meant for the lids.
        places[TARGET] = Placement(np.mean([eye.position for eye in eyes], axis=0), np.full(3, 2 * _LARGEST_DOT))
    return {control: places[control] for control in CONTROLS if control in places}


def _place(control: Control, spot: _Spot, spots: Mapping[str, _Spot], lips: Floats, mouth: float) -> Placement:
    """Return a control's place before it is lifted onto the skin. `mouth` is half the width of the (k, 3) `lips`."""
    position, size = spot.position.copy(), np.full(3, min(1.5 * mouth / _DOTS_PER_MOUTH, _LARGEST_DOT))
    half_width = max(_HALF_WIDTHS * np.sqrt(spot.spread[X, X]), _LARGEST_DOT)
    blink = spots.get("eyeBlinkLeft" if control.name.endswith(".L") else "eyeBlinkRight")
    if control.region == "Eyes":
        if blink:  # A blink is strongest on the upper lid's edge, and carries that to the lower lid.
            closed = {"upper lid": 0, "eye": 0.5, "lower lid": 1}[control.shape]
            position = blink.position + closed * blink.motion
            half_width = max(_HALF_WIDTHS * np.sqrt(blink.spread[X, X]), _LARGEST_DOT)
        if control.shape == "upper lid":
            position[Y] += _LID_MARGIN
        elif control.shape == "lower lid":  # The upper lid's control must not cover this one in a blink.
            position[Y] = min(position[Y], (blink or spot).position[Y] - TRAVEL) - _LID_MARGIN
        size = np.full(3, half_width * (0.2 if control.shape == "eye" else 0.8))
    elif control.shape == "brow":
        size = np.full(3, 3 * _LARGEST_DOT)
    elif control.shape == "jaw":
        size = np.full(3, 0.5 * mouth)
        if jaw := spots.get("jawOpen"):  # The lower lip moves as far as the chin, which is at that region's bottom.
            position = jaw.position - (0, np.sqrt(jaw.spread[Y, Y]), 0)
    elif control.shape == "ring" and len(lips):  # A puff moves the lips most, but their corners have controls.
        outside = max(abs(position[X] - lips[:, X].mean()), mouth + 4 * size[X])
        position[X] = lips[:, X].mean() + (outside if control.name.endswith(".L") else -outside)
    elif control.shape in ("mouth", "tongue") and len(lips):
        position = lips.mean(axis=0) - (0, (4.5 if control.shape == "mouth" else 7.5) * size[Y], 0)
    elif control.name.startswith("ctl_lip"):  # Lips touch, so their controls move out to be told apart.
        position[Y] += size[Y] if "upper" in control.name else -size[Y]
    return Placement(position, size)


def _keep_apart(places: list[Placement]) -> None:
    """Push apart the places that would overlap when seen from the front."""
    if not places:
        return
    points, radii = np.array([place.position[:Z] for place in places]), np.array([place.size[X] for place in places])
    order = np.arange(len(places))
    # Places that coincide part vertically, in their order.
    tie_break = 1e-6 * np.sign(order - order[:, None])[..., None] * (0, 1)
    for _ in range(_SPACING_ROUNDS):
        apart = points[:, None] - points + tie_break
        distances = np.hypot(apart[..., X], apart[..., Y])
        overlaps = np.maximum(_SPACING * (radii[:, None] + radii) / 2 - distances, 0)
        points += (apart * (overlaps / np.maximum(distances, 1e-9))[..., None]).sum(axis=1) / 2
    for place, point in zip(places, points, strict=True):
        place.position[:Z] = point


def _lift_onto_skin(places: list[Placement], vertices: Floats, triangles: Ints) -> None:
    """Move each place forward onto the frontmost surface that is near it."""
    if len(triangles):
        points = np.array([place.position for place in places])
        point, _, ahead = hits(points.T, vertices.T, triangles.T, 0.0)
        for number, place in enumerate(places):
            place.position[Z] += ahead[(point == number) & (ahead < _MOST_LIFT)].max(initial=0)

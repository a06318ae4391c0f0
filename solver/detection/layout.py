"""Which openings lie as eyes and a mouth do.

Every proportion has a range that faces keep to, from anime to muzzles. Leaving it adds doubt: 1 for
each stated step beyond the range. Ears, nostrils, sleeves and collars break several at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.vectors import dot, length, smoothstep, unit
from ..model.arrays import Floats, Ints
from .openings import Opening

_UNSUPPORTED_EYES = 0.8  # doubt of eyes that have no eyeball, keys or marks to show
_NOSTRILS = 2.0
_SINGLE_EYE = 1.2
_UNSUPPORTED_SINGLE_EYE = 2.0
_EYE_SPACING = 2.2  # in eye widths: the scale of a face that has only one
_MOST_PAIRS = 300


@dataclass(frozen=True, eq=False)
class Candidate:
    """An opening, and from 0 to 1 how well other evidence supports it. A marked one's shape is not doubted."""

    opening: Opening
    support: float
    marked: bool = False


@dataclass(frozen=True, eq=False)
class Layout:
    """One or two `eyes`, in the order of the lists that they came from, and the face's unit axes."""

    eyes: tuple[Candidate, ...]
    mouth: Candidate
    up: Floats
    forward: Floats
    doubt: float


class _Columns:
    """Candidates as arrays, picked by an index array of any shape."""

    def __init__(self, candidates: Sequence[Candidate], picked: Ints) -> None:
        def column(name: str) -> Floats:
            return np.asarray(np.array([getattr(each.opening, name) for each in candidates])[picked])

        self.centre, self.outward, self.along = column("centre"), column("outward"), column("along")
        self.width, self.flatness, self.room = column("width"), column("flatness"), column("room")
        self.height = column("height")
        self.aspect = self.height / self.width
        self.slender = smoothstep(0.85, 0.55, self.aspect)  # a round opening's `along` means nothing
        self.support = np.array([each.support for each in candidates])[picked]
        # An eye may be single, or face sideways as an ear does, only if it has an eyeball or the room for one.
        self.leeway = np.maximum(self.support, self.slender * smoothstep(2.5, np.pi, self.room))
        self.unmarked = np.array([not each.marked for each in candidates])[picked]
        self.rank = 1e-4 * picked  # settles ties between versions of one opening


def two_eyed(first: Sequence[Candidate], second: Sequence[Candidate], mouths: Sequence[Candidate]) -> list[Layout]:
    """The best layout for each of `mouths` and each of the better pairs of eyes, the least doubtful first."""
    if not (first and second and mouths):
        return []
    i, j = np.indices((len(first), len(second))).reshape(2, -1)
    doubt = _pair_doubt(_Columns(first, i), _Columns(second, j))
    best = np.argsort(doubt)[:_MOST_PAIRS, None]
    i, j = i[best], j[best]
    one, other, mouth = _Columns(first, i), _Columns(second, j), _Columns(mouths, np.arange(len(mouths)))
    spacing = length(one.centre - other.centre) + 1e-30
    side = unit(one.centre - other.centre)
    rise = (one.centre + other.centre) / 2 - mouth.centre
    up, forward, placing = _place(one, other, mouth, side, rise, spacing)
    off_centre = _beyond(np.abs(dot(rise, side)) / spacing, 0, 0.05, 0.08)
    # A pair close to a slit that is wider than their spacing are nostrils, whichever mouth is tried with them.
    slit = (off_centre < 1) & (mouth.room > 0.7) & (mouth.aspect < 0.45) & (np.abs(dot(mouth.along, side)) > 0.9)
    slit &= (mouth.flatness > 0.4) & (dot(mouth.outward, one.outward + other.outward) > 0.5)
    slit &= length(rise) > mouth.height  # not both eyes run together
    nostrils = (slit & (mouth.width > 1.4 * spacing) & (length(rise) < 0.7 * mouth.width)).any(1, keepdims=True)
    doubt = doubt[best] + placing + off_centre + _NOSTRILS * nostrils * (1 - np.minimum(one.support, other.support))
    return [
        Layout((first[i[p, 0]], second[j[p, 0]]), mouths[m], up[p, m], forward[p, m], d) for p, m, d in _ranked(doubt)
    ]


def one_eyed(eyes: Sequence[Candidate], mouths: Sequence[Candidate]) -> list[Layout]:
    """The same for a single eye, which is in the middle unless it is marked."""
    if not (eyes and mouths):
        return []
    eye, mouth = _Columns(eyes, np.arange(len(eyes))[:, None]), _Columns(mouths, np.arange(len(mouths)))
    spacing, rise = _EYE_SPACING * eye.width, eye.centre - mouth.centre
    up, forward, doubt = _place(eye, eye, mouth, mouth.along, rise, spacing)
    doubt += _beyond(np.abs(dot(rise, mouth.along)) / spacing, 0, np.where(eye.unmarked, 0.05, 0.8), 0.08)
    doubt += _eye_doubt(eye) + _SINGLE_EYE + _UNSUPPORTED_SINGLE_EYE * (1 - eye.leeway)
    doubt += eye.slender * _beyond(np.abs(dot(eye.along, mouth.along)), 0.7, 1, 0.2)
    # One eye says little about where the mouth is, so the mouth has to speak for itself.
    doubt += mouth.unmarked * (_ratio_beyond(mouth.width / eye.width, 0.7, np.inf, 1.2) + 2 * (mouth.room < 1))
    # Upside down, the mouth would do for the eye. It is the more slender of the two.
    doubt += (eye.unmarked & mouth.unmarked) * _ratio_beyond(eye.aspect / (mouth.aspect + 1e-9), 1.4, np.inf, 1.3)
    return [Layout((eyes[e],), mouths[m], up[e, m], forward[e, m], d) for e, m, d in _ranked(doubt)]


def _ranked(doubt: Floats) -> list[tuple[int, int, float]]:
    rows, columns = np.unravel_index(np.argsort(doubt, axis=None)[:_MOST_PAIRS], doubt.shape)
    return [(row, column, float(doubt[row, column])) for row, column in zip(rows, columns, strict=True)]


def _eye_doubt(eye: _Columns) -> Floats:
    shape = _beyond(eye.flatness, 0.45, 1, 0.12) + _ratio_beyond(eye.room, 0.7, np.inf, 1.8) * (1 - eye.support / 2)
    return np.asarray(eye.unmarked * shape + eye.rank)


def _pair_doubt(one: _Columns, other: _Columns) -> Floats:
    """Eyes are mirror images, of a size that suits their spacing, and do not face each other."""
    side, spacing = unit(one.centre - other.centre), length(one.centre - other.centre) + 1e-30
    leeway = np.minimum(one.leeway, other.leeway)

    def mirrored(direction: Floats) -> Floats:
        return np.asarray(direction - 2 * dot(direction, side)[..., None] * side)

    doubt = (_eye_doubt(one) + _eye_doubt(other)) / 2 + _UNSUPPORTED_EYES * (1 - (one.support + other.support) / 2)
    doubt += _ratio_beyond(one.width / other.width, 0.87, 1.15, 1.3)
    doubt += _beyond(length(one.outward - mirrored(other.outward)), 0, 0.2, 0.25)
    doubt += one.slender * other.slender * _beyond(np.abs(dot(one.along, mirrored(other.along))), 0.93, 1, 0.15)
    doubt += _ratio_beyond((one.width + other.width) / 2 / spacing, 0.28 - 0.16 * leeway, 0.85, 1.3)
    doubt += _beyond(dot(one.outward - other.outward, side) / 2, -0.1, 0.7 + 0.3 * leeway, 0.12)
    return np.asarray(doubt)


def _place(
    one: _Columns, other: _Columns, mouth: _Columns, side: Floats, rise: Floats, spacing: Floats
) -> tuple[Floats, Floats, Floats]:
    """Up, forward, and the doubt that `mouth` is the mouth under these eyes."""
    rise = rise - dot(rise, side)[..., None] * side
    gaze, support = (one.outward + other.outward) / 2, np.minimum(one.support, other.support)
    normal = unit(np.cross(side, rise))
    normal *= np.where(dot(normal, gaze + mouth.outward) < 0, -1, 1)[..., None]
    # A muzzle tips the plane through eyes and mouth upwards, so the way that they face counts too.
    forward = normal + gaze + mouth.outward
    forward = unit(forward - dot(forward, side)[..., None] * side)
    up = unit(rise - dot(rise, forward)[..., None] * forward)

    shape = _beyond(mouth.aspect, 0, 0.45, 0.22) + _beyond(mouth.flatness, 0.35, 1, 0.12)
    # The wider a mouth stands open, the deeper it must be to be more than a dent.
    shape += _ratio_beyond(mouth.room, 0.6 + 3.5 * mouth.aspect, np.inf, 1.4)
    # Nostrils are far closer together than the mouth is wide.
    doubt = _ratio_beyond(mouth.width / spacing, 0.18 - 0.08 * support, 1.15 + 0.85 * support, 1.25)
    doubt += mouth.unmarked * shape + mouth.rank
    doubt += _ratio_beyond(length(rise) / spacing, 0.55 - 0.15 * support, 1.7 + 0.8 * support, 1.3)
    doubt += _beyond((mouth.height + one.height) / 2 / (length(rise) + 1e-30), 0, 0.7, 0.1)
    doubt += _beyond(np.abs(dot(mouth.outward, side)), 0, 0.15, 0.2)
    doubt += mouth.slender * _beyond(np.abs(dot(mouth.along, side)), 0.95, 1, 0.08)
    doubt += _beyond(dot(mouth.outward, normal), 0.4 - 0.4 * support, 1, 0.2)
    doubt += _beyond(dot(mouth.outward, unit(rise)), -1, 0.3, 0.2)
    doubt += _beyond(dot(gaze, normal), 0.55 - 0.65 * np.minimum(one.leeway, other.leeway), 1, 0.2)
    doubt += _ratio_beyond(one.width / mouth.width, 0.4 - 0.25 * support, np.inf, 1.25)
    doubt += (1 - support) * one.slender * _beyond(np.abs(dot(one.along, up)), 0, 0.6, 0.2)
    return up, forward, doubt


def _beyond(value: Floats, low: float | Floats, high: float | Floats, step: float) -> Floats:
    return np.asarray(np.maximum(np.maximum(low - value, value - high), 0) / step)


def _ratio_beyond(value: Floats, low: float | Floats, high: float | Floats, factor: float) -> Floats:
    return _beyond(np.log(np.clip(value, 1e-9, 1e9)), np.log(low), np.log(high), np.log(factor))

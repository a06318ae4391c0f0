"""Which openings lie as eyes and a mouth do.

Every proportion has a range that faces keep to, from anime to muzzles, and leaving it adds doubt. Ears,
nostrils, sleeves and collars break several at once. Support from the cues excuses an odd shape or
proportion, but never a lack of symmetry.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.vectors import dot, length, smoothstep, unit
from ..model.arrays import Floats, Ints
from .openings import Opening


@dataclass(frozen=True)
class Range:
    """Each `step` beyond it adds 1 to the doubt. For a ratio, the step is a factor.

    `supported` is the wider range of a face whose eyes the cues fully support.
    """

    low: float
    high: float
    step: float
    supported: tuple[float, float] | None = None
    is_ratio: bool = False

    def doubt(self, value: Floats, support: float | Floats = 0.0) -> Floats:
        widest = self.supported or (self.low, self.high)
        low, high = (a if a == b else a + (b - a) * support for a, b in zip((self.low, self.high), widest, strict=True))
        if self.is_ratio:
            value = np.clip(value, 1e-9, 1e9)
            return np.asarray(np.log(np.maximum(np.maximum(low / value, value / high), 1)) / np.log(self.step))
        return np.asarray(np.maximum(np.maximum(low - value, value - high), 0) / self.step)


# One opening. Room is in its squared widths.
EYE_FLATNESS, MOUTH_FLATNESS = Range(0.45, 1, 0.12), Range(0.35, 1, 0.12)
EYE_ROOM = Range(0.7, np.inf, 1.8, is_ratio=True)
MOUTH_ASPECT = Range(0, 0.45, 0.22)
MOUTH_ROOM = Range(1, np.inf, 1.4, (0.5, np.inf), is_ratio=True)  # per what a dent of its aspect could have
_DENT_ROOM, _DENT_ROOM_PER_ASPECT = 0.6, 3.5
_ROOM_FOR_EYEBALL = 2.5, np.pi  # where it begins to count, and counts fully
_SLENDER = 0.85, 0.55  # the same for the aspect
# Symmetry. Directions are compared by their cosine, or by the distance between them.
EYE_TO_EYE_WIDTH = Range(0.87, 1.15, 1.3, is_ratio=True)
MIRRORED_GAZE, MIRRORED_SLANT = Range(0, 0.2, 0.25), Range(0.93, 1, 0.15)
MOUTH_OFF_CENTRE = Range(0, 0.05, 0.08, (0, 0.12))  # in eye spacings
MOUTH_SIDEWAYS, MOUTH_LEVEL = Range(0, 0.15, 0.2), Range(0.95, 1, 0.08)
# Sizes, in eye spacings.
EYE_WIDTH = Range(0.28, 0.85, 1.3, (0.1, 1.3), is_ratio=True)
MOUTH_WIDTH = Range(0.18, 1.15, 1.25, (0.1, 2.4), is_ratio=True)
MOUTH_TO_EYES = Range(0.55, 1.7, 1.3, (0.35, 2.8), is_ratio=True)
EYE_TO_MOUTH_WIDTH = Range(0.4, np.inf, 1.25, (0.12, np.inf), is_ratio=True)
CROWDING = Range(0, 0.7, 0.1, (0, 0.9))  # half their heights, per the distance from mouth to eyes
# Directions.
EYES_APART = Range(-0.1, 0.7, 0.12, (-0.2, 1))
EYES_AHEAD, MOUTH_AHEAD = Range(0.55, 1, 0.2, (-0.1, 1)), Range(0.4, 1, 0.2, (-0.2, 1))
MOUTH_UPWARD, EYE_UPRIGHT = Range(-1, 0.3, 0.2), Range(0, 0.6, 0.2, (0, 1))
_STANDING = (0.3, -0.2)  # the cosines to the way that it stands, from which a face is tilted and is upside down
# A single eye.
SINGLE_EYE_OFF_CENTRE = Range(0, 0.05, 0.08, (0, 0.8))
SINGLE_EYE_SLANT = Range(0.7, 1, 0.2)
SINGLE_EYE_MOUTH_WIDTH, SINGLE_EYE_ASPECT = Range(0.7, np.inf, 1.2, None, True), Range(1.4, np.inf, 1.3, None, True)
_SINGLE_EYE_SPACING = 2.2  # in eye widths: the scale of a face that has only one
_LONE_MOUTH_ROOM = 1  # the least of a mouth under a single eye
# A slit under nostrils.
_SLIT_ROOM, _SLIT_ASPECT, _SLIT_FLATNESS = 0.7, 0.45, 0.4
_SLIT_LEVEL, _SLIT_FACING = 0.9, 0.5  # the cosine to the line between them, and the sum of those to their directions
_SLIT_WIDTH, _NOSTRIL_RISE = 1.4, 0.7  # in their spacings, and in its widths
_LEAST_LEVEL = 0.5  # for eyes alone: the sine between the line through them and the way that the face stands

# Doubts.
_UNSUPPORTED_EYES, _UNSUPPORTED_MOUTH, _UPSIDE_DOWN = 0.8, 0.2, 1.3
_NOSTRILS, _SINGLE_EYE, _UNSUPPORTED_SINGLE_EYE = 2.0, 1.2, 2.0
_OUTSHONE, _FINE = 2.5, 1.0
_SHALLOW_LONE_MOUTH = 2
_PER_RANK = 1e-4  # settles ties between versions of one opening
EXCUSED = 0.7  # the share of the doubt about an opening's shape that full support takes away
_BY_THE_EYES = 0.7  # the support that a mouth has from fully supported eyes over it
_MOST_PAIRS = 300


@dataclass(frozen=True, eq=False)
class Candidate:
    """An opening, and from 0 to 1 its support as an eye and as the mouth. A marked one's shape is not doubted."""

    opening: Opening
    as_eye: float
    as_mouth: float
    marked: bool = False


@dataclass(frozen=True, eq=False)
class Layout:
    """Up to two `eyes`, in the order of the lists that they came from, and the face's unit axes."""

    eyes: tuple[Candidate, ...]
    mouth: Candidate | None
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
        self.slender = smoothstep(*_SLENDER, self.aspect)  # a round opening's `along` means nothing
        self.as_eye = np.array([each.as_eye for each in candidates])[picked]
        self.as_mouth = np.array([each.as_mouth for each in candidates])[picked]
        # An eye may be single, or face sideways as an ear does, only if it has an eyeball or the room for one.
        self.leeway = np.maximum(self.as_eye, self.slender * smoothstep(*_ROOM_FOR_EYEBALL, self.room))
        self.unmarked = np.array([not each.marked for each in candidates])[picked]
        self.rank = _PER_RANK * picked

    def eye_doubt(self) -> Floats:
        shape = EYE_FLATNESS.doubt(self.flatness) + EYE_ROOM.doubt(self.room)
        unsupported = _UNSUPPORTED_EYES * (1 - self.as_eye)
        return np.asarray(self.unmarked * shape * (1 - EXCUSED * self.as_eye) + unsupported + self.rank)

    def mouth_doubt(self, under_eyes: float | Floats = 0.0) -> Floats:
        """`under_eyes` is the support of the eyes over it."""
        shape = MOUTH_ASPECT.doubt(self.aspect) + MOUTH_FLATNESS.doubt(self.flatness)
        shape = shape + MOUTH_ROOM.doubt(self.room / (_DENT_ROOM + _DENT_ROOM_PER_ASPECT * self.aspect), under_eyes)
        unsupported = _UNSUPPORTED_MOUTH * (1 - self.as_mouth)
        support = np.maximum(self.as_mouth, _BY_THE_EYES * under_eyes)
        return np.asarray(self.unmarked * shape * (1 - EXCUSED * support) + unsupported + self.rank)


def two_eyed(
    first: Sequence[Candidate], second: Sequence[Candidate], mouths: Sequence[Candidate], standing: Floats | None
) -> list[Layout]:
    """The layouts of `mouths` with the better pairs of eyes, the least doubtful first."""
    if not (first and second and mouths):
        return []
    i, j, doubt = (column[:, None] for column in _best_pairs(first, second))
    one, other, mouth = _Columns(first, i), _Columns(second, j), _Columns(mouths, np.arange(len(mouths)))
    spacing, support = length(one.centre - other.centre) + 1e-30, np.minimum(one.as_eye, other.as_eye)
    side = unit(one.centre - other.centre)
    rise = (one.centre + other.centre) / 2 - mouth.centre
    up, forward, placing = _place(one, other, mouth, side, rise, spacing, standing)
    off_centre = MOUTH_OFF_CENTRE.doubt(np.abs(dot(rise, side)) / spacing, support)
    # A pair close to a slit that is wider than their spacing are nostrils, whichever mouth is tried with them.
    slit = (off_centre < 1) & (mouth.room > _SLIT_ROOM) & (mouth.aspect < _SLIT_ASPECT)
    slit &= np.abs(dot(mouth.along, side)) > _SLIT_LEVEL
    slit &= (mouth.flatness > _SLIT_FLATNESS) & (dot(mouth.outward, one.outward + other.outward) > _SLIT_FACING)
    slit &= length(rise) > mouth.height  # not both eyes run together
    is_wider, is_close = mouth.width > _SLIT_WIDTH * spacing, length(rise) < _NOSTRIL_RISE * mouth.width
    nostrils = (slit & is_wider & is_close).any(1, keepdims=True)
    doubt = doubt + placing + off_centre + _NOSTRILS * nostrils * (1 - support)
    # Where a mouth has a fine pair of eyeballs over it, its eyes are not some dents beside them.
    doubt += _OUTSHONE * (1 - support) * (support * (doubt < _FINE)).max(0, initial=0)
    return [
        Layout((first[i[p, 0]], second[j[p, 0]]), mouths[m], up[p, m], forward[p, m], d) for p, m, d in _ranked(doubt)
    ]


def one_eyed(eyes: Sequence[Candidate], mouths: Sequence[Candidate], standing: Floats | None) -> list[Layout]:
    """The same for a single eye, which is in the middle unless it is marked."""
    if not (eyes and mouths):
        return []
    eye, mouth = _Columns(eyes, np.arange(len(eyes))[:, None]), _Columns(mouths, np.arange(len(mouths)))
    spacing, rise = _SINGLE_EYE_SPACING * eye.width, eye.centre - mouth.centre
    up, forward, doubt = _place(eye, eye, mouth, mouth.along, rise, spacing, standing)
    doubt += SINGLE_EYE_OFF_CENTRE.doubt(np.abs(dot(rise, mouth.along)) / spacing, 1.0 * ~eye.unmarked)
    doubt += eye.eye_doubt() - _UNSUPPORTED_EYES * (1 - eye.as_eye)
    doubt += _SINGLE_EYE + _UNSUPPORTED_SINGLE_EYE * (1 - eye.leeway)
    doubt += eye.slender * SINGLE_EYE_SLANT.doubt(np.abs(dot(eye.along, mouth.along)))
    # One eye says little about where the mouth is, so the mouth has to speak for itself.
    shallow = _SHALLOW_LONE_MOUTH * (mouth.room < _LONE_MOUTH_ROOM)
    doubt += mouth.unmarked * (SINGLE_EYE_MOUTH_WIDTH.doubt(mouth.width / eye.width) + shallow)
    # Upside down, the mouth would do for the eye. It is the more slender of the two.
    doubt += (eye.unmarked & mouth.unmarked) * SINGLE_EYE_ASPECT.doubt(eye.aspect / (mouth.aspect + 1e-9))
    return [Layout((eyes[e],), mouths[m], up[e, m], forward[e, m], d) for e, m, d in _ranked(doubt)]


def eyes_alone(candidates: Sequence[Candidate], standing: Floats) -> list[Layout]:
    """Pairs of eyes on a face whose mouth was not found, which only the way that it stands can set upright."""
    layouts = []
    for i, j, doubt in zip(*_best_pairs(candidates, candidates), strict=True) if candidates else ():
        one, other = candidates[i].opening, candidates[j].opening
        side = unit(one.centre - other.centre)
        forward = np.cross(side, standing)
        forward *= np.sign(forward @ (one.outward + other.outward))
        if length(forward) > _LEAST_LEVEL:
            layouts.append(Layout((candidates[i], candidates[j]), None, standing, unit(forward), float(doubt)))
    return layouts


def mouths_alone(candidates: Sequence[Candidate], standing: Floats) -> list[Layout]:
    """The same for a mouth under eyes that were not found."""
    if not candidates:
        return []
    mouth = _Columns(candidates, np.arange(len(candidates)))
    doubt = mouth.mouth_doubt() + MOUTH_SIDEWAYS.doubt(np.abs(dot(mouth.along, standing)))
    forward = unit(mouth.outward - np.outer(dot(mouth.outward, standing), standing))
    return [Layout((), candidates[m], standing, forward[m], float(doubt[m])) for m in np.argsort(doubt)]


def _ranked(doubt: Floats) -> list[tuple[int, int, float]]:
    rows, columns = np.unravel_index(np.argsort(doubt, axis=None)[:_MOST_PAIRS], doubt.shape)
    return [(row, column, float(doubt[row, column])) for row, column in zip(rows, columns, strict=True)]


def _best_pairs(first: Sequence[Candidate], second: Sequence[Candidate]) -> tuple[Ints, Ints, Floats]:
    """Eyes are mirror images, of a size that suits their spacing, and do not face each other."""
    i, j = np.triu_indices(len(first), 1) if first is second else np.indices((len(first), len(second))).reshape(2, -1)
    one, other = _Columns(first, i), _Columns(second, j)
    side, spacing = unit(one.centre - other.centre), length(one.centre - other.centre) + 1e-30
    leeway = np.minimum(one.leeway, other.leeway)

    def mirrored(direction: Floats) -> Floats:
        return np.asarray(direction - 2 * dot(direction, side)[..., None] * side)

    doubt = (one.eye_doubt() + other.eye_doubt()) / 2 + EYE_TO_EYE_WIDTH.doubt(one.width / other.width)
    doubt += MIRRORED_GAZE.doubt(length(one.outward - mirrored(other.outward)))
    doubt += one.slender * other.slender * MIRRORED_SLANT.doubt(np.abs(dot(one.along, mirrored(other.along))))
    doubt += EYE_WIDTH.doubt((one.width + other.width) / 2 / spacing, leeway)
    doubt += EYES_APART.doubt(dot(one.outward - other.outward, side) / 2, leeway)
    best = np.argsort(doubt)[:_MOST_PAIRS]
    return i[best], j[best], doubt[best]


def _place(
    one: _Columns,
    other: _Columns,
    mouth: _Columns,
    side: Floats,
    rise: Floats,
    spacing: Floats,
    standing: Floats | None,
) -> tuple[Floats, Floats, Floats]:
    """Up, forward, and the doubt that `mouth` is the mouth under these eyes."""
    rise = rise - dot(rise, side)[..., None] * side
    gaze, support = (one.outward + other.outward) / 2, np.minimum(one.as_eye, other.as_eye)
    normal = unit(np.cross(side, rise))
    normal *= np.where(dot(normal, gaze + mouth.outward) < 0, -1, 1)[..., None]
    # A muzzle tips the plane through eyes and mouth upwards, so the way that they face counts too.
    forward = normal + gaze + mouth.outward
    forward = unit(forward - dot(forward, side)[..., None] * side)
    up = unit(rise - dot(rise, forward)[..., None] * forward)

    # A character may well lie or hang, but then its mouth has to speak for itself.
    upset = 0.0 if standing is None else smoothstep(*_STANDING, dot(up, standing))
    doubt = mouth.mouth_doubt(support * (1 - upset) * (one is not other)) + _UPSIDE_DOWN * upset * (
        1 - EXCUSED * mouth.as_mouth
    )
    doubt += MOUTH_WIDTH.doubt(mouth.width / spacing, support)
    doubt += MOUTH_TO_EYES.doubt(length(rise) / spacing, support)
    doubt += CROWDING.doubt((mouth.height + one.height) / 2 / (length(rise) + 1e-30), support)
    doubt += MOUTH_SIDEWAYS.doubt(np.abs(dot(mouth.outward, side)))
    doubt += mouth.slender * MOUTH_LEVEL.doubt(np.abs(dot(mouth.along, side)))
    doubt += MOUTH_AHEAD.doubt(dot(mouth.outward, normal), support) + MOUTH_UPWARD.doubt(dot(mouth.outward, unit(rise)))
    doubt += EYES_AHEAD.doubt(dot(gaze, normal), np.minimum(one.leeway, other.leeway))
    doubt += EYE_TO_MOUTH_WIDTH.doubt(one.width / mouth.width, support)
    doubt += one.slender * EYE_UPRIGHT.doubt(np.abs(dot(one.along, up)), support)
    return up, forward, doubt

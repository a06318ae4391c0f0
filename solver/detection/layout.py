"""Scores how well openings are arranged as the eyes and mouth of a face.

The score is a penalty called doubt, and 0 is best. Each proportion has a range that real faces keep to, from anime
heads to muzzles, and a value outside it adds doubt. Ears, nostrils, sleeves and collars break several ranges at once.
Support from `cues` widens the ranges of shape and proportion, but does not excuse eyes that are not mirror images.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.mirror import Mirror
from ..geometry.vectors import dot, length, smoothstep, unit
from ..model.arrays import Floats, Ints
from .openings import Opening


@dataclass(frozen=True)
class Range:
    """The range in which a measure adds no doubt. Each `step` outside it adds 1.

    If `is_ratio`, the step is a factor. The range widens to `supported` as support rises from 0 to 1.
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


# These ranges judge the shape of one opening. `Opening` defines flatness and room, and aspect is height / width.
EYE_FLATNESS, MOUTH_FLATNESS = Range(0.45, 1, 0.12), Range(0.35, 1, 0.12)
EYE_ROOM = Range(0.7, np.inf, 1.8, is_ratio=True)
MOUTH_ASPECT = Range(0, 0.45, 0.22)
# A mouth's room is divided by that of a mere dent, which is _DENT_ROOM + _DENT_ROOM_PER_ASPECT * aspect.
MOUTH_ROOM = Range(1, np.inf, 1.4, (0.5, np.inf), is_ratio=True)
_DENT_ROOM, _DENT_ROOM_PER_ASPECT = 0.6, 3.5
# A socket counts as able to hold an eyeball as its room rises over this range.
_ROOM_FOR_EYEBALL = 2.5, np.pi
# An opening counts as elongated as its aspect falls over this range.
_ELONGATED_ASPECTS = 0.85, 0.55
# These ranges judge symmetry. The first is the ratio of the two eyes' widths.
EYE_TO_EYE_WIDTH = Range(0.87, 1.15, 1.3, is_ratio=True)
# One eye is mirrored onto the other: the distance between their normals, and the cosine between their long axes.
MIRRORED_GAZE, MIRRORED_SLANT = Range(0, 0.2, 0.25), Range(0.93, 1, 0.15)
# The mouth's distance from the midline is in eye spacings.
MOUTH_OFF_CENTRE = Range(0, 0.05, 0.08, (0, 0.12))
# These are the cosines of the mouth's normal, and of its long axis, to the face's sideways axis.
MOUTH_SIDEWAYS, MOUTH_LEVEL = Range(0, 0.15, 0.2), Range(0.95, 1, 0.08)
# The next three are in eye spacings. The fourth is the eye's width over the mouth's.
EYE_WIDTH = Range(0.28, 0.85, 1.3, (0.1, 1.3), is_ratio=True)
MOUTH_WIDTH = Range(0.18, 1.15, 1.25, (0.1, 2.4), is_ratio=True)
MOUTH_TO_EYES = Range(0.55, 1.7, 1.3, (0.35, 2.8), is_ratio=True)
EYE_TO_MOUTH_WIDTH = Range(0.4, np.inf, 1.25, (0.12, np.inf), is_ratio=True)
# This is the mean height of an eye and the mouth, over the distance between the mouth and the eyes.
CROWDING = Range(0, 0.7, 0.1, (0, 0.9))
# This is the sine of the angle by which each eye faces away from the midline.
EYES_APART = Range(-0.1, 0.7, 0.12, (-0.2, 1))
# These are the cosines of the eyes' normal, and of the mouth's, to the normal of the plane through all three.
EYES_AHEAD, MOUTH_AHEAD = Range(0.55, 1, 0.2, (-0.1, 1)), Range(0.4, 1, 0.2, (-0.2, 1))
# These are the cosines of the mouth's normal, and of an eye's long axis, to the face's up axis.
MOUTH_UPWARD, EYE_UPRIGHT = Range(-1, 0.3, 0.2), Range(0, 0.6, 0.2, (0, 1))
# A face counts as upside down as the cosine between its up axis and the character's falls over this range.
_INVERTED_COSINES = (0.3, -0.2)
# These judge a face with one eye: its distance from the midline in eye spacings, the cosine between its long axis and
# the mouth's, the mouth's width over the eye's, and the eye's aspect over the mouth's.
SINGLE_EYE_OFF_CENTRE = Range(0, 0.05, 0.08, (0, 0.8))
SINGLE_EYE_SLANT = Range(0.7, 1, 0.2)
SINGLE_EYE_MOUTH_WIDTH, SINGLE_EYE_ASPECT = Range(0.7, np.inf, 1.2, None, True), Range(1.4, np.inf, 1.3, None, True)
# A face with one eye takes this many eye widths as its eye spacing.
_SINGLE_EYE_SPACING = 2.2
# A mouth under a single eye is too shallow if it has less room than this.
_LONE_MOUTH_ROOM = 1
# Two openings are nostrils if a slit lies just below them. A slit has at least this room, at most this aspect, and at
# least this flatness.
_SLIT_ROOM, _SLIT_ASPECT, _SLIT_FLATNESS = 0.7, 0.45, 0.4
# Its long axis has at least this cosine to the line between the two. Its normal's cosines to theirs sum to this.
_SLIT_LEVEL, _SLIT_FACING = 0.9, 0.5
# It is wider than this many of their spacings, and nearer to them than this many of its own widths.
_SLIT_WIDTH, _NOSTRIL_RISE = 1.4, 0.7
# Eyes without a mouth need at least this sine between the line through them and the character's up axis.
_LEAST_LEVEL = 0.5

# Each of these is the doubt that is added in the case that it names.
_UNSUPPORTED_EYES, _UNSUPPORTED_MOUTH, _UPSIDE_DOWN = 0.8, 0.2, 1.3
_NOSTRILS, _SINGLE_EYE, _UNSUPPORTED_SINGLE_EYE = 2.0, 1.2, 2.0
# Unsupported eyes get the first as doubt if supported eyes fit the same mouth with less doubt than the second.
_BETTER_EYES_EXIST, _GOOD_FIT = 2.5, 1.0
_SHALLOW_LONE_MOUTH = 2
# This tiny doubt for each place in the list breaks ties between versions of one opening.
_PER_RANK = 1e-4
# Full support removes this fraction of the doubt about an opening's shape.
SUPPORT_DISCOUNT = 0.7
# A mouth inherits this fraction of the support of the eyes above it.
_SUPPORT_FROM_EYES = 0.7
_MOST_PAIRS = 300


@dataclass(frozen=True, eq=False)
class Candidate:
    """An opening with its support, from 0 to 1, as an eye and as the mouth.

    The shape of an opening that the artist has `marked` adds no doubt.
    """

    opening: Opening
    as_eye: float
    as_mouth: float
    marked: bool = False


@dataclass(frozen=True, eq=False)
class Layout:
    """A choice of eyes and mouth, with the face's unit axes. The `eyes` keep the order of their candidate lists."""

    eyes: tuple[Candidate, ...]
    mouth: Candidate | None
    up: Floats
    forward: Floats
    doubt: float


class _Measures:
    """The candidates' measures as arrays, each gathered by the index array `picked`, which may have any shape."""

    def __init__(self, candidates: Sequence[Candidate], picked: Ints) -> None:
        def column(name: str) -> Floats:
            return np.asarray(np.array([getattr(each.opening, name) for each in candidates])[picked])

        self.centre, self.outward, self.along = column("centre"), column("outward"), column("along")
        self.width, self.flatness, self.room = column("width"), column("flatness"), column("room")
        self.height = column("height")
        self.aspect = self.height / self.width
        # The long axis of a round opening is arbitrary, so tests of `along` are weighted by this.
        self.elongated = smoothstep(*_ELONGATED_ASPECTS, self.aspect)
        self.as_eye = np.array([each.as_eye for each in candidates])[picked]
        self.as_mouth = np.array([each.as_mouth for each in candidates])[picked]
        # An eye may be single, or face sideways like an ear, only if it has support or room for an eyeball.
        self.eyeball_support = np.maximum(self.as_eye, self.elongated * smoothstep(*_ROOM_FOR_EYEBALL, self.room))
        self.unmarked = np.array([not each.marked for each in candidates])[picked]
        self.rank = _PER_RANK * picked

    def eye_doubt(self) -> Floats:
        shape = EYE_FLATNESS.doubt(self.flatness) + EYE_ROOM.doubt(self.room)
        unsupported = _UNSUPPORTED_EYES * (1 - self.as_eye)
        return np.asarray(self.unmarked * shape * (1 - SUPPORT_DISCOUNT * self.as_eye) + unsupported + self.rank)

    def mouth_doubt(self, eye_support: float | Floats = 0.0) -> Floats:
        """Return the doubt about each opening's shape as a mouth. `eye_support` is that of the eyes above it."""
        shape = MOUTH_ASPECT.doubt(self.aspect) + MOUTH_FLATNESS.doubt(self.flatness)
        shape = shape + MOUTH_ROOM.doubt(self.room / (_DENT_ROOM + _DENT_ROOM_PER_ASPECT * self.aspect), eye_support)
        unsupported = _UNSUPPORTED_MOUTH * (1 - self.as_mouth)
        support = np.maximum(self.as_mouth, _SUPPORT_FROM_EYES * eye_support)
        return np.asarray(self.unmarked * shape * (1 - SUPPORT_DISCOUNT * support) + unsupported + self.rank)


def two_eyed(
    first: Sequence[Candidate], second: Sequence[Candidate], mouths: Sequence[Candidate], character_up: Floats | None
) -> list[Layout]:
    """Return layouts of a mouth with one eye from `first` and one from `second`, the least doubtful first.

    `character_up` is the unit up axis of the whole character, if that is known.
    """
    if not (first and second and mouths):
        return []
    i, j, doubt = _best_pairs(first, second)
    i, j, doubt = i[:, None], j[:, None], doubt[:, None]
    one, other, mouth = _Measures(first, i), _Measures(second, j), _Measures(mouths, np.arange(len(mouths)))
    spacing, support = length(one.centre - other.centre) + 1e-30, np.minimum(one.as_eye, other.as_eye)
    side = unit(one.centre - other.centre)
    rise = (one.centre + other.centre) / 2 - mouth.centre
    up, forward, arrangement = _score_arrangement(one, other, mouth, side, rise, spacing, character_up)
    off_centre = MOUTH_OFF_CENTRE.doubt(np.abs(dot(rise, side)) / spacing, support)
    # A pair just above a slit that is wider than their spacing are nostrils, whichever mouth they are tried with.
    slit = (off_centre < 1) & (mouth.room > _SLIT_ROOM) & (mouth.aspect < _SLIT_ASPECT)
    slit &= np.abs(dot(mouth.along, side)) > _SLIT_LEVEL
    slit &= (mouth.flatness > _SLIT_FLATNESS) & (dot(mouth.outward, one.outward + other.outward) > _SLIT_FACING)
    # This rules out a slit that is only the two eyes merged into one opening.
    slit &= length(rise) > mouth.height
    is_wider, is_close = mouth.width > _SLIT_WIDTH * spacing, length(rise) < _NOSTRIL_RISE * mouth.width
    nostrils = (slit & is_wider & is_close).any(1, keepdims=True)
    doubt = doubt + arrangement + off_centre + _NOSTRILS * nostrils * (1 - support)
    # If well supported eyes fit a mouth, other pairs over the same mouth are probably dents.
    doubt += _BETTER_EYES_EXIST * (1 - support) * (support * (doubt < _GOOD_FIT)).max(0, initial=0)
    return [
        Layout((first[i[p, 0]], second[j[p, 0]]), mouths[m], up[p, m], forward[p, m], d) for p, m, d in _ranked(doubt)
    ]


def one_eyed(eyes: Sequence[Candidate], mouths: Sequence[Candidate], character_up: Floats | None) -> list[Layout]:
    """Return layouts with a single eye, the least doubtful first. An unmarked eye must be on the midline."""
    if not (eyes and mouths):
        return []
    eye, mouth = _Measures(eyes, np.arange(len(eyes))[:, None]), _Measures(mouths, np.arange(len(mouths)))
    spacing, rise = _SINGLE_EYE_SPACING * eye.width, eye.centre - mouth.centre
    up, forward, doubt = _score_arrangement(eye, eye, mouth, mouth.along, rise, spacing, character_up)
    doubt += SINGLE_EYE_OFF_CENTRE.doubt(np.abs(dot(rise, mouth.along)) / spacing, 1.0 * ~eye.unmarked)
    doubt += eye.eye_doubt() - _UNSUPPORTED_EYES * (1 - eye.as_eye)
    doubt += _SINGLE_EYE + _UNSUPPORTED_SINGLE_EYE * (1 - eye.eyeball_support)
    doubt += eye.elongated * SINGLE_EYE_SLANT.doubt(np.abs(dot(eye.along, mouth.along)))
    # One eye says little about where the mouth is, so the mouth itself must be wide and deep.
    shallow = _SHALLOW_LONE_MOUTH * (mouth.room < _LONE_MOUTH_ROOM)
    doubt += mouth.unmarked * (SINGLE_EYE_MOUTH_WIDTH.doubt(mouth.width / eye.width) + shallow)
    # Eye and mouth could be swapped on an upside-down face, so the mouth must be the more elongated.
    doubt += (eye.unmarked & mouth.unmarked) * SINGLE_EYE_ASPECT.doubt(eye.aspect / (mouth.aspect + 1e-9))
    return [Layout((eyes[e],), mouths[m], up[e, m], forward[e, m], d) for e, m, d in _ranked(doubt)]


def eyes_alone(candidates: Sequence[Candidate], character_up: Floats) -> list[Layout]:
    """Return layouts of two eyes and no mouth. They take their up axis from the character."""
    layouts = []
    for i, j, doubt in zip(*_best_pairs(candidates, candidates), strict=True) if candidates else ():
        one, other = candidates[i].opening, candidates[j].opening
        side = unit(one.centre - other.centre)
        forward = np.cross(side, character_up)
        forward *= np.sign(forward @ (one.outward + other.outward))
        if length(forward) > _LEAST_LEVEL:
            layouts.append(Layout((candidates[i], candidates[j]), None, character_up, unit(forward), float(doubt)))
    return layouts


def mouths_alone(candidates: Sequence[Candidate], character_up: Floats) -> list[Layout]:
    """Return layouts of a mouth and no eyes, the least doubtful first. They take their up axis from the character."""
    if not candidates:
        return []
    mouth = _Measures(candidates, np.arange(len(candidates)))
    doubt = mouth.mouth_doubt() + MOUTH_SIDEWAYS.doubt(np.abs(dot(mouth.along, character_up)))
    forward = unit(mouth.outward - np.outer(dot(mouth.outward, character_up), character_up))
    return [Layout((), candidates[m], character_up, forward[m], float(doubt[m])) for m in np.argsort(doubt)]


def _ranked(doubt: Floats) -> list[tuple[int, int, float]]:
    rows, columns = np.unravel_index(np.argsort(doubt, axis=None)[:_MOST_PAIRS], doubt.shape)
    return [(row, column, float(doubt[row, column])) for row, column in zip(rows, columns, strict=True)]


def _best_pairs(first: Sequence[Candidate], second: Sequence[Candidate]) -> tuple[Ints, Ints, Floats]:
    """Return the best pairs of eyes, as indices into `first` and `second`, and each pair's doubt.

    Good eyes are mirror images, have a size that suits their spacing, and do not face each other.
    """
    i, j = np.triu_indices(len(first), 1) if first is second else np.indices((len(first), len(second))).reshape(2, -1)
    one, other = _Measures(first, i), _Measures(second, j)
    side, spacing = unit(one.centre - other.centre), length(one.centre - other.centre) + 1e-30
    eyeball_support = np.minimum(one.eyeball_support, other.eyeball_support)
    mirrored = Mirror(side).vectors

    doubt = (one.eye_doubt() + other.eye_doubt()) / 2 + EYE_TO_EYE_WIDTH.doubt(one.width / other.width)
    doubt += MIRRORED_GAZE.doubt(length(one.outward - mirrored(other.outward)))
    doubt += one.elongated * other.elongated * MIRRORED_SLANT.doubt(np.abs(dot(one.along, mirrored(other.along))))
    doubt += EYE_WIDTH.doubt((one.width + other.width) / 2 / spacing, eyeball_support)
    doubt += EYES_APART.doubt(dot(one.outward - other.outward, side) / 2, eyeball_support)
    best = np.argsort(doubt)[:_MOST_PAIRS]
    return i[best], j[best], doubt[best]


def _score_arrangement(
    one: _Measures,
    other: _Measures,
    mouth: _Measures,
    side: Floats,
    rise: Floats,
    spacing: Floats,
    character_up: Floats | None,
) -> tuple[Floats, Floats, Floats]:
    """Return the face's up and forward axes, and the doubt, for each pair of eyes with each mouth.

    `side` is the unit sideways axis, and `rise` runs from the mouth to the middle of the eyes. The axes are (pairs,
    mouths, 3), and the doubt is (pairs, mouths).
    """
    rise = rise - dot(rise, side)[..., None] * side
    gaze, support = (one.outward + other.outward) / 2, np.minimum(one.as_eye, other.as_eye)
    normal = unit(np.cross(side, rise))
    normal *= np.where(dot(normal, gaze + mouth.outward) < 0, -1, 1)[..., None]
    # A muzzle tilts the plane through the eyes and mouth upwards, so their own normals are averaged in.
    forward: Floats = normal + gaze + mouth.outward
    forward = unit(forward - dot(forward, side)[..., None] * side)
    up = unit(rise - dot(rise, forward)[..., None] * forward)

    # A character may lie down or hang upside down, but then its mouth needs support of its own.
    inverted = 0.0 if character_up is None else smoothstep(*_INVERTED_COSINES, dot(up, character_up))
    doubt = mouth.mouth_doubt(support * (1 - inverted) * (one is not other)) + _UPSIDE_DOWN * inverted * (
        1 - SUPPORT_DISCOUNT * mouth.as_mouth
    )
    doubt += MOUTH_WIDTH.doubt(mouth.width / spacing, support)
    doubt += MOUTH_TO_EYES.doubt(length(rise) / spacing, support)
    doubt += CROWDING.doubt((mouth.height + one.height) / 2 / (length(rise) + 1e-30), support)
    doubt += MOUTH_SIDEWAYS.doubt(np.abs(dot(mouth.outward, side)))
    doubt += mouth.elongated * MOUTH_LEVEL.doubt(np.abs(dot(mouth.along, side)))
    doubt += MOUTH_AHEAD.doubt(dot(mouth.outward, normal), support) + MOUTH_UPWARD.doubt(dot(mouth.outward, unit(rise)))
    doubt += EYES_AHEAD.doubt(dot(gaze, normal), np.minimum(one.eyeball_support, other.eyeball_support))
    doubt += EYE_TO_MOUTH_WIDTH.doubt(one.width / mouth.width, support)
    doubt += one.elongated * EYE_UPRIGHT.doubt(np.abs(dot(one.along, up)), support)
    return up, forward, doubt

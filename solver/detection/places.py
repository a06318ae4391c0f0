"""Where each feature of a face is: at the artist's marks, or else where it is seen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..geometry.vectors import farthest_pair, length
from ..model.arrays import Floats, Ints
from ..model.face import Face
from ..model.names import ENOUGH_LIP_PAIRS, EYE_OUTLINES, LIP_PAIR_PREFIX, LIPS, MOUTH_OUTLINE, lids
from ..seeing import Sighting, see_face

# Features go by the names of their outlines. Each has an upper and a lower mark.
MARKS_OF = {EYE_OUTLINES[0]: lids("L"), EYE_OUTLINES[1]: lids("R"), MOUTH_OUTLINE: LIPS}
# A mark with at most this many distinct positions only points at its feature, which must still be traced.
_MOST_CLICKS = 2
# A seen eye is another than the known one if it is more than this many of its widths away.
_OTHER_EYE = 0.8


@dataclass(frozen=True, eq=False)
class Place:
    """Where to look for one feature's rim.

    centre:  the middle of the eye or of the lips, or of what the artist has marked there.
    width:   the feature's width. It is 0 if the artist's marks give the place.
    pointed: all vertices that the artist has marked, including mere clicks.
    half:    the vertices of the chain that is marked in full, if only one is.
    missing: the names of the marks that are to be traced.
    """

    centre: Floats
    width: float
    missing: tuple[str, ...]
    pointed: Ints = field(default_factory=lambda: np.zeros(0, int))
    half: Ints = field(default_factory=lambda: np.zeros(0, int))


def place_centres(places: Mapping[str, Place]) -> Floats:
    return np.array([place.centre for place in places.values()], float)


def face_span(places: Mapping[str, Place]) -> float:
    """Return the greatest distance between two of a face's places, or the width of a wider feature."""
    centres = place_centres(places)
    return max(float(length(centres[:, None] - centres).max()), *(place.width for place in places.values()))


def missing_marks(face: Face) -> list[str]:
    """Return the lid and lip marks that are absent or hold only a click or two. Enough lip pairs count as lip marks."""
    present = {name for name, mark in face.marks.items() if len(np.unique(face.vertices[mark], axis=0)) > _MOST_CLICKS}
    if sum(name.startswith(LIP_PAIR_PREFIX) and len(mark) > 0 for name, mark in face.marks.items()) >= ENOUGH_LIP_PAIRS:
        present.update(LIPS)
    return [name for pair in MARKS_OF.values() for name in pair if name not in present]


def marked_places(face: Face) -> dict[str, Place]:
    """Return the places of the features on which the artist has marked anything."""
    missing, places = missing_marks(face), {}
    lip_pairs = [name for name in face.marks if name.startswith(LIP_PAIR_PREFIX)]
    for feature, pair in MARKS_OF.items():
        marks = {name: face.marks[name] for name in (*pair, *lip_pairs * (pair == LIPS)) if name in face.marks}
        if marks:
            pointed = np.concatenate(list(marks.values()))
            half = np.concatenate([pointed[:0], *(marks[name] for name in pair if name in marks.keys() - missing)])
            own = tuple(name for name in pair if name in missing)
            places[feature] = Place(face.vertices[pointed].mean(axis=0), 0.0, own, pointed, half)
    return places


def has_one_eye(features: Mapping[str, Floats]) -> bool:
    """Return whether the only eye is centred above the mouth, so that there is no other. Each is (k, 3) points."""
    eyes = [features[name] for name in EYE_OUTLINES if name in features]
    if MOUTH_OUTLINE not in features or len(eyes) != 1:
        return False
    one, other = features[MOUTH_OUTLINE][list(farthest_pair(features[MOUTH_OUTLINE]))]
    along = (eyes[0] - (one + other) / 2) @ (one - other)
    return bool(abs(along.min() + along.max()) < np.ptp(along) / 2)


def with_seen(face: Face, known: Mapping[str, Place]) -> tuple[dict[str, Place], Sighting | None, dict[str, str]]:
    """Look at the face, and add the places of the features that are not `known`.

    Also return the sighting, and for each added feature the name that it has there.
    """
    near = np.mean([place.centre for place in known.values()], axis=0) if known else None
    if (sighting := see_face(face, near)) is None:
        return dict(known), None, {}
    spots, names = sighting.spots, {name: name for name in sighting.spots if name not in known}
    if len(eyes := [name for name in EYE_OUTLINES if name in known]) == 1:
        # The known eye may have the wrong side's name, so the other is whichever was seen farther from it.
        (other,) = set(EYE_OUTLINES) - set(eyes)
        apart = {
            name: float(length(spots[name].centre - known[eyes[0]].centre)) for name in EYE_OUTLINES if name in spots
        }
        names.pop(other, None)
        if apart[farther := max(apart, key=apart.__getitem__)] > spots[farther].width * _OTHER_EYE:
            names[other] = farther
    added = {name: Place(spots[seen].centre, spots[seen].width, MARKS_OF[name]) for name, seen in names.items()}
    return {**known, **added}, sighting, names

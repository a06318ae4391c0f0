"""Which loose islands are an eye's ball, and which lie on its lids. Lengths are in eye widths."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.curves import resample
from ...geometry.vectors import dot, unit
from ...model.arrays import Bools, Floats
from ..frame import FORWARD, LEFT, UP
from ..openings import Opening
from .islands import Islands

_LID_SAMPLES = 33
_FARTHEST = 4  # distances from the rim are measured up to this
_LARGEST, _BEHIND, _AHEAD = 4, 2, 0.7  # an eye's island: its largest extent, and its middle's range in depth
_HOOD = 2  # a wider island that is not under the skin is a wig or a hood round the head, and no eyeball
_LARGE = 0.7  # the width and height from which an island can be the whole eye
_LEAST_HALF_HEIGHT = 0.3  # a narrower opening counts as this high
# How far an island's middle may be off the eye's centre, where 1 is the edge of the opening.
_CORNEA_OFF_CENTRE, _HIGHLIGHT_OFF_CENTRE, _SMALL_OFF_CENTRE, _LARGE_OFF_CENTRE = 0.35, 0.8, 0.9, 1.5

_BY_THE_RIM, _ALONG_THE_RIM = 0.1, 0.7  # an island that hugs the rim is this close to it, and this wide
_ON_THE_RIM, _LASH_REACH = 0.12, 0.5  # the farthest from the rim that a lash's roots, and its mean sample, may be
_VIEWPOINT = 0.35  # "outward" points away from a spot this far behind the rim's rearmost point
_BEHIND_THE_RIM = 0.02  # a sample this little behind the rim still counts as in front
_LENS, _NARROWEST_CORNEA, _WIDEST_HIGHLIGHT = 1.0, 0.1, 0.8
_CORNEA_ASPECT = 0.6  # a cornea's least ratio of height to width

# Fractions of an island's samples.
_HUGGING, _MOSTLY_IN_FRONT, _LEAST_ON_RIM = 0.7, 0.55, 0.2
_BARELY_HIDDEN, _PARTLY_HIDDEN = 0.1, 0.3


def islands_at_eye(eye: Opening, islands: Islands, lying: Bools, hidden: Floats) -> tuple[Bools, Bools]:
    """Return which islands are this eye's ball, and which are lashes, liners or tear lines on its lids.

    For each island, `lying` says whether it lies on the skin, and `hidden` is the fraction of it that is under the
    skin.
    """
    rim = np.vstack([resample(line, _LID_SAMPLES) for line in eye.lines])
    rim, points = ((found - eye.centre) @ eye.axes.T / eye.width for found in (rim, islands.samples))
    distance, nearest = cKDTree(rim).query(points, distance_upper_bound=_FARTHEST)
    distance, nearest = np.minimum(distance, _FARTHEST), np.minimum(nearest, len(rim) - 1)
    from_rim = islands.bounds(distance)[0]
    low, high = islands.bounds(points)
    middle, extent = (low + high) / 2, high - low
    width, height = extent[:, LEFT], extent[:, UP]
    half_height = max(eye.height / eye.width / 2, _LEAST_HALF_HEIGHT)
    off_centre = np.hypot(middle[:, LEFT] / 0.5, middle[:, UP] / half_height)
    close = (extent.max(axis=1) < _LARGEST) & (middle[:, FORWARD] > -_BEHIND) & (middle[:, FORWARD] < _AHEAD)
    large = extent[:, :FORWARD].min(axis=1) > _LARGE

    hugs_rim = (islands.mean(distance < _BY_THE_RIM) > _HUGGING) & (width > _ALONG_THE_RIM)
    outward = unit(rim - (0, 0, rim[:, FORWARD].min() - _VIEWPOINT))[nearest]
    in_front = islands.mean(dot(points - rim[nearest], outward) > -_BEHIND_THE_RIM) > _MOSTLY_IN_FRONT
    # A lens or a liner's card also lies before the pupil, but it is wider than the eye and wholly outside the head.
    outside = in_front & (hidden < _BARELY_HIDDEN) & (width > _LENS)
    cornea = (off_centre < _CORNEA_OFF_CENTRE) & (height > _CORNEA_ASPECT * width) & (width > _NARROWEST_CORNEA)
    cornea &= ~outside
    cornea |= (hidden > _PARTLY_HIDDEN) & large  # a flat eye, tucked behind the lids
    cornea &= islands.hit_by_line(eye.centre, eye.axes[:FORWARD])
    # A highlight floats on the eye, clear of the lids.
    afloat = (from_rim > _BY_THE_RIM) & (off_centre < _HIGHLIGHT_OFF_CENTRE) & (width < _WIDEST_HIGHLIGHT)
    centred = off_centre < np.where(large, _LARGE_OFF_CENTRE, _SMALL_OFF_CENTRE)
    hood = (extent.max(axis=1) > _HOOD) & (hidden < _PARTLY_HIDDEN)
    eyeball = close & ~hood & centred & ~hugs_rim & (~in_front | cornea | afloat)

    on_rim = (islands.mean(distance < _ON_THE_RIM) > _LEAST_ON_RIM) | (lying & (from_rim < _ON_THE_RIM))
    return eyeball, close & ~eyeball & on_rim & (islands.mean(distance) < _LASH_REACH)

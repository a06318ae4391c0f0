"""What the solver makes of one face, for the panel to show before any transfer."""

from __future__ import annotations

import numpy as np

from ..model.face import Face
from ..model.names import Role
from ..model.result import Part
from ..model.validation import checked
from .head import Cutout, Head
from .roles.classify import ROLES, Parts, classify


def check_marks(face: Face) -> tuple[str, ...]:
    """Return notes on what a transfer would repair in the marks. Raises `MarkError` for what it cannot repair."""
    return _head(face).notes


def find_parts(face: Face) -> tuple[Part, ...]:
    """Return the role that each part of a marked face would be given."""
    head = _head(face)
    return listed_parts(head, classify(head), len(face.vertices))


def listed_parts(head: Head, parts: Parts, count: int) -> tuple[Part, ...]:
    """Group all `count` vertices of the head's face by role. Those far from the head are still."""
    codes = np.full(count, ROLES.index(Role.STILL))
    codes[head.vertices] = parts.codes[head.welded]
    return tuple(Part(ROLES[code], np.flatnonzero(codes == code)) for code in np.flatnonzero(np.bincount(codes)))


def _head(face: Face) -> Head:
    cutout = Cutout.of(checked(face, "face"))
    return Head.of(cutout, cutout.twins)

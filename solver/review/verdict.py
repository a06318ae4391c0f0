"""Writes the warnings and notes about a transfer that did not go as asked."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.closure import is_open
from ..anatomy.joined_lips import joined_lips
from ..geometry.vectors import length
from ..marks.tracing import MOUTH
from ..matching.correspondence import Correspondence
from ..model.arrays import Floats
from ..model.names import NO_MOUTH, Role
from ..model.result import Motion

_POOR_FIT = 4.0  # In % of the face's size.
_NOTICEABLE = 0.02  # In face sizes.
_LEAST_CARRIED = 0.05  # A key is lost if the target moves by less than this fraction of the source's largest offset.
_COLLAPSED = 0.3  # A part is hidden if its edges shrink to this fraction of their length.
_SIDE_NAMES = {"L": "left", "R": "right"}
_BROKEN_CONTACTS = {
    "The lips could not both keep their bite and stay clear of the teeth": {MOUTH},
    "The lids could not both meet and stay clear of the eyeball": set(_SIDE_NAMES),
}
HIDES_A_PART = "it hides a part by collapsing it, which does not carry over to other parts"
LACKS_A_MOUTH = "the face has no mouth"
MOVES_NOTHING = "moves nothing"
NOT_CARRIED = HIDES_A_PART, LACKS_A_MOUTH  # A key that is lost in these ways is not written.


def fit_warnings(fit: Correspondence) -> tuple[str, ...]:
    warnings = []
    if fit.error > _POOR_FIT:
        warnings.append(
            f"Poor fit: the faces stay {fit.error:.0f}% of their size apart. Check the marks, "
            "or add landmarks to both faces"
        )
    for side in fit.proxy.skin.eyes.keys() - set(fit.sides):
        warnings.append(f"The source has no {_SIDE_NAMES[side]} eye marked, so the target's will not blink")
    if shut := [_SIDE_NAMES[side] for side, eye in fit.proxy.skin.eyes.items() if not is_open(eye)]:
        eyes = "eyes are" if shut[1:] else f"{shut[0]} eye is"
        warnings.append(f"The target's {eyes} sculpted shut, so blinks and looks will not show. Sculpt the lids open")
    return tuple(warnings)


def mouth_warnings(target: Anatomy) -> tuple[str, ...]:
    cure = "To give it one, restore the sealed mesh and outline a mouth"
    return (f"The face has no mouth, so only its eyes and brows are rigged. {cure}",) * (NO_MOUTH in target.head.marks)


def role_warnings(target: Anatomy) -> tuple[str, ...]:
    """Return one warning for all the pieces and regions whose role won by a narrow margin."""
    head, doubts = target.head, target.parts.in_doubt
    is_joined = np.isin(doubts, head.skin.vertices)
    questions = {
        "whether a region of the upper face is skin, or hair, a hat or a horn": is_joined.any(),
        "whether a piece at the lips is a tooth, a rigid trinket or hair": not is_joined.all(),
    }
    asked = ", or ".join(question for question, is_open in questions.items() if is_open)
    return (f"Could not tell for sure {asked}. If it moves wrongly, give it a role",) if asked else ()


def lip_warnings(target: Anatomy) -> tuple[str, ...]:
    if not (count := len(joined_lips(target.head.skin))):
        return ()
    shared = f"{count} vertices" if count > 1 else "a vertex"
    cure = "Import the file without merging vertices, or part them with Select Non-Manifold and Rip"
    return (f"The upper and lower lip share {shared}, so they cling together when the mouth opens. {cure}",)


def contact_warnings(unresolved: Mapping[str, Collection[str]]) -> tuple[str, ...]:
    """Return a warning for the lips and one for the lids, if keys break a contact there.

    `unresolved` has each key's openings.
    """
    return tuple(
        f"{what} in {', '.join(names)}. Look at {'those keys' if names[1:] else 'that key'}, and check the marks there"
        for what, places in _BROKEN_CONTACTS.items()
        if (names := [name for name, openings in unresolved.items() if places.intersection(openings)])
    )


def loss(source: Anatomy, target: Anatomy, offsets: Floats, motion: Motion) -> str:
    """Return `HIDES_A_PART` or `MOVES_NOTHING` if a key moves the source much and the target little, or else ""."""
    theirs = max(offsets.max(), -offsets.min()) / source.head.frame.size
    ours = np.abs(motion.offsets).max(initial=0) / target.head.frame.size
    if theirs < _NOTICEABLE or ours > _LEAST_CARRIED * theirs:
        return ""
    moves = offsets[source.head.originals] @ source.head.frame.inward
    moved = (length(moves) > _NOTICEABLE) & ~source.parts.having(Role.SKIN)
    start, end = source.head.triangles[moved[source.head.triangles].all(axis=1), :2].T
    rest = source.head.points[start] - source.head.points[end]
    collapses = length(rest + moves[start] - moves[end]).sum() < _COLLAPSED * length(rest).sum()
    return HIDES_A_PART if collapses else MOVES_NOTHING


def empty_keys_note(names: list[str]) -> tuple[str, ...]:
    return (f"Left empty, as the target lacks what they move: {', '.join(names)}",) if names else ()

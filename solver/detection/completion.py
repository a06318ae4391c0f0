"""Which marks a face lacks, and what is done about them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..geometry.vectors import farthest_pair, unit
from ..geometry.welding import weld
from ..model.arrays import Ints
from ..model.errors import MarkError
from ..model.face import Face
from ..model.names import ENOUGH_LIP_PAIRS, LIP_PAIR_PREFIX, LIPS, SIDES, lids
from ..model.validation import checked
from .pieces import Pieces, split_pieces
from .search import Finding, Hint, search

_CERTAIN = 0.25  # the doubt below which no other piece is looked at
_SURE = 1.2  # the doubt above which the artist is warned


@dataclass(frozen=True, eq=False)
class Detection:
    """The missing marks that were found, as indices into the face, and what to check about them."""

    marks: dict[str, Ints] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def missing_marks(face: Face) -> list[str]:
    """The lid and lip marks that the face has not got. Enough lip pairs stand in for the lips."""
    present = {name for name, vertices in face.marks.items() if len(vertices)}
    if sum(name.startswith(LIP_PAIR_PREFIX) for name in present) >= ENOUGH_LIP_PAIRS:
        present.update(LIPS)
    return [name for name in (*lids("L"), *lids("R"), *LIPS) if name not in present]


def complete_marks(face: Face) -> Detection:
    """Find the marks that `face` lacks. Raises `MarkError` if it cannot be transferred without them."""
    missing = missing_marks(face)
    if not missing:
        return Detection()
    face = checked(face, "head")

    def hint(names: tuple[str, str], *more: str) -> Hint:
        marked = [np.asarray(face.marks.get(name, ()), int) for name in (*names, *more)]
        return Hint(np.concatenate(marked), not set(names) & set(missing), np.concatenate(marked[:2]))

    sides = sorted(SIDES, key=lambda side: not len(hint(lids(side)).vertices))
    eyes = [hint(lids(side)) for side in sides]
    mouth = hint(LIPS, *(name for name in face.marks if name.startswith(LIP_PAIR_PREFIX)))
    needs_both_eyes = not len(eyes[0].vertices) or len(eyes[1].vertices)
    usable = eyes[0].complete and mouth.complete and not needs_both_eyes
    if usable and _is_central(face, eyes[0].vertices, mouth.vertices):
        return Detection()

    finding = _best_finding(face, eyes, mouth)
    if usable and (finding is None or len(finding.eyes) == 1 or finding.doubt > _SURE):
        return Detection()
    if finding is None:
        raise _refusal([name for name in missing if needs_both_eyes or name not in lids(sides[1])])

    if not len(eyes[0].vertices) and not finding.first_is_left:
        sides.reverse()
    marks: dict[str, Ints] = {}
    for names, chains in zip([LIPS, *map(lids, sides)], [finding.mouth, *finding.eyes], strict=False):
        marks.update(zip((name for name in names if name in missing), chains, strict=False))
    return Detection(marks, _warnings(finding, len(eyes[0].vertices) > 0))


def _is_central(face: Face, eye: Ints, mouth: Ints) -> bool:
    """Whether the eye is straight above the mouth, where it can have no twin."""
    lids_at, lips_at = face.vertices[eye], face.vertices[mouth]
    one, other = lips_at[list(farthest_pair(lips_at))]
    along = (lids_at - (one + other) / 2) @ unit(one - other)
    return bool(abs(along.min() + along.max()) < np.ptp(along) / 2)


def _readings(face: Face) -> Iterator[Pieces]:
    """The face with its seams welded, and then as it came: lips that touch exactly look like a seam."""
    vertices = face.vertices.astype(float)
    welded = weld(vertices, face.triangles)
    if len(welded[1]):
        yield split_pieces(*welded)
        if len(welded[0]) < len(vertices):
            yield split_pieces(*weld(vertices, face.triangles, twins=np.zeros((0, 2), int)))


def _best_finding(face: Face, eyes: list[Hint], mouth: Hint) -> Finding | None:
    best = None
    for pieces in _readings(face):
        for skin in pieces.likely_skins():
            finding = search(face, pieces, skin, eyes, mouth)
            if finding is not None and (best is None or finding.doubt < best.doubt):
                best = finding
                if best.doubt < _CERTAIN:
                    return best
        if best is not None and best.doubt <= _SURE:
            break
    return best


def _warnings(finding: Finding, eye_marked: bool) -> tuple[str, ...]:
    if len(finding.eyes) == 1 and not eye_marked:
        return ("Only one eye was found. Check the detected marks, and mark the other eye by hand if there is one",)
    if finding.doubt > _SURE or finding.rough:
        return ("The eyelids and lips were hard to make out on this head. Check the detected marks",)
    return ()


def _refusal(missing: list[str]) -> MarkError:
    features = {"the left eyelids": lids("L"), "the right eyelids": lids("R"), "the lips": LIPS}
    *others, last = [feature for feature, names in features.items() if set(names) & set(missing)]
    listed = f"{', '.join(others)} and {last}" if others else last
    return MarkError(
        f"Found no openings that are clearly the eyes and mouth of a face. Mark {listed} by hand in Edit Mode",
        missing[0],
    )

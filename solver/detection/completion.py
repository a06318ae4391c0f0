"""Detects the lid and lip marks that a face lacks, and warns or refuses when the result is doubtful."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..geometry import mesh
from ..geometry.vectors import farthest_pair, unit
from ..geometry.welding import weld
from ..model.arrays import Ints
from ..model.errors import MarkError
from ..model.face import Face
from ..model.names import ENOUGH_LIP_PAIRS, LIP_PAIR_PREFIX, LIPS, SIDES, lids
from ..model.validation import checked
from .pieces import Pieces, split_pieces
from .search import Finding, Hint, Search
from .standing import within_bust

# A mark with at most this many distinct positions only points at its feature, which must still be traced.
_MOST_CLICKS = 2
# The search stops at the first face whose doubt (see `layout`) is below this.
_CERTAIN_DOUBT = 0.5
# The artist is warned about a face whose doubt is above this.
_WARNING_DOUBT = 1.4


@dataclass(frozen=True, eq=False)
class Detection:
    """The detected marks, as vertex indices of the face, and warnings for the artist."""

    marks: dict[str, Ints] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def missing_marks(face: Face) -> list[str]:
    """Return the lid and lip marks that are absent or hold only a click or two. Enough lip pairs count as lip marks."""
    present = {name for name, mark in face.marks.items() if len(np.unique(face.vertices[mark], axis=0)) > _MOST_CLICKS}
    if sum(name.startswith(LIP_PAIR_PREFIX) and len(mark) > 0 for name, mark in face.marks.items()) >= ENOUGH_LIP_PAIRS:
        present.update(LIPS)
    return [name for name in (*lids("L"), *lids("R"), *LIPS) if name not in present]


def complete_marks(face: Face) -> Detection:
    """Find the marks that `face` lacks. Raises `MarkError` if it cannot be transferred without them."""
    face = checked(face, "head")
    missing = missing_marks(face)
    if not missing:
        return Detection()

    def hint(names: tuple[str, str], *more: str) -> Hint:
        marked = [np.asarray(face.marks.get(name, ()), int) for name in (*names, *more)]
        halves = [mark for name, mark in zip(names, marked, strict=False) if name not in missing]
        return Hint(np.concatenate(marked), len(halves) == 2, np.concatenate([np.zeros(0, int), *halves]))

    sides = sorted(SIDES, key=lambda side: not len(hint(lids(side)).vertices))
    eyes = [hint(lids(side)) for side in sides]
    mouth = hint(LIPS, *(name for name in face.marks if name.startswith(LIP_PAIR_PREFIX)))
    needs_both_eyes = not len(eyes[0].vertices) or len(eyes[1].vertices)
    usable = eyes[0].complete and mouth.complete and not needs_both_eyes
    if usable and _is_central(face, eyes[0].vertices, mouth.vertices):
        return Detection()

    def marks_of(finding: Finding) -> dict[str, Ints]:
        order = sides if len(eyes[0].vertices) or finding.first_is_left else sides[::-1]
        marks: dict[str, Ints] = {}
        for names, chains in zip([LIPS, *map(lids, order)], [finding.mouth, *finding.eyes], strict=False):
            marks.update(zip((name for name in names if name in missing), chains, strict=False))
        return marks

    searches: list[Search] = []
    if (finding := _on_head_of_body(face, eyes, mouth)) is None:
        finding, searches = _best_finding(face, np.arange(len(face.triangles)), eyes, mouth)
    if usable and (finding is None or len(finding.eyes) == 1 or finding.doubt > _WARNING_DOUBT):
        return Detection()
    if finding is None:
        partial = next(filter(None, (search.lone_feature() for search in searches)), None)
        needed = [name for name in missing if needs_both_eyes or name not in lids(sides[1])]
        raise _refusal(needed, marks_of(partial) if partial else {})
    return Detection(marks_of(finding), _warnings(finding, len(eyes[0].vertices) > 0))


def _is_central(face: Face, eye: Ints, mouth: Ints) -> bool:
    """Return whether the only marked eye is centred above the mouth, so that the face has no second eye."""
    lid_points, lip_points = face.vertices[eye], face.vertices[mouth]
    one, other = lip_points[list(farthest_pair(lip_points))]
    along = (lid_points - (one + other) / 2) @ unit(one - other)
    return bool(abs(along.min() + along.max()) < np.ptp(along) / 2)


def _on_head_of_body(face: Face, eyes: list[Hint], mouth: Hint) -> Finding | None:
    """Search only the head and shoulders of a standing figure.

    Return None unless they clearly hold a two-eyed face. The caller then searches the whole mesh.
    """
    if any(len(hint.vertices) for hint in (*eyes, mouth)) or (inside := within_bust(face)) is None:
        return None
    bust = np.flatnonzero(mesh.within(inside > 0, face.triangles))
    found, _ = _best_finding(face, bust, eyes, mouth)
    if found is None or len(found.eyes) < len(SIDES) or found.doubt > _WARNING_DOUBT:
        return None
    # If the face is near the edge of the bust, its mouth may be cut off and its nostrils mistaken for it.
    marked = np.concatenate(sum(found.eyes, found.mouth))
    return found if inside[marked].min() > np.ptp(face.vertices[marked], axis=0).max() else None


def _welded_then_unwelded(face: Face, chosen: Ints) -> Iterator[Pieces]:
    """Yield the pieces of the `chosen` triangles, first with seams welded and then unwelded.

    The second try is needed because welding also joins lips that touch.
    """
    vertices = face.vertices.astype(float)
    welded, triangles, index = weld(vertices, face.triangles[chosen])
    if len(triangles):
        yield split_pieces(face, chosen, welded, index)
        if len(welded) < len(vertices):
            yield split_pieces(face, chosen, vertices, np.arange(len(vertices)))


def _best_finding(face: Face, chosen: Ints, eyes: list[Hint], mouth: Hint) -> tuple[Finding | None, list[Search]]:
    """Return the least doubtful face on any piece of the `chosen` triangles, and the searches that were run."""
    best, searches = None, []
    for pieces in _welded_then_unwelded(face, chosen):
        for skin in pieces.likely_skins(face):
            searches.append(Search(face, pieces, skin, eyes, mouth))
            finding = searches[-1].whole_face()
            if finding is not None and (best is None or finding.doubt < best.doubt):
                best = finding
                if best.doubt < _CERTAIN_DOUBT:
                    return best, searches
        if best is not None and best.doubt <= _WARNING_DOUBT:
            break
    return best, searches


def _warnings(finding: Finding, eye_marked: bool) -> tuple[str, ...]:
    if len(finding.eyes) == 1 and not eye_marked:
        return ("Only one eye was found. Check the detected marks, and mark the other eye by hand if there is one",)
    if finding.doubt > _WARNING_DOUBT or finding.rough:
        return ("The eyelids and lips were hard to make out on this head. Check the detected marks",)
    return ()


def _refusal(missing: list[str], found: dict[str, Ints]) -> MarkError:
    """Build the error that names the missing features. It carries the marks that were `found`."""
    needed = [name for name in missing if name not in found] or missing
    if found:
        reason = f"Found {_features(list(found))}, but no opening that is clearly {_features(needed)}"
    else:
        reason = "Found no openings that are clearly the eyes and mouth of a face"
    error = MarkError(f"{reason}. Point at {_features(needed)}, or mark them by hand", needed[0])
    error.found = {name: vertices.tolist() for name, vertices in found.items()}
    return error


def _features(marks: list[str]) -> str:
    features = {"the left eyelids": lids("L"), "the right eyelids": lids("R"), "the lips": LIPS}
    *others, last = [feature for feature, names in features.items() if set(names) & set(marks)]
    return f"{', '.join(others)} and {last}" if others else last

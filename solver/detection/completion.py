"""Detects the lid and lip marks that a face lacks, and warns or refuses when the result is doubtful."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ..model.arrays import Ints
from ..model.errors import MarkError
from ..model.face import Face
from ..model.names import EYE_OUTLINES, FEATURE_WORDS, MOUTH_OUTLINE
from ..model.validation import checked
from .places import MARKS_OF, has_one_eye, marked_places, with_seen
from .rims import find_rims
from .roughness import is_rough

_WARNING_DOUBT = 1.4  # The artist is warned about a rim with more doubt than this.
_RIMS = dict(zip(MARKS_OF, ("the left eyelids", "the right eyelids", "the lips"), strict=True))


@dataclass(frozen=True, eq=False)
class Detection:
    """The detected marks, as vertex indices of the face, and warnings for the artist."""

    marks: dict[str, Ints] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def complete_marks(face: Face) -> Detection:
    """Find the marks that `face` lacks. Raises `MarkError` if it cannot be transferred without them."""
    face = checked(face, "head")
    places = marked = marked_places(face)
    sighting, marked_eyes = None, [name for name in EYE_OUTLINES if name in marked]
    whole = {name: face.vertices[place.pointed] for name, place in marked.items() if not place.missing}
    if len(marked) < len(MARKS_OF) and not has_one_eye(whole):
        places, sighting, _ = with_seen(face, marked)
    # An artist who marks one eye may want only that one, so the other is taken only if it is found beyond doubt.
    optional = set(EYE_OUTLINES) - set(marked_eyes) if marked_eyes else set()
    unseen = [name for name in MARKS_OF if name not in marked.keys() | optional]
    no_face = f"Could not make out {listed(FEATURE_WORDS[name] for name in unseen) if marked and unseen else 'a face'}"
    if unseen and sighting is None:
        raise _refusal(no_face, unseen)
    if not any(place.missing for place in places.values()):
        return Detection()

    finding = find_rims(face, places, sighting.axes if sighting else None)
    rims = {name: rim for name, rim in finding.rims.items() if name not in optional or rim.doubt <= _WARNING_DOUBT}
    marks = {name: vertices for rim in rims.values() for name, vertices in rim.marks.items()}
    lacking = [name for name in MARKS_OF if name in places.keys() - rims.keys() - optional]
    eyes = [rims[name].lines for name in EYE_OUTLINES if name in rims]
    doubts = {name: rim.doubt for name, rim in rims.items()}
    if len(eyes) == 2 and all(eyes) and not is_rough(eyes, []):
        # An eye that mirrors the other is borne out by it, also where it was seen too obliquely to be placed well.
        doubts |= dict.fromkeys(EYE_OUTLINES, min(doubts[name] for name in EYE_OUTLINES))
    is_doubtful = any(doubt > _WARNING_DOUBT for doubt in doubts.values())
    if unseen and sighting and not sighting.is_clear and (lacking or is_doubtful):
        raise _refusal(f"{no_face} for certain", unseen)
    if lacking:
        error = _refusal(described(places, finding.rims, finding.stuck_on), lacking)
        error.found, error.on_skin = {name: vertices.tolist() for name, vertices in marks.items()}, finding.on_skin
        raise error
    if len(eyes) == 1 and not marked_eyes:
        warning = "Only one eye was found. Check the detected marks, and mark the other eye by hand if there is one"
    elif is_doubtful or is_rough(eyes, rims[MOUTH_OUTLINE].lines):
        warning = "The eyelids and lips were hard to make out on this head. Check the detected marks"
    else:
        return Detection(marks)
    return Detection(marks, (warning,))


def described(features: Iterable[str], modelled: Iterable[str], stuck_on: Collection[str]) -> str:
    """Say of each feature whether it is modelled, stuck on or painted."""
    kinds = {name: "stuck on" if name in stuck_on else "painted or sculpted" for name in features}
    kinds |= dict.fromkeys(modelled, "modelled")
    phrases = [f"{FEATURE_WORDS[name]} is {kinds[name]}" for name in MARKS_OF if name in kinds]
    if len({kinds.get(name) for name in EYE_OUTLINES}) == 1:
        phrases[:2] = [f"the eyes are {kinds[EYE_OUTLINES[0]]}"]
    elif len(kinds) == 2:
        phrases[0] = f"its one eye is {kinds.get(EYE_OUTLINES[0]) or kinds[EYE_OUTLINES[1]]}"
    return f"Found a face: {listed(phrases)}"


def _refusal(reason: str, features: list[str]) -> MarkError:
    advice = f"Point at {listed(_RIMS[name] for name in features)}, or mark them by hand"
    return MarkError(f"{reason}. {advice}", MARKS_OF[features[0]][0])


def listed(phrases: Iterable[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last

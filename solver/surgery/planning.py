"""Decides which features of a head are sealed, and where their outlines are."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from ..anatomy.frame import LEFT, UP
from ..detection.completion import described, listed
from ..detection.places import MARKS_OF, Place, has_one_eye, marked_places, with_seen
from ..detection.rims import Finding, find_rims
from ..model.arrays import Floats
from ..model.errors import NoFaceSeen, OutlineError
from ..model.face import Face
from ..model.names import EYE_OUTLINES, FEATURE_WORDS, LEAST_OUTLINE_POINTS, MOUTH_OUTLINE
from ..model.validation import checked
from ..seeing import Sighting
from .eyes.eye_kinds import SeenEye
from .eyes.lids import trace_eye
from .modelled import Modelled, find_modelled, is_solid_behind
from .mouths.beak import Beak, find_beak
from .mouths.blank_mouth import blank_outline, is_blank
from .outlines import Outlines, checked_outlines, smooth_curve, width_of
from .paint import Paint
from .refinement import refined
from .sheets import Sheets
from .surface import Surface


@dataclass(frozen=True, eq=False)
class Plan:
    """What Open Face will do: cut along the `outlines`, and keep what is `modelled`.

    If any outline was proposed, `seen` says what was found. On a face with no mouth, `blank` is where one would be.
    """

    face: Face
    paint: Paint
    outlines: dict[str, Floats]
    modelled: dict[str, Modelled]
    sheets: Callable[[], Sheets]
    seen: str = ""
    blank: dict[str, Floats] = field(default_factory=dict)
    beak: Beak | None = None

    @classmethod
    def of(cls, face: Face, paint: Paint, outlines: dict[str, Floats], modelled: dict[str, Modelled]) -> Plan:
        """The face is welded when that is first needed, and only once however the outlines are then moved."""
        found = {mark: vertices for each in modelled.values() for mark, vertices in each.marks.items()}
        return cls(face, paint, outlines, modelled, cache(lambda: Sheets(replace(face, marks={**face.marks, **found}))))

    @property
    def features(self) -> dict[str, Floats]:
        """The outlines of all features, both sealed and modelled."""
        return {**self.outlines, **self.blank, **{name: each.outline for name, each in self.modelled.items()}}

    @cached_property
    def surface(self) -> Surface:
        return Surface.of(self.sheets(), self.features)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Put what was seen before the message of an `OutlineError`, since the user has placed no such outline."""
        try:
            yield
        except OutlineError as error:
            if self.seen:
                error.args = (f"{self.seen}. Could not cut {FEATURE_WORDS[error.outline]}: {error}",)
            raise


def plan_opening(face: Face, outlines: Outlines) -> Plan:
    """Find the sealed features, and propose the outlines that are not given. Raises `OutlineError` if that fails."""
    face, given = checked(face, "head"), _in_order(checked_outlines(outlines))
    paint = Paint(face.evidence, np.arange(len(face.triangles)))
    # A scan is usually sealed everywhere. Checking that first avoids the search for rims.
    is_all_given = not face.marks and len(given) == len(LEAST_OUTLINE_POINTS)
    if is_all_given and is_solid_behind((solid := Plan.of(face, paint, given, {})).surface, given):
        return solid

    marked = marked_places(face)
    whole = {name: place for name, place in marked.items() if not place.missing}
    places = {name: _place_of(name, outline) for name, outline in given.items()} | whole
    points = given | {name: face.vertices[place.pointed] for name, place in whole.items()}
    sighting, seen_as = None, dict[str, str]()
    if len(places) < len(MARKS_OF) and not has_one_eye(points):
        places, sighting, seen_as = with_seen(face, places)
        if sighting is None:
            raise _request([name for name in MARKS_OF if name not in places], NoFaceSeen)
    places |= marked
    is_marked = not any(place.missing for place in places.values())
    finding = Finding({}) if is_marked else find_rims(face, places, sighting.axes if sighting else None)
    modelled = find_modelled(face, finding.rims.values())
    sealed = {name: outline for name, outline in given.items() if name not in modelled}
    if sighting is None or not (wanted := [name for name in seen_as if name not in modelled]):
        return _behind_beak(Plan.of(face, paint, sealed, modelled))
    if not sighting.is_clear:
        raise _request(wanted, OutlineError, " clearly enough to cut, though it seems to have a face")
    proposed = {name: sighting.outlines[seen_as[name]] for name in wanted}
    rough = Plan.of(face, paint, _in_order(sealed | proposed), modelled)
    rough = replace(rough, seen=described(places, modelled, finding.stuck_on))
    with rough.explaining():
        if MOUTH_OUTLINE in proposed and not sighting.shows_lips:
            return _snapped(_without_mouth(rough, sighting), proposed)
        plan = _snapped(rough := _behind_beak(rough), proposed)
        if MOUTH_OUTLINE in proposed and is_blank(face, rough.surface, paint, plan.outlines[MOUTH_OUTLINE]):
            return _without_mouth(plan, sighting)
        return plan


def _snapped(rough: Plan, proposed: dict[str, Floats]) -> Plan:
    """Return the plan with its `proposed` outlines moved onto nearby edges."""
    is_settled = bool(rough.beak or rough.blank)
    loose = {name: outline for name, outline in proposed.items() if name != MOUTH_OUTLINE or not is_settled}
    return replace(rough, outlines=rough.outlines | refined(rough.face, rough.surface, rough.paint, loose))


def _without_mouth(plan: Plan, sighting: Sighting) -> Plan:
    outlines = {name: outline for name, outline in plan.outlines.items() if name != MOUTH_OUTLINE}
    return replace(plan, outlines=outlines, blank={MOUTH_OUTLINE: blank_outline(plan.sheets(), sighting)})


def _behind_beak(plan: Plan) -> Plan:
    """Return the plan, with the mouth's outline moved onto the head if it lies on a beak that is stuck on."""
    outline = plan.outlines.get(MOUTH_OUTLINE)
    if outline is None or not (beak := find_beak(plan.face, plan.surface, outline)):
        return plan
    return replace(plan, outlines=plan.outlines | {MOUTH_OUTLINE: beak.outline}, beak=beak)


def _in_order(outlines: Outlines) -> dict[str, Floats]:
    return {name: outlines[name] for name in LEAST_OUTLINE_POINTS if name in outlines}


def _place_of(name: str, outline: Floats) -> Place:
    centre = smooth_curve(name, outline, 3)[1] if name == MOUTH_OUTLINE else outline.mean(axis=0)
    return Place(centre, width_of(outline), MARKS_OF[name])


def _request(missing: list[str], kind: type[OutlineError], how: str = "") -> OutlineError:
    features = listed(FEATURE_WORDS[name] for name in missing)
    advice = "Press Place Outlines and click round them, or load a mark file"
    return kind(f"Could not make out {features} on this head{how}. {advice}", missing[0])


def beads_in_rims(plan: Plan) -> dict[str, Floats]:
    """Return the outlines, in face space, of the detected eyes that are only a dark bead in a round hole.

    They become dots, if the head is cut anyway. Lids that the user marked are kept.
    """
    surface, found, is_dot = plan.surface, {}, False
    for name in EYE_OUTLINES:
        if plan.outlines and (eye := plan.modelled.get(name)) and not eye.marks.keys() & plan.face.marks.keys():
            rim = surface.points[surface.point_of[np.concatenate(list(eye.marks.values()))]]
            outline = rim[[rim[:, LEFT].argmin(), rim[:, UP].argmax(), rim[:, LEFT].argmax(), rim[:, UP].argmin()]]
            with suppress(OutlineError):
                trial = surface.patch(plan.face, plan.paint, surface.near({name: outline}))
                seen = SeenEye(surface, plan.paint, trial, trace_eye(trial, name, outline), has_rim=True)
                if seen.beads.any() and not seen.is_unseen:
                    found[name], is_dot = outline, is_dot or seen.is_dot()
    return found if is_dot else {}

"""Decides which features of a head are sealed, and where their outlines are."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from ..model.errors import OutlineError
from ..model.face import Face
from ..model.names import EYE_OUTLINES, LEAST_OUTLINE_POINTS, MOUTH_OUTLINE
from ..model.validation import checked
from .landmarks import LandmarkModel
from .modelled import Modelled, find_modelled, is_solid_behind, modelled_at
from .outlines import Outlines, checked_outlines, width_of
from .paint import Paint
from .proposal import propose_outlines
from .sheets import Sheets
from .surface import Surface


@dataclass(frozen=True, eq=False)
class Plan:
    """What Open Face will do: cut along the `outlines`, and keep what is `modelled`."""

    face: Face
    paint: Paint
    outlines: dict[str, Floats]
    modelled: dict[str, Modelled]
    known_surface: Surface | None = None

    @property
    def features(self) -> dict[str, Floats]:
        """The outlines of all features, both sealed and modelled."""
        return {**self.outlines, **{name: each.outline for name, each in self.modelled.items()}}

    @cached_property
    def surface(self) -> Surface:
        if self.known_surface:
            return self.known_surface
        found = {mark: vertices for each in self.modelled.values() for mark, vertices in each.marks.items()}
        return Surface.of(Sheets(replace(self.face, marks={**self.face.marks, **found})), self.features)


def plan_opening(
    face: Face, outlines: Outlines, model: Callable[[], LandmarkModel], tints: Floats | None = None
) -> Plan:
    """Find the sealed features, and propose the outlines that are not given. Raises `OutlineError` if that fails."""
    face, given = checked(face, "head"), checked_outlines(outlines)
    paint = Paint(face.evidence, tints, np.arange(len(face.triangles)))
    sheets = cache(lambda: Sheets(face))
    proposal = cache(lambda: propose_outlines(sheets(), paint, model()))
    # A character of one mesh is usually sealed everywhere. Checking that first avoids the search for openings.
    if not face.marks and (len(given) == len(LEAST_OUTLINE_POINTS) or (not given and len(face.evidence.objects) < 2)):
        whole = given or proposal()
        if whole and is_solid_behind(surface := Surface.of(sheets(), whole), whole):
            return Plan(face, paint, _in_order(whole), {}, surface)

    modelled = find_modelled(face, given)
    known = {**given, **{name: each.outline for name, each in modelled.items()}}
    missing = [] if _has_one_eye(known) else [name for name in LEAST_OUTLINE_POINTS if name not in known]
    if missing and not proposal():
        raise OutlineError(_request_message(missing), missing[0])
    for name in missing:
        known[name] = proposal()[name if name == MOUTH_OUTLINE else _other_eye(name, known, proposal())]
    modelled |= modelled_at(face, known, [name for name in known if name not in modelled])
    return Plan(face, paint, _in_order({name: known[name] for name in known if name not in modelled}), modelled)


def _in_order(outlines: Outlines) -> dict[str, Floats]:
    return {name: outlines[name] for name in LEAST_OUTLINE_POINTS if name in outlines}


def _other_eye(name: str, known: Outlines, proposed: Outlines) -> str:
    """Return the proposed eye that is farther from the known eye, which may have been given the wrong side's name."""
    taken = next((known[eye].mean(axis=0) for eye in EYE_OUTLINES if eye in known), None)
    return name if taken is None else max(EYE_OUTLINES, key=lambda eye: float(length(proposed[eye].mean(0) - taken)))


def _has_one_eye(known: Outlines) -> bool:
    """Return whether the only known eye is centred above the mouth, so that the face has no second eye."""
    eyes = [known[name] for name in EYE_OUTLINES if name in known]
    if MOUTH_OUTLINE not in known or len(eyes) != 1:
        return False
    first, last = known[MOUTH_OUTLINE][[0, -1]]
    return bool(abs((eyes[0].mean(axis=0) - (first + last) / 2) @ unit(last - first)) < width_of(eyes[0]) / 4)


def _request_message(missing: list[str]) -> str:
    words = {EYE_OUTLINES[0]: "the left eye", EYE_OUTLINES[1]: "the right eye", MOUTH_OUTLINE: "the lips"}
    *others, last = (words[name] for name in missing)
    listed = f"{', '.join(others)} and {last}" if others else last
    return f"Could not make out {listed} on this head. Press Place Outlines and click round them, or load a mark file"

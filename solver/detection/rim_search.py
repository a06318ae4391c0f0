"""Searches one piece of a face for the rims at its features' places, and keeps the least doubtful of each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..geometry.curves import resample
from ..geometry.vectors import length, unit
from ..marks.tracing import GAPING
from ..model.arrays import Floats, Ints
from ..model.face import Face
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE
from .cues import Cues
from .doubt import SUPPORT_DISCOUNT, Range
from .gape import trace_gape
from .halves import other_half
from .openings import Aperture, find_openings
from .pieces import Pieces
from .places import Place, face_span
from .pockets import find_pockets
from .shell import make_shell
from .tracing import Candidate, Trace, Tracer

# These judge an opening against its place: how far away it is in spans, and how wide in widths of the feature.
_OFF_PLACE, _WIDTH = Range(0, 0.2, 0.08), Range(0.5, 1.7, 1.25, is_ratio=True)
_DEPTH_WEIGHT = 0.4  # A distance in depth counts this much, since lashes or glasses lie before it.
_MIDDLE_OF_LIPS = 0.15  # The middle of the lips reaches this many of the opening's widths to each side.
_USUAL_MOUTH = 0.7  # In spans. A narrower mouth must be nearer to its place sideways, in proportion.
_NEAR_A_MARK = 0.7  # A mark belongs to an opening if it is within this many of the opening's widths from its centre.
# These judge an opening's shape. `Aperture` defines flatness and room.
_EYE_FLATNESS, _MOUTH_FLATNESS = Range(0.45, 1, 0.12), Range(0.35, 1, 0.12)
_EYE_ROOM = Range(0.7, np.inf, 1.8, is_ratio=True)
# A mouth's room is divided by that of a mere dent, which is _DENT_ROOM + _DENT_ROOM_PER_ASPECT * height / width.
_MOUTH_ROOM = Range(1, np.inf, 1.4, 0.5, is_ratio=True)
_DENT_ROOM, _DENT_ROOM_PER_ASPECT = 0.6, 3.5
_SAME_SIDE = np.cos(np.radians(20))  # The line between two real eyes is within 10 degrees of what was seen.
_SEEN_STANDING = np.cos(np.radians(45))  # If a face is seen to tilt by more, its own up replaces the character's.
_SUPPORT_FROM_EYES = 0.7  # A mouth inherits this fraction of the eyes' support, since modelled eyes suggest a rig.

# These are amounts of doubt.
MOST_DOUBT = 2.0  # A feature with more is not modelled.
_ALLOWANCE_IF_POINTED = 2.0  # That limit rises by this for a feature that the artist has pointed at.
_UNSUPPORTED_EYE, _UNSUPPORTED_MOUTH = 0.8, 0.2  # An opening has this much if no cue supports it.
_NOT_THE_SKIN = 0.5  # A piece that is inside out or lacks the artist's marks has this, so that the skin beats a copy.
_LEAST_IMPROVEMENT = 0.1  # Another opening is traced only if it could beat the best so far by this much.
CERTAIN = 0.5  # A rim with less is taken at once: no other piece is searched, and no open jaws.

_MOST_TRACES = 8  # For one feature on one piece.


@dataclass(frozen=True, eq=False)
class Rim:
    """A modelled feature: the marks that it lacked, as vertex indices of the face, and its two chains' points."""

    marks: dict[str, Ints] = field(default_factory=dict)
    lines: list[Floats] = field(default_factory=list)
    doubt: float = 0.0


class RimSearch:
    """The search of the piece `skin`. Each rim's doubt includes the `piece_doubt` that this is the skin at all."""

    def __init__(self, face: Face, pieces: Pieces, skin: int, places: Mapping[str, Place], axes: Floats | None) -> None:
        self._face, self._places, self._seen = face, places, axes
        self._shell = shell = make_shell(pieces, skin, face.evidence.up)
        self._cues = Cues(face, pieces, skin, shell)
        openings = find_openings(shell, find_pockets(face, pieces, skin, shell))
        self._candidates = {
            name: self._ranked(name, openings) for name in EYE_OUTLINES if name in places and places[name].missing
        }
        if places[MOUTH_OUTLINE].missing:
            of_eyes = min((ranked[0].support if ranked else 0.0 for ranked in self._candidates.values()), default=1.0)
            self._candidates[MOUTH_OUTLINE] = self._ranked(MOUTH_OUTLINE, openings, _SUPPORT_FROM_EYES * of_eyes)
        standing = None if face.evidence.up is None else unit(np.asarray(face.evidence.up, float))
        if axes is not None and standing is not None and standing @ axes[1] < _SEEN_STANDING:
            standing = axes[1]
        self._tracer = Tracer(pieces, skin, shell, self._cues, standing, *self._up_and_forward())
        elsewhere = any((shell.index[each.pointed] < 0).mean() > 0.5 for each in places.values() if len(each.pointed))
        self.piece_doubt = _NOT_THE_SKIN * (shell.inside_out + elsewhere)

    def _ranked(self, name: str, openings: list[Aperture], least_support: float = 0.0) -> list[Candidate]:
        """Return the openings at a feature's place, the least doubtful first. Ties keep the order of the pockets."""
        place, found = self._places[name], []
        for opening in openings:
            if (misfit := self._misfit(name, opening)) < MOST_DOUBT:
                support = 1.0 if len(place.pointed) else self._cues.support(opening, name == MOUTH_OUTLINE)
                support = max(support, least_support)
                shape = (_mouth_doubt if name == MOUTH_OUTLINE else _eye_doubt)(opening, support)
                found.append(Candidate(opening, support, misfit + shape))
        return sorted(found, key=lambda candidate: candidate.doubt)

    def _misfit(self, name: str, opening: Aperture) -> float:
        place = self._places[name]
        if len(place.pointed):
            apart = np.median(length(self._face.vertices[place.pointed] - opening.centre))
            return 0.0 if apart < _NEAR_A_MARK * opening.width else np.inf
        eyes = [self._places[eye] for eye in EYE_OUTLINES if eye in self._places]
        if place in eyes and place is not min(eyes, key=lambda eye: float(length(eye.centre - opening.centre))):
            return np.inf
        # A place is least certain along the view. An eye at the side is grazed by that, and has a depth of its own.
        view = opening.axes if self._seen is None else self._seen
        offsets = np.array([view, opening.axes]) @ (place.centre - opening.centre)
        if name == MOUTH_OUTLINE:  # The middle of the lips is far from the centre on a snout, or if the mouth gapes.
            rim = (self._shell.vertices[opening.rim] - opening.centre) @ view.T
            is_middle = np.abs(rim[:, 0]) <= np.abs(rim[:, 0]).min() + _MIDDLE_OF_LIPS * opening.width
            offsets = offsets[0] - rim[is_middle] * (0, 1, 1)
            # A long snout makes the span large, and a nostril would seem to be in the middle.
            offsets[:, 0] *= max(_USUAL_MOUTH * face_span(self._places) / opening.width, 1)
        apart = length(offsets * (1, 1, _DEPTH_WEIGHT)).min() / face_span(self._places)
        return _OFF_PLACE.doubt(apart) + _WIDTH.doubt(opening.width / place.width)

    def _up_and_forward(self) -> tuple[Floats, Floats]:
        """Return the face's axes. They come from the likeliest openings, which are more exact than what was seen."""
        best = {name: ranked[0].opening for name, ranked in self._candidates.items() if ranked}
        # An opening that is the likeliest for two features says nothing of where either is.
        openings = {name: one for name, one in best.items() if sum(one is other for other in best.values()) == 1}
        centres = {
            name: openings[name].centre if name in openings else each.centre for name, each in self._places.items()
        }
        eyes = [name for name in EYE_OUTLINES if name in centres]
        ahead = unit(sum((each.outward for each in best.values()), np.zeros(3)))
        ahead = ahead if self._seen is None else self._seen[2]
        facing = sum((openings[name].outward if name in openings else ahead) for name in (eyes[0], eyes[-1])) / 2
        facing = facing + (openings[MOUTH_OUTLINE].outward if MOUTH_OUTLINE in openings else ahead)
        rise = (centres[eyes[0]] + centres[eyes[-1]]) / 2 - centres[MOUTH_OUTLINE]
        if len(eyes) == 2:
            side = unit(centres[eyes[0]] - centres[eyes[1]])
        else:
            side = openings[MOUTH_OUTLINE].along if MOUTH_OUTLINE in openings else unit(np.cross(rise, ahead))
        if self._seen is not None and abs(side @ self._seen[0]) < _SAME_SIDE:
            return self._seen[1], self._seen[2]  # The likeliest opening of a painted eye can be an ear.
        rise = rise - side * (rise @ side)
        normal = unit(np.cross(side, rise))
        # A muzzle tilts the plane through the eyes and mouth upwards, so their own normals are averaged in.
        forward = normal * np.copysign(1, normal @ ahead) + facing
        forward = unit(forward - side * (forward @ side))
        return unit(rise - forward * (rise @ forward)), forward

    def rims(self) -> dict[str, Rim]:
        rims = {name: Rim() for name, place in self._places.items() if not place.missing}
        names = {name: place.missing for name, place in self._places.items()}
        eyes = [self._places[name] for name in EYE_OUTLINES if name in self._places]
        is_swapped = (eyes[0].centre - eyes[-1].centre) @ np.cross(self._tracer.up, self._tracer.forward) < 0
        if is_swapped and not any(len(eye.pointed) for eye in eyes):  # An outline may have the wrong side's name.
            names.update(zip(EYE_OUTLINES, (eyes[1].missing, eyes[0].missing), strict=True))
        twin: tuple[Trace, Candidate] | None = None
        for name in self._candidates:
            best = self._best_trace(name, twin if name != MOUTH_OUTLINE else None)
            # The hollow round shut lips, between a nose and a chin, can pass for open jaws.
            is_shut = best and best[0].doubt + best[1].doubt < CERTAIN and lip_gap(best[0].lines) < GAPING
            if name == MOUTH_OUTLINE and not is_shut and (gape := self._gape()):
                marks = dict(zip(names[name], self._missing_chains(gape, self._places[name]), strict=True))
                rims[name] = Rim(marks, gape.lines, self.piece_doubt)
            elif best:
                (trace, candidate), place = best, self._places[name]
                marks = dict(zip(names[name], self._missing_chains(trace, place), strict=True))
                rims[name] = Rim(marks, trace.lines, candidate.doubt + trace.doubt + self.piece_doubt)
                twin = twin if name == MOUTH_OUTLINE else best
        return rims

    def _gape(self) -> Trace | None:
        """Trace the mouth if it stands open. Its pockets then lie anywhere between the lips and the throat."""
        place, up = self._places[MOUTH_OUTLINE], self._tracer.upright()
        left = unit(np.cross(self._tracer.up, self._tracer.forward))
        axes = np.array([left, up, np.cross(left, up)])
        chains = trace_gape(self._shell, place.centre, place.width or face_span(self._places), axes)
        return self._tracer.on_skin(0.0, chains) if chains else None

    def _best_trace(self, name: str, twin: tuple[Trace, Candidate] | None) -> tuple[Trace, Candidate] | None:
        """Tracing can add doubt, so later openings are traced for as long as they could still win."""
        best, limit = None, MOST_DOUBT + _ALLOWANCE_IF_POINTED * bool(len(self._places[name].pointed))
        for candidate in self._candidates[name][:_MOST_TRACES]:
            if candidate.doubt >= limit:
                break
            trace = self._tracer.mirrored(*twin, candidate) if twin else None
            trace = trace or (self._tracer.mouth if name == MOUTH_OUTLINE else self._tracer.eye)(candidate)
            if candidate.doubt + trace.doubt < limit:
                best, limit = (trace, candidate), candidate.doubt + trace.doubt - _LEAST_IMPROVEMENT
        return best

    def _missing_chains(self, trace: Trace, place: Place) -> tuple[Ints, ...]:
        """Return the traced chains that the artist has not marked already."""
        marks = self._tracer.pieces.marks
        if not len(place.half):
            return marks(trace.chains)
        if trace.on_shell and len(half := np.setdiff1d(self._shell.index[place.half], -1)):
            return marks([self._shell.in_pieces[other_half(self._shell, trace.on_shell, half)]])
        return (min(marks(trace.chains), key=lambda mark: len(np.intersect1d(mark, place.half))),)


def _eye_doubt(opening: Aperture, support: float) -> float:
    shape = _EYE_FLATNESS.doubt(opening.flatness) + _EYE_ROOM.doubt(opening.room)
    return shape * (1 - SUPPORT_DISCOUNT * support) + _UNSUPPORTED_EYE * (1 - support)


def _mouth_doubt(opening: Aperture, support: float) -> float:
    dent = _DENT_ROOM + _DENT_ROOM_PER_ASPECT * opening.height / opening.width
    shape = _MOUTH_FLATNESS.doubt(opening.flatness) + _MOUTH_ROOM.doubt(opening.room / dent, support)
    return shape * (1 - SUPPORT_DISCOUNT * support) + _UNSUPPORTED_MOUTH * (1 - support)


def lip_gap(lips: list[Floats]) -> float:
    """Return how far apart the middles of two (n, 3) chains are, in their widths. Marked lips have no chains."""
    if not lips:
        return np.inf
    upper, lower = (resample(chain, 3) for chain in lips)
    return float(length(upper[1] - lower[1]) / (length(upper[0] - upper[2]) + 1e-30))

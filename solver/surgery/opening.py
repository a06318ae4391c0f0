"""Carries out Open Face: cuts along a plan's outlines, and returns an `OpenedFace`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..anatomy.frame import LEFT, UP
from ..geometry.curves import resample
from ..geometry.vectors import length, mask_of, unit
from ..marks.tracing import Loop
from ..model.arrays import Bools, Floats, Ints
from ..model.errors import NothingSealed
from ..model.face import Face
from ..model.names import EYE_OUTLINES, LIPS, MOUTH_OUTLINE, NO_MOUTH, Role
from .eyes.eyes import OpenedEyes
from .modelled import Modelled, has_loose_teeth, is_only_a_dent, missing_mouthparts
from .mouths import mouth
from .mouths.beak import split_beak
from .mouths.blank_mouth import uncut_lips
from .mouths.drawn_open import DROP, DrawnOpen
from .mouths.lips import Lips, cut_lips, trace_lips
from .mouths.painted_mouth import VIEW, painted_mouth
from .mouths.stuck_mouth import StuckMouth, is_keyed, paint_on, split_stroke
from .mouths.throat import open_throat
from .opened import OpenedFace, assemble
from .outlines import width_of
from .paint import Paint
from .patch import Patch
from .picture import SurfacePicture
from .pieces import OWN_PAINT, NewPiece
from .planning import Plan, beads_in_rims
from .rims import CutRim, add_loops
from .surface import Surface

_MOUTH_PIXELS = 160
_MOUTHPARTS = [Role.UPPER_TEETH, Role.LOWER_TEETH, Role.TONGUE]


def open_as_planned(plan: Plan, donor: mouth.Donor, teeth: bool = True) -> OpenedFace:
    """Cut along the plan's outlines and add what the mouth lacks. Raises `NothingSealed` if there is nothing to do."""
    with plan.explaining():
        return _opened(plan, donor, teeth)


def _opened(plan: Plan, donor: mouth.Donor, teeth: bool) -> OpenedFace:
    rimmed = beads_in_rims(plan)
    face, paint = plan.face, plan.paint
    modelled = {name: each for name, each in plan.modelled.items() if name not in rimmed}
    face = replace(face, marks={**face.marks, **{k: v for each in modelled.values() for k, v in each.marks.items()}})
    surface = plan.surface
    surface.check(plan.features, list(plan.outlines))
    local = {name: surface.frame.points_in(outline).astype(float) for name, outline in plan.outlines.items()} | rimmed
    blank = {name: surface.frame.points_in(outline).astype(float) for name, outline in plan.blank.items()}
    chosen, modelled_mouth = surface.near(local | blank), modelled.get(MOUTH_OUTLINE)
    is_dent = bool(local and modelled_mouth and is_only_a_dent(surface, modelled_mouth))
    if modelled_mouth and (edge := modelled_mouth.edge or modelled_mouth.loop):
        edited = np.concatenate([edge.upper, edge.lower, *[modelled_mouth.lining] * is_dent])
        chosen |= mask_of(surface.point_of[edited], len(surface.points))[surface.welded].any(axis=1)
    piece, drawn, muzzle = np.zeros(len(chosen), bool), None, None
    if plan.beak:
        piece = plan.beak.triangles & plan.beak.is_one_piece
    elif MOUTH_OUTLINE in local:
        stuck, drop = StuckMouth(surface, local[MOUTH_OUTLINE]), DROP * width_of(local[MOUTH_OUTLINE])
        chosen |= surface.near({MOUTH_OUTLINE: local[MOUTH_OUTLINE] - (0, drop, 0)})
        drawn, piece = stuck.drawn_open(face, paint, chosen) or (None, stuck.stroke(face, paint))
        local[MOUTH_OUTLINE] = stuck.cut_line(bool(piece.any()))
        chosen |= surface.near({MOUTH_OUTLINE: local[MOUTH_OUTLINE]})
        chosen |= (muzzle := mouth.Muzzle(surface)).walls
    patch = surface.patch(face, paint, chosen | piece)

    work = _Operation(surface, paint, patch, donor, _MOUTHPARTS if teeth else [Role.TONGUE])
    if modelled_mouth and is_dent:
        work.add_throat(modelled_mouth)
    elif modelled_mouth and NO_MOUTH not in face.marks:
        work.complete_mouth(modelled_mouth)
    work.add_eyes(eyes := OpenedEyes(surface, paint, patch, local, rimmed))
    if muzzle:
        muzzle.remove_walls(patch, np.concatenate([np.zeros(0, int), *work.rims.values()]))
    if plan.beak and piece.any():
        work.pieces += split_beak(face, surface, paint, plan.beak)
        patch.remove(piece[patch.parents])
    elif is_keyed(face, piece):
        work.pieces.append(split_stroke(face, surface, paint, piece, local[MOUTH_OUTLINE]))
        patch.remove(piece[patch.parents])
    if drawn:
        patch.remove(piece[patch.parents])
        work.cut_out_mouth(drawn)
    elif MOUTH_OUTLINE in local:
        work.open_mouth(local[MOUTH_OUTLINE], piece)
    if blank:
        work.mark_blank_mouth(blank[MOUTH_OUTLINE])
    if not work.made:
        raise NothingSealed("Nothing on this head is sealed: it has lids, lips and what belongs behind them")
    face = _with_role(face, Role.EYEBALL, np.flatnonzero(np.isin(surface.point_of, eyes.beads)))
    face = _with_role(face, Role.FOLLOWER, np.unique(face.triangles[plan.beak.triangles])) if plan.beak else face
    opened = assemble(face, surface.frame, patch, work.pieces, work.rims, _bridge_of_nose(plan, patch))
    return replace(opened, made=tuple(dict.fromkeys(work.made)), outlines=plan.outlines)


def _with_role(face: Face, role: Role, vertices: Ints) -> Face:
    if not len(vertices):
        return face
    return replace(face, marks={**face.marks, role.mark: np.union1d(vertices, face.marks.get(role.mark, vertices))})


def _bridge_of_nose(plan: Plan, patch: Patch) -> int:
    """Return the cut object's vertex between the eyes. New parts inherit from it, as it moves only with the skull."""
    face, outlines = plan.face, plan.features
    on_skin = np.flatnonzero(mask_of(face.triangles[plan.surface.is_skin], len(face.vertices)))
    if (object_of := face.evidence.object_of) is not None:
        on_skin = on_skin[object_of[on_skin] == object_of[face.triangles[patch.parents[0], 0]]]
    between = np.mean([outlines[name].mean(axis=0) for name in EYE_OUTLINES if name in outlines], axis=0)
    return int(on_skin[length(face.vertices[on_skin] - between).argmin()])


class _Operation:
    """The edits to one patch. They collect the new `pieces`, the `rims` to mark, and phrases for what was `made`."""

    def __init__(self, surface: Surface, paint: Paint, patch: Patch, donor: mouth.Donor, wanted: list[Role]) -> None:
        self.surface, self.paint, self.patch, self.donor, self.wanted = surface, paint, patch, donor, wanted
        self.pieces: list[NewPiece] = []
        self.rims: dict[str, Ints] = {}
        self.made: list[str] = []

    def add_eyes(self, eyes: OpenedEyes) -> None:
        self.pieces += eyes.pieces
        self.rims |= eyes.rims
        self.made += eyes.made

    def open_mouth(self, outline: Floats, stuck_on: Bools) -> None:
        patch, surface = self.patch, self.surface
        colour = paint_on(patch, stuck_on, outline)
        lips, curve = trace_lips(patch, outline)
        if not colour and (drawn := DrawnOpen.find(patch, lips, curve)):
            self.cut_out_mouth(drawn)
            return
        local, line = ((points - curve.mean(axis=0)) @ lips.axes.T / lips.width for points in (patch.points, curve))
        painted = painted_mouth(SurfacePicture(local, patch.welded, VIEW, _MOUTH_PIXELS), patch.paint, line)
        rim = cut_lips(patch, lips, curve)
        add_loops(patch, rim, lips.width)
        cavity = mouth.Cavity.behind(curve, surface.points, surface.welded[surface.is_skin], self.donor)
        lining = self._lined(rim, lips, cavity)
        if painted and painted.darkness:
            lining = lining.repainted(lining.materials != OWN_PAINT, painted.darkness)
        self.pieces.append(lining.repainted(lining.materials == OWN_PAINT, colour) if colour else lining)
        has_teeth = (painted and painted.has_teeth) or has_loose_teeth(surface, self.paint, curve)
        self._add_mouthparts(cavity, [Role.TONGUE] if has_teeth else self.wanted)

    def cut_out_mouth(self, drawn: DrawnOpen) -> None:
        patch, surface = self.patch, self.surface
        rim, within = drawn.cut_out(patch)
        patch.remove(within)
        add_loops(patch, rim, drawn.lips.width)
        middle = drawn.on_skin((drawn.upper + drawn.lower) / 2)
        cavity = mouth.Cavity.behind(middle, surface.points, surface.welded[surface.is_skin], self.donor)
        lining = self._lined(rim, drawn.lips, cavity)
        self.pieces.append(lining.repainted(np.ones(len(lining.materials), bool), drawn.colour_of(drawn.throat)))
        self.pieces += [*drawn.rows_of_teeth(cavity), drawn.tongue_from(cavity, self.donor)]
        self.made.append("a tongue")

    def _lined(self, rim: CutRim, lips: Lips, cavity: mouth.Cavity) -> NewPiece:
        """Mark newly cut lips, and return their lining."""
        self.rims.update(zip(LIPS, (rim.upper, rim.lower), strict=True))
        self.made += ["lips", "a mouth"]
        edge = self.patch.points[rim.ring]
        inward = unit(lips.outward(lips.inward(edge) * (1, 1, 0)) - edge)
        return mouth.lining(self.patch, rim, cavity, inward, lips.axes[UP])

    def mark_blank_mouth(self, outline: Floats) -> None:
        rim = uncut_lips(self.patch, outline)
        self.rims.update({LIPS[0]: rim.upper, LIPS[1]: rim.lower, NO_MOUTH: rim.ring})
        self.made.append("marks in place of the mouth that it lacks")

    def complete_mouth(self, modelled_mouth: Modelled) -> None:
        """Add the lining, teeth and tongue that modelled lips lack."""
        surface, points = self.surface, self.surface.points
        missing = [role for role in missing_mouthparts(surface, self.paint, modelled_mouth) if role in self.wanted]
        if not missing or modelled_mouth.loop is None:
            return
        rim = self._rim_of(modelled_mouth.loop)
        lining = surface.point_of[modelled_mouth.lining]
        outer = surface.welded[surface.is_skin & ~mask_of(lining, len(points))[surface.welded].any(axis=1)]
        ring, line = rim.ring, self._line_between(rim)
        shut = np.c_[ring, np.roll(ring, 1), np.full(len(ring), len(points))]
        room = points[lining] if len(lining) and not modelled_mouth.edge else None
        cavity = mouth.Cavity.behind(line, np.r_[points, line[10:11]], np.r_[outer, shut], self.donor, room)
        if room is None:
            rim = self._rim_of(modelled_mouth.edge or modelled_mouth.loop)
            inward = unit((cavity.origin - (0, 0, cavity.scale[UP]) - points[rim.ring]) * (1, 0, 1))
            self.pieces.append(mouth.lining(self.patch, rim, cavity, inward, np.eye(3)[UP]))
            self.made.append("a mouth")
        self._add_mouthparts(cavity, missing)

    def add_throat(self, dent: Modelled) -> None:
        assert dent.loop is not None
        surface, lips = self.surface, self._rim_of(dent.loop)
        line = self._line_between(lips)
        cavity = mouth.Cavity.behind(line, surface.points, surface.welded[surface.is_skin], self.donor)
        if throat := open_throat(self.patch, lips, surface.point_of[dent.lining], cavity):
            self.pieces.append(throat)
            self.made.append("a throat")

    def _line_between(self, lips: CutRim) -> Floats:
        upper, lower = (resample(self.surface.points[chain], 21) for chain in (lips.upper, lips.lower))
        return (upper + lower) / 2

    def _rim_of(self, loop: Loop) -> CutRim:
        """Return a loop of the face's vertices as chains of points, which run from the right to the left."""
        upper, lower = self.surface.point_of[loop.upper], self.surface.point_of[loop.lower]
        way = 1 if self.surface.points[upper[0], LEFT] < self.surface.points[upper[-1], LEFT] else -1
        return CutRim(upper[::way], lower[::way])

    def _add_mouthparts(self, cavity: mouth.Cavity, roles: list[Role]) -> None:
        self.pieces += mouth.mouthparts(cavity, self.donor, roles)
        self.made += ["a tongue" if role is Role.TONGUE else "teeth" for role in roles]

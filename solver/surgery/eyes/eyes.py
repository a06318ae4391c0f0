"""Opens a head's sealed eyes, both in the same way: as dots, or with lids and eyeballs."""

from __future__ import annotations

from collections.abc import Container, Mapping

import numpy as np

from ...anatomy.frame import LEFT
from ...model.arrays import Floats, Ints
from ...model.names import EYE_OUTLINES, SIDES, lids
from ..paint import Paint
from ..patch import Patch
from ..pieces import NewPiece
from ..rims import add_loops
from ..surface import Surface
from .dots import open_dot
from .eye_kinds import SeenEye
from .eyeballs import Ball, eyeball
from .hood import is_hooded, loose_lid
from .lashes import lashes
from .lids import Eye, blur_of, cut_eye, lifted, round_bead, trace_eye
from .liner import lift_liner, skin_spot
from .walls import walls_on_ball, walls_on_bead

_BEAD_MARGIN = 0.01  # The cut passes this many eye widths outside a ball that shows through the skin.
_PAINT_RING = 0.5  # The ball is fitted to the painted surface along the outline scaled by this.
_PAINT_STRIDE = 6  # That fit uses one in this many of the outline's samples.
_HOODED_CENTRING = 1  # Under a jutting brow, this weight keeps the ball centred.


class OpenedEyes:
    """Cuts the eyes that have `outlines` into the patch. Those named in `rimmed` are from `planning.beads_in_rims`.

    It holds the new `pieces`, the `rims` to mark, the points of the `beads` that are kept, and what was `made`.
    """

    def __init__(
        self, surface: Surface, paint: Paint, patch: Patch, outlines: Mapping[str, Floats], rimmed: Container[str]
    ) -> None:
        self._patch, self.pieces, self.rims, self.made = patch, list[NewPiece](), dict[str, Ints](), list[str]()
        names = [name for name in EYE_OUTLINES if name in outlines]
        eyes = [
            SeenEye(surface, paint, patch, trace_eye(patch, name, outlines[name]), name in rimmed) for name in names
        ]
        self.beads = np.unique(surface.welded[np.any([0 * surface.is_skin, *(seen.beads for seen in eyes)], axis=0)])
        # Hair or a shadow beside one eye can hide that it is a dot.
        are_dots = not any(seen.is_unseen for seen in eyes) and any(seen.is_dot() for seen in eyes)
        for name, seen in zip(names, eyes, strict=True):
            across = outlines[name][:, LEFT].mean()
            is_left = across > 0 if abs(across) > seen.eye.width / 4 else name == EYE_OUTLINES[0]
            marks = lids(SIDES[0 if is_left else 1])
            if are_dots:
                self.pieces += open_dot(patch, seen.as_dot(), marks)
                self.made.append("eyes that blink to a line")
            elif seen.beads.any():
                self._add_lids(round_bead(seen.eye, seen.closeup, seen.on_beads), True, marks)
            else:
                self._add_lids(seen.eye, False, marks)

    def _add_lids(self, eye: Eye, has_ball: bool, marks: tuple[str, str]) -> None:
        patch = self._patch
        picture, paint = eye.picture(patch.points.copy(), patch.welded), patch.paint
        margin = _BEAD_MARGIN if has_ball else blur_of(eye, picture, paint)
        rim, within = cut_eye(patch, eye, lifted(eye, picture), margin)
        patch.remove(within)
        add_loops(patch, rim, eye.width)
        hooded = not has_ball and is_hooded(eye, picture)
        if not hooded and (
            card := lift_liner(patch, eye, rim, picture, paint) or lashes(patch, eye, rim, picture, paint)
        ):
            self.pieces.append(card)
        if has_ball:
            self.pieces.append(walls_on_bead(patch, eye, rim))
        else:
            edge, skin = (eye.inward(patch.points[points]) for points in (rim.ring, np.unique(patch.welded)))
            if hooded:
                ball = Ball.behind(eye.inward(patch.points[rim.lower]), edge[:0], skin, centring=_HOODED_CENTRING)
            else:
                ball = Ball.behind(edge, picture.surface_at(_PAINT_RING * eye.line[::_PAINT_STRIDE]), skin)
            self.pieces += [eyeball(eye, ball, picture, paint), walls_on_ball(patch, eye, rim, ball, margin)]
            if hooded:
                spot = skin_spot(eye, picture, paint)
                self.pieces.append(loose_lid(patch, eye, patch.points[rim.upper], ball, spot, marks[0]))
        self.rims.update({marks[1]: rim.lower} | ({} if hooded else {marks[0]: rim.upper}))
        self.made += ["lids"] if has_ball else ["lids", "eyeballs"]

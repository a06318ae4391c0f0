"""A cartoon with a wide mouth and bulging eyeballs, whose lids are shells that are no part of the skin."""

from __future__ import annotations

import numpy as np

from expression_transfer.solver.model.arrays import Floats, Ints
from expression_transfer.solver.model.names import Role, lids

from ..head import Head, joined
from ..parts import ENAMEL
from ..people import MOUTH, TONGUE
from ..texturing import Chart, Colour, Paint, layers, oval
from .organs import add_mouth_bag, add_teeth, add_tongue, ball_rings, eye_paint
from .rigging import FORWARD, finished, with_bone, with_neck_and_head
from .sculpt import Sculpt
from .skin import SIGNS, Skin
from .skull import Skull

SKULL = Skull(
    np.array([
        (-190, 70, -35, 70), (-165, 36, -22, 50), (-140, 36, -28, 52), (-131, 52, -70, 60), (-118, 74, -92, 70),
        (-85, 100, -108, 84), (-45, 98, -98, 92), (0, 88, -86, 94), (35, 84, -82, 92),
    ], float),
    crown=105, chin_z=-118, flatness=0.3,
    eye_x=37, eye_width=24, eye_height=24, eye_box=(30, 32), eye_hollow=0,
    nose_z=-46, nose_length=26, nose_width=17,
    mouth_z=-86, mouth_width=55, lip_height=5, smile=9, ear_size=32,
)  # fmt: skip
SKIN, LID, NOSE, IRIS = (0.75, 0.42, 0.12), (0.55, 0.24, 0.07), (0.6, 0.16, 0.08), (0.1, 0.35, 0.08)
SUNK = 0.25  # how far an eyeball's centre lies behind the face, in radii


def _add_shell(shells: Sculpt, chart: Chart, centre: Floats, radius: float, edge: float, lift: float) -> Ints:
    """A lid, hinged at the eyeball's sides. Returns its margin.

    edge: degrees by which the margin lies above the gaze, or below if negative.
    lift: its thickness, in radii.
    """
    pitch = np.radians(np.r_[edge, np.linspace(edge, np.copysign(140, edge), 8)])[:, None]
    reach = radius * np.r_[1.01, np.full(8, 1 + lift)][:, None, None]
    yaw = np.radians(np.linspace(-85, 85, 15))
    directions = np.broadcast_arrays(np.sin(yaw), -np.cos(yaw) * np.cos(pitch), np.cos(yaw) * np.sin(pitch))
    downwards = slice(None, None, -1 if edge > 0 else 1)
    rows = shells.sheet((centre + reach * np.stack(directions, -1))[downwards], chart, Role.SKIN)
    return np.asarray(rows[downwards][1])


def cartoon_head(seed: int = 0) -> Head:
    """Skin, eyes, lids, teeth and tongue are objects of their own. The lid marks lie on the shells."""
    skull = SKULL.varied(seed)
    paint = layers(SKIN, (oval(0, skull.nose_z, 13, 10), NOSE), (oval(skull.eye_x, 42, 20, 4), LID))
    return with_shell_lids(skull, paint, LID, eye_paint(skull.eye_x, 0.38 * skull.eye_width, IRIS))


def with_shell_lids(skull: Skull, paint: Paint, lid_colour: Colour, of_eyes: Paint) -> Head:
    """Such a head on any skull, in any paint."""
    radius = skull.eye_width
    skin = Skin(skull, Chart("Skin", paint), 2)
    eyes, shells, teeth, tongue = map(Sculpt, ("eyes", "lids", "teeth", "tongue"))
    add_mouth_bag(skin, Chart("Mouth", layers(MOUTH)), 1.05, 15)
    add_teeth(teeth, skull, Chart("Teeth", layers(ENAMEL)), 0.9, 9)
    add_tongue(tongue, skull, Chart("Tongue", layers(TONGUE)), 0.45 * skull.mouth_width, 8)

    ball, lid = Chart("Eye", of_eyes), Chart("Eyelid", layers(lid_colour))
    centres = {side: skin.eye_outline(side, 0, SUNK * radius)[0] for side in SIGNS}
    for side, centre in centres.items():
        patch = skin.eye_patches[side]
        rim = ball_rings(centre, 1.1 * radius, np.array([90]), len(patch))[0]
        rim = skull.front(rim[:, 0], rim[:, 2])
        socket = ball_rings(centre, 1.18 * radius, np.array([120, 140, 160]), len(patch))
        skin.cap(skin.extrude(patch, [*skin.loops_to(patch, rim), rim, *socket], skin.chart), skin.chart)
        eyes.solid(ball_rings(centre, radius, np.linspace(172, 8, 14), 20), ball, Role.EYEBALL)
        for mark, edge, lift in zip(lids(side), (1.5, -1.7), (0.08, 0.05), strict=True):
            shells.marks[mark] = _add_shell(shells, lid, centre, radius, edge * skull.eye_height, lift)

    head = joined(*(sculpt.head() for sculpt in (skin, eyes, shells, teeth, tongue)))
    head = with_neck_and_head(head, skull, "neck", "head")
    for side, centre in centres.items():
        turning = head.having(Role.EYEBALL) & (head.vertices[:, 0] * SIGNS[side] > 0)
        head = with_bone(head, f"eye.{side}", "head", centre, FORWARD, turning)
    return finished(head)

"""A low-poly game character: one mesh, whose face is moved by bones."""

from __future__ import annotations

import numpy as np

from expression_transfer.solver.geometry.vectors import mask_of, smoothstep, unit
from expression_transfer.solver.model.arrays import Floats
from expression_transfer.solver.model.names import Role, lids

from ..head import Head
from ..parts import ENAMEL, GUM, HAIR, IRIS
from ..people import CLOTH, LIP, MOUTH, SKIN, TONGUE
from ..texturing import Chart, layers, oval
from ..topology import chart_split
from .organs import ball_rings, eye_paint, mouth_ring
from .rigging import FORWARD, finished, with_bone, with_neck_and_head
from .sculpt import circle
from .skin import SIGNS, Skin
from .skull import Skull

SKULL = Skull(
    np.array([
        (-260, 185, -80, 115), (-195, 180, -55, 105), (-168, 95, -38, 88), (-150, 54, -33, 72), (-126, 50, -42, 68),
        (-117, 52, -80, 68), (-104, 56, -94, 69), (-70, 65, -97, 76), (-30, 73, -91, 92), (0, 74, -90, 99),
        (22, 75, -93, 102),
    ], float),
    crown=112, chin_z=-104, flatness=0.15,
    eye_x=32, eye_width=12.5, eye_height=5, eye_box=(19, 15), eye_hollow=6,
    nose_z=-37, nose_length=22, nose_width=15,
    mouth_z=-69, mouth_width=24, lip_height=7, smile=1, ear_size=26,
)  # fmt: skip
MATERIAL = "character_head"
LID_THICKNESS = 1.6  # mm
HEAD = "Bip01 Head"


def _skin_chart(skull: Skull) -> Chart:
    """Brows, lips, hair and shirt are only painted on."""
    paint = layers(
        SKIN,
        (oval(skull.eye_x + 1, 18, 19, 2.8), HAIR),
        (oval(0, skull.mouth_z, 1.05 * skull.mouth_width, skull.lip_height), LIP),
        (lambda x, z: z > np.interp(x, [50, 72, 88, 115], [62, 18, 14, -55]), HAIR),
        (lambda x, z: z < -165, CLOTH),
    )
    return Chart(MATERIAL, paint)


def _add_eye(skin: Skin, side: str, socket: Chart, ball: Chart, joined: bool) -> Floats:
    """Lids, socket and eyeball. Returns the eyeball's centre."""
    patch, radius = skin.eye_patches[side], 1.15 * skin.skull.eye_width
    centre = skin.eye_outline(side, 0, radius - 1)[0]

    def on_ball(outline: Floats, clearance: float) -> Floats:
        x, _, z = (outline - centre).T
        return np.asarray(centre + np.c_[x, -np.sqrt((radius + clearance) ** 2 - x**2 - z**2), z])

    outline = skin.eye_outline(side)
    fold = on_ball(centre + (outline - centre) * (1.12, 1, 1.7), 2 * LID_THICKNESS)
    margin = skin.extrude(patch, [*skin.loops_to(patch, fold), fold, on_ball(outline, LID_THICKNESS)], skin.chart)
    skin.mark(lids(side), margin)
    (deepest,) = ball_rings(centre, radius + LID_THICKNESS, np.array([80]), len(patch))
    halfway = centre + (radius + LID_THICKNESS) * unit(skin.points[margin] + deepest - 2 * centre)
    rim = skin.extrude(margin, [halfway, deepest], socket)
    rings = ball_rings(centre, radius, np.array([155, 120, 85, 60, 38, 18]), len(patch))
    if joined:
        skin.cap(skin.extrude(rim, rings[3:], ball, Role.EYEBALL), ball, Role.EYEBALL, centre - (0, radius, 0))
    else:
        skin.solid(rings, ball, Role.EYEBALL)
    return np.asarray(centre)


def _add_mouth(skin: Skin) -> None:
    """One surface from the lips over the gums and teeth to the throat, and forward again as the tongue."""
    gum, enamel, lining, tongue = (Chart(MATERIAL, layers(colour)) for colour in (GUM, ENAMEL, MOUTH, TONGUE))
    gums = skin.extrude(skin.lips, [mouth_ring(skin, 1.05, 4, 4, 4), mouth_ring(skin, 1.12, 8, 11, 11, 12)], gum)
    start = len(skin.points)
    teeth = [mouth_ring(skin, *ring) for ring in ((1.04, 7, 8, 8, 14), (1.02, 7, 0.5, 0.5, 14), (0.92, 11, 8, 8, 14))]
    behind = skin.extrude(gums, teeth, enamel)
    for vertex, up in enumerate(np.tile(circle(len(gums))[1], len(teeth)), start):
        if up:
            skin.roles[vertex] = (Role.UPPER_TEETH if up > 0 else Role.LOWER_TEETH).value
        else:  # a corner, where the rows meet
            skin.charts[vertex] = lining
    cavity = [mouth_ring(skin, 1, 48, 12, 15), mouth_ring(skin, 0.7, 52, -2, 12)]
    throat = skin.extrude(behind, cavity, lining)
    rings = [mouth_ring(skin, 0.65, 30, -1, 8), mouth_ring(skin, 0.35, 17, -3, 6, 3)]
    skin.cap(skin.extrude(throat, rings, tongue, Role.TONGUE), tongue, Role.TONGUE)


def _jaw_share(head: Head, skull: Skull) -> Floats:
    x, y, z = head.vertices.T
    # Sharp between the lips, and ever softer over the cheeks.
    height, blur = z - skull.mouth_line(x), np.clip(np.abs(x) - skull.mouth_width / 2, 1, 35)
    sharp = smoothstep(skull.mouth_width, skull.mouth_width / 3, np.abs(x))
    below = sharp * (height < 0) + (1 - sharp) * smoothstep(blur, -blur, height)
    share = below * smoothstep(10, -40, y) * smoothstep(skull.chin_z - 40, skull.chin_z - 13, z)
    share[head.having(Role.UPPER_TEETH)] = 0
    share[head.having(Role.LOWER_TEETH) | head.having(Role.TONGUE)] = 1
    return np.asarray(share)


def _rigged(head: Head, skull: Skull, eyes: dict[str, Floats]) -> Head:
    head = with_neck_and_head(head, skull, "Bip01 Neck", HEAD)
    head = with_bone(head, "Bip01 Jaw", HEAD, np.array([0, -5, -35]), np.array([0, -80, -65]), _jaw_share(head, skull))
    for side, centre in eyes.items():
        ball = head.having(Role.EYEBALL) & (head.vertices[:, 0] * SIGNS[side] > 0)
        head = with_bone(head, f"Bip01 {side}Eye", HEAD, centre, FORWARD, ball)
        for lid, mark in zip(("Top", "Bottom"), lids(side), strict=True):
            margin = head.marks[mark][1:-1]
            fold = margin - len(head.marks[mark]) * 2 + 2  # the ring before
            share = mask_of(margin, len(ball)) + 0.4 * mask_of(fold, len(ball))
            head = with_bone(head, f"Bip01 {side}Eyelid{lid}", HEAD, centre, FORWARD, share)
    return head


def game_head(seed: int = 0, *, joined_eyes: bool = False, seams: bool = False) -> Head:
    """About 1,000 vertices with some chest. Teeth and tongue are joined to the mouth's lining.

    joined_eyes: each eyeball is a dome that shares its rim with the socket.
    seams:       split where UV islands meet.
    """
    skull = SKULL.varied(seed)
    skin = Skin(skull, _skin_chart(skull), 1)
    socket, ball = Chart(MATERIAL, layers(LIP)), Chart(MATERIAL, eye_paint(skull.eye_x, 5.8, IRIS))
    eyes = {side: _add_eye(skin, side, socket, ball, joined_eyes) for side in SIGNS}
    _add_mouth(skin)
    head = finished(_rigged(skin.head(), skull, eyes))
    return chart_split(head) if seams else head

"""Characters for people to look at: the sample scene's, and the demo's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from expression_transfer.solver.geometry.vectors import smoothstep
from expression_transfer.solver.model.arrays import Bools, Floats
from expression_transfer.solver.model.names import Role

from .decimation import remeshed
from .head import Head, joined
from .modelled.cartoon import SKULL, with_shell_lids
from .modelled.organs import ball_rings, eye_paint
from .modelled.rigging import finished
from .modelled.sculpt import Sculpt, circle
from .parts import MILLIMETRE, PUPIL, SCLERA
from .people import SKIN, person
from .texturing import Chart, Colour, layers, oval
from .warps import close_lids, move_eyes


def _character(mix: dict[str, float], skin: Colour) -> Head:
    """Targets for the left side are also applied to the right. Untextured, lower lashes look like bags, so they go."""
    head = person(mix | {name.replace("/l-", "/r-"): weight for name, weight in mix.items()})
    lower_lashes = (head.objects == "lashes") & (head.keys["eyeBlinkLeft"] + head.keys["eyeBlinkRight"] == 0).all(
        axis=1
    )
    head = head.only(~lower_lashes)
    tint = np.where(head.having(Role.SKIN)[:, None], np.divide(skin, SKIN), 1)
    return replace(head, colours=(head.colours * tint).astype(np.float32))


def cartoon() -> Head:
    mix = {
        **{f"macrodetails/{ancestry}-female-child": 1 / 3 for ancestry in ("african", "asian", "caucasian")},
        "head/head-round": 0.6,
        "head/head-scale-horiz-incr": 0.6,
        "nose/nose-point-up": 0.5,
        "mouth/mouth-angles-up": 0.5,
        "eyebrows/eyebrows-trans-up": 0.5,
        "ears/l-ear-flap-incr": 1,
    }
    head = replace(close_lids(_character(mix, (0.68, 0.38, 0.24)), -0.1), keys={})
    return remeshed(move_eyes(head, (1.45, 1.3, 1.7), (0.001, 0.005, 0), reach=0.06), 7000)


def woman() -> Head:
    mix = {f"macrodetails/{ancestry}-female-young": 1 / 3 for ancestry in ("african", "asian", "caucasian")}
    return remeshed(replace(_character(mix, (0.5, 0.27, 0.17)), keys={}), 9000)


def fox() -> Head:
    """A modelled animal, with a snout and pointed ears. Its paint and its ears are laid out in millimetres."""
    fur, cream, dark = (0.7, 0.17, 0.025), (0.85, 0.76, 0.62), (0.03, 0.015, 0.01)
    sections = [
        (-160, 66, -40, 66), (-140, 46, -34, 54), (-122, 44, -36, 54), (-114, 50, -58, 60), (-104, 66, -74, 70),
        (-72, 100, -88, 84), (-42, 112, -90, 92), (0, 100, -86, 94), (35, 90, -80, 92),
    ]  # fmt: skip
    skull = replace(
        SKULL, sections=np.array(sections, float), crown=85, chin_z=-104, eye_x=42, eye_width=22, eye_height=24,
        nose_z=-42, nose_length=12, nose_width=20, mouth_z=-76, mouth_width=40, lip_height=3, smile=6, ear_size=1,
    )  # fmt: skip
    paint = layers(
        fur,
        (lambda x, z: np.asarray((z < -48 + 24 * smoothstep(10, 70, x)) & (x < 125)), cream),
        (oval(0, -43, 16, 11), dark),
        (oval(40, 40, 15, 6), cream),
    )
    head = with_shell_lids(skull, paint, (0.5, 0.1, 0.02), eye_paint(skull.eye_x, 12, (0.3, 0.12, 0.01)))

    def with_snout(points: Floats) -> Floats:
        x, y, z = points.T / MILLIMETRE
        forward = 50 * smoothstep(85, 5, np.abs(x)) * smoothstep(-12, -50, z) * smoothstep(-135, -85, z)
        return np.asarray(points - np.outer(MILLIMETRE * forward * smoothstep(0, -50, y), (0, 1, 0)))

    ears, (across, deep), up = Sculpt("ears"), circle(16), np.linspace(0, 0.98, 10)[:, None]
    inner = Chart("Ears", layers(fur, (oval(68, 82, 15, 30), cream), (lambda _, z: np.asarray(z > 120), dark)))
    for side in (1, -1):
        width = 1 - up**1.5
        rings = np.broadcast_arrays(side * (52 + 36 * up) + 38 * width * across, 14 * width * deep - 20, 35 + 110 * up)
        ears.solid(np.stack(rings, axis=-1)[::-1], inner, Role.STILL)
    return joined(head.moved(with_snout), finished(ears.head()))


def mascot() -> Head:
    """A sealed mascot: a closed blob, whose face is only paint. It is laid out in millimetres."""
    body, blush = (0.25, 0.62, 0.42), (0.9, 0.35, 0.3)

    def stroke(x: Floats, z: Floats, middle: float, half: float, height: float, bend: float) -> Bools:
        along = np.clip(x, middle - half, middle + half)
        return np.asarray(np.hypot(x - along, z - height - bend * ((along - middle) / half) ** 2) < 2.2)

    face = layers(
        body,
        (oval(40, 12, 12, 17), PUPIL),
        (oval(36, 19, 3.5, 4.5), SCLERA),
        (oval(70, -20, 14, 8), blush),
        (lambda x, z: stroke(x, z, 42, 13, 52, -3) | stroke(x, z, 0, 24, -36, 6), PUPIL),
    )
    rings = ball_rings(np.zeros(3), 1, np.linspace(176, 2, 45), 64)
    rings *= np.dstack(np.broadcast_arrays(115 - 14 * rings[..., 2], 90, 108))
    blob, back = Sculpt("head"), Chart("Skin", layers(body))
    first = blob.add(rings[0], back, Role.SKIN)
    blob.cap(first[::-1], back)
    front = Chart("Skin", face)
    blob.cap(blob.extrude(blob.extrude(first, rings[1:23], back), rings[23:], front), front)
    return finished(blob.head())

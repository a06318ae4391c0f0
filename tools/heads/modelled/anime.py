"""An anime character in the manner of VRoid: eyes, lashes, brows and hair are cards, mostly clear."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from expression_transfer.solver.model.arrays import Bools, Floats
from expression_transfer.solver.model.names import Role, lids

from ..head import Head, joined
from ..parts import ENAMEL, HAIR, SCLERA
from ..people import MOUTH, TONGUE
from ..texturing import CLEAR, Chart, layers, oval
from .organs import add_mouth_bag, add_teeth, add_tongue
from .rigging import FORWARD, finished, with_bone, with_neck_and_head
from .sculpt import Sculpt, circle
from .skin import SIGNS, Skin
from .skull import Skull

SKULL = Skull(
    np.array([
        (-150, 42, -18, 58), (-125, 28, -14, 46), (-100, 28, -20, 46), (-93, 30, -62, 48), (-86, 37, -78, 52),
        (-60, 64, -85, 68), (-30, 82, -84, 88), (0, 88, -82, 100), (35, 91, -86, 106),
    ], float),
    crown=130, chin_z=-86, flatness=0.35,
    eye_x=43, eye_width=21, eye_height=14, eye_box=(29, 23), eye_hollow=2,
    nose_z=-35, nose_length=8, nose_width=7,
    mouth_z=-58, mouth_width=13, lip_height=2, smile=1.2, ear_size=20,
)  # fmt: skip
SKIN, LIP_LINE, IRIS, DARK_IRIS = (0.9, 0.68, 0.57), (0.55, 0.22, 0.2), (0.12, 0.3, 0.7), (0.01, 0.03, 0.15)
LOCKS = (0.22, 0.1, 0.06)
IRIS_RADIUS, CARD_LIFT = 15, 0.8  # mm
NECK_Z = -100
HEAD = "J_Bip_C_Head"


def _add_whites(skin: Skin) -> None:
    """Bowls that carry on from the lids, and are wider than the opening."""
    white = Chart("EyeWhite_00_EYE", layers(SCLERA))
    for side, patch in skin.eye_patches.items():
        outline = skin.eye_outline(side)
        margin = skin.extrude(patch, [*skin.loops_to(patch, outline), outline], skin.chart)
        skin.mark(lids(side), margin)
        bowl = [skin.eye_outline(side, *ring) for ring in ((1, 1.2), (1.35, 2.5), (1.35, 7), (0.9, 10), (0.4, 11.5))]
        skin.cap(skin.extrude(margin, bowl, white), white)


def _add_irises(skin: Skin) -> None:
    skull = skin.skull
    at, height = skull.eye_x, 1.1 * skull.eye_height
    iris = layers(CLEAR, (oval(at, 0, 13, height - 1), DARK_IRIS), (oval(at, -2, 11.5, height - 4), IRIS),
                  (oval(at, 0, 5, 7), DARK_IRIS))  # fmt: skip
    highlight = layers(CLEAR, (oval(at + 5, 6, 3.5, 3), (1, 1, 1)), (oval(at - 5, -6, 1.8, 1.5), (1, 1, 1)))
    x, z = circle(16)
    for chart, depth in ((Chart("EyeIris_00_EYE", iris), 5), (Chart("EyeHighlight_00_EYE", highlight), 4)):
        for sign in SIGNS.values():
            rim, *inner = (skull.front(sign * at + r * IRIS_RADIUS * x, r * height * z, depth) for r in (1, 0.65, 0.3))
            skin.cap(skin.extrude(skin.add(rim, chart, Role.EYEBALL), inner, chart, Role.EYEBALL), chart, Role.EYEBALL)


def _add_strokes(
    skin: Skin, material: str, line: Callable[[Floats], Floats], half_width: float, span: tuple[float, float],
    thickness: float,
) -> None:  # fmt: skip
    """A card for each eye, with one stroke painted on it along `line`, a height by distance from the eye's middle.

    span: how far the card reaches above the line, at its top and its bottom.
    """
    skull = skin.skull

    def on_stroke(x: Floats, z: Floats) -> Bools:
        along = x - skull.eye_x
        taper = 1 - ((along - 0.08 * half_width) / (0.78 * half_width)) ** 4
        return np.asarray(np.abs(z - line(along) - thickness / 3) < thickness / 2 * taper)

    chart = Chart(material, layers(CLEAR, (on_stroke, HAIR)))
    along = np.linspace(-half_width, half_width, 17)
    z = line(along) + np.linspace(*span, 4)[:, None]
    for sign in SIGNS.values():
        points = skull.front(sign * (skull.eye_x + along), z, -CARD_LIFT)
        skin.sheet(points[:, ::sign], chart, Role.FOLLOWER)


def _add_lashes_and_brows(skin: Skin) -> None:
    skull = skin.skull

    def lid(along: Floats) -> Floats:
        return np.asarray(skull.eye_height * np.sqrt(np.maximum(1 - (along / skull.eye_width) ** 2, 0)))

    _add_strokes(skin, "FaceEyeline_00_FACE", lid, 33, (11, -4), 4.5)
    _add_strokes(skin, "FaceEyelash_00_FACE", lambda along: -lid(along) - 1, 14, (3, -5), 1.4)
    _add_strokes(skin, "FaceBrow_00_FACE", lambda along: skull.eye_height + 21 - along**2 / 110, 28, (7, -6), 2.6)


def _hair(skull: Skull, seed: int) -> Head:
    """Pointed locks from the crown: a fringe down to the brows, and longer ones all round."""
    random, hair = np.random.default_rng(seed), Sculpt("hair")
    chart = Chart("Hair_00_HAIR", layers(CLEAR, (lambda across, down: np.abs(across) < 3 * (1 - down), LOCKS)))
    across, down = np.meshgrid(np.linspace(-1, 1, 3), np.linspace(0, 1, 10))
    for index, degrees in enumerate(range(-180, 180, 15)):
        end = random.uniform(14, 30) if abs(degrees) < 60 else random.uniform(-95, -70)
        z = skull.crown - 0.05 - (skull.crown - end) * down**1.7
        points = skull.around(np.radians(degrees + 11 * across), np.maximum(z, skull.sections[-1, 0]))
        points[..., 2] = z
        hair.sheet(points * (1.07 + 0.02 * (index % 2)), chart, Role.STILL, np.c_[across.ravel(), down.ravel()])
    return hair.head()


def anime_head(seed: int = 0, skull: Skull = SKULL) -> Head:
    """The face with all its cards, teeth and tongue is one object. The neck ("body") and the hair are others."""
    skull = skull.varied(seed)
    lip_line = (lambda x, z: (np.abs(z - skull.mouth_line(x)) < 0.7) & (x < skull.mouth_width), LIP_LINE)
    skin = Skin(skull, Chart("Face_00_SKIN", layers(SKIN, lip_line)), 2)
    _add_whites(skin)
    _add_irises(skin)
    _add_lashes_and_brows(skin)
    lining, enamel, tongue = (Chart("FaceMouth_00_FACE", layers(colour)) for colour in (MOUTH, ENAMEL, TONGUE))
    add_mouth_bag(skin, lining, 1.6, 10)
    add_teeth(skin, skull, enamel, 1.35, 5)
    add_tongue(skin, skull, tongue, 0.8 * skull.mouth_width, 5)

    whole = skin.head()
    is_neck = whole.face_means(whole.vertices[:, 2]) < NECK_Z
    neck = whole.only_faces(is_neck)
    neck = neck.painted(Chart("Body_00_SKIN", layers(SKIN)), neck.textured().uvs)
    neck = replace(neck, objects=np.full(len(neck.vertices), "body"))
    head = with_neck_and_head(joined(whole.only_faces(~is_neck), neck, _hair(skull, seed)), skull, "J_Bip_C_Neck", HEAD)
    for side, sign in SIGNS.items():
        cards = head.having(Role.EYEBALL) & (head.vertices[:, 0] * sign > 0)
        pivot = head.vertices[cards].mean(axis=0) + (-20 * sign, 45, 0)  # far back, so that flat cards slide
        head = with_bone(head, f"J_Adj_{side}_FaceEye", HEAD, pivot, FORWARD, cards)
    return finished(head)

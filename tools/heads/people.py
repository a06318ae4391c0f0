"""Human heads: the base mesh under a mix of modelling targets, with its parts, marks and keys."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from expression_transfer.pipeline.settings import REALISTIC
from expression_transfer.solver.geometry.mesh import vertex_normals
from expression_transfer.solver.geometry.vectors import length
from expression_transfer.solver.model.arrays import Bools, Floats, Ints
from expression_transfer.solver.model.names import LIPS, Role, lids

from . import makehuman, parts, styles, tuning
from .head import Head, joined, piece
from .loops import edge_loop, region, upper_and_lower
from .texturing import Colour

# One edge of each loop of the base mesh. Model-labelled: the lids' margins, and where the lips touch.
LEFT_LID_EDGE, LIP_EDGE, NECK_EDGE = (13352, 13353), (474, 7229), (815, 7523)
LIP_BORDER_EDGE = (467, 7223)
NOSE_TIP = 297
EYES_TO_ORIGIN = np.array([0, 0.08, -0.03])

SKIN, LIP, MOUTH, TONGUE = (0.7, 0.45, 0.34), (0.6, 0.26, 0.22), (0.3, 0.07, 0.07), (0.62, 0.17, 0.19)
CLOTH = (0.1, 0.16, 0.3)
FEATURES = ("head", "forehead", "eyebrows", "eyes", "nose", "mouth", "cheek", "chin", "ears")


def random_mix(seed: int) -> dict[str, float]:
    """Weights of modelling targets: an age, sex and ancestry, and a quarter of all features, left as right."""
    random = np.random.default_rng(seed)
    kinds = [name for name in makehuman.target_names("macrodetails") if "universal" not in name and "baby" not in name]
    (first, second), share = random.choice(kinds, 2, replace=False), random.random()
    mix = {str(first): share, str(second): 1 - share}
    for name in (name for folder in FEATURES for name in makehuman.target_names(folder)):
        # Sideways shifts would only make the head lopsided.
        if "/r-" in name or ("/l-" not in name and name.endswith(("-in", "-out"))):
            continue
        if random.random() < 0.25:
            mix[name] = mix[name.replace("/l-", "/r-")] = random.uniform(0.1, 0.45)
    return mix


@cache
def _body() -> Head:
    """The base mesh's skin over all its vertices, marked and coloured."""
    base, groups = makehuman.base_mesh()
    quads = groups["body"]
    left = edge_loop(quads, *LEFT_LID_EDGE)
    skin = makehuman.group_vertices("body")
    right = skin[length(base[skin] - base[left, None] * (-1, 1, 1)).argmin(axis=1)]
    lips = edge_loop(quads, *LIP_EDGE)
    marks: dict[str, Ints] = {}
    for names, loop in ((lids("L"), left), (lids("R"), right), (LIPS, lips)):
        marks |= dict(zip(names, upper_and_lower(loop, base), strict=True))
    body = piece(base, quads, "head", Role.SKIN, SKIN)
    colours = body.colours.copy()
    colours[~region(body, edge_loop(quads, *LIP_BORDER_EDGE), NOSE_TIP)] = LIP
    colours[~region(body, lips, NOSE_TIP)] = MOUTH
    return replace(body, marks=marks, colours=colours)


@cache
def _keys(style: str) -> dict[str, Floats]:
    body = _body()
    in_mouth = ~region(body, edge_loop(makehuman.base_mesh()[1]["body"], *LIP_EDGE), NOSE_TIP)
    if style != REALISTIC:
        return styles.styled(style, body, _keys(REALISTIC), in_mouth)
    loops = [edge_loop(makehuman.base_mesh()[1]["body"], *body.marks[lids(side)[0]][:2]) for side in "LR"]
    return tuning.tuned(body, 1.0 * (region(body, loops[0], NOSE_TIP) & region(body, loops[1], NOSE_TIP)), in_mouth)


@cache
def _head_faces() -> Bools:
    body = _body()
    neck = edge_loop(makehuman.base_mesh()[1]["body"], *NECK_EDGE)
    return np.asarray(body.face_means(region(body, neck, NOSE_TIP)) == 1)


def _helpers(shape: Floats, keys: dict[str, Floats], word: str, name: str, role: Role, colour: Colour) -> Head:
    """All helper groups with `word` in their name, as they are."""
    quads = np.concatenate(
        [quads for group, quads in makehuman.base_mesh()[1].items() if word in group and "helper" in group]
    )
    return replace(piece(shape, quads, name, role, colour), keys=keys).only_faces(np.ones(len(quads), bool))


def _in_place_of(group: str, part: Head, shape: Floats, keys: dict[str, Floats]) -> Head:
    """A part that was made for the base mesh, fitted to its helper group in `shape` and moved by it."""
    helper = makehuman.group_vertices(group)
    before = np.c_[makehuman.base_mesh()[0][helper], np.ones(len(helper))]
    fit = np.linalg.lstsq(before, shape[helper], rcond=None)[0]
    fitted = part.moved(lambda points: points @ fit[:3] + fit[3])
    is_eye = bool(part.having(Role.EYEBALL).any())
    if is_eye:  # the gaze keys turn only the front of the helper
        helper = helper[before[:, 1] < np.quantile(before[:, 1], 0.2)]
    return parts.riding(fitted, shape[helper], {name: offsets[helper] for name, offsets in keys.items()}, is_eye)


def _eyeball(side: str) -> Head:
    base = makehuman.base_mesh()[0]
    centre = base[makehuman.group_vertices(f"joint-{side}-eye")].mean(axis=0)
    return parts.eyeball(centre, float(length(base[makehuman.group_vertices(f"helper-{side}-eye")] - centre).max()))


def _coat(skin: Head, chosen: Bools, name: str, role: Role, thickness: float) -> Head:
    """A copy of some of the skin, lifted off it."""
    lifted = skin.vertices + thickness * vertex_normals(skin.vertices, skin.triangles)
    return replace(skin, vertices=lifted, marks={}).only(chosen).labelled(name, role, parts.HAIR)


def person(
    mix: Mapping[str, float], body: bool = False, hair: bool = False, beard: bool = False, style: str = REALISTIC
) -> Head:
    """A head under modelling targets, with the face units as its keys. A body wears clothes."""
    base, keys = makehuman.base_mesh()[0], _keys(style)
    shape = sum((weight * makehuman.target(name) for name, weight in mix.items()), base)
    faces = np.ones_like(_head_faces()) if body else _head_faces()
    skin = replace(_body(), vertices=shape, keys=keys).only_faces(faces)
    rest = _body().only_faces(faces).vertices
    pieces = [
        skin,
        *(_in_place_of(f"helper-{side}-eye", _eyeball(side), shape, keys) for side in "lr"),
        _in_place_of("helper-upper-teeth", parts.teeth(Role.UPPER_TEETH), shape, keys),
        _in_place_of("helper-lower-teeth", parts.teeth(Role.LOWER_TEETH), shape, keys),
        _helpers(shape, keys, "tongue", "tongue", Role.TONGUE, TONGUE),
        _helpers(shape, keys, "eyelashes", "lashes", Role.FOLLOWER, parts.HAIR),
        parts.brows(skin, rest),
    ]
    x, y, z = rest.T
    if hair:
        scalp = (z > 0.735 - 0.5 * (y + 0.03)) & (z > 0.7) & ((np.abs(x) < 0.06) | (z > 0.75))
        pieces.append(_coat(replace(skin, keys={}), scalp, "hair", Role.STILL, 0.006))
    if beard:
        chin = (z < 0.648) & (z > 0.6) & (y < -0.105) & (skin.colours == np.array(SKIN, np.float32)).all(axis=1)
        pieces.append(_coat(skin, chin, "beard", Role.FOLLOWER, 0.003))
    if body:
        pieces.append(_helpers(shape, {}, "tights", "clothes", Role.STILL, CLOTH))
    head = joined(*pieces)
    shift = -head.vertices[head.having(Role.EYEBALL)].mean(axis=0) - EYES_TO_ORIGIN
    return replace(head, vertices=head.vertices + shift * (0, 1, 1))


@cache
def built_in(style: str = REALISTIC) -> Head:
    """The extension's built-in face. Shared between callers, so change only copies."""
    return person({}, style=style)

"""Eyes that are a dot of paint or a stuck-on bead blink to a dark line, and leave the skin around them alone."""

from dataclasses import replace

import numpy as np
import pytest
from opening_checks import SKIN_SRGB, front_view, is_like, share_showing, with_keys
from scipy import ndimage

from expression_transfer.opening import open_face
from expression_transfer.pipeline.built_in import built_in_face
from expression_transfer.pipeline.opening import built_in_donor, plan
from expression_transfer.solver import Role, Solver, transfer
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.vectors import length
from expression_transfer.solver.memo import Memo
from expression_transfer.solver.surgery.opening import open_as_planned
from tools.heads.head import joined, piece
from tools.heads.parts import PUPIL, SCLERA, grid_quads
from tools.heads.sealing import SKIN, sealed, true_outlines, with_dots
from tools.heads.texturing import Chart, layers, oval
from tools.seeing.mascots import mascot


def dot_outlines(head, skin, half_width=0.25, half_height=0.35):
    """Four clicks round each dot, on the `skin`."""
    outlines = true_outlines(head)
    for name in ("eye.L", "eye.R"):
        steps = np.array([(-half_width, 0, 0), (0, 0, half_height), (half_width, 0, 0), (0, 0, -half_height)])
        clicks = outlines[name].mean(axis=0) + steps * np.ptp(outlines[name][:, 0])
        clicks[:, 1] = skin.vertices[length(skin.vertices - clicks[:, None]).argmin(axis=1), 1]
        outlines[name] = clicks
    return outlines


@pytest.fixture(scope="module", params=["painted", "beads"])
def dotted(request, make_head):
    """The sealed face, the opened one, its keys, and the left eye's outline."""
    head = make_head(2)
    closed = with_dots(head) if request.param == "painted" else sealed(head, beads=True)
    outlines = dot_outlines(head, closed) if request.param == "painted" else true_outlines(head)
    face = open_face(closed.face(), outlines).face
    return closed.face(), face, with_keys(face), outlines["eye.L"]


def test_a_strong_squint_does_not_turn_a_shut_dot_inside_out(dotted):
    _, face, _, _ = dotted
    blink = (source := built_in_face().face).keys["eyeBlinkLeft"]
    source = replace(source, keys={"blink": blink, "squint": 0.6 * blink})
    keys = transfer(source, face, mixes=[{"blink": 1, "squint": 1}]).keys
    blink, squint = (keys[name].dense(len(face.vertices))[face.marks["lid_upper.L"], 2].min() for name in source.keys)
    assert 0.02 < squint / blink < 0.12


def test_a_dot_looks_the_same_at_rest(dotted):
    before, face, _, outline = dotted
    colours, triangles = front_view(face, outline, reach=1)
    assert is_like(colours, front_view(before, outline, reach=1)[0], 0.15).mean() > 0.98
    assert share_showing(face, triangles, "part_blink_line") == 0


@pytest.mark.parametrize("weight", [1, 1.15])
def test_a_blink_ends_as_a_dark_level_line(dotted, weight):
    _, face, keys, outline = dotted
    colours, triangles = front_view(face, outline, weight * keys["eyeBlinkLeft"], 1)
    on_line = np.isin(face.triangles[triangles, 0], face.marks["part_blink_line"])
    across, high = np.ptp(np.argwhere(on_line), axis=0)
    assert share_showing(face, triangles, "part_eyeball") == 0
    assert across > 30 and 0.1 * across < high < 0.45 * across
    assert colours[on_line].max() < 0.6 * SKIN_SRGB.max()


@pytest.mark.parametrize("weight", [0.5, 0.65, 0.8])
def test_a_half_blink_shows_no_specks_of_the_line_apart_from_the_dot(dotted, weight):
    _, face, keys, outline = dotted
    triangles = front_view(face, outline, weight * keys["eyeBlinkLeft"], 0.7)[1]
    line, dot = (
        np.isin(face.triangles[triangles, 0], face.marks[name]) for name in ("part_blink_line", "part_eyeball")
    )
    assert ndimage.label(ndimage.binary_dilation(line | dot))[1] == 1
    assert line.any(axis=1).sum() > 0.7 * dot.any(axis=1).sum() or weight < 0.65


def test_the_socket_behind_a_dot_shuts_with_its_lids(dotted):
    _, face, keys, _ = dotted
    head = Memo().anatomy(face, "target").head
    socket = head.originals[head.skin.vertices[head.skin.insides["L"]]]
    assert np.ptp((face.vertices + keys["eyeBlinkLeft"])[socket, 2]) < 0.45 * np.ptp(face.vertices[socket, 2])


def test_a_blink_moves_none_of_the_skin_around_a_dot(dotted):
    _, face, keys, outline = dotted
    triangles = front_view(face, outline, reach=1.5)[1]
    is_far = length(np.moveaxis(np.indices(triangles.shape), 0, -1) - 49.5) > 30
    assert not keys["eyeBlinkLeft"][face.triangles[triangles[is_far & (triangles >= 0)]]].any()


def test_a_dot_slides_to_look_aside_and_keeps_its_shape(dotted):
    _, face, keys, outline = dotted
    dot = face.marks["part_eyeball"]
    slide = keys["eyeLookOutLeft"][dot[face.vertices[dot, 0] > 0]]
    assert slide[:, 0].mean() > 0.06 * np.ptp(outline[:, 0])
    assert np.ptp(slide, axis=0).max() < 0.1 * slide[:, 0].mean()


def test_the_review_finds_no_fault_with_a_dot(dotted):
    face, source, solver = dotted[1], built_in_face().face, Solver()
    source = replace(source, keys={name: key for name, key in source.keys.items() if name.startswith("eye")})
    reviews = solver.measure(source, face, solver.transfer(source, face).keys)
    assert {name: review.problems for name, review in reviews.items() if review.problems} == {}


def test_a_dark_bead_in_a_round_hole_gets_a_line_unless_its_lids_are_marked(make_head):
    head = make_head(2, "huge_eyes")
    closed, outlines = sealed(head, eyes=False), true_outlines(head)
    tall = np.ptp(outlines["eye.L"][:, 0]) / np.ptp(outlines["eye.L"][:, 2])
    rise = (closed.vertices[:, 2] - outlines["eye.L"][:, 2].mean()).clip(
        *np.ptp(outlines["eye.L"][:, 2]) * np.array([-0.5, 0.5])
    )
    outlines["mouth"][:, 2] += (tall - 1) * rise.min()
    closed = replace(closed, vertices=closed.vertices + np.outer((tall - 1) * rise, (0, 0, 1)))

    def opened(grey, marked):
        """The head with eyeballs of one grey, whose lids were either marked or detected."""
        face, pixel = closed.face(), np.array([[(grey, grey, grey, 255)]], np.uint8)
        materials = [replace(each, image=pixel) if each.name == "Parts" else each for each in face.evidence.materials]
        face = replace(face, evidence=replace(face.evidence, materials=tuple(materials)))
        planned = plan(face, {"mouth": outlines["mouth"]})
        planned = planned if marked else replace(planned, face=replace(planned.face, marks={}))
        return open_as_planned(planned, built_in_donor()).face

    face = opened(30, marked=False)
    shut = front_view(face, outlines["eye.L"], with_keys(face)["eyeBlinkLeft"])[1]
    assert share_showing(face, shut, "part_blink_line") > 0.03 and share_showing(face, shut, "part_eyeball") == 0
    assert "part_blink_line" not in {*opened(30, marked=True).marks, *opened(240, marked=False).marks}


def test_a_block_over_a_dot_rises_with_the_brow_and_stays_in_a_blink(make_head):
    head = make_head(2, "huge_eyes")
    closed, outlines = sealed(head, beads=True), true_outlines(head)
    size = np.ptp(outlines["eye.L"][:, 0])
    steps = np.indices((2, 2, 2)).reshape(3, -1).T - (0.5, 1, 0.5)
    corners = outlines["eye.L"].mean(axis=0) + size * (steps * (0.85, 0, 0.3) + (0, 0, 0.6))
    front = closed.vertices[closed.having(Role.SKIN) & (closed.vertices[:, 1] < corners[0, 1] + size / 2)]
    corners[:, 1] = front[length((front - corners[:, None])[..., ::2]).argmin(axis=1), 1] + 0.45 * size * steps[:, 1]
    quads = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    block = piece(corners, quads, "block", Role.FOLLOWER, (0, 0, 0))
    opened = open_face(joined(replace(closed, texturing=None), block).face(), outlines)
    keys = transfer(built_in_face().face, opened.face, keys=["browOuterUpLeft", "eyeBlinkLeft"]).keys
    on_block = opened.originals >= len(closed.vertices)
    raised, shut = (motion.dense(len(on_block))[on_block] for motion in keys.values())
    assert raised[:, 2].mean() > 0.02 * size and not shut.any()


def test_a_stuck_on_lash_comes_down_in_a_blink_and_stays_in_a_look(make_head):
    head = make_head(2, "huge_eyes")
    closed, outlines = sealed(head, beads=True), true_outlines(head)
    size, centre = np.ptp(outlines["eye.L"][:, 0]), outlines["eye.L"].mean(axis=0)
    turn = np.linspace(0, np.pi, 9)[:, None]
    arch = size * (np.cos(turn) * (0.55, 0, 0) + np.sin(turn) * (0, 0, 0.45))
    points = centre + (arch[:, None] * [[0.7], [0.8]]).reshape(-1, 3)
    front = closed.vertices[closed.having(Role.SKIN) & (closed.vertices[:, 1] < centre[1] + size / 2)]
    points[:, 1] = front[length((front - points[:, None])[..., ::2]).argmin(axis=1), 1] - 0.1 * size
    lash = piece(points, grid_quads(9, 2, False), "stroke", Role.FOLLOWER, (0, 0, 0))
    opened = open_face(joined(replace(closed, texturing=None), lash).face(), outlines)
    face, on_lash = opened.face, opened.originals >= len(closed.vertices)
    keys = transfer(built_in_face().face, face, keys=["eyeBlinkLeft", "eyeLookOutLeft"]).keys
    shut, look = (motion.dense(len(on_lash)) for motion in keys.values())
    line = face.marks["part_blink_line"]
    posed = face.vertices + shut
    assert length(posed[on_lash, None] - posed[line]).min(axis=1).max() < 0.1 * size
    assert length(look[on_lash]).max() < 0.02 * size


def test_a_tall_dot_shuts_level(make_head):
    head = make_head(2)
    closed, outlines = sealed(head, beads=True), true_outlines(head)
    middles = np.where(closed.vertices[:, :1] > 0, outlines["eye.L"].mean(axis=0), outlines["eye.R"].mean(axis=0))
    narrowed = closed.vertices - (closed.objects == "eyes")[:, None] * (closed.vertices - middles) * (0.55, 0, 0)
    closed = replace(closed, vertices=narrowed)
    face = open_face(closed.face(), dot_outlines(head, closed, 0.16)).face
    line = face.marks["part_blink_line"]
    shut = (face.vertices + with_keys(face)["eyeBlinkLeft"])[line[face.vertices[line, 0] > 0]]
    across, _, high = np.ptp(shut, axis=0)
    assert high < 0.45 * across


def repainted(head, covers, colour):
    """A head from `with_dots`, with `colour` wherever `covers` holds on its bare skin."""
    plain, face, parts = head.texturing.charts

    def paint(u, v):
        colours = face.paint(u, v)
        colours[covers(u, v) & (colours[..., :3] == SKIN).all(axis=-1)] = (*colour, 1)
        return colours

    return replace(head, texturing=replace(head.texturing, charts=(plain, Chart("Skin", paint), parts)))


def test_a_drawn_eye_blinks_to_a_line_and_its_pupil_slides_within_its_white(make_head):
    head = make_head(2)
    closed = with_dots(head, whites=True)
    outline = (outlines := dot_outlines(head, closed))["eye.L"]
    face = open_face(closed.face(), outlines).face
    keys = with_keys(face)
    assert share_showing(face, front_view(face, outline, keys["eyeBlinkLeft"])[1], "part_blink_line") > 0.05

    def middles(offsets):
        colours = front_view(face, outline, offsets, 0.75)[0]
        columns = (np.nonzero(is_like(colours, np.array(each) ** (1 / 2.2)))[0] for each in (PUPIL, SCLERA))
        return np.array([(each.min() + each.max()) / 2 for each in columns])

    pupil, white = middles(keys["eyeLookOutLeft"]) - middles(0)
    assert pupil > 7 and abs(white) < pupil / 2


def test_a_painted_dot_shuts_whole_though_its_outline_is_too_small(make_head):
    head = make_head(2)
    closed = with_dots(head)
    outline, too_low = (
        (outlines := dot_outlines(head, closed))["eye.L"],
        dot_outlines(head, closed, 0.24, 0.16)["eye.L"],
    )
    face = open_face(closed.face(), outlines | {"eye.L": too_low}).face
    colours, triangles = front_view(face, outline, with_keys(face)["eyeBlinkLeft"])
    off_line = ~np.isin(face.triangles[triangles, 0], face.marks["part_blink_line"])
    assert (colours[off_line].max(axis=1) < 0.6 * SKIN_SRGB.max()).mean() < 0.005


def fused_balls(head, apart, radius):
    """A head with two white balls that are one surface with it, under dark brows, and their outlines.

    The balls' centres are `apart` from the middle of the face. Both lengths are in metres.
    """
    closed, outlines = with_dots(head), true_outlines(head)
    height, points = outlines["eye.L"][:, 2].mean(), closed.vertices.copy()
    off_centre = np.hypot(np.abs(points[:, 0]) - apart, points[:, 2] - height) / radius
    is_front = points[:, 1] < outlines["eye.L"][:, 1].mean() + 0.03
    points[:, 1] -= 0.7 * radius * np.sqrt((1 - off_centre**2).clip(0)) * is_front
    spots = [(1.25 * radius, 0.7, 0.3, PUPIL), (0, 1, 1, SCLERA), (0, 0.3, 0.3, PUPIL)]
    ovals = [
        (oval(side * apart, height + rise, wide * radius, tall * radius), colour)
        for rise, wide, tall, colour in spots
        for side in (1, -1)
    ]
    plain, _, parts = closed.texturing.charts
    texturing = replace(closed.texturing, charts=(plain, Chart("Skin", layers(SKIN, *ovals)), parts))
    for name, side in (("eye.L", 1), ("eye.R", -1)):
        flat = np.array([(-side, 0), (0, 1), (side, 0), (0, -1)]) * 0.95 * radius + (side * apart, height)
        nearest = length(points[is_front][:, ::2] - flat[:, None]).argmin(axis=1)
        outlines[name] = np.c_[flat[:, 0], points[is_front][nearest, 1], flat[:, 1]]
    return replace(closed, vertices=points, texturing=texturing), outlines


@pytest.mark.parametrize("apart", [0.032, 0.0205])
def test_balls_that_are_fused_with_the_head_blink_to_a_line_and_leave_the_brow_alone(make_head, apart):
    closed, outlines = fused_balls(make_head(2, "human", "subdivided"), apart, 0.02)
    face = open_face(closed.face(), outlines).face
    colours, triangles = front_view(face, outlines["eye.L"], with_keys(face)["eyeBlinkLeft"], 0.35)
    on_line = np.isin(face.triangles[triangles, 0], face.marks["part_blink_line"])
    assert on_line.mean() > 0.1
    assert is_like(colours[~on_line], SKIN_SRGB).mean() > 0.95


def test_a_dark_almond_gets_lids(make_head):
    head = make_head(2)
    closed, outlines = with_dots(head), true_outlines(head)
    eyes = [(outlines[name].mean(axis=0), np.ptp(outlines[name][:, 0])) for name in ("eye.L", "eye.R")]
    plain, _, parts = closed.texturing.charts
    paint = layers(SKIN, *((oval(u, v, 0.45 * size, 0.15 * size), PUPIL) for (u, _, v), size in eyes))
    closed = replace(closed, texturing=replace(closed.texturing, charts=(plain, Chart("Skin", paint), parts)))
    assert "lids" in open_face(closed.face(), dot_outlines(head, closed, 0.45, 0.15)).made


def test_the_lids_of_a_dot_have_the_skins_pattern_and_no_streaks(make_head):
    head = make_head(2)
    closed = with_dots(head)
    outline = (outlines := dot_outlines(head, closed))["eye.L"]
    step = np.ptp(outline[:, 0]) / 8
    chequered = repainted(closed, lambda u, v: (u // step + v // step) % 2 == 0, 0.8 * np.array(SKIN))
    face = open_face(chequered.face(), outlines).face
    lower_lid = front_view(face, outline, with_keys(face)["eyeBlinkLeft"], 0.75)[0][35:65, 8:30, 0]
    across, down = (np.abs(np.diff(lower_lid, axis=axis)).mean() for axis in (0, 1))
    assert across > 0 and down > 0.5 * across


def test_a_marking_beside_one_dot_does_not_give_that_eye_lids(make_head):
    head = make_head(2)
    closed = with_dots(head)
    outlines = dot_outlines(head, closed)
    (u, _, v), size = outlines["eye.L"][3], np.ptp(outlines["eye.L"][:, 0])
    opened = open_face(repainted(closed, oval(u, v, size, 0.7 * size), SCLERA).face(), outlines)
    assert "eyes that blink to a line" in opened.made and "lids" not in opened.made


@pytest.mark.parametrize("seed", [2, 7, 2004, 2019])
def test_dots_blink_on_a_head_whose_muzzle_is_a_piece_of_its_own(seed):
    face, outlines = mascot(seed, np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)]))
    face = open_face(face, outlines).face
    shut = front_view(face, outlines["eye.L"], with_keys(face)["eyeBlinkLeft"])[1]
    assert share_showing(face, shut, "part_blink_line") > 0.05 and share_showing(face, shut, "part_eyeball") == 0


@pytest.mark.parametrize("shape", ["flat_eyes", "muzzle"])
def test_beads_over_a_modelled_mouth_are_not_taken_for_eyes_with_lids(make_head, shape):
    head = make_head(5, shape)
    planned = plan(sealed(head, beads=True, mouth=False).face(marked=False), true_outlines(head))
    assert list(planned.modelled) == ["mouth"]


def test_beads_that_stand_well_off_the_skin_are_dots_when_outlined_on_themselves():
    face, outlines = mascot(6008, np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)]))
    island, vertices = mesh.components(*mesh.half_edges(face.triangles), len(face.vertices)), face.vertices.copy()
    for name in ("eye.L", "eye.R"):
        width, centre = np.ptp(outlines[name][:, 0]), outlines[name].mean(axis=0)
        is_bead = np.bincount(island, length(face.vertices - centre) > 1.5 * width)[island] == 0
        vertices[is_bead, 1] -= 0.4 * width
        outlines[name] = centre + 0.8 * (outlines[name] - centre) - (0, 0.4 * width, 0)
    made = open_face(replace(face, vertices=vertices), outlines).made
    assert "eyes that blink to a line" in made and "lids" not in made


def test_a_dot_takes_its_white_rim_along_and_no_bite_out_of_a_brow_that_touches_it(make_head):
    head = make_head(2, "human", "subdivided")
    closed = with_dots(head)
    outline = (outlines := dot_outlines(head, closed))["eye.L"]
    (x, _, z), (wide, _, tall) = outline.mean(axis=0), np.ptp(outline, axis=0) / 2
    shapes = [(z + 1.7 * tall, 2 * wide, 0.7 * tall, PUPIL), (z, 1.3 * wide, tall, SCLERA), (z, wide, tall, PUPIL)]
    paint = layers(SKIN, *((oval(side * x, *shape), colour) for *shape, colour in shapes for side in (1, -1)))
    plain, _, parts = closed.texturing.charts
    closed = replace(closed, texturing=replace(closed.texturing, charts=(plain, Chart("Skin", paint), parts)))
    face = open_face(closed.face(), outlines).face
    rest, shut = (front_view(face, outline, pose, 1.5)[0] for pose in (0, with_keys(face)["eyeBlinkLeft"]))
    above = np.linspace(-1, 1, len(rest)) * 1.5 * 2 * wide > 1.15 * tall
    is_dark, is_white = (lambda image: image.max(axis=2) < 0.3), (lambda image: image.min(axis=2) > 0.8)
    assert is_dark(shut)[:, above].sum() > 0.97 * is_dark(rest)[:, above].sum() > 0
    assert is_white(shut).sum() < 0.02 * is_white(rest).sum()

"""Mouths that are drawn open on closed skin."""

from dataclasses import replace

import numpy as np
import pytest
from opening_checks import front_view, is_like, share_showing

from expression_transfer.opening import open_face
from expression_transfer.pipeline.built_in import built_in_face
from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import transfer
from expression_transfer.solver.geometry.rigid import Rigid
from tools.heads.parts import SCLERA
from tools.heads.sealing import SKIN, sealed, true_outlines
from tools.heads.texturing import Chart, layers, oval

THROAT = (0.005, 0.005, 0.015)
MAROON, PINK, DARK_LIPS = (0.07, 0.004, 0.006), (0.8, 0.15, 0.2), (0.08, 0.005, 0.01)
P = {"mouthClose": 0.08, "mouthShrugLower": 0.25, "mouthRollLower": 0.25, "mouthRollUpper": 0.3}
P |= {"mouthPressLeft": 0.4, "mouthPressRight": 0.4}


@pytest.fixture(scope="module")
def person(make_head):
    return make_head(2)


def drawn(person, *strokes, skin=SKIN):
    """A sealed face with strokes of (shape, colour), whose shapes are in mouth widths from the middle of its lips."""
    outlines, head = true_outlines(person), sealed(person, eyes=False)
    (x, _, z), width = outlines["mouth"][1], np.ptp(outlines["mouth"][:, 0])
    strokes = [(lambda u, v, shape=shape: shape((u - x) / width, (v - z) / width), colour) for shape, colour in strokes]
    charts = Chart("Skin", layers(skin)), Chart("Skin", layers(skin, *strokes)), head.texturing.charts[2]
    return replace(head, texturing=replace(head.texturing, charts=charts)).face(), {"mouth": outlines["mouth"]}


def laughing(person):
    mouth = oval(0, -0.1, 0.5, 0.25)
    return drawn(
        person,
        (mouth, MAROON),
        (lambda u, v: mouth(u, v) & (v > 0.04) & (np.abs(u) < 0.3), SCLERA),
        (lambda u, v: mouth(u, v) & (v < -0.22) & (np.abs(u) < 0.15), PINK),
        (lambda u, v: mouth(u, v) & (v < -0.18) & (np.abs(np.abs(u) - 0.27) < 0.05), SCLERA),
    )


def test_a_shadow_at_one_corner_of_the_lips_is_no_drawn_mouth(person):
    shadow = oval(-0.3, -0.05, 0.36, 0.16)
    strokes = (shadow, MAROON), (lambda u, v: shadow(u, v) & (v > 0.02) & (np.abs(u + 0.3) < 0.2), SCLERA)
    assert "teeth" in open_face(*drawn(person, *strokes)).made


def test_a_drawn_laugh_looks_the_same_and_then_opens_and_shuts_with_rigid_teeth(person):
    before, outlines = laughing(person)
    opened, source = open_face(before, outlines), built_in_face().face
    face, outline = opened.face, outlines["mouth"]
    assert "teeth" not in opened.made
    assert is_like(front_view(face, outline)[0], front_view(before, outline)[0], 0.15).mean() > 0.88
    result = transfer(source, replace(face, keys={}), mixes=typical_mixes(list(source.keys)))
    keys = {name: motion.dense(len(face.vertices)) for name, motion in result.keys.items()}

    def opening(pose):
        triangles = front_view(face, outline, sum(weight * keys[name] for name, weight in pose.items()), 1)[1]
        assert (triangles[25:75, 20:65] >= 0).all()
        return (opened.is_added[triangles] & (triangles >= 0)).sum()

    assert opening({"jawOpen": 1}) > 1.3 * opening({}) and opening(P) < 0.35 * opening({})
    upper, lower = face.marks["part_upper_teeth"], face.marks["part_lower_teeth"]
    assert not any(key[upper].any() for key in keys.values())
    drop = keys["jawOpen"][lower]
    assert drop[:, 2].max() < 0 and Rigid.fit(face.vertices[lower], drop).unexplained(face.vertices[lower], drop) < 0.01


def test_teeth_and_a_dark_red_tongue_are_told_from_pale_skin_and_from_the_throat(person):
    mouth = oval(0, -0.05, 0.5, 0.25)
    before, outlines = drawn(
        person,
        (mouth, THROAT),
        (lambda u, v: mouth(u, v) & (v > 0.08), SCLERA),
        (lambda u, v: mouth(u, v) & oval(0, -0.3, 0.25, 0.22)(u, v), (0.7, 0.02, 0.02)),
        skin=(0.4, 0.48, 0.55),
    )
    face, outline = open_face(before, outlines).face, outlines["mouth"]
    (was, _), (now, triangles) = front_view(before, outline), front_view(face, outline)
    assert is_like(now, was, 0.15).mean() > 0.88
    assert min(share_showing(face, triangles, part) for part in ("part_upper_teeth", "part_tongue")) > 0.02


def test_the_lip_runs_straight_over_the_gaps_between_drawn_teeth(person):
    mouth = oval(0, -0.05, 0.5, 0.25)
    teeth = (lambda u, v: mouth(u, v) & (v > 0.03) & (np.abs(u) < 0.3) & (np.cos(u * 30) > -0.7)), SCLERA
    before, outlines = drawn(person, (mouth, MAROON), teeth)
    face, width = open_face(before, outlines).face, np.ptp(outlines["mouth"][:, 0])
    x, _, z = (face.vertices[face.marks["lip_upper"]] - outlines["mouth"][1]).T / width
    assert z[np.abs(x) < 0.2].min() > 0.13


def test_no_tongue_shows_at_rest_where_none_is_drawn(person):
    mouth = oval(0, -0.05, 0.5, 0.3)
    before, outlines = drawn(person, (mouth, MAROON), (lambda u, v: mouth(u, v) & (v > 0.1), SCLERA))
    face = open_face(before, outlines).face
    assert share_showing(face, front_view(face, outlines["mouth"])[1], "part_tongue") == 0


def test_buck_teeth_on_white_fur_become_a_piece_of_the_upper_jaw(person):
    before, outlines = drawn(
        person,
        (oval(0, -0.1, 0.5, 0.12), PINK),
        (oval(0, 0, 0.5, 0.055), THROAT),
        (lambda u, v: (np.abs(u) < 0.12) & (v > -0.055), SCLERA),
        skin=SCLERA,
    )
    face = open_face(before, outlines).face
    assert share_showing(face, front_view(face, outlines["mouth"])[1], "part_upper_teeth") > 0.01
    assert "part_lower_teeth" not in face.marks


@pytest.mark.parametrize(
    ("skin", "strokes"),
    [
        (SCLERA, [(lambda u, v: (np.abs(v - 0.05 + u**2) < 0.03) & (np.abs(u) < 0.5), THROAT)]),
        (SKIN, [(oval(0, 0, 0.5, 0.22), DARK_LIPS), (oval(0, 0, 0.35, 0.06), SCLERA)]),
        (SKIN, [(oval(0, 0, 0.5, 0.2), DARK_LIPS), (oval(0, 0, 0.5, 0.02), THROAT), (oval(0, -0.14, 0.2, 0.05), PINK)]),
        (SCLERA, [(oval(side * 0.28, 0.06, 0.24, 0.09), THROAT) for side in (1, -1)]),
    ],
    ids=["a frown on white fur", "teeth between dark lips", "dark lipstick with a highlight", "a parted moustache"],
)
def test_dark_paint_that_is_no_throat_is_only_slit(person, skin, strokes):
    before, outlines = drawn(person, *strokes, skin=skin)
    opened = open_face(before, outlines)
    assert opened.is_added[front_view(opened.face, outlines["mouth"])[1]].mean() < 0.01


def test_a_painted_grin_gets_no_second_set_of_teeth(person):
    before, outlines = drawn(person, (oval(0, 0, 0.5, 0.14), SCLERA), (oval(0, 0, 0.5, 0.01), THROAT))
    opened = open_face(before, outlines)
    assert "teeth" not in opened.made and "part_upper_teeth" not in opened.face.marks
    assert share_showing(opened.face, front_view(opened.face, outlines["mouth"])[1], "part_tongue") == 0

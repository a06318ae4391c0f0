"""A mouth that stands open, but is only a dent in one closed surface, as on a generated character."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from opening_checks import front_view, is_like, with_keys

from expression_transfer.opening import open_face
from expression_transfer.solver import Evidence, Face, Material
from expression_transfer.solver.model.evidence import CLAY
from tools.heads.implicit import blended, ellipsoid, exit_point, surface_nets
from tools.seeing.subjects import UPRIGHT

FUR, THROAT, TONGUE, DOT = (0.9, 0.6, 0.3), (0.25, 0.05, 0.05), (0.9, 0.3, 0.5), (0.05, 0.05, 0.05)


def shows(image, tint):
    return is_like(image, np.multiply(tint, CLAY))


def skull(points):
    return ellipsoid(points, 0, 1)


@cache
def laughing(depth=0.3):
    """A ball with painted eyes, and a mouth of this depth in which a tongue is fused. Also its outlines."""

    def tongue(points):
        return ellipsoid(points, (0, -0.45, 0.58), (0.22, 0.15, 0.15))

    def hollow(points):
        return ellipsoid(points, (0, -0.38, 0.9), (0.42, 0.19, depth), 2.5)

    def shape(points):
        return blended(-blended(-skull(points), hollow(points), 0.06), tongue(points), 0.06)

    vertices, triangles = surface_nets(shape, [np.linspace(-1.1, 1.1, 80)] * 3)
    colours = np.where((skull(vertices) < -0.04)[:, None], THROAT, FUR)
    colours[tongue(vertices) < 0.01] = TONGUE
    colours[(np.hypot(np.abs(vertices[:, 0]) - 0.35, vertices[:, 1] - 0.25) < 0.11) & (vertices[:, 2] > 0)] = DOT
    eye = (0.35, 0.25) + 0.11 * np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
    flat = {"eye.L": eye, "eye.R": eye * (-1, 1), "mouth": [(-0.42, -0.38), (0, -0.2), (0.42, -0.38)]}
    outlines = {
        name: np.array([exit_point(skull, np.r_[place, 0], np.eye(3)[2]) for place in places]) @ UPRIGHT
        for name, places in flat.items()
    }
    return Face(vertices @ UPRIGHT, triangles, evidence=Evidence(UPRIGHT[1], tints=colours[triangles])), outlines


@pytest.mark.parametrize("winding", [1, -1])
def test_the_jaw_opens_on_a_throat_and_does_not_smear_the_tongue(winding):
    before, outlines = laughing()
    evidence = replace(before.evidence, tints=before.evidence.tints[:, ::winding])
    opened = open_face(replace(before, triangles=before.triangles[:, ::winding], evidence=evidence), outlines)
    mouth, jaw = outlines["mouth"], with_keys(opened.face)["jawOpen"]
    (rest, _), (wide, seen) = (front_view(opened.face, mouth, pose, 0.9) for pose in (0, jaw))
    assert is_like(rest, front_view(before, mouth, reach=0.9)[0]).mean() > 0.99
    assert shows(wide, TONGUE).sum() < 1.3 * shows(rest, TONGUE).sum()
    gained = (wide[..., 1] < 0.3).sum() - (rest[..., 1] < 0.3).sum()
    assert opened.is_added[seen[seen >= 0]].sum() > 0.4 * gained > 0


def test_a_white_throat_is_not_taken_for_clenched_teeth():
    face, outlines = laughing(depth=0.65)
    is_far_back = ((face.vertices @ UPRIGHT[2] < 0.3) & (skull(face.vertices) < -0.1))[face.triangles].all(axis=1)
    paints = tuple(Material("", np.array([[rgba]], np.uint8)) for rgba in ((200, 120, 60, 255), (255,) * 4))
    white = replace(face, evidence=replace(face.evidence, materials=paints, material_of=1 * is_far_back))
    usual, drop = (with_keys(open_face(each, outlines).face)["jawOpen"][:, 2].min() for each in (face, white))
    assert drop == pytest.approx(usual, rel=0.05)


def test_deep_jaws_are_left_as_they_are():
    assert "a throat" in open_face(*laughing()).made
    assert "a throat" not in open_face(*laughing(depth=0.8)).made

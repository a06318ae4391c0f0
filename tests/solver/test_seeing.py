"""Seeing a face in pictures. None of these seeds took part in the fit."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from expression_transfer.solver.detection import complete_marks
from expression_transfer.solver.geometry.camera import Camera
from expression_transfer.solver.model.errors import MarkError, TransferError
from expression_transfer.solver.model.evidence import Evidence, Material
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import Role
from expression_transfer.solver.seeing import network, see_face
from expression_transfer.solver.seeing.drawing import Studio
from expression_transfer.solver.seeing.search import Search
from tools import heads
from tools.heads.sealing import sealed, true_outlines
from tools.seeing import perceptron
from tools.seeing.mascots import mascot
from tools.seeing.subjects import UPRIGHT


def assert_seen(sighting, outlines, turn=np.eye(3)):
    """Each spot is on its feature as seen from the front, and the face looks along -Y with Z up, before the turn."""
    assert sighting.is_clear and sighting.spots.keys() == outlines.keys()
    for name, points in outlines.items():
        miss = turn @ sighting.spots[name].centre - points.mean(axis=0)
        assert np.linalg.norm(miss[::2]) < 0.25 * sighting.size
    assert ((sighting.axes @ turn.T) * UPRIGHT).sum(axis=1).min() > np.cos(np.radians(25))


@pytest.mark.parametrize(("shape", "body"), [("human", True), ("muzzle", False), ("one_eye", False)])
def test_a_clay_head_is_seen_in_any_orientation(make_head, shape, body):
    head, turn = make_head(11, shape, body=body), Rotation.random(random_state=len(shape)).as_matrix()
    assert_seen(see_face(Face(head.vertices @ turn, head.triangles)), true_outlines(head), turn)


def test_mascots_are_outlined_with_eleven_points():
    misses = []
    for face, outlines in (mascot(seed, UPRIGHT) for seed in range(3)):
        assert_seen(sighting := see_face(face), outlines)
        for name, points in outlines.items():
            apart = np.linalg.norm((sighting.outlines[name] - points)[:, ::2], axis=1)
            misses.append(apart.mean() / np.ptp(points, axis=0).max())
    assert np.mean(misses) < 0.12


@pytest.mark.parametrize("seed", range(3))
def test_the_outlines_do_not_depend_on_a_files_axes_or_its_rounding(seed):
    face, to_gltf = mascot(seed, UPRIGHT)[0], 0.01 * np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)])
    face = replace(face, evidence=replace(face.evidence, up=UPRIGHT[1]))
    evidence = replace(face.evidence, up=UPRIGHT[1] @ to_gltf)
    other = see_face(replace(face, vertices=(face.vertices @ to_gltf).astype(np.float32), evidence=evidence))
    for name, points in see_face(face).outlines.items():
        assert np.abs(points @ to_gltf - other.outlines[name]).max() < 0.001 * np.ptp(points @ to_gltf, axis=0).max()


@pytest.mark.parametrize("kind", ["bird", "doll"])
def test_a_beak_is_a_mouth_and_a_pointed_nose_is_not(kind):
    for face, outlines in (mascot(seed, UPRIGHT, kind) for seed in range(3)):
        assert_seen(see_face(face), outlines)


def test_a_face_that_is_found_after_a_false_one_is_never_clear_enough_to_cut(monkeypatch):
    face, outlines = mascot(0, UPRIGHT)
    portraits, checked, false_face = Search._portraits, Search._checked, object()
    monkeypatch.setattr(Search, "_portraits", lambda search: chain([false_face], portraits(search)))
    monkeypatch.setattr(
        Search, "_checked", lambda search, one: (one, 0.3) if one is false_face else checked(search, one)
    )
    sighting = see_face(face)
    assert sighting.spots.keys() == outlines.keys() and sighting.confidence > 0.5 and not sighting.is_clear


def test_a_mask_is_not_seen_from_inside():
    head = heads.anime_head(3)
    mask = head.only(head.vertices[:, 1] < head.vertices[head.marks["lid_upper.L"], 1].max() + 0.02)
    about_turn = np.diag([-1.0, -1, 1])
    face = Face(mask.vertices @ about_turn, mask.triangles, evidence=Evidence(up=UPRIGHT[1]))
    assert_seen(see_face(face), true_outlines(head), about_turn)


def test_a_small_head_is_found_on_a_large_floor(make_head):
    head = make_head(12)
    floor = np.array([(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)]) + head.vertices.min(axis=0)
    triangles = np.r_[head.triangles, np.array([(0, 1, 2), (0, 2, 3)]) + len(head.vertices)]
    face = Face(np.r_[head.vertices, floor], triangles, evidence=Evidence(up=UPRIGHT[1]))
    assert_seen(see_face(face), true_outlines(head))


def test_a_texture_of_noise_does_not_hide_a_modelled_face(make_head):
    head, random = make_head(12), np.random.default_rng(0)
    image = random.integers(0, 256, (4, 4, 4), np.uint8) | np.uint8([0, 0, 0, 255])
    uvs = 6 * head.vertices[head.triangles][..., ::2]
    evidence = Evidence(UPRIGHT[1], materials=(Material("", image),), material_of=0 * head.triangles[:, 0], uvs=uvs)
    assert_seen(see_face(Face(head.vertices, head.triangles, evidence=evidence)), true_outlines(head))


def test_a_refusal_says_what_each_feature_is_and_where_the_skin_is(make_head):
    face, _ = mascot(3, UPRIGHT)
    with pytest.raises(MarkError, match="Found a face: its one eye is stuck on and the mouth is stuck on"):
        complete_marks(face)
    with pytest.raises(MarkError, match="the eyes are painted or sculpted and the mouth is modelled") as refusal:
        complete_marks(replace((head := sealed(make_head(12), mouth=False)).face(), marks={}))
    assert head.having(Role.SKIN)[refusal.value.on_skin]


def test_a_clear_texel_shows_what_is_behind_it():
    square, halves = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]), np.array([(0, 1, 2), (0, 2, 3)])
    card, wall = np.uint8([[(255, 0, 0, 255), (255, 0, 0, 0)]]), np.uint8([[(0, 0, 255, 255)]])
    uvs = np.tile(square[halves][..., :2] / 2 + 0.5, (2, 1, 1))
    evidence = Evidence(materials=(Material("", card), Material("", wall)), material_of=np.array([0, 0, 1, 1]), uvs=uvs)
    face = Face(np.r_[square, square - (0, 0, 0.01)], np.r_[halves, halves + 4], evidence=evidence)
    image = Studio(face).shoot(Camera(np.zeros(3), np.eye(3), 1, 2 * network.PATCH)).image
    assert (image[5, 14].argmax(), image[22, 14].argmax()) == (0, 2)


def test_a_missing_network_is_named(monkeypatch, tmp_path, make_head):
    monkeypatch.setattr(network, "FILE", tmp_path / "dinov2_small.npz")
    monkeypatch.setattr(network, "_weights", network._weights.__wrapped__)
    with pytest.raises(TransferError, match="dinov2_small.npz is missing"):
        complete_marks(make_head(12).face(marked=False))


def test_the_perceptron_learns_a_chance_and_a_measure_that_are_not_linear():
    random = np.random.default_rng(0)
    causes = random.normal(size=(4000, 2))
    features = np.repeat(causes, 30, axis=1) + random.normal(3, 0.1, (4000, 60))
    targets = np.c_[causes.prod(axis=1) > 0, np.abs(causes[:, 0])].astype(np.float32)
    examples = perceptron.Examples(features, targets, np.ones_like(targets), np.array([True, False]))
    first, second = perceptron.fit(examples, np.arange(4000) < 3000, 64, 1000)
    outputs = np.maximum(features[3000:] @ first[:-1] + first[-1], 0) @ second[:-1] + second[-1]
    assert ((outputs[:, 0] > 0) == targets[3000:, 0]).mean() > 0.9
    assert np.abs(outputs[:, 1] - targets[3000:, 1]).mean() < 0.1

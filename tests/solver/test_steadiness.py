"""A change to a character that no viewer can see must not change its rig, from the detection of its marks onwards."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from face_checks import dense
from scipy.spatial.transform import Rotation

from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import Role, transfer
from expression_transfer.solver.anatomy.anatomy import Anatomy
from expression_transfer.solver.anatomy.frame import UP
from expression_transfer.solver.anatomy.head import Cutout, Head
from expression_transfer.solver.deform.pressing import Pressing
from expression_transfer.solver.deform.rim import ProxyRim
from expression_transfer.solver.detection import complete_marks
from expression_transfer.solver.geometry import cells, mesh
from expression_transfer.solver.marks.tracing import MOUTH
from expression_transfer.solver.matching.fitting import correspond
from expression_transfer.solver.matching.proxy import Proxy
from expression_transfer.solver.matching.scaling import node_scales
from expression_transfer.solver.matching.source_keys import SourceKeys
from tools import heads

KEYS = ("eyeBlinkLeft", "eyeSquintRight", "browInnerUp", "jawOpen", "mouthSmileLeft", "mouthRollUpper", "mouthPucker")
HEADS = {
    "quads": lambda: heads.make_head(4),
    "triangles": lambda: heads.make_head(5, "huge_eyes", "triangles"),
    "remeshed": lambda: heads.make_head(6, "muzzle", "remeshed"),
    "game": lambda: heads.triangulated(heads.game_head(1)),
    "symmetric": lambda: heads.make_head(None, "anime"),
}


def reordered(face, seed):
    """The face with its vertices and triangles shuffled, and the new index of each vertex."""
    random, evidence = np.random.default_rng(seed), face.evidence
    vertices, triangles = random.permutation(len(face.vertices)), random.permutation(len(face.triangles))
    new = np.argsort(vertices)
    rows = {"object_of": vertices, "material_of": triangles, "uvs": triangles}
    moved = {name: values[order] for name, order in rows.items() if (values := getattr(evidence, name)) is not None}
    bones = tuple(replace(bone, vertices=new[bone.vertices]) for bone in evidence.bones)
    evidence = replace(evidence, bones=bones, **moved)
    face = replace(face, vertices=face.vertices[vertices], triangles=new[face.triangles[triangles]], evidence=evidence)
    return face, new


def rigged(face):
    """The keys at the face's vertices, with its marks detected if it has none."""
    source = heads.built_in().face()
    face = replace(face, marks=face.marks or complete_marks(face).marks)
    return dense(transfer(source, face, keys=KEYS, mixes=typical_mixes(source.keys)), face)


@cache
def plain(name, marked):
    head = HEADS[name]()
    return head, rigged(head.face(marked=marked))


def worst_change(head, keys, other):
    """The worst key's RMS difference over the skin, as a fraction of its motion."""
    weights = np.sqrt(mesh.vertex_areas(head.vertices, head.triangles) * head.having(Role.SKIN))[:, None]
    return max(np.linalg.norm(weights * (other[key] - keys[key])) / np.linalg.norm(weights * keys[key]) for key in KEYS)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(HEADS)))
def test_the_order_of_vertices_and_faces_does_not_matter(name, seed):
    # Both are shuffled, since a head in the source's own vertex order is matched by that order.
    head = HEADS[name]()
    shuffled = (reordered(head.face(marked=False), each) for each in (seed, seed + len(HEADS)))
    one, other = ({key: offsets[new] for key, offsets in rigged(face).items()} for face, new in shuffled)
    assert worst_change(head, one, other) < 0.001


@pytest.mark.parametrize("name", ["triangles", "game"])
def test_splitting_every_edge_does_not_matter(name):
    head, keys = plain(name, False)
    split = heads.flat_split(head)
    corner = np.zeros(len(head.vertices), int)
    corner[head.triangles] = split.triangles
    found = {key: offsets[corner] for key, offsets in rigged(split.face(marked=False)).items()}
    assert worst_change(head, keys, found) < 0.02


def test_a_head_that_has_many_vertices_only_because_it_is_split_gets_the_same_marks():
    head = heads.make_head(4, mesh="subdivided")
    split = heads.flat_split(head)
    assert len(head.vertices) < cells.DENSE < len(split.vertices)
    plain, found = (
        {
            name: {*map(tuple, each.vertices[mark])}
            for name, mark in complete_marks(each.face(marked=False)).marks.items()
        }
        for each in (head, split)
    )
    assert found == plain


@pytest.mark.parametrize(("seed", "name"), list(enumerate(HEADS)))
def test_turning_and_scaling_the_vertices_does_not_matter(name, seed):
    head, keys = plain(name, True)
    matrix = 100 * Rotation.random(random_state=seed).as_matrix()
    found = rigged(head.moved(lambda points: (points + 0.3) @ matrix).face())
    assert worst_change(head, keys, {key: offsets @ np.linalg.inv(matrix) for key, offsets in found.items()}) < 0.005


@pytest.mark.parametrize(("name", "most"), [(name, 0.1 if name == "symmetric" else 0.05) for name in HEADS])
def test_rounding_to_a_thousandth_of_the_face_changes_little(name, most):
    head, keys = plain(name, True)
    step = (
        np.linalg.norm(np.subtract(*(head.vertices[head.marks[f"lid_upper.{side}"]].mean(0) for side in "LR"))) / 1000
    )
    face = replace(head.face(), vertices=np.round(head.vertices / step) * step)
    assert worst_change(head, keys, rigged(face)) < most


def test_the_gaze_of_a_flat_eye_does_not_jump_as_the_look_grows(built_in):
    head = heads.make_head(0, "flat_eyes")
    looks = {f"{gain:.2f}": np.float32(gain) * built_in.keys["eyeLookInLeft"] for gain in np.linspace(0.6, 1.4, 41)}
    keys = dense(transfer(replace(built_in.face(), keys=looks), head.face()), head)
    turns = np.array([offsets[head.having(Role.EYEBALL)].ravel() for offsets in keys.values()])
    assert (np.linalg.norm(np.diff(turns, axis=0), axis=1) / np.linalg.norm(turns[1:], axis=1)).max() < 0.15


def test_the_order_does_not_matter_on_a_very_dense_head():
    head = heads.subdivided(heads.subdivided(heads.subdivided(heads.anime_head(0))))
    face = head.face()
    other, new = reordered(face, 0)
    other = replace(other, marks={name: new[mark] for name, mark in face.marks.items()})
    assert worst_change(head, rigged(face), {key: offsets[new] for key, offsets in rigged(other).items()}) < 0.001


def anatomy(head):
    cutout = Cutout.of(head.face())
    return Anatomy(Head.of(cutout, cutout.twins), len(head.vertices))


def test_a_key_presses_coarse_lips_as_hard_as_fine_ones(built_in):
    def pressures(target):
        fit = correspond(source, target, Proxy.of(target.head.skin))
        rim = ProxyRim(fit, MOUTH, 1)
        pressing = Pressing(fit, rim)
        return rim.mean(pressing.pressure(keys.on_skin(pressing.vertices)))

    source, names = anatomy(built_in), ("mouthRollLower", "mouthShrugLower", "mouthPressLeft", "mouthSmileLeft")
    keys = SourceKeys(source.head, [built_in.keys[name] for name in names])
    fine, coarse = (pressures(anatomy(HEADS[name]())) for name in ("quads", "game"))
    assert coarse == pytest.approx(fine, abs=0.02)
    assert fine == pytest.approx((0.8, 0.95, 0.5, 0), abs=0.1)


def test_a_cheek_that_is_matched_beside_the_lips_does_not_take_the_scale_of_a_huge_eye(built_in):
    source, target = anatomy(built_in), anatomy(HEADS["triangles"]())
    fit = correspond(source, target, proxy := Proxy.of(target.head.skin))
    cheek = np.flatnonzero(proxy.skin.nearest_to("L")[proxy.nodes] & (proxy.depth > 0.3))
    fit.matches.corners[cheek] = source.head.skin.mouth.upper[-1]
    corner = proxy.cell[proxy.skin.mouth.upper[-1]]
    scales = node_scales(replace(fit), source, target)[:, UP, UP]
    assert np.median(scales[cheek]) == pytest.approx(scales[corner], rel=0.05)


def test_the_long_triangles_of_a_coarse_lid_are_within_reach_of_its_contacts(built_in):
    target = anatomy(heads.decimated(heads.make_head(2), 400))
    fit = correspond(anatomy(built_in), target, proxy := Proxy.of(target.head.skin))
    own = proxy.triangles[proxy.skin.nearest_to("L")[proxy.nodes][proxy.triangles].all(axis=1)]
    on_lid = own[proxy.depth[own].min(axis=1) < 0.1]
    assert proxy.depth[on_lid].max() > 0.28
    assert np.isin(on_lid, ProxyRim(fit, "L", 0.28).zone).all()


def test_a_huge_eye_scales_its_lower_lid_but_not_the_cheek_under_it(built_in):
    source, target = anatomy(built_in), anatomy(HEADS["triangles"]())
    fit = correspond(source, target, proxy := Proxy.of(target.head.skin))
    below = (proxy.skin.nearest_to("L") & (proxy.skin.side < -0.9) & ~proxy.skin.inside)[proxy.nodes]
    gains = node_scales(fit, source, target)[:, UP, UP] - 1
    lid, cheek = (np.median(gains[below & (np.abs(fit.source_depth - depth) < 0.04)]) for depth in (0, 0.24))
    assert cheek < 0.2 * lid

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from toon_face import toon_face

from expression_transfer.solver.detection import complete_marks, places
from expression_transfer.solver.detection.cut import minimum_cut
from expression_transfer.solver.detection.exposure import exposures
from expression_transfer.solver.detection.roughness import is_rough
from expression_transfer.solver.detection.tracing import Tracer
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.model.errors import MarkError, TransferError
from expression_transfer.solver.model.evidence import Evidence
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import LIPS, Role, lids
from tools import heads
from tools.detection_benchmark import miss, recipe

BARE = ("eyes", "lashes", "brows", "teeth", "tongue")


def assert_found(face, given=(), warned=False):
    """Detection, with only the marks `given`, finds just the others, close to the true ones."""
    detection = complete_marks(replace(face, marks={name: face.marks[name] for name in given}))
    assert detection.marks.keys() == face.marks.keys() - set(given)
    assert miss(face, {**face.marks, **detection.marks}).right
    assert bool(detection.warnings) == warned


def refusal(face):
    with pytest.raises(MarkError) as caught:
        complete_marks(face)
    return caught.value


def sealed(head, *openings):
    """The head as a face whose `openings` are skinned over. They must be holes."""
    patches = []
    for upper, lower in openings:
        loop = np.r_[head.marks[upper], head.marks[lower][-2:0:-1]]
        patches.append(np.c_[loop, np.roll(loop, 1), np.full(len(loop), len(head.vertices) + len(patches))])
    centres = [head.vertices[patch[:, 0]].mean(0) for patch in patches]
    return Face(np.r_[head.vertices, centres], np.concatenate([head.triangles, *patches]))


@pytest.mark.parametrize("shape", sorted(heads.SHAPES.keys() - {"one_eye"}))
def test_finds_every_shape_in_any_orientation_and_unit(make_head, shape):
    assert_found(make_head(len(shape), shape, turned=True).face())


@pytest.mark.parametrize(
    "options",
    [
        {"mesh": "remeshed", "split": "seams"},
        {"mesh": "decimated", "split": "flat"},
        {"mesh": "subdivided"},
        {"without": BARE},
        {"without": BARE, "holes": True},
        {"body": True, "hair": True, "beard": True},
    ],
    ids=str,
)
def test_finds_every_kind_of_mesh(make_head, options):
    assert_found(make_head(3, turned=True, **options).face())


@pytest.mark.parametrize("antenna", [0, 0.9])
def test_a_head_is_found_on_a_body_whatever_its_highest_point(make_head, antenna):
    face = make_head(3, body=True).face()
    vertices = face.vertices.copy()
    vertices[vertices[:, 2].argmax(), 2] += antenna
    assert_found(replace(face, vertices=vertices, evidence=Evidence(up=np.array([0, 0, 1]))))


@pytest.mark.parametrize(
    "options", [{}, {"irises": False}, {"dish": None}, {"gap": 0}, {"gap": 0, "bag": False}, {"eye": (0.03, 0.036)}]
)
def test_finds_the_very_loops_of_a_toon_face(options):
    vertices, triangles, marks = toon_face(**options)
    found = complete_marks(Face(vertices, triangles)).marks
    for name, chain in marks.items():
        # Twins along a seam are marked too, so the skin's own vertices are compared.
        assert set(found[name][found[name] < 60]) == set(chain)


def test_marks_are_the_modellers_edge_loops_and_mirror_images(built_in):
    found = complete_marks(built_in.face(marked=False)).marks
    count = len(built_in.vertices)
    sides = np.c_[built_in.face_vertices, built_in.face_vertices[built_in.next_corners]]
    for upper, lower in (lids("L"), lids("R"), LIPS):
        loop = np.union1d(found[upper], found[lower])
        neighbours = np.bincount(sides[np.isin(sides, loop).all(1), 0], minlength=count)
        assert (neighbours[loop] == 2).all()
        assert len(np.intersect1d(found[upper], found[lower])) == 2
    for left, right in zip(lids("L"), lids("R"), strict=True):
        mirrored = built_in.vertices[found[right]] * (-1, 1, 1)
        np.testing.assert_allclose(np.sort(built_in.vertices[found[left]], 0), np.sort(mirrored, 0), atol=1e-5)


@pytest.mark.parametrize("winding", ["inside out", "mixed", "both sides"])
def test_winding_does_not_matter(built_in, winding):
    face = built_in.face()
    flipped = face.triangles[:, ::-1]
    some = np.random.default_rng(0).random((len(flipped), 1)) < 0.4
    triangles = {
        "inside out": flipped,
        "mixed": np.where(some, flipped, face.triangles),
        "both sides": np.r_[face.triangles, flipped],
    }
    assert_found(replace(face, triangles=triangles[winding]))


def test_an_outline_hull_is_not_taken_for_the_skin(built_in):
    face = built_in.face()
    skin = face.triangles[built_in.having(Role.SKIN)[face.triangles].all(1)]
    hull = face.vertices + 0.0004 * mesh.vertex_normals(face.vertices, skin)
    triangles = np.r_[face.triangles, skin[:, ::-1] + len(hull)]
    assert_found(Face(np.r_[face.vertices, hull], triangles, face.marks))


@pytest.mark.parametrize("given", [lids("L"), lids("R"), LIPS, ("lid_lower.R", "lip_upper"), (*lids("R"), *LIPS)])
def test_only_missing_marks_are_found(make_head, given):
    assert_found(make_head(1, turned=True).face(), given)


def test_marks_under_the_wrong_name_are_completed_not_doubled(built_in):
    face = built_in.face()
    found = complete_marks(replace(face, marks={"lid_upper.L": face.marks["lid_lower.R"]})).marks
    assert (face.vertices[found["lid_lower.L"], 0] < 0).all()
    assert face.vertices[found["lid_lower.L"], 2].mean() > face.vertices[face.marks["lid_lower.R"], 2].mean() + 0.003
    assert (face.vertices[found["lid_upper.R"], 0] > 0).all()


def test_three_lip_pairs_stand_in_for_the_lips_and_two_do_not(built_in):
    face = built_in.face()
    upper, lower = (face.marks[name] for name in LIPS)
    pairs = {f"lip_pair_{n}": np.array([upper[len(upper) * n // 4], lower[len(lower) * n // 4]]) for n in (1, 2, 3)}
    assert complete_marks(replace(face, marks=pairs)).marks.keys() == {*lids("L"), *lids("R")}
    del pairs["lip_pair_3"]
    assert complete_marks(replace(face, marks=pairs)).marks.keys() == face.marks.keys()


@pytest.mark.parametrize("shape", ["human", "one_eye"])
def test_a_marked_face_is_not_looked_at(make_head, monkeypatch, shape):
    monkeypatch.setattr(places, "see_face", lambda *_: pytest.fail("looked"))
    assert complete_marks(make_head(1, shape).face()).marks == {}


@pytest.mark.parametrize("without", [(), BARE])
def test_a_single_eye_is_found_with_a_warning(make_head, without):
    assert_found(make_head(1, "one_eye", without=without, turned=True).face(), warned=True)


def test_ragged_loops_come_with_a_warning():
    vertices, triangles, marks = toon_face()
    vertices[marks["lip_lower"][1:-1:2], 1] -= 0.006
    (warning,) = complete_marks(Face(vertices, triangles)).warnings
    assert "Check the detected marks" in warning


def test_eyes_that_are_no_mirror_images_count_as_rough():
    turn = np.linspace(0, np.pi, 9)

    def eye(side, height):
        return [np.c_[side * (2 + np.cos(turn)), 0 * turn, reach * np.sin(turn)] for reach in (height, -0.3)]

    assert not is_rough([eye(1, 0.3), [chain[::-1] for chain in eye(-1, 0.3)]], [])
    assert is_rough([eye(1, 0.3), eye(-1, 0.9)], [])


def test_openings_that_lead_into_one_hollow_are_told_apart():
    vertices, triangles, marks = toon_face(dish=None, irises=False, bag=False, gap=0.0019)
    start, end = mesh.half_edges(triangles)
    border = np.asarray(mesh.edge_uses(triangles, len(vertices))[start, end]).ravel() == 1
    a, b, count = start[border & (start < 60)], end[border & (start < 60)], len(vertices)
    lining = np.r_[np.c_[b, a, a + count], np.c_[b, a + count, b + count], triangles[:, ::-1] + count]
    # The face, a lining behind it, and a lid over the back that shuts the light out.
    outer = np.unique(start[border & (start >= 60)])
    back = np.c_[outer, np.roll(outer, 1), np.full(len(outer), 2 * count)]
    vertices = np.r_[vertices, vertices + (0, 0.004, 0), [(0, 0.08, 0)]]
    assert_found(Face(vertices, np.r_[triangles, lining, back], marks))


def test_a_marked_eye_needs_no_twin(make_head):
    head = make_head(1, holes=True, without=BARE)
    face = sealed(head, lids("R"))
    marks = {name: head.marks[name] for name in lids("L")}
    assert complete_marks(replace(face, marks=marks)).marks.keys() == set(LIPS)
    marks |= {name: head.marks[name] for name in LIPS}
    assert complete_marks(replace(face, marks=marks)).marks == {}


@pytest.mark.parametrize(
    ("openings", "found", "asked"),
    [
        ((lids("L"), lids("R")), LIPS, "the left eyelids and the right eyelids"),
        ((LIPS,), (*lids("L"), *lids("R")), "the lips"),
        ((lids("L"), lids("R"), LIPS), (), "the left eyelids, the right eyelids and the lips"),
    ],
)
def test_nostrils_ears_and_neck_do_not_stand_in_for_missing_openings(make_head, openings, found, asked):
    error = refusal(sealed(make_head(2, holes=True, without=BARE), *openings))
    assert f"Point at {asked}, or mark" in str(error)
    assert error.found.keys() == set(found)


def test_corners_of_a_mouth_that_a_key_opens_are_no_eyes(built_in):
    head = built_in.without("eyes", "lashes")
    assert_found(replace(head.face(), keys={"jawOpen": head.keys["jawOpen"]}))


def test_a_refusal_asks_only_for_what_is_needed(make_head):
    head = make_head(2, holes=True, without=BARE)
    error = refusal(replace(sealed(head, LIPS), marks={name: head.marks[name] for name in lids("R")}))
    assert "Point at the lips, or mark" in str(error)
    assert error.mark == "lip_upper"


def test_a_dressed_body_without_a_head_is_refused(make_head):
    head = make_head(3, body=True, hair=True, beard=True)
    below_chin = head.vertices[:, 2] < head.vertices[head.marks["lip_lower"], 2].min() - 0.05
    refusal(head.only(below_chin).face(marked=False))


def torus(count=30):
    i, j = np.indices((count, count)).reshape(2, -1)
    u, v = 2 * np.pi * i / count, 2 * np.pi * j / count
    a, b, c, d = ((i + di) % count * count + (j + dj) % count for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1)))
    radius = 1 + 0.4 * np.cos(v)
    return np.c_[radius * np.cos(u), radius * np.sin(u), 0.4 * np.sin(v)], np.r_[np.c_[a, b, c], np.c_[a, c, d]]


def test_what_is_no_head_is_refused():
    cube = np.indices((2, 2, 2)).reshape(3, -1).T * 1.0
    ring, triangles = torus()
    noise = np.random.default_rng(0).normal(size=ring.shape)
    refusal(Face(cube, ConvexHull(cube).simplices))
    for vertices in (ring, ring * (1, 1, 0), ring * 0, ring + 0.1 * noise):
        refusal(Face(vertices, triangles))


def test_broken_arrays_are_named():
    vertices, triangles = torus()
    with pytest.raises(TransferError, match="not finite"):
        complete_marks(Face(vertices * np.nan, triangles))
    with pytest.raises(TransferError, match="no faces"):
        complete_marks(Face(vertices, triangles[:0]))


def test_the_two_sides_of_a_symmetric_head_are_exposed_alike():
    head = heads.decimated(heads.make_head(2), 1500)
    plain = exposures(head.vertices, head.triangles)[0]
    mirrored = exposures(head.vertices * (-1, 1, 1), head.triangles[:, ::-1])[0]
    assert np.abs(plain - mirrored).mean() < 1e-3 < plain.std()


def test_both_eyes_get_the_same_loop_though_one_vertex_is_out_of_place(make_head, monkeypatch):
    traced, trace = [], Tracer.eye
    monkeypatch.setattr(Tracer, "eye", lambda tracer, eye: traced.append(eye.opening.centre[0]) or trace(tracer, eye))
    head = make_head(None)
    face, stray = head.face(marked=False), head.marks["lid_upper.R"][4]
    vertices = face.vertices.copy()
    vertices[stray, 0] += 0.015 * np.ptp(vertices[head.marks["lid_upper.R"], 0])
    vertices[head.having(Role.EYEBALL) & (vertices[:, 0] < 0), 2] += 0.0004
    marks = complete_marks(replace(face, vertices=vertices)).marks
    for left, right in zip(lids("L"), lids("R"), strict=True):
        heights = [np.sort(vertices[marks[name], 2]) for name in (left, right)]
        assert np.allclose(*heights, atol=1e-5)
    assert min(traced) > 0


def test_exposure_is_full_outside_a_ring_partial_in_its_hole_and_none_within():
    vertices, triangles = torus()
    front, back = exposures(vertices, triangles)
    radius = np.hypot(*vertices[triangles].mean(1)[:, :2].T)
    assert front[radius > 1.37].min() > 0.95
    assert 0.3 < front[radius < 0.63].mean() < 0.8
    assert back.mean() < 0.02


def test_minimum_cut_weighs_links_against_leanings():
    start, end, costs = np.arange(3), np.arange(1, 4), np.array([3.0, 2.0, 1.0])
    assert minimum_cut(start, end, costs, np.array([np.inf, 0, 0, -np.inf])).tolist() == [True, True, True, False]
    assert minimum_cut(start, end, costs, np.array([np.inf, 0, -1.5, -np.inf])).tolist() == [True, True, False, False]


@pytest.mark.parametrize("seed", [3183, 3197])
def test_the_hollow_round_shut_lips_is_not_taken_for_open_jaws(seed):
    assert_found(heads.make_head(seed, **recipe(seed)).face())

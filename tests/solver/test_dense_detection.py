"""The rims of a dense head are found on a reduced copy, and are then laid along the head's own edges."""

from dataclasses import replace

import numpy as np
import pytest

from expression_transfer.solver.anatomy.head import Cutout, Head
from expression_transfer.solver.detection import pockets, rim_search, rims
from expression_transfer.solver.detection.cut import longest_cycle
from expression_transfer.solver.detection.places import MARKS_OF, Place, marked_places
from expression_transfer.solver.detection.shell import make_shell
from expression_transfer.solver.geometry import cells, mesh
from expression_transfer.solver.model.evidence import Evidence
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import LIPS
from tools.detection_benchmark import miss
from tools.heads import topology

BARE = ("eyes", "lashes", "brows", "teeth", "tongue")


@pytest.fixture
def reduced_always(monkeypatch):
    monkeypatch.setattr(cells, "DENSE", 0)


def places_of(face):
    """The places as seeing would give them."""
    points = {name: face.vertices[np.r_[face.marks[a], face.marks[b]]] for name, (a, b) in MARKS_OF.items()}
    return {
        name: Place(own.mean(axis=0), float(np.linalg.norm(np.ptp(own, axis=0))), MARKS_OF[name])
        for name, own in points.items()
    }


def found(face, places):
    finding = rims.find_rims(replace(face, marks={}), places, None)
    return {name: mark for rim in finding.rims.values() for name, mark in rim.marks.items()}


def assert_right(face, marks):
    """The marks are near the true ones, and are unbroken lines of edges that need no repair."""
    assert miss(face, marks).right
    cutout = Cutout.of(replace(face, marks=marks))
    assert not Head.of(cutout, cutout.twins).notes


def test_the_search_of_a_dense_head_sees_a_fraction_of_it(make_head, monkeypatch):
    face, sizes = topology.subdivided(make_head(3, mesh="subdivided")).face(), []

    def counted_shell(pieces, piece, up):
        sizes.append(len(pieces.vertices))
        return make_shell(pieces, piece, up)

    monkeypatch.setattr(rim_search, "make_shell", counted_shell)
    assert_right(face, found(face, places_of(face)))
    assert max(sizes) < len(face.vertices) / 3


@pytest.mark.parametrize(
    "options", [{"split": "seams"}, {"shape": "muzzle"}, {"without": BARE, "holes": True}, {"shape": "anime"}], ids=str
)
def test_rims_are_found_on_the_copy(make_head, reduced_always, options):
    face = make_head(4, mesh="subdivided", turned=True, **options).face()
    assert_right(face, found(face, places_of(face)))


def test_the_other_lip_ends_at_the_corners_that_the_artist_marked(make_head, reduced_always):
    face = make_head(5, mesh="subdivided").face()
    upper = {LIPS[0]: face.marks[LIPS[0]]}
    marks = found(face, places_of(face) | marked_places(replace(face, marks=upper)))
    assert len(np.intersect1d(marks[LIPS[1]], upper[LIPS[0]])) == 2
    assert_right(face, marks | upper)


def test_the_order_of_the_vertices_does_not_matter(make_head, reduced_always):
    face, random = make_head(6, mesh="subdivided").face(), np.random.default_rng(0)
    order, places = random.permutation(len(face.vertices)), places_of(face)
    shuffled = Face(face.vertices[order], random.permutation(np.argsort(order)[face.triangles]))
    ours, theirs = found(Face(face.vertices, face.triangles), places), found(shuffled, places)
    assert len(ours) == 6
    assert {name: set(order[mark]) for name, mark in theirs.items()} == {name: set(ours[name]) for name in ours}


def fine_square():
    """Return the vertices and triangles of a flat unit square, and which triangles lie in a disc at its middle."""
    side = 200
    vertices = np.c_[np.argwhere(np.ones((side, side))) / side - 0.5, np.zeros(side**2)]
    first = np.arange(side**2).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    triangles = np.r_[np.add(first, (0, side, side + 1)), np.add(first, (0, side + 1, 1))]
    return vertices, triangles, np.linalg.norm(mesh.middles(vertices, triangles), axis=1) < 0.25


def copy_of(square):
    centres = np.array([(0.25, 0.2, 0.1), (-0.25, 0.2, 0.1), (0, -0.3, 0.1)])
    places = {name: Place(centre, 0.6, MARKS_OF[name]) for name, centre in zip(MARKS_OF, centres, strict=True)}
    pieces = next(rims._welded_then_unwelded(square, np.ones(len(square.vertices), bool), places))
    assert len(pieces.vertices) < len(square.vertices) / 4
    return pieces


def test_a_chain_round_a_hole_stays_on_its_border(reduced_always):
    vertices, triangles, in_disc = fine_square()
    pieces = copy_of(Face(vertices, triangles[~in_disc]))
    start, end = mesh.half_edges(pieces.triangles)
    on_hole = np.linalg.norm(pieces.vertices[start], axis=1) < 0.3
    on_hole[np.concatenate(mesh.hinges(pieces.triangles))] = False
    loop = longest_cycle(pieces.vertices, start[on_hole], end[on_hole])
    upper, lower = pieces.marks([loop[: len(loop) // 2 + 1], np.r_[loop[len(loop) // 2 :], loop[0]]])
    assert len(np.intersect1d(upper, lower)) == 2 and min(len(upper), len(lower)) > len(loop)
    assert mesh.border_vertices(mesh.edge_uses(triangles[~in_disc], len(vertices)))[np.r_[upper, lower]].all()


def test_the_copy_has_seams_only_where_the_uvs_jump(reduced_always):
    vertices, triangles, in_disc = fine_square()
    face = Face(vertices, triangles, evidence=Evidence(uvs=vertices[triangles, :2] + in_disc[:, None, None]))
    shell = make_shell(copy_of(face), 0, None)
    one, other = in_disc[shell.sources[np.array(shell.hinges) // 3]]
    assert (one != other).any()
    assert np.array_equal(pockets._seams(face, shell), one != other)

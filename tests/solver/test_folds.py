"""Keys crease few edges, also on meshes with slivers, long edges and coarse eye sockets."""

import numpy as np
from face_checks import norms, width

from expression_transfer.solver import Role, Solver
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.vectors import dot, unit
from tools import heads


def folded(head, keys):
    """The length of the skin's edges that a key bends by a further 90 degrees, over all keys, in mouth widths."""
    triangles = head.triangles[mesh.within(head.having(Role.SKIN), head.triangles)]
    (one, other), (start, end) = mesh.hinges(triangles), mesh.half_edges(triangles)
    lengths = norms(head.vertices[start[one]] - head.vertices[end[one]]) / width(head, "lip_upper")

    def bends(offsets):
        normals = unit(mesh.area_normals(head.vertices + offsets, triangles))
        return np.arccos(dot(normals[one // 3], normals[other // 3]).clip(-1, 1))

    return sum(lengths[bends(offsets) - bends(0) > np.pi / 2].sum() for offsets in keys.values())


def names(source, *stems):
    return [name for name in source.keys if name.startswith(stems) and name != "mouthClose"]


def test_the_back_of_a_large_lid_follows_its_edge_without_folding(built_in, make_head, keys_on):
    head = make_head(2, "huge_eyes", "remeshed")
    assert folded(head, keys_on(head, *names(built_in, "eye"))) < 0.85


def test_thin_triangles_along_long_edges_do_not_fold(built_in, make_head, keys_on):
    head = make_head(5, "huge_eyes", "triangles")
    assert folded(head, keys_on(head, *names(built_in, "mouth", "jaw"))) < 0.5


def test_the_slivers_of_a_game_head_do_not_flip_in_view(built_in):
    head, solver, source = heads.triangulated(heads.game_head(0)), Solver(), built_in.face()
    keys = solver.transfer(source, head.face()).keys
    assert sum(quality.folds for quality in solver.measure(source, head.face(), keys).values()) < 25

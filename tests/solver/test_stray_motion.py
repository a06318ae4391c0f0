"""A key moves what its source moves, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from face_checks import dense, norms, width

from expression_transfer.solver import Role, transfer


def test_the_jaw_leaves_the_chest_alone(built_in, make_head):
    head = make_head(24, "human", "decimated", body=True)
    # As on many sources, the jaw drags the neck down to where it is cut off.
    on_throat = built_in.having(Role.SKIN) & (built_in.vertices[:, 2] < -0.09) & (built_in.vertices[:, 1] < 0)
    jaw = built_in.keys["jawOpen"] + np.outer(on_throat, (0, 0, -0.004))
    found = dense(transfer(replace(built_in.face(), keys={"jaw": jaw}), head.face()), head)["jaw"]
    below_mouth = head.vertices[head.marks["lip_upper"], 2].mean() - head.vertices[:, 2]
    assert norms(found).max() > 0.02
    assert not found[below_mouth > 0.13].any()


@pytest.mark.parametrize("source_has_body", [True, False])
def test_a_key_that_enlarges_the_head_leaves_the_feet(make_head, source_has_body):
    source, head = make_head(None, body=source_has_body), make_head(24, "human", "decimated", body=True)
    of_head = np.clip((source.vertices[:, 2:] + 0.17) / 0.03, 0, 1)
    larger = 0.2 * (source.vertices - (0, 0, -0.14)) * of_head
    found = dense(transfer(replace(source.face(), keys={"larger": larger}), head.face()), head)["larger"]
    grown = replace(head, vertices=head.vertices + found)
    assert width(grown, "lip_upper") == pytest.approx(1.2 * width(head, "lip_upper"), rel=0.02)
    assert not found[head.vertices[:, 2] < -0.25].any()


def test_a_key_that_moves_a_whole_body_moves_the_targets_too(make_head):
    source, head = make_head(None, body=True), make_head(24, "human", "decimated", body=True)
    jump = np.broadcast_to((0, 0, 0.01), source.vertices.shape)
    found = dense(transfer(replace(source.face(), keys={"jump": jump}), head.face()), head)["jump"]
    assert found[:, 2].min() > 0.007


def test_small_one_sided_keys_stay_on_their_side(built_in, make_head):
    head, (x, y, z) = make_head(None, "anime", "triangles"), built_in.vertices.T
    on_cheek = np.flatnonzero(built_in.having(Role.SKIN) & (x > 0.025) & (y < -0.06) & (np.abs(z + 0.01) < 0.02))
    dimples = {f"dimple {vertex}": np.outer(np.arange(len(x)) == vertex, (0, 0.002, 0)) for vertex in on_cheek[:12]}
    found = np.array(list(dense(transfer(replace(built_in.face(), keys=dimples), head.face()), head).values()))
    assert found.any(axis=(1, 2)).sum() > 6
    assert not found[:, head.vertices[:, 0] < 0].any()


def test_the_mouth_leaves_the_back_of_a_deep_head_alone(built_in, make_head):
    head = make_head(24, "huge_eyes", "decimated")
    lids, lips = (head.vertices[head.marks[mark]].mean(axis=0) for mark in ("lid_lower.L", "lip_upper"))
    size = max(2 * lids[0], norms(lids * (0, 1, 1) - lips))
    # As on a scanned source, the jaw stirs the whole head a little.
    nape = built_in.having(Role.SKIN) & (built_in.vertices[:, 2] < 0) & (built_in.vertices[:, 1] > 0)
    jaw = built_in.keys["jawOpen"] + np.outer(nape, (0, 0, -0.002))
    found = dense(transfer(replace(built_in.face(), keys={"jaw": jaw}), head.face()), head)["jaw"]
    behind = head.vertices[:, 1] - lids[1] > 1.9 * size
    assert behind.sum() > 20 and not found[behind].any()

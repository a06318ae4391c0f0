"""From a selection to marks: completing loops, splitting them, and mirroring an eye."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from expression_transfer.solver.marks import mark_opening, mirror_eye
from expression_transfer.solver.model.errors import MarkError
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import LIPS, Role, lids
from tools.heads import subdivided

UP = np.array([0.0, 0.0, 1.0])
LEFT, RIGHT = lids("L"), lids("R")
GRIDS = [
    ("human", "quads", "none"),
    ("anime", "triangles", "seams"),
    ("muzzle", "quads", "flat"),
    ("shut_eyes", "quads", "seams"),
    ("side_eyes", "quads", "none"),
]


def loop_of(head, marks):
    return np.r_[head.marks[marks[0]], head.marks[marks[1]][::-1]]


def places(head, vertices):
    return {tuple(point) for point in head.vertices[vertices]}


def miss(head, found, marks):
    """The furthest that a found half is from the true one, or the other way round, in widths of the opening."""
    width = np.ptp(head.vertices[loop_of(head, marks)], axis=0).max()
    distances = [cdist(head.vertices[found[mark]], head.vertices[head.marks[mark]]) for mark in marks]
    return max(table.min(axis).max() for table in distances for axis in (0, 1)) / width


def assert_same_loop(head, found, marks):
    assert places(head, np.concatenate(list(found.values()))) == places(head, loop_of(head, marks))
    for mark in marks:  # a corner may be the true one's neighbour
        true = places(head, head.marks[mark])
        assert len(places(head, found[mark]) ^ true) <= max(3, len(true) / 5)


def slit(gap, columns=13, rows=6):
    """A flat sheet with a slit along X, and the slit's upper and lower border."""
    x, z = np.meshgrid(np.arange(columns, dtype=float), np.arange(rows, dtype=float))
    inner = np.arange(3, columns - 3)
    half = np.c_[x.ravel(), np.zeros(x.size), z.ravel()]
    half[inner, 2] = gap / 2
    first = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).ravel()
    quads = np.c_[first, first + 1, first + columns + 1, first + columns]
    triangles = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    below = np.arange(len(half)) + len(half)
    joined = np.setdiff1d(np.arange(columns), inner)
    below[joined] = joined
    chain = np.arange(2, columns - 2)
    return Face(np.r_[half, half * [1, 1, -1]], np.r_[triangles, below[triangles][:, ::-1]]), chain, below[chain]


@pytest.mark.parametrize("marks", [LEFT, LIPS])
@pytest.mark.parametrize("kind", [*GRIDS, ("human", "decimated", "seams")], ids="-".join)
def test_a_whole_loop_is_split_at_its_corners(make_head, kind, marks):
    head = make_head(1, *kind)
    assert_same_loop(head, mark_opening(head.face(False), np.unique(loop_of(head, marks)), marks, UP), marks)


@pytest.mark.parametrize("marks", [LEFT, LIPS])
@pytest.mark.parametrize("kind", GRIDS, ids="-".join)
def test_clicks_and_pieces_complete_to_the_edge_loop(make_head, kind, marks):
    head = make_head(1, *kind)
    upper, loop = head.marks[marks[0]], loop_of(head, marks)
    start = np.random.default_rng(len(loop)).integers(len(loop))
    four_anywhere = loop[(np.arange(4) * len(loop) // 4 + start) % len(loop)]
    for selected in (upper[[0, len(upper) // 2, -1]], four_anywhere, upper, loop[len(loop) // 8 :]):
        assert_same_loop(head, mark_opening(head.face(False), np.unique(selected), marks, UP), marks)


def test_four_clicks_stay_near_the_rim_without_any_edge_loop(make_head):
    head = make_head(1, "human", "decimated", "seams")
    upper, lower = (head.marks[mark] for mark in LEFT)
    clicks = np.r_[upper[[0, len(upper) // 2, -1]], lower[len(lower) // 2]]
    assert miss(head, mark_opening(head.face(False), clicks, LEFT, UP), LEFT) < 0.15


def test_marks_hold_every_twin(make_head):
    head = make_head(1, "muzzle", "quads", "flat")
    loop = loop_of(head, LEFT)
    one_twin_each = loop[np.unique(head.vertices[loop], axis=0, return_index=True)[1]]
    found = mark_opening(head.face(False), one_twin_each, LEFT, UP)
    assert set(np.concatenate(list(found.values()))) == set(loop)


@pytest.mark.parametrize("seed", range(4))
def test_any_orientation_and_units_give_the_same_marks(make_head, seed):
    head = make_head(1, "human", "quads", "none")
    turn, face = Rotation.random(random_state=seed).as_matrix(), head.face(False)
    turned = replace(face, vertices=(face.vertices @ turn.T + 0.3) * 100.0 ** (seed - 1))
    for marks in (RIGHT, LIPS):
        clicks = loop_of(head, marks)[::9]
        plain, found = mark_opening(face, clicks, marks, UP), mark_opening(turned, clicks, marks, turn @ UP)
        assert all(np.array_equal(plain[mark], found[mark]) for mark in marks)


@pytest.mark.parametrize(("marks", "known"), [(LEFT, LIPS), (LIPS, LEFT), (LEFT, (*LIPS, *RIGHT))])
def test_other_marks_overrule_a_wrong_guess_at_up(make_head, marks, known):
    head = make_head(1, "human", "quads", "none")
    face = replace(head.face(), marks={mark: head.marks[mark] for mark in known})
    assert_same_loop(head, mark_opening(face, np.unique(loop_of(head, marks)), marks, -UP), marks)


def test_an_eye_that_is_taller_than_wide_has_its_corners_at_the_sides():
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = np.c_[np.cos(angles), 0 * angles, 1.3 * np.sin(angles)]
    here, ahead = np.arange(24), np.roll(np.arange(24), -1)
    face = Face(np.r_[ring, 1.2 * ring], np.r_[np.c_[here, ahead, ahead + 24], np.c_[here, ahead + 24, here + 24]])
    assert mark_opening(face, here, LEFT, UP)[LEFT[0]].tolist() == list(range(13))


def test_a_tall_eye_with_few_vertices_has_level_corners():
    across, heights = np.array([(10, -5), (8, 6), (2, 12), (-6, 11), (-10, 0), (-9, -5), (-4, -11), (5, -11)]).T
    ring, here, ahead = np.c_[across, 0 * across, heights], np.arange(8), np.roll(np.arange(8), -1)
    face = Face(np.r_[ring, 1.2 * ring], np.r_[np.c_[here, ahead, ahead + 8], np.c_[here, ahead + 8, here + 8]])
    assert np.intersect1d(*mark_opening(face, here, LEFT, UP).values()).tolist() == [0, 5]


@pytest.mark.parametrize("gap", [0.5, 0.01, 0.0, -0.3], ids=["open", "touching", "coincident", "crossed"])
def test_lips_are_told_apart_by_their_skin(gap):
    face, upper, lower = slit(gap)
    found = mark_opening(face, np.union1d(upper, lower), LIPS, UP)
    assert [set(found[mark]) for mark in LIPS] == [set(upper), set(lower)]


def test_a_stray_beside_a_closed_loop_is_left_out(make_head):
    head = make_head(1, "human", "quads", "none")
    selected = np.union1d(loop_of(head, LEFT), head.marks[LIPS[0]][5:6])
    assert_same_loop(head, mark_opening(head.face(False), selected, LEFT, UP), LEFT)


def test_a_click_on_the_eyeball_is_the_culprit(make_head):
    head = make_head(1, "human", "quads", "none")
    clicks, eyeballs = loop_of(head, LEFT)[::8], np.flatnonzero(head.having(Role.EYEBALL))
    stray = eyeballs[cdist(head.vertices[eyeballs], head.vertices[clicks[:1]]).argmin()]
    with pytest.raises(MarkError, match="another piece") as refusal:
        mark_opening(head.face(False), np.r_[clicks, stray], LEFT, UP)
    assert refusal.value.vertices == [stray]


def test_what_is_no_single_loop_is_refused(make_head):
    head = make_head(1, "human", "quads", "none")
    refusals = {
        "three or four": head.marks[LEFT[0]][:2],
        "more than one loop": np.union1d(loop_of(head, LEFT), loop_of(head, RIGHT)),
        "covers faces": np.arange(len(head.vertices)),
        "separate pieces": np.arange(0, len(head.vertices), 50),
    }
    for message, selected in refusals.items():
        with pytest.raises(MarkError, match=message):
            mark_opening(head.face(False), selected, LEFT, UP)


def one_eye_marked(head, marks):
    return replace(head.face(), marks={mark: head.marks[mark] for mark in marks})


@pytest.mark.parametrize("kind", GRIDS, ids="-".join)
def test_an_eye_is_mirrored_on_a_turned_head(make_head, kind):
    head = make_head(2, *kind, turned=True)
    assert_same_loop(head, mirror_eye(one_eye_marked(head, LEFT), "L"), RIGHT)
    assert_same_loop(head, mirror_eye(one_eye_marked(head, RIGHT), "R"), LEFT)


def test_an_eye_is_mirrored_on_a_lopsided_head(make_head):
    head = make_head(1, "human", "quads", "none").moved(lambda p: p + 0.0015 * np.sin(25 * p[:, [2, 0, 0]]))
    assert_same_loop(head, mirror_eye(one_eye_marked(head, LEFT), "L"), RIGHT)


def test_a_single_eye_has_no_mirror_image(make_head):
    head = make_head(1, "one_eye")
    with pytest.raises(MarkError, match="No eye was found opposite"):
        mirror_eye(head.face(), head.sides[0])
    with pytest.raises(MarkError, match="Mark one eye first"):
        mirror_eye(head.face(False), "L")


def test_clicks_complete_and_mirror_on_a_dense_mesh(make_head):
    head = make_head(1, mesh="subdivided")
    head = subdivided(head.only(head.objects == "head"))
    for marks in (LEFT, LIPS):
        upper = head.marks[marks[0]]
        assert_same_loop(head, mark_opening(head.face(False), upper[[0, len(upper) // 2, -1]], marks, UP), marks)
    assert_same_loop(head, mirror_eye(one_eye_marked(head, LEFT), "L"), RIGHT)

from dataclasses import replace

import numpy as np
import pytest
from face_checks import norms, relative_error
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from expression_transfer.solver import MarkError, check_marks, transfer
from expression_transfer.solver.anatomy.head import Cutout, Head

KEYS = ("eyeBlinkLeft", "jawOpen", "mouthSmileRight")


def swapped(marks, first, second):
    return marks | {first: marks[second], second: marks[first]}


def three_pairs(head):
    upper, lower = head.marks["lip_upper"], head.marks["lip_lower"]
    marks = {name: mark for name, mark in head.marks.items() if name.startswith("lid")}
    for number in (1, 2, 3):
        top = upper[len(upper) * number // 4]
        pair = [top, lower[norms(head.vertices[lower] - head.vertices[top]).argmin()]]
        marks[f"lip_pair_{number}"] = np.array(pair[:: (-1) ** number])
    return marks


MENDABLE = {
    "any order": (lambda head: {name: mark[::-1] for name, mark in head.marks.items()}, None),
    "no shared corners": (lambda head: head.marks | {"lip_lower": head.marks["lip_lower"][1:-1]}, None),
    "three pairs": (three_pairs, None),
    "lips upside down": (lambda head: swapped(head.marks, "lip_upper", "lip_lower"), "upside down"),
    "lids upside down": (lambda head: swapped(head.marks, "lid_upper.L", "lid_lower.L"), "upside down"),
    "left for right": (
        lambda head: swapped(swapped(head.marks, "lid_upper.L", "lid_upper.R"), "lid_lower.L", "lid_lower.R"),
        "left and right",
    ),
    "a gap": (lambda head: head.marks | {"lid_upper.L": np.delete(head.marks["lid_upper.L"], [5, 6])}, "gap"),
    "a stray": (
        lambda head: head.marks | {"lip_upper": np.r_[head.marks["lip_upper"], head.vertices[:, 2].argmax()]},
        "stray",
    ),
}


@pytest.mark.parametrize("fault", MENDABLE)
def test_marks_with_one_reading_give_the_same_keys(make_head, keys_on, fault):
    head, (change, note) = make_head(30, "human", "triangles"), MENDABLE[fault]
    face = replace(head.face(), marks=change(head))
    assert relative_error(keys_on(head, *KEYS, face=face), keys_on(head, *KEYS)) < (
        0.1 if fault == "three pairs" else 0.01
    )
    assert [note in found for found in check_marks(face)] == ([True] if note else [])


def test_the_artists_pairing_is_kept(built_in):
    upper, lower = built_in.marks["lip_upper"], built_in.marks["lip_lower"]
    top, bottom = len(upper) // 2, len(lower) // 2 + 2  # not the vertex opposite

    def weight_of_partner(marks):
        cutout = Cutout.of(replace(built_in.face(), marks=built_in.marks | marks))
        return -Head.of(cutout, cutout.twins).skin.mouth.gap_rows[top, len(upper) + bottom]

    assert weight_of_partner({}) == 0
    assert weight_of_partner({"lip_pair_1": np.array([lower[bottom], upper[top]])}) == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "mark"),
    [
        (lambda marks: {name: found for name, found in marks.items() if name != "lid_lower.R"}, "lid_lower.R"),
        (lambda marks: {name: found for name, found in marks.items() if name.startswith("lid")}, "lip_upper"),
        (lambda marks: {name: found for name, found in marks.items() if name.startswith("lip")}, "lid_upper.L"),
        (lambda marks: marks | {"lip_lower": marks["lip_upper"]}, "lip_upper"),
        (lambda marks: marks | {"lid_upper.L": np.r_[marks["lid_upper.L"], marks["lid_upper.R"]]}, "lid_upper.L"),
        (
            lambda marks: marks | {"lid_upper.R": marks["lid_upper.L"], "lid_lower.R": marks["lid_lower.L"]},
            "lid_upper.R",
        ),
        (lambda marks: marks | {"lip_pair_1": marks["lip_upper"][3:6]}, "lip_pair_1"),
    ],
)
def test_marks_with_no_reading_are_named(built_in, change, mark):
    with pytest.raises(MarkError) as raised:
        transfer(built_in.face(), replace(built_in.face(), marks=change(built_in.marks)))
    assert (raised.value.mark, raised.value.face) == (mark, "target")


def test_a_loop_round_the_whole_face_is_no_eye(make_head):
    face = make_head(2).only_object("head").face()
    points, marks = face.vertices, face.marks
    centre = np.mean(
        [points[marks[name]].mean(axis=0) for name in ("lid_upper.L", "lid_upper.R", *["lip_upper"] * 2)], 0
    )
    front, angles = np.flatnonzero(points[:, 1] < centre[1] + 0.07), np.arange(8) * np.pi / 4
    ellipse = centre[::2] + np.c_[0.06 * np.cos(angles), 0.07 * np.sin(angles)]
    clicks = front[np.linalg.norm(points[front, ::2] - ellipse[:, None], axis=2).argmin(axis=1)]
    ends = face.triangles.ravel(), np.roll(face.triangles, 1, axis=1).ravel()
    edges = sparse.csr_matrix((norms(points[ends[0]] - points[ends[1]]), ends), (len(points),) * 2)
    legs = [[end] for end in np.roll(clicks, -1)]
    for leg, before in zip(legs, dijkstra(edges, False, clicks, True)[1], strict=True):
        while before[leg[-1]] >= 0:
            leg.append(before[leg[-1]])
    loop = {"lid_upper.L": np.unique(np.concatenate(legs[:4])), "lid_lower.L": np.unique(np.concatenate(legs[4:]))}
    with pytest.raises(MarkError, match="The left upper lid's mark runs round the mouth"):
        check_marks(replace(face, marks=marks | loop))

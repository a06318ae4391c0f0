"""Gaze keys from a source whose own eyeballs never turn."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from array_transfers import rigged

from expression_transfer.opening import open_face
from expression_transfer.pipeline.stores.faces import LoadedFace
from expression_transfer.solver import Role
from tools.heads import game_head
from tools.heads.sealing import sealed, true_outlines


@pytest.fixture(scope="module")
def staring(built_in):
    """A source with no objects of its own, as the command hands over one from another file."""
    look = built_in.keys["eyeLookUpLeft"] * np.where(built_in.objects == "eyes", 1e-5, 1)[:, None]  # Files round.
    return LoadedFace("Staring", replace(built_in.face(), keys={"eyeLookUpLeft": look}))


def test_the_built_in_face_turns_the_eyes_instead(staring, make_head):
    head = make_head(3, mesh="decimated")
    keys, report = rigged(head, source=staring)
    assert keys["eyeLookUpLeft"][head.objects == "eyes", 2].max() > 0.002
    assert any("eyeballs do not turn" in note for note in report.notes)


def test_it_slides_a_dot_eye_too(staring, make_head):
    head = make_head(2)
    face = open_face(sealed(head, beads=True).face(), true_outlines(head)).face
    opened = SimpleNamespace(face=lambda: face, vertices=face.vertices)
    dot = face.marks["part_eyeball"]
    left = dot[face.vertices[dot, 0] > 0]
    theirs, ours = (
        rigged(opened, source=source, keys=["eyeLookUpLeft"])[0]["eyeLookUpLeft"] for source in (None, staring)
    )
    assert ours[left, 2].mean() > 0.7 * theirs[left, 2].mean() > 0


@pytest.mark.parametrize("is_protected", [False, True])
def test_the_note_says_that_keys_turn_the_eyes_only_if_they_do(staring, monkeypatch, is_protected):
    head = game_head(1)
    on_eyeball = head.having(Role.EYEBALL)
    face = replace(head.face(), protect=np.float32(is_protected) * on_eyeball)
    monkeypatch.setattr(type(head), "face", lambda _: face)
    keys, report = rigged(head, source=staring)
    assert keys["eyeLookUpLeft"][on_eyeball].any() != is_protected
    assert any("gaze keys turn the eyes" in note for note in report.notes) != is_protected


def test_a_source_with_no_eyeballs_gives_a_gaze(built_in, make_head):
    head, source = make_head(3, mesh="decimated"), LoadedFace("Hollow", built_in.without("eyes").face())
    assert (
        rigged(head, source=source, keys=["eyeLookUpLeft"])[0]["eyeLookUpLeft"][head.objects == "eyes", 2].max() > 0.002
    )

"""Drives a real Blender window under Xvfb through the scenarios in scenarios.py."""

from pathlib import Path

import pytest

from tools import voices


@pytest.mark.parametrize(
    "scenario",
    [
        "mark_transfer_review_undo",
        "drag_a_proposed_point_open_and_undo",
        "open_the_mouth_of_a_posed_and_mirrored_head",
        "refuse_a_ball_and_outline_it_by_hand",
        "outline_a_face_that_was_seen_but_could_not_be_planned",
        "click_only_the_mouth_that_cannot_be_proposed",
        "cancel_halfway",
        "wrong_mark_and_every_panel",
        "play_test_and_fix_a_mix",
        "name_an_own_key_and_mirror_a_fix",
        "export_despite_remembered_settings",
        "save_back_into_the_imported_file",
        "point_at_a_feature",
        "key_a_smile_by_its_controls",
        "speak_a_file_and_stop_a_strip",
        "lay_a_take_and_add_life",
    ],
)
def test_in_a_window(run_blender, scenario):
    voices.recording()
    script = Path(__file__).with_name("scenarios.py")
    blender = run_blender("--enable-event-simulate", "--python", script, "--", scenario, window=True, timeout=600)
    output = blender.stdout + blender.stderr
    # Blender only prints what goes wrong while it draws.
    assert "The scenario passed" in output and "Traceback" not in output, output

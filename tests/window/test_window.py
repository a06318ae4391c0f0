"""Drives a real Blender window under Xvfb through the scenarios in scenarios.py."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "scenario",
    [
        "mark_transfer_review_undo",
        "outline_and_open_a_sealed_head",
        "cancel_halfway",
        "wrong_mark_and_every_panel",
        "play_test_and_fix_a_mix",
        "name_an_own_key_and_mirror_a_fix",
        "export_despite_remembered_settings",
        "save_back_into_the_imported_file",
        "point_at_a_feature",
    ],
)
def test_in_a_window(run_blender, scenario):
    script = Path(__file__).with_name("scenarios.py")
    blender = run_blender("--enable-event-simulate", "--python", script, "--", scenario, window=True, timeout=600)
    output = blender.stdout + blender.stderr
    # Blender only prints what goes wrong while it draws.
    assert "The scenario passed" in output and "Traceback" not in output, output

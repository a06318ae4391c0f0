"""Rigify's face as a source, in a Blender of its own."""

from pathlib import Path


def test_rigify_s_face_bakes_as_a_viewer_sees_it(run_blender):
    done = run_blender("-b", "--python-exit-code", "1", "--python", Path(__file__).parents[1] / "rigify_face.py")
    assert done.returncode == 0, done.stdout + done.stderr

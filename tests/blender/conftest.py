"""Fixtures for the tests that run inside Blender."""

import bpy
import pytest


@pytest.fixture(autouse=True)
def empty_file():
    # read_factory_settings would disable the extension and delete its scipy.
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)

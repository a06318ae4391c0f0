"""Fixtures for the tests that run inside Blender."""

import ctypes
import os

import bpy
import pytest

from tools.heads import objects


@pytest.fixture(autouse=True)
def empty_file():
    # read_factory_settings would disable the extension and delete its scipy.
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    yield
    if os.name == "posix":  # or Blender's buffered messages escape pytest's capture and bury its summary
        ctypes.CDLL(None).fflush(None)


@pytest.fixture
def add_object():
    """add_object(head, name, marked=True): the head and its parts as one object."""
    return objects.add_object


@pytest.fixture
def add_objects():
    """add_objects(head, name, marked=True): selected objects by part, with "head" active and called `name`."""
    return objects.add_objects

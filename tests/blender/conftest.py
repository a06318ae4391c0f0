"""Fixtures for the tests that run inside Blender."""

import ctypes
import os

import bpy
import pytest
from batch_helpers import save
from scene_helpers import target_head

from expression_transfer import api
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


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def head_file(folder):
    """head_file(name) writes the target with its parts, and marks.json for it."""

    def write(name):
        api.save_marks(list(objects.add_objects(target_head(), "Target").values()), folder / "marks.json")
        save(folder / name)

    return write

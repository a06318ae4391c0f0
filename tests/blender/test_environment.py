import importlib
import sys
from pathlib import Path

import bpy

from expression_transfer.solver.model.errors import TransferError
from tools.workspace import EXTENSION_MODULE


def test_blender_installed_the_scipy_wheel_for_its_own_python():
    (tags,) = Path(bpy.utils.user_resource("EXTENSIONS")).glob(".local/**/scipy-*.dist-info/WHEEL")
    assert f"Tag: cp3{sys.version_info.minor}-" in tags.read_text()


def test_tests_import_the_modules_that_blender_runs():
    assert importlib.import_module(f"{EXTENSION_MODULE}.solver.model.errors").TransferError is TransferError

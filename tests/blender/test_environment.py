import importlib
from pathlib import Path

import scipy

from expression_transfer.solver.errors import TransferError
from tools.workspace import EXTENSION_MODULE


def test_scipy_is_the_bundled_one():
    assert ".local" in Path(scipy.__file__).parts


def test_tests_import_the_modules_that_blender_runs():
    assert importlib.import_module(f"{EXTENSION_MODULE}.solver.errors").TransferError is TransferError

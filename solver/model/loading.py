"""Loads scipy in the way that suits Blender."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from importlib import import_module

_THREADS = "OPENBLAS_NUM_THREADS"


def load_scipy() -> None:
    """Does nothing outside Blender, or once it is loaded. The process's settings are put back afterwards."""
    if "bpy" not in sys.modules or "scipy.linalg" in sys.modules:
        return
    import_module("numpy")  # which is Blender's, and keeps its threads
    with ExitStack() as undo:
        # An extension may not start threads. On the solver's small matrices they gain nothing, and stall when busy.
        if _THREADS not in os.environ:
            os.environ[_THREADS] = "1"
            undo.callback(os.environ.pop, _THREADS)
        # Looking up all its symbols at once, among Blender's hundreds of libraries, takes half of the time.
        if sys.platform != "win32":
            undo.callback(sys.setdlopenflags, flags := sys.getdlopenflags())
            sys.setdlopenflags(flags & ~os.RTLD_NOW | os.RTLD_LAZY)
        for module in ("linalg", "sparse", "spatial", "interpolate", "ndimage"):
            import_module(f"scipy.{module}")

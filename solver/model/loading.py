"""Loads scipy in the way that suits Blender.

`scipy.optimize` and `scipy.interpolate` take 0.1 s more, and most transfers need neither. They are called by their full
names, so that scipy imports them on first use.
"""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from importlib import import_module

_THREADS = "OPENBLAS_NUM_THREADS"


def load_scipy() -> None:
    """Import scipy with one BLAS thread and lazy linking. Does nothing outside Blender, or if it is loaded."""
    if "bpy" not in sys.modules or "scipy.linalg" in sys.modules:
        return
    import_module("numpy")  # numpy is Blender's own, so it is loaded first and keeps its threads
    with ExitStack() as undo:
        # An extension may not start threads. They would gain nothing on small matrices, and stall on a busy machine.
        if _THREADS not in os.environ:
            os.environ[_THREADS] = "1"
            undo.callback(os.environ.pop, _THREADS)
        # Resolving all of scipy's symbols at once, among Blender's many libraries, would double the import time.
        if sys.platform != "win32":
            undo.callback(sys.setdlopenflags, flags := sys.getdlopenflags())
            sys.setdlopenflags(flags & ~os.RTLD_NOW | os.RTLD_LAZY)
        for module in ("linalg", "sparse", "spatial", "ndimage"):
            import_module(f"scipy.{module}")

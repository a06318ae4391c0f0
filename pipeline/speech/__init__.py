"""Lip sync: from a sound to its phones, and from the phones to a take. `speaking.py` takes the steps in order."""

import os
import sys
from importlib import import_module

from ...solver.model.loading import load_scipy


def _load_pocketsphinx() -> None:
    """Bind pocketsphinx to its own functions. A Linux distribution's Blender has an older one loaded, for FFmpeg."""
    if sys.platform == "linux" and "bpy" in sys.modules:
        flags = sys.getdlopenflags()
        sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
        try:
            import_module("pocketsphinx")
        finally:
            sys.setdlopenflags(flags)


load_scipy()
_load_pocketsphinx()

"""For scripts without Blender: Open Face on arrays. See docs/reference/python.md."""

from .pipeline.opening import open_face
from .solver.model.errors import NothingSealed, OutlineError
from .solver.surgery.opened import OpenedFace
from .solver.surgery.pieces import MATERIALS

__all__ = ["MATERIALS", "NothingSealed", "OpenedFace", "OutlineError", "open_face"]

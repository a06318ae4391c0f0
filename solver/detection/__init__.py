"""Finds eyelid and lip marks: it looks for the face, and traces the rims that are there."""

from .completion import Detection, complete_marks
from .places import missing_marks

__all__ = ["Detection", "complete_marks", "missing_marks"]

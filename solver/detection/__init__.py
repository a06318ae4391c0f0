"""Finds eyelid and lip marks from geometry."""

from .completion import Detection, complete_marks, missing_marks

__all__ = ["Detection", "complete_marks", "missing_marks"]

"""Turns what the artist selects into marks: completes a loop, splits it at its corners, and mirrors an eye."""

from .mirror import mirror_eye
from .opening import mark_opening

__all__ = ["mark_opening", "mirror_eye"]

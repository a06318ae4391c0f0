"""From what the artist selects to marks: complete a loop, split it at its corners, mirror an eye."""

from .mirror import mirror_eye
from .opening import mark_opening

__all__ = ["mark_opening", "mirror_eye"]

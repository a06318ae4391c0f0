"""The choices that a user has in how a line is spoken. Needs no numpy."""

from __future__ import annotations

from dataclasses import dataclass

from ...solver.model.errors import TransferError

EMOTIONS = ("happy", "relaxed", "sad", "angry", "surprised")  # These are VRM's, whose mixes are used.
MIN_STRENGTH, MAX_STRENGTH = 0.1, 2.0


@dataclass(frozen=True)
class Manner:
    """`strength` scales how far the mouth moves, though lips still shut. One of the `EMOTIONS` may lie under it."""

    strength: float = 1.0
    emotion: str | None = None

    def __post_init__(self) -> None:
        if not MIN_STRENGTH <= self.strength <= MAX_STRENGTH:
            raise TransferError(
                f"The strength of speech must be from {MIN_STRENGTH:g} to {MAX_STRENGTH:g}, not {self.strength:g}"
            )
        if self.emotion is not None and self.emotion not in EMOTIONS:
            raise TransferError(f"The emotion must be one of {', '.join(EMOTIONS)}, not {self.emotion!r}")

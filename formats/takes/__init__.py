"""Reads takes: tables of ARKit weights, and the mouth cues of Rhubarb Lip Sync and Papagayo."""

from __future__ import annotations

from pathlib import Path

from ...pipeline.performances.takes import Take
from ...solver.model.errors import TransferError
from ..kinds import SOUNDS
from . import rhubarb, table

MAX_BYTES = 200_000_000  # That is over an hour of Live Link Face.
_MAX_RATE = 1000  # This is in frames a second.


def read_take(
    path: Path | str,
    *,
    neutral: float | None = None,
    smoothing: float = 0.0,
    swap_sides: bool = True,
    rate: float | None = None,
) -> Take:
    """Read a take, and tell its format from its content. docs/animating.md describes the options."""
    path = Path(path)
    if rate is not None and not 1 <= rate <= _MAX_RATE:
        raise TransferError(f"The frame rate must be from 1 to {_MAX_RATE}, not {rate:g}")
    try:
        if path.suffix.lower() in (*SOUNDS, ".m4a", ".aac"):
            raise TransferError("it is a sound, not a take. Use Speak for it")
        if (size := path.stat().st_size) > MAX_BYTES:
            raise TransferError(
                f"it has {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6} MB. Split the take"
            )
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        is_capture = table.has_header(text)
        take = table.parse(path.stem, text, swap_sides, rate) if is_capture else rhubarb.parse(path.stem, text, rate)
    except OSError as error:
        raise TransferError(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeError:
        raise TransferError(f"Cannot read {path.name}: it is not UTF-8 text. Save it again as CSV UTF-8") from None
    except TransferError as error:
        raise TransferError(f"Cannot read {path.name}: {error}") from None
    return (take if neutral is None else take.from_neutral(neutral)).smoothed(smoothing)

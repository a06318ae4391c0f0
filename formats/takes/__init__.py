"""Reads takes: Live Link Face's CSV, and Rhubarb Lip Sync's TSV, JSON, XML and DAT."""

from __future__ import annotations

from pathlib import Path

from ...pipeline.performances.takes import Take
from ...solver.model.errors import TransferError
from . import live_link, rhubarb

MAX_BYTES = 200_000_000  # That is over an hour of Live Link Face.
_SOUND_SUFFIXES = (".wav", ".ogg", ".mp3", ".flac", ".m4a", ".aac", ".aif", ".aiff", ".opus")


def read_take(
    path: Path | str, *, neutral: float | None = None, smoothing: float = 0.0, swap_sides: bool = True
) -> Take:
    """Read a take, and tell its format from its content. The options are described in the manual's page on takes."""
    path = Path(path)
    try:
        if path.suffix.lower() in _SOUND_SUFFIXES:
            raise TransferError(
                "it is a sound, not a take. Run Rhubarb Lip Sync on it, and use the file that it writes"
            )
        if (size := path.stat().st_size) > MAX_BYTES:
            raise TransferError(
                f"it has {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6} MB. Split the take"
            )
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        is_capture = live_link.has_header(text)
        take = live_link.parse(path.stem, text, swap_sides) if is_capture else rhubarb.parse(path.stem, text)
    except OSError as error:
        raise TransferError(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeError:
        raise TransferError(f"Cannot read {path.name}: it is not UTF-8 text. Save it again as CSV UTF-8") from None
    except TransferError as error:
        raise TransferError(f"Cannot read {path.name}: {error}") from None
    return (take if neutral is None else take.from_neutral(neutral)).smoothed(smoothing)

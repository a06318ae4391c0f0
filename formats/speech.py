"""Reads a sound, and the text that is said in it."""

from __future__ import annotations

import math
import os
from collections.abc import Generator
from pathlib import Path

import numpy as np
import soundfile

from ..pipeline.performances.manner import Manner
from ..pipeline.performances.takes import Take
from ..pipeline.speech.sound import MAX_SOUND_SECONDS, SAMPLE_RATE, Sound, resampled
from ..pipeline.speech.speaking import speech_steps
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from ..solver.model.result import Progress
from .kinds import check_content

MAX_TEXT_BYTES = 1_000_000  # That is over ten hours of speech.
_LOWEST_RATE, _HIGHEST_RATE = 4_000, 768_000  # These are in samples a second.
_BLOCK_SECONDS = 5
_LOUDEST = 1e5  # A file of floats may hold any number, and a larger sample would overflow the spectrum.


class _SoundStream(soundfile.SoundFile):  # type: ignore[misc]
    """A file that is read straight through. A seek after each read makes the MP3 decoder print false errors."""

    def seekable(self) -> bool:
        return False


def take_steps(
    path: Path, text: str | None = None, manner: Manner = Manner(), span: tuple[float, float] = (0, math.inf)
) -> Generator[Progress, None, Take]:
    """Make the take of a sound file, or of the `span` between two of its times in seconds."""
    return (yield from speech_steps((yield from sound_steps(path, span)), text, manner))


def sound_steps(path: Path, span: tuple[float, float] = (0, math.inf)) -> Generator[Progress, None, Sound]:
    """Decode a sound one block a step, so that memory holds it only as one channel at the model's rate."""
    try:
        check_content(path)
        with _SoundStream(str(path) if os.name == "nt" else os.fsencode(path)) as file:
            rate = file.samplerate
            start, stop = (int(min(max(seconds * rate, 0), file.frames)) for seconds in span)
            _check(path, rate, (stop - start) / rate)
            file.seek(start)
            samples, filled = np.empty((stop - start) * SAMPLE_RATE // rate + 1, np.float32), 0
            before, block = np.zeros(rate, np.float32), _block(file, stop)
            while len(block):
                yield Progress(0.0, f'Reading "{path.name}"')
                after = _block(file, stop)
                part = resampled(before, block, after, rate)
                samples[filled : filled + len(part)] = part
                before, block, filled = block, after, filled + len(part)
    except OSError as error:
        raise TransferError(f"Cannot read {path}: {error.strerror}") from error
    except (soundfile.LibsndfileError, TypeError) as error:  # The second is for a .raw file, which has no header.
        raise TransferError(
            f"Cannot read {path.name}: it is damaged, or is not a WAV, Ogg, FLAC or MP3 sound. Save it as one of those"
        ) from error
    return Sound(path.stem, samples[:filled])


def _check(path: Path, rate: int, seconds: float) -> None:
    if not _LOWEST_RATE <= rate <= _HIGHEST_RATE:
        raise TransferError(
            f"{path.name} has {rate:,} samples a second, and speech needs from {_LOWEST_RATE:,} to {_HIGHEST_RATE:,}"
        )
    if seconds <= 0:
        raise TransferError(f"{path.name} holds no sound")
    if seconds > MAX_SOUND_SECONDS:
        minutes, most = math.ceil(seconds / 60), MAX_SOUND_SECONDS // 60
        raise TransferError(f"{path.name} lasts {minutes:,} minutes, and the limit is {most}. Split it")


def _block(file: soundfile.SoundFile, stop: int) -> Floats:
    """Return the next (n,) samples before `stop`, as the mean of the channels."""
    channels = file.read(max(min(_BLOCK_SECONDS * file.samplerate, stop - file.tell()), 0), "float32", always_2d=True)
    return np.asarray(np.nan_to_num(channels).clip(-_LOUDEST, _LOUDEST).mean(axis=1))


def read_script(path: Path) -> str:
    try:
        if (size := path.stat().st_size) > MAX_TEXT_BYTES:
            raise TransferError(
                f"{path.name} has {size / 1e6:,.1f} MB, and a text may have 1 MB. Is it the right file?"
            )
        if "\0" in (text := path.read_text("utf-8-sig")):
            raise UnicodeError
    except OSError as error:
        raise TransferError(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeError:
        raise TransferError(f"Cannot read {path.name}: it is not UTF-8 text. Save it again as UTF-8") from None
    return text

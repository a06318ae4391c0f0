"""A decoded sound, and the utterances that it is cut into so that memory does not grow with its length."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from ...solver.model.arrays import Floats

SAMPLE_RATE = 16_000
FRAME_RATE = 100  # Phones are told apart this many times a second.
HOP = SAMPLE_RATE // FRAME_RATE
MAX_SOUND_SECONDS = 2 * 3600
_SHORTEST, _LONGEST = 4 * FRAME_RATE, 12 * FRAME_RATE  # A long sound is cut into utterances of this many frames.
_PAUSE_FRAMES = 30  # The quietest moment is judged over this many frames.


@dataclass(frozen=True, eq=False)
class Sound:
    """(n,) mono `samples` from -1 to 1, at `SAMPLE_RATE`."""

    name: str
    samples: Floats

    @property
    def frames(self) -> int:
        return len(self.samples) // HOP

    def utterances(self) -> Iterator[slice]:
        """Yield ranges of frames that cover the sound. Each ends at the quietest moment that its length allows."""
        start = 0
        while self.frames - start > _LONGEST:
            first, last = start + _SHORTEST, min(start + _LONGEST, self.frames - _SHORTEST)
            levels = self.samples[first * HOP : last * HOP].reshape(-1, HOP).std(axis=1)
            end = first + _PAUSE_FRAMES // 2 + int(np.convolve(levels, np.hanning(_PAUSE_FRAMES), "valid").argmin())
            yield slice(start, end)
            start = end
        yield slice(start, self.frames)


def resampled(before: Floats, block: Floats, after: Floats, rate: int) -> Floats:
    """Return the (n,) samples of a `block` at `SAMPLE_RATE`. A second of the sound on each side hides its seams."""
    seconds = len(block) // rate + 3
    spectrum = fft.rfft(np.concatenate([before[-rate:], block, after[:rate]]), seconds * rate, norm="forward")
    samples = fft.irfft(spectrum, seconds * SAMPLE_RATE, norm="forward")
    return np.asarray(samples[SAMPLE_RATE : SAMPLE_RATE + len(block) * SAMPLE_RATE // rate])

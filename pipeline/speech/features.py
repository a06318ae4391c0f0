"""What the acoustic model listens to: mel cepstra, from which steady noise and a room's echo have been taken out.

The window, the filters and the lifter are those that CMU Sphinx's en-us model was trained with.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from ...solver.geometry.fields import product
from ...solver.model.arrays import Bools, Floats
from .sound import HOP, SAMPLE_RATE, Sound

CEPSTRA = 13
_WINDOW, _FFT_SIZE = 410, 512  # These are in samples.
_PRE_EMPHASIS, _LIFTER = 0.97, 22
_BANDS, _LOWEST_HZ, _HIGHEST_HZ = 25, 130, 6800
# The frequency warp eases off above _WARPED_HZ, so that the last filter ends below _CEILING_HZ and Nyquist.
_WARPED_HZ, _CEILING_HZ = 4500, 7800
# Digital silence gets this share of the highest power, so that the level does not matter, and at least this power.
_SILENT_SHARE, _SILENT_POWER = 1e-13, 1e-25
_NOISE_FRAMES, _NOISE_PERCENTILE = 9, 5  # The noise is this percentile of a band's power, averaged over these frames.
_ECHO_FRAMES, _ECHO = 5, 0.07  # The echo is this share of the power this many frames earlier.
# The filter's gain has this floor, and is smoothed over these frames and bands. A harsher one costs consonants.
_LEAST_GAIN, _GAIN_FRAMES, _GAIN_BANDS = 0.15, 1.5, 1.0
_RANGE_DB = 50  # A floor this far below the loudest frame stands in for the hiss that digital silence lacks.
_VOICED_BANDS = 18  # Loudness is measured in these, which end near 3.5 kHz.
_ABOVE_NOISE_DB, _BELOW_PEAK_DB = 5, 35  # An audible frame is louder than both of these levels.
_AUDIBLE_FRAMES = 3  # Its level above the noise is averaged over this many frames.
_PHRASE_DB = 25  # A sound between pauses that stays this far below the loudest is a breath or a bump.
_FAINT_FRAMES = 15  # A consonant that is lost in the noise can reach this far from what is audible.
_MARGIN_FRAMES = 10  # The cepstra's mean is taken over the audible frames, and this many to each side.
# The mean should hold only the voice and the microphone, but that of one word also holds its vowel. So it is averaged
# with this many frames of Sphinx's usual mean, `cmninit`. The first cepstrum is only a level, and is left out.
_USUAL_FRAMES = 60
_USUAL_MEAN = np.array([-5.29, -0.12, 5.09, 2.48, -4.07, -1.37, -1.78, -5.08, -2.05, -6.45, -1.42, 1.17])
_TONE_BINS, _TONE_SHARE = 5, 0.85  # A tone has this share of its power within this many bins.
_CLICK_FRAMES = 2  # A tone starts and stops with a click, this far to each side.


@dataclass(frozen=True, eq=False)
class Spectrum:
    """An utterance's (frames, bins) `power`, its (frames,) `loudness` in dB, and which frames are `audible`."""

    power: Floats
    loudness: Floats
    audible: Bools

    def phrases(self) -> Bools:
        """Return which frames may be speech: those round audible ones, in stretches that get as loud as a voice."""
        near = ndimage.maximum_filter1d(self.audible, 2 * _FAINT_FRAMES + 1)
        loud = self.audible & (self.loudness > self.loudness.max() - _PHRASE_DB)
        return np.asarray(ndimage.binary_propagation(loud, mask=near))

    def tones(self) -> Bools:
        """Return which frames hold one pure tone, or its click. The model would take a beep for a vowel."""
        peak = ndimage.uniform_filter1d(self.power, _TONE_BINS, axis=1).max(axis=1) * _TONE_BINS
        return np.asarray(ndimage.maximum_filter1d(peak > _TONE_SHARE * self.power.sum(axis=1), 2 * _CLICK_FRAMES + 1))

    def cepstra(self, warp: float) -> Floats:
        """Return (frames, 13) cepstra around their mean, for a voice whose formants are `warp` times the usual."""
        bands = _cleaned(product(self.power, _filters(warp)))
        bands += bands.mean(axis=1).max() * 10 ** (-_RANGE_DB / 10)
        cepstra = fft.dct(np.log(bands), norm="ortho")[:, :CEPSTRA]
        cepstra *= 1 + _LIFTER / 2 * np.sin(np.pi * np.arange(CEPSTRA) / _LIFTER)
        spoken = ndimage.maximum_filter1d(self.audible, 2 * _MARGIN_FRAMES + 1)
        mean = cepstra[spoken].mean(axis=0)
        mean[1:] += (_USUAL_MEAN - mean[1:]) * _USUAL_FRAMES / (_USUAL_FRAMES + spoken.sum())
        return np.asarray(cepstra - mean, np.float32)


def spectrum_of(sound: Sound, frames: slice) -> Spectrum:
    """Return the spectrum of these frames. The window of frame i is centred on the middle of its hundredth second."""
    margin = (_WINDOW - HOP) // 2
    samples = np.pad(sound.samples[frames.start * HOP : frames.stop * HOP], (margin + 1, margin), "reflect")
    windows = sliding_window_view(samples[1:] - _PRE_EMPHASIS * samples[:-1], _WINDOW)[::HOP]
    windows = windows - windows.mean(axis=1, keepdims=True)  # Cheap recorders add a constant offset.
    power = np.abs(fft.rfft(windows * np.hamming(_WINDOW).astype(np.float32), _FFT_SIZE)) ** 2
    power += _SILENT_SHARE * power.max() + _SILENT_POWER
    bands = product(power, _filters(1.0))
    loudness = _decibels(_cleaned(bands)[:, :_VOICED_BANDS].sum(axis=1))
    above_noise = _decibels(ndimage.uniform_filter1d((bands / _noise(bands)).mean(axis=1), _AUDIBLE_FRAMES))
    return Spectrum(power, loudness, (above_noise > _ABOVE_NOISE_DB) & (loudness > loudness.max() - _BELOW_PEAK_DB))


def with_changes(cepstra: Floats) -> Floats:
    """Return the model's (3, frames, 13) streams: the (frames, 13) cepstra, and their first and second differences."""
    padded = np.pad(cepstra, ((3, 3), (0, 0)), "edge")
    change = padded[4:] - padded[:-4]
    return np.stack([cepstra, change[1:-1], change[2:] - change[:-2]])


def _decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(np.maximum(power, _SILENT_POWER)))


@cache
def _filters(warp: float) -> Floats:
    """Return (bins, bands) triangular filters of equal area, evenly spaced in mels."""
    edges = np.geomspace(700 + _LOWEST_HZ, 700 + _HIGHEST_HZ, _BANDS + 2) - 700
    edges = np.interp(edges, [0, _WARPED_HZ, _HIGHEST_HZ], [0, _WARPED_HZ * warp, min(_HIGHEST_HZ * warp, _CEILING_HZ)])
    hertz = fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)
    filters = np.column_stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(_BANDS)])
    return np.asarray(filters / filters.sum(axis=0), np.float32)


def _noise(bands: Floats) -> Floats:
    """Return the (bands,) power of the steady noise in (frames, bands) powers, from each band's quietest moments."""
    smooth = ndimage.correlate1d(bands, np.full(_NOISE_FRAMES, 1 / _NOISE_FRAMES), axis=0)
    return np.asarray(np.percentile(smooth, _NOISE_PERCENTILE, axis=0))


def _cleaned(bands: Floats) -> Floats:
    """Return (frames, bands) powers after a Wiener filter against the noise and the echo."""
    smooth = ndimage.gaussian_filter1d(bands, _GAIN_FRAMES, axis=0)
    echo = _ECHO * np.pad(smooth, ((_ECHO_FRAMES, 0), (0, 0)))[: len(bands)]
    gain = np.maximum(1 - (_noise(bands) + echo) / smooth, _LEAST_GAIN)
    return np.asarray(bands * ndimage.gaussian_filter1d(gain, _GAIN_BANDS, axis=1) ** 2)

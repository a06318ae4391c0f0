"""The probability of each phone in each frame, by the forward-backward algorithm over the acoustic model's states."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ...solver.model.arrays import Floats, Ints
from .acoustics import PHONES, SILENCE, acoustic_model
from .features import Spectrum, with_changes

# A voice's formants are tried at these multiples of the usual ones, from a deep man's to a child's or a cartoon's.
_WARPS = (0.9, 1.0, 1.1, 1.2, 1.35)
_WARP_FRAMES = 100  # About this many frames choose among them.
_WARP_COST = 6.0  # A warp must raise the log density by this much for each unit of its logarithm, or noise picks it.
# Neighbouring frames share most of their sound, so each one's likelihood is raised to this power.
_FRAME_WEIGHT = 0.2
_LEAST_PROBABILITY = 1e-15  # No state is ever ruled out, which also keeps the products within single precision.
# A guessed phone gains this multiple of its probability, and this much besides. Its ends blur over this many frames.
_GUESS_FACTOR, _GUESS_ODDS, _GUESS_FRAMES = 3, 0.4, 1.5


def best_cepstra(spectrum: Spectrum) -> Floats:
    """Return the (frames, 13) cepstra under the warp that suits the voice best."""
    loud = np.flatnonzero(spectrum.audible & (spectrum.loudness >= np.median(spectrum.loudness[spectrum.audible])))
    tried = loud[:: 1 + len(loud) // _WARP_FRAMES]
    warped = {warp: spectrum.cepstra(warp) for warp in _WARPS}
    return warped[
        max(warped, key=lambda warp: acoustic_model().fit(warped[warp][tried]) - _WARP_COST * abs(np.log(warp)))
    ]


def phone_probabilities(cepstra: Floats) -> Floats:
    """Return the (frames, phones) probabilities of (frames, 13) cepstra."""
    model = acoustic_model()
    seen = model.likelihoods(with_changes(cepstra))
    np.power(seen, np.float32(_FRAME_WEIGHT), out=seen)
    stays = np.repeat(model.stays[..., None], len(model.stays), axis=2)
    leaves, moved = 1 - stays, np.empty_like(stays)

    # A state is [phone, 0 or 1, the phone before] or [phone, 2, the phone after].
    forward, state = np.empty_like(seen), np.full_like(stays, 1e-3)
    state[SILENCE] = 1
    for frame, likelihood in enumerate(seen):
        leaving = state * leaves
        moved[:, 0], moved[:, 1] = leaving[:, 2].T, leaving[:, 0]
        moved[:, 2:] = leaving[:, 1:2] @ model.follows
        state = forward[frame] = _normalised((state * stays + moved) * likelihood)

    found, state = np.empty(seen.shape[:2], np.float32), np.ones_like(stays)
    precedes = np.ascontiguousarray(model.follows.swapaxes(1, 2))
    for frame in reversed(range(len(seen))):
        found[frame] = (forward[frame] * state).sum(axis=(1, 2))
        state = _normalised(state * seen[frame])
        moved[:, 0], moved[:, 2] = state[:, 1], state[:, 0].T
        moved[:, 1:2] = state[:, 2:] @ precedes
        state = state * stays + moved * leaves
    return np.asarray(found / found.sum(axis=1, keepdims=True))


def certain(phones: Ints) -> Floats:
    """Return the (frames, phones) probabilities of (frames,) known phones."""
    return np.eye(len(PHONES), dtype=np.float32)[phones]


def with_guess(probabilities: Floats, guessed: Ints) -> Floats:
    """Return (frames, phones) probabilities that lean towards (frames,) phones which were found another way."""
    guess = ndimage.gaussian_filter1d(certain(guessed), _GUESS_FRAMES, axis=0)
    found = probabilities + guess * (_GUESS_FACTOR * probabilities + _GUESS_ODDS)
    return np.asarray(found / found.sum(axis=1, keepdims=True))


def _normalised(state: Floats) -> Floats:
    state /= state.sum()
    state += _LEAST_PROBABILITY
    return state

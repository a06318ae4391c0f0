"""Makes a take of a sound."""

from __future__ import annotations

from collections.abc import Generator

import numpy as np

from ...solver.geometry.vectors import smoothstep
from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError
from ...solver.model.result import Progress
from ..names.platforms import platform_sets
from ..performances.manner import Manner
from ..performances.takes import Take
from .acoustics import SILENCE
from .articulation import Articulation, articulate, vowel_share
from .features import spectrum_of
from .following import Follower
from .phones import best_cepstra, certain, phone_probabilities, with_guess
from .sound import FRAME_RATE, Sound
from .words import recognise

_SHORTEST_FRAMES = 10  # A shorter sound holds no word.
_LEAST_VOWEL_FRAMES = 4  # An utterance with fewer frames of vowels is a noise.
_CLOSING_FRAMES = 15  # The take lasts this long after the last phone, for the mouth to come to rest.
_EMOTION_WEIGHT, _EMOTION_SECONDS = 0.7, 0.25  # An emotion rises to this weight, and falls again, in this time.
_YIELD_TO_ROUNDING, _YIELD_TO_CONTACT = 0.7, 0.5  # On the lips it loses these shares while they are round or shut.


def speech_steps(sound: Sound, text: str | None = None, manner: Manner = Manner()) -> Generator[Progress, None, Take]:
    """Listen to the sound in short steps, and return the take. `text` is what is said, if that is English."""
    follower = None if text is None else Follower(text)
    probabilities, loudness = yield from _listening_steps(sound, follower)
    if not len(spoken := np.flatnonzero(probabilities[:, SILENCE] < 0.5)):
        raise TransferError(f'No speech was heard in "{sound.name}". Choose a recording of a voice')
    length = max(sound.frames, spoken[-1] + _CLOSING_FRAMES) + 1
    motion = articulate(probabilities[:length], loudness[:length], manner.strength)
    times = np.arange(len(motion.contact)) / FRAME_RATE
    emotion = _emotion(manner.emotion, motion, times) if manner.emotion else {}
    keys, visemes = (
        {name: np.clip(curves.get(name, 0) + emotion.get(name, 0), 0, 1) for name in curves | emotion}
        for curves in (motion.keys, motion.visemes)
    )
    return Take(
        sound.name, times, keys, visemes=visemes, warnings=tuple(follower.warnings(sound.name) if follower else ())
    )


def _listening_steps(sound: Sound, follower: Follower | None) -> Generator[Progress, None, tuple[Floats, Floats]]:
    """Return (frames, phones) probabilities and the (frames,) loudness in dB. Silence is added after the sound."""
    probabilities = certain(np.full(sound.frames + _CLOSING_FRAMES, SILENCE))
    loudness = np.zeros(len(probabilities), np.float32)
    for frames in sound.utterances() if sound.frames >= _SHORTEST_FRAMES else ():
        yield (progress := Progress(frames.start / sound.frames, f'Listening to "{sound.name}"'))
        spectrum = spectrum_of(sound, frames)
        if not spectrum.audible.any():
            continue
        cepstra = best_cepstra(spectrum)
        heard, phrases = phone_probabilities(cepstra), spectrum.phrases()
        heard[~phrases] = certain(np.array([SILENCE]))
        if vowel_share(heard)[spectrum.audible & ~spectrum.tones()].sum() < _LEAST_VOWEL_FRAMES:
            continue
        yield progress
        written = follower.follow(cepstra, heard, frames.start) if follower else np.full(len(heard), -1)
        if (written < 0).any():
            heard = with_guess(heard, np.where(phrases, recognise(cepstra), SILENCE))
        probabilities[frames] = np.where(written[:, None] < 0, heard, certain(written))
        loudness[frames] = spectrum.loudness
    return probabilities, loudness


def _emotion(name: str, motion: Articulation, times: Floats) -> dict[str, Floats]:
    """Return the emotion's (frames,) ARKit weights. It leaves the jaw alone, and gives way to shut or rounded lips."""
    weight = _EMOTION_WEIGHT * smoothstep(0, _EMOTION_SECONDS, np.minimum(times, times[-1] - times)).astype(np.float32)
    rounded = (motion.keys["mouthPucker"] + motion.keys["mouthFunnel"]).clip(0, 1)
    on_lips = weight * (1 - _YIELD_TO_ROUNDING * rounded) * (1 - _YIELD_TO_CONTACT * motion.contact)
    return {
        key: share * (on_lips if key.startswith(("mouth", "nose")) else weight)
        for key, share in platform_sets()["vrm"].keys[name].items()
        if key not in ("jawOpen", "mouthFunnel")
    }

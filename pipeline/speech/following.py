"""Follows a text through a sound, one utterance at a time, and keeps only what agrees with what is heard."""

from __future__ import annotations

from itertools import groupby

import numpy as np
from scipy import ndimage

from ...solver.model.arrays import Bools, Floats, Ints
from .acoustics import SILENCE
from .script import tokens_of
from .sound import FRAME_RATE
from .words import Aligner

# Agreement is the mean log probability of the text's phones, as heard without the text. The right text gives -0.5,
# or -1.8 in loud noise, and another text gives -3.6 or less.
_LEAST_AGREEMENT = -3.1
_AGREEMENT_FRAMES = 150  # It is judged over this many frames of speech at a time.
_LEAST_EVIDENCE = 100  # A stretch is left out if its frames fall short by this much in all. A slurred word does not.
_SLACK_FRAMES = 5  # A phone may be heard anywhere in a window of this length.
_LEAST_PROBABILITY = 1e-3  # No single frame counts as less likely than this.
_SHORTEST_REPORTED_SECONDS = 0.3  # Briefer speech that the text lacks is not reported.
_QUOTED_WORDS = 6


class Follower:
    """The text of one sound, and how far it has been said."""

    def __init__(self, text: str) -> None:
        self._aligner = Aligner()
        self._tokens = tokens_of(text, self._aligner.knows)
        self._said: set[int] = set()
        self._unwritten: list[int] = []

    def follow(self, cepstra: Floats, heard: Floats, first_frame: int) -> Ints:
        """Return the next utterance's (frames,) phones, or -1 where the (frames, phones) `heard` are not the text."""
        found = self._aligner.align(cepstra, self._tokens, max(self._said, default=0))
        speech = heard[:, SILENCE] < 0.5
        trusted = _agreeing(heard, found.phones, speech | (found.tokens >= 0))
        self._said |= set(found.tokens[trusted].tolist()) - {-1}
        self._unwritten += (first_frame + np.flatnonzero(speech & ~trusted)).tolist()
        return np.where(trusted, found.phones, -1)

    def warnings(self, name: str) -> list[str]:
        """Tell of text that was not said in the sound called `name`, and of speech that the text lacks."""
        if not self._said:
            why = "is not what is said" if self._tokens else "has no English words"
            return [f'The text of "{name}" {why}, and was left out. The lips follow the sound alone']
        found = []
        runs = [list(run) for said, run in groupby(range(len(self._tokens)), self._said.__contains__) if not said]
        if runs:
            words = " ".join(self._tokens[token].written for token in runs[0][:_QUOTED_WORDS])
            more = "…" * (len(runs[0]) > _QUOTED_WORDS)
            others = f", with {len(runs) - 1} more of its passages" if runs[1:] else ""
            found.append(f'"{words}{more}" is not heard in "{name}", and was left out of the text{others}')
        if (seconds := len(self._unwritten) / FRAME_RATE) >= _SHORTEST_REPORTED_SECONDS:
            found.append(
                f'The text of "{name}" is not what is said for {seconds:.1f} s, first at '
                f"{self._unwritten[0] / FRAME_RATE:.1f} s. There the lips follow the sound alone"
            )
        return found


def _agreeing(heard: Floats, phones: Ints, spoken: Bools) -> Bools:
    """Return the (frames,) mask of where the aligned `phones` are what is `heard`. Only `spoken` frames are judged."""
    nearby = ndimage.maximum_filter1d(heard, _SLACK_FRAMES, axis=0)
    agreement = np.log(nearby[np.arange(len(phones)), phones] + _LEAST_PROBABILITY)[spoken]
    trusted = np.zeros(len(phones), bool)
    if spoken.any() and agreement.mean() > _LEAST_AGREEMENT:
        trusted[:] = True
        doubtful = ndimage.uniform_filter1d(agreement, _AGREEMENT_FRAMES) < _LEAST_AGREEMENT
        for (run,) in ndimage.find_objects(ndimage.label(doubtful)[0]):
            trusted[np.flatnonzero(spoken)[run]] = (_LEAST_AGREEMENT - agreement[run]).sum() < _LEAST_EVIDENCE
    return trusted

"""Times the phones of a text with pocketsphinx. The text is a grammar that may start and end at any word."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import numpy as np
import pocketsphinx

from ...solver.model.arrays import Floats, Ints
from .acoustics import PHONES, SILENCE
from .script import Token, sounded_out
from .sound import FRAME_RATE

# The beams are wide, so that noise or a mispronounced word does not lose the text.
_SETTINGS = {"beam": 1e-100, "wbeam": 1e-80, "pbeam": 1e-100, "silprob": 0.1, "bestpath": False, "loglevel": "FATAL"}
_MOST_TOKENS_A_SECOND = 7
_MOST_SKIPPED = 60  # An utterance may start this many tokens further on in the text than the last one ended.
_LATE_START, _OMISSION = 1e-12, 1e-25  # These are the probabilities of such a start, and of leaving out a token.


@dataclass(frozen=True, eq=False)
class Alignment:
    """For each frame of an utterance, (frames,) indices of its `phones`, and of the text's `tokens` or else -1."""

    phones: Ints
    tokens: Ints


class Aligner:
    def __init__(self) -> None:
        self._decoder = pocketsphinx.Decoder(lm=None, **_SETTINGS)
        # The cepstra are centred already. The model's own settings would override a keyword.
        self._decoder.config["cmn"] = "none"
        self._decoder.reinit_feat()

    def knows(self, word: str) -> bool:
        return self._decoder.lookup_word(word) is not None

    def align(self, cepstra: Floats, tokens: Sequence[Token], first: int) -> Alignment:
        """Fit (frames, 13) cepstra with a run of the tokens, which most likely starts at the `first` or the next.

        The result is all silence if no run fits.
        """
        decoder, found = self._decoder, Alignment(np.full(len(cepstra), SILENCE), np.full(len(cepstra), -1))
        near = tokens[first : first + _MOST_SKIPPED + _MOST_TOKENS_A_SECOND * (len(cepstra) // FRAME_RATE + 1)]
        if not near:
            return found
        decoder.add_fsg("text", decoder.create_fsg("text", 0, 1, list(self._grammar(near, first))))
        decoder.activate_search("text")
        with suppress(RuntimeError):  # pocketsphinx raises this if no path through the words lasts as long.
            self._listen(cepstra)  # This pass finds the words, and the next one their phones.
            decoder.set_alignment()
            self._listen(cepstra)
            alignment = decoder.get_alignment()
            for phone in alignment.phones():
                found.phones[phone.start : phone.start + phone.duration] = PHONES.index(phone.name)
            for word in alignment.words():
                if number := word.name.partition("#")[2].partition("(")[0]:
                    found.tokens[word.start : word.start + word.duration] = int(number)
        return found

    def _listen(self, cepstra: Floats) -> None:
        self._decoder.start_utt()
        self._decoder.process_cep(cepstra.tobytes(), full_utt=True)
        self._decoder.end_utt()

    def _grammar(self, tokens: Sequence[Token], first: int) -> Iterator[tuple[int, int, float, str]]:
        """Yield the transitions from state 0 to state 1. State 2 + i is before token i, and the rest are within one."""
        within = count(len(tokens) + 3)
        for place, token in enumerate(tokens):
            for reading in token.readings:
                starts = {place + 2: 1.0, 0: _LATE_START if place > 1 else 1.0} | (
                    {place + 1: _OMISSION} if place else {}
                )
                for number, word in enumerate(reading, 1):
                    name = self._numbered(word, first + place)
                    ends = (place + 3, 1) if number == len(reading) else (next(within),)
                    yield from ((start, end, odds, name) for start, odds in starts.items() for end in ends)
                    starts = {ends[0]: 1.0}

    def _numbered(self, word: str, token: int) -> str:
        """Add the word to the dictionary again under its token's number, so that the result says where it stands."""
        decoder, name = self._decoder, f"{word}#{token}"
        if not self.knows(name):
            decoder.add_word(name, decoder.lookup_word(word) or sounded_out(word), False)
            for variant in count(2):
                if not (phones := decoder.lookup_word(f"{word}({variant})")):
                    break
                decoder.add_word(f"{name}({variant})", phones, False)
        return name

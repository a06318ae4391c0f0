"""Finds words and the times of their phones with pocketsphinx: common English words, or the next ones of a text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pocketsphinx

from ...solver.model.arrays import Floats, Ints
from .acoustics import PHONES, SILENCE
from .script import Token, sounded_out
from .sound import FRAME_RATE

# Recognition gets a small vocabulary, narrow beams and every other frame. That is several times faster, and a wrong
# word mostly has the right lips.
_RECOGNITION = {
    "beam": 1e-45,
    "pbeam": 1e-40,
    "wbeam": 1e-25,
    "lpbeam": 1e-30,
    "lponlybeam": 1e-22,
    "maxhmmpf": 1200,
    "maxwpf": 5,
    "fwdflat": False,
    "lw": 5.5,
    "ds": 2,
}
_VOCABULARY = 12_000  # This many of the commonest pronunciations are kept.
# Alignment gets wide beams, so that noise or a mispronounced word does not lose the text.
_ALIGNMENT = {"beam": 1e-100, "pbeam": 1e-100, "wbeam": 1e-80, "silprob": 0.1, "lm": None}
_MOST_TOKENS_A_SECOND = 7  # Nobody talks faster, so the grammar needs no more of the text.
_MOST_SKIPPED = 60  # An utterance may start this many tokens further on in the text than the last one ended.
_LATE_START, _OMISSION = 1e-12, 1e-25  # These are the probabilities of such a start, and of leaving out a token.


@dataclass(frozen=True, eq=False)
class Alignment:
    """For each frame of an utterance, (frames,) indices of its `phones`, and of the text's `tokens` or else -1."""

    phones: Ints
    tokens: Ints

    @classmethod
    def silent(cls, frames: int) -> Alignment:
        return cls(np.full(frames, SILENCE), np.full(frames, -1))


def recognise(cepstra: Floats) -> Ints:
    """Return the (frames,) phones of the English words that (frames, 13) cepstra sound most like."""
    _recogniser().activate_search()
    return _decode(_recogniser(), cepstra).phones


@cache
def _recogniser() -> pocketsphinx.Decoder:
    config = pocketsphinx.Config()
    grammar = pocketsphinx.NGramModel(config, pocketsphinx.LogMath(), config["lm"])
    entries = Path(config["dict"]).read_text("utf-8").splitlines()
    entries.sort(key=lambda entry: -grammar.prob([entry.partition(" ")[0].partition("(")[0]]))
    with TemporaryDirectory() as folder:
        Path(folder, "common.dict").write_text("\n".join(entries[:_VOCABULARY]) + "\n", "utf-8")
        return _decoder(dict=str(Path(folder, "common.dict")), **_RECOGNITION)


class Aligner:
    """Times a text, as a grammar that may start and end at any word."""

    def __init__(self) -> None:
        self._decoder = _decoder(**_ALIGNMENT)

    def knows(self, word: str) -> bool:
        return self._decoder.lookup_word(word) is not None

    def align(self, cepstra: Floats, tokens: Sequence[Token], first: int) -> Alignment:
        """Fit (frames, 13) cepstra with a run of the tokens, which most likely starts at the `first` or the next."""
        near = tokens[first : first + _MOST_SKIPPED + _MOST_TOKENS_A_SECOND * (len(cepstra) // FRAME_RATE + 1)]
        if not near:
            return Alignment.silent(len(cepstra))
        self._decoder.add_fsg("text", self._decoder.create_fsg("text", 0, 1, list(self._grammar(near, first))))
        self._decoder.activate_search("text")
        return _decode(self._decoder, cepstra)

    def _grammar(self, tokens: Sequence[Token], first: int) -> Iterator[tuple[int, int, float, str]]:
        """Yield the transitions from state 0 to state 1. State 2 + i is before token i, and the rest are within one."""
        within = count(len(tokens) + 3)
        for place, token in enumerate(tokens):
            for reading in token.readings:
                starts = {place + 2: 1.0, 0: _LATE_START if place > 1 else 1.0}
                if place:
                    starts[place + 1] = _OMISSION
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


def _decoder(**settings: object) -> pocketsphinx.Decoder:
    decoder = pocketsphinx.Decoder(loglevel="FATAL", bestpath=False, **settings)
    decoder.config["cmn"] = "none"  # The cepstra are centred already. The model's own settings would beat a keyword.
    decoder.reinit_feat()
    return decoder


def _decode(decoder: pocketsphinx.Decoder, cepstra: Floats) -> Alignment:
    """Find the words in one pass, and their phones in a second. If no words fit, all is silence."""

    def listen() -> None:
        decoder.start_utt()
        decoder.process_cep(cepstra.tobytes(), full_utt=True)
        decoder.end_utt()

    found = Alignment.silent(len(cepstra))
    with suppress(RuntimeError):  # pocketsphinx raises this if no path through the words lasts as long as the sound.
        listen()
        decoder.set_alignment()
        listen()
        alignment = decoder.get_alignment()
        for phone in alignment.phones():
            found.phones[phone.start : phone.start + phone.duration] = PHONES.index(phone.name)
        for word in alignment.words():
            if number := word.name.partition("#")[2].partition("(")[0]:
                found.tokens[word.start : word.start + word.duration] = int(number)
    return found

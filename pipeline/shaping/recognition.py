"""Decides which of a character's own keys are examples, from their names and from how they really move the face."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from ...solver.examples.reading import KeyTraits
from ...solver.examples.reshaping import Reshaping
from ...solver.model.arrays import Floats
from ...solver.model.result import Motion
from ..names.meanings import LEFT_OUT, VOWELS, meaning_of, usual_mixes
from ..names.own_keys import ArtistKeys, Bind, OwnKey, binds_by_meaning
from ..names.platforms import Recipe, by_plain_spelling, ingredients
from ..names.spellings import ARKIT_NAMES, arkit_name, is_played_spelling, other_side
from ..stores.faces import LoadedFace

_NUMBERED = re.compile(r"(target|morph|key|shape|blendshape)?[ _.]*\d+", re.IGNORECASE)
_BLINKS = {"L": "eyeBlinkLeft", "R": "eyeBlinkRight"}
_BY_EYES_SHUT = {"LR": "blink", "L": "blinkLeft", "R": "blinkRight"}
_LEAST_MOTION = 0.005  # A key must move the face by this many face sizes.
_MOST_OFF_FACE = 0.5  # At most this fraction of a key's squared motion may lie off the face.
_SHUT = 0.75  # A blink must cover this fraction of the eye's height, or every new blink would stay open.
_LEAST_OVERLAP = 0.3  # A key must overlap its usual mix by this much, from 0 to 1.
_ALIKE = 0.25  # Above this cosine with its usual mix, a key reshapes that mix. Below minus this, it is refused.
# An unnamed blink has over the first fraction of its squared motion at the eyes, and a vowel under the second.
_ALL_BY_EYES, _NONE_BY_EYES = 0.9, 0.05
_LIKE_OPEN_JAW = 0.85  # Above this cosine with the new open jaw, a key of unknown name is taken for one.
_WIDE_OPEN = 0.6  # It must also part the lips this fraction as far, or a mere parting would weaken the new jaw.
_LEAST_PARTING = 0.02  # An unnamed vowel must part the lips by this many face sizes.


@dataclass(frozen=True, eq=False)
class Example:
    """A shape by the artist, as (n, 3) offsets on `Reshaping`'s head, and the `mix` of the rig's keys that it shows."""

    name: str
    meaning: str | None
    offsets: Floats
    mix: Recipe
    is_like_mix: bool = True  # If not, the example is only reused as it is, and reshapes no other keys.


def has_candidates(keys: ArtistKeys, chosen: Mapping[str, str]) -> bool:
    """Tell from names alone whether there may be examples, so that a face without any costs nothing."""
    return bool(binds_by_meaning(keys, chosen) or _unnamed(keys, chosen))


def _unnamed(keys: ArtistKeys, chosen: Collection[str]) -> list[str]:
    """Return the head's keys of which neither their name nor a VRM's clip says what they are."""
    in_clips = {bind.key for binds in keys.clips.values() for bind in binds}
    return [name for name in keys.own[0] if not (meaning_of(name) or name in chosen or name in in_clips)]


def completed(rig: Reshaping, target: LoadedFace, motion: Motion, like: Floats, edited: Collection[int] = ()) -> Floats:
    """Return a motion as (n, 3) offsets on the head. Pieces that it leaves still follow the skin, unless `edited`."""
    others = (piece for place, piece in enumerate(target.pieces) if place not in edited)
    still = [slice(piece.start, piece.stop) for piece in others if not len(piece.own(motion.vertices))]
    return rig.completed(rig.on_head(motion), like, still)


class Recognition:
    """Tests the own keys. `examples` has those that pass, by meaning, and `listed` has the verdict on each key."""

    def __init__(self, rig: Reshaping, target: LoadedFace, keys: ArtistKeys, chosen: Mapping[str, str]) -> None:
        self._rig, self._target, self._keys, self._chosen = rig, target, keys, chosen
        self._by_spelling = by_plain_spelling(list(rig.names))
        self.examples: dict[str, Example] = {}
        self.listed = unused_keys(keys, chosen)
        claimed = binds_by_meaning(keys, chosen)
        # A key that plays in several clips is listed with the one that it plays alone.
        for meaning, binds in sorted(claimed.items(), key=lambda claim: -len({bind.key for bind in claim[1]})):
            self._consider(meaning, binds)
        named = [set(example.mix) for example in self.examples.values()]
        for meaning, name in self._by_motion(_unnamed(keys, chosen)):
            # A key that is named for a blink or an open jaw is more surely one than a key that only moves so.
            same_kind = self._mix("blink" if meaning.startswith("blink") else meaning).keys()
            if meaning not in self.examples and (meaning in VOWELS or not any(mix <= same_kind for mix in named)):
                self._consider(meaning, [Bind(0, name)], "by its motion")
        for name, own in self.listed.items():
            if own is _UNKNOWN and (twin := self.examples.get(chosen.get(name) or meaning_of(name) or "")):
                self.listed[name] = OwnKey(None, f"{twin.name} is taken for {twin.meaning} already")

    def _mix(self, meaning: str) -> dict[str, float]:
        usual = usual_mixes()[meaning]
        return {key: weight for arkit, weight in usual.items() for key in ingredients(arkit, self._by_spelling)}

    def _consider(self, said: str, binds: Sequence[Bind], note: str = "") -> None:
        """Test one candidate, also as the other side's key, since makers disagree about whose left is meant."""
        motion, names = self._keys.motion(binds), list(dict.fromkeys(bind.key for bind in binds))
        is_trusted = names[0] in self._chosen or is_played_spelling(names[0]) or not arkit_name(names[0])
        twin = None if said in ARKIT_NAMES and is_trusted else other_side(said)
        choices = [said, twin] if twin and twin not in self.examples else [said]
        reading = self._rig.read(motion)
        faults = {meaning: self._fault(meaning, motion, reading) for meaning in choices}
        meaning = next((meaning for meaning, fault in faults.items() if not fault), None)
        if not meaning and names[0] in self._chosen and self._mix(said) and reading.largest > _LEAST_MOTION:
            meaning, note = said, f"as you say, although {faults[said]}"
        if not meaning:
            self.listed |= {name: OwnKey(None, faults[said]) for name in names if not self.listed[name].taken_for}
            return
        mix = self._mix(meaning)
        offsets = completed(self._rig, self._target, motion, ours := self._rig.mixed(mix))
        # A vowel that only stretches a stuck-on mouth over shut lips shows nothing of how those lips part.
        is_drawn_on = not reading.parting and self._rig.reader.read(ours, 0).parting > _LEAST_PARTING
        is_like_mix = self._rig.reader.likeness(offsets, ours) > _ALIKE and not is_drawn_on
        self.examples[meaning] = Example(names[0], meaning, offsets, mix, is_like_mix)
        self.listed |= dict.fromkeys(names, OwnKey(meaning, note))

    def _fault(self, meaning: str, motion: Motion, reading: KeyTraits) -> str:
        if not (mix := self._mix(meaning)):
            return f"the source has none of the keys that make up {meaning}"
        if reading.largest < _LEAST_MOTION:
            return "it does not move the face"
        if reading.off_face > _MOST_OFF_FACE:
            return "it moves the body"
        shuts = [side for side in reading.closing if usual_mixes()[meaning].get(_BLINKS[side]) == 1]
        if any(reading.closing[side] < _SHUT for side in shuts):
            return "it does not bring the lids together"
        ours, theirs = self._rig.mixed(mix), self._rig.on_head(motion)
        overlap, likeness = self._rig.reader.overlap(theirs, ours), self._rig.reader.likeness(theirs, ours)
        if not shuts and (overlap < _LEAST_OVERLAP or likeness < -_ALIKE):
            return f"it does not move as {meaning} does"
        return ""

    def _by_motion(self, names: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield (meaning, name) for the blinks, vowels and open jaw among unnamed keys, the likeliest first."""
        motions = {name: self._keys.read(0, name) for name in names}
        readings = {name: self._rig.read(motion) for name, motion in motions.items()}
        blink = self._rig.mixed(self._mix("blink"))
        of_eyes = [name for name in names if readings[name].by_eyes > _ALL_BY_EYES]
        for name in sorted(of_eyes, key=lambda n: -self._rig.reader.likeness(self._rig.on_head(motions[n]), blink)):
            if shut := "".join(sorted(side for side, share in readings[name].closing.items() if share > _SHUT)):
                yield _BY_EYES_SHUT[shut], name
        open_mouths = [n for n in names if readings[n].by_eyes < _NONE_BY_EYES and readings[n].parting > _LEAST_PARTING]
        # A key with a name of its own may be any grimace, so it counts only if it is much like a plain open jaw.
        vowels = [name for name in open_mouths if _NUMBERED.fullmatch(name) and not any(self._keys.clips.values())]
        jaw = self._rig.mixed(self._mix("mouthOpen"))
        wide = [
            n for n in open_mouths if readings[n].parting > _WIDE_OPEN * self._rig.read(self._rig.on_face(jaw)).parting
        ]
        alike = {name: self._rig.reader.likeness(self._rig.on_head(motions[name]), jaw) for name in wide}
        if not vowels and alike and alike[best := max(alike, key=alike.__getitem__)] > _LIKE_OPEN_JAW:
            yield "mouthOpen", best
        if vowels and all(self._mix(vowel) for vowel in VOWELS):
            usual = [self._rig.read(self._rig.on_face(self._rig.mixed(self._mix(vowel)))) for vowel in VOWELS]
            apart = _mouth_shapes(usual)[:, None] - _mouth_shapes([readings[name] for name in vowels])
            for vowel, key in zip(*scipy.optimize.linear_sum_assignment(np.square(apart).sum(axis=2)), strict=True):
                yield VOWELS[vowel], vowels[key]


def _mouth_shapes(readings: Sequence[KeyTraits]) -> Floats:
    """Return each mouth's (k, 2) parting and widening, relative to the largest parting."""
    shapes = np.array([(reading.parting, reading.widening) for reading in readings])
    return np.asarray(shapes / max(shapes[:, 0].max(), _LEAST_PARTING))


_UNKNOWN = OwnKey(None, "not recognised")


def unused_keys(keys: ArtistKeys, chosen: Mapping[str, str]) -> dict[str, OwnKey]:
    """Return a report entry for every own key, saying that it is not used."""
    left_out = OwnKey(None, "left out")
    return {name: left_out if chosen.get(name) == LEFT_OUT else _UNKNOWN for names in keys.own for name in names}

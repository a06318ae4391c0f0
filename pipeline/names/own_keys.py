"""The keys that a character came with, and the meanings that their names, clips or the artist give them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...solver.model.evidence import OPENS_JAW, SHUTS_EYES
from ...solver.model.face import Face
from ...solver.model.result import Motion
from .meanings import LEFT_OUT, VOWELS, meaning_of
from .spellings import ARKIT_NAMES

# For each kind of evidence, these are the sets of meanings that can supply it, the best first.
_EVIDENCE = {
    SHUTS_EYES: (("eyeBlinkLeft", "eyeBlinkRight"), ("blink",), ("blinkLeft", "blinkRight")),
    OPENS_JAW: (("jawOpen",), ("mouthOpen",), *((vowel,) for vowel in VOWELS[:3])),
}


class Bind(NamedTuple):
    """One key at a weight. `piece` is the index of its mesh among the face's pieces."""

    piece: int
    key: str
    weight: float = 1.0


@dataclass(frozen=True)
class OwnKey:
    """The meaning that one of the artist's keys was taken for, or None. The `note` says how, or why not."""

    taken_for: str | None
    note: str = ""


def _no_motion(_piece: int, _key: str) -> Motion:
    return Motion.sum(())


@dataclass(frozen=True, eq=False)
class ArtistKeys:
    """The artist's work on a face. Keys are read only when they are asked for.

    own:    for each object, its keys that no transfer made, without those that shape the face at rest.
    clips:  a VRM's expressions by name, with what each plays.
    read:   returns a piece's key, on the face's vertices and in the face's space.
    edited: returns the transferred keys that were edited by hand, each with the indices of the edited pieces.
    """

    own: Sequence[Sequence[str]] = ((),)
    clips: Mapping[str, Sequence[Bind]] = field(default_factory=dict)
    read: Callable[[int, str], Motion] = _no_motion
    edited: Callable[[], Mapping[str, Sequence[int]]] = dict

    def motion(self, binds: Iterable[Bind]) -> Motion:
        played = list(binds)
        return Motion.sum((self.read(bind.piece, bind.key) for bind in played), (bind.weight for bind in played))


def binds_by_meaning(keys: ArtistKeys, chosen: Mapping[str, str]) -> dict[str, list[Bind]]:
    """Return the own keys that play each meaning. The artist's choice wins over a VRM's clip, and that over a name."""
    everything = [Bind(piece, key) for piece, names in enumerate(keys.own) for key in names]
    free = {bind[:2] for bind in everything if bind.key not in chosen}
    by_name = _one_on_each_object((meaning_of(bind.key), bind) for bind in everything if bind[:2] in free)
    by_clip = {
        meaning: played
        for clip, binds in keys.clips.items()
        if (meaning := meaning_of(clip))
        and (played := [bind for bind in binds if bind.weight])
        and all(bind[:2] in free for bind in played)
        and not (meaning in ARKIT_NAMES and meaning in by_name)
    }
    by_choice = _one_on_each_object((chosen.get(bind.key), bind) for bind in everything)
    return by_name | by_clip | by_choice


def _one_on_each_object(meant: Iterable[tuple[str | None, Bind]]) -> dict[str, list[Bind]]:
    """Keep one key for each meaning and piece. Teeth may name a vowel differently, and a head may have it twice."""
    found: dict[str, dict[int, Bind]] = {}
    for meaning, bind in meant:
        if meaning and meaning != LEFT_OUT:
            taken = found.setdefault(meaning, {})
            if bind.piece not in taken or bind.key == next(iter(taken.values())).key:
                taken[bind.piece] = bind
    return {meaning: list(taken.values()) for meaning, taken in found.items()}


def with_key_evidence(face: Face, keys: ArtistKeys) -> Face:
    """Add to the face's evidence the motion of the own keys that shut its eyes and open its jaw."""
    claimed, found = binds_by_meaning(keys, {}), {}
    for shown, choices in _EVIDENCE.items():
        motions = (keys.motion(bind for one in meanings for bind in claimed.get(one, ())) for meanings in choices)
        if (motion := next((motion for motion in motions if len(motion.vertices)), None)) is not None:
            found[shown] = motion.dense(len(face.vertices))
    return replace(face, evidence=replace(face.evidence, own_keys=found)) if found else face

"""The keys that a character came with, and what each is said to be."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..solver.model.evidence import OPENS_JAW, SHUTS_EYES
from ..solver.model.face import Face
from ..solver.model.result import Motion
from .meanings import LEFT_OUT, VOWELS, meaning_of
from .spellings import ARKIT_NAMES

# The meanings that show each thing, the best first.
_EVIDENCE = {
    SHUTS_EYES: (("eyeBlinkLeft", "eyeBlinkRight"), ("blink",), ("blinkLeft", "blinkRight")),
    OPENS_JAW: (("jawOpen",), ("mouthOpen",), *((vowel,) for vowel in VOWELS[:3])),
}


class Bind(NamedTuple):
    """One key of one of a face's objects, which has this place among them, at a weight."""

    piece: int
    key: str
    weight: float = 1.0


@dataclass(frozen=True)
class OwnKey:
    """What a key of the artist's was taken for, or None. The `note` says how, or why not."""

    taken_for: str | None
    note: str = ""


def _no_motion(_piece: int, _key: str) -> Motion:
    return Motion.sum(())


@dataclass(frozen=True, eq=False)
class ArtistKeys:
    """The artist's work on a face. Keys are read only when they are asked for.

    own:    for each object, its keys that no transfer made, without those that shape the face at rest.
    clips:  a VRM's expressions by name, with what each plays.
    read:   gives an object's key, on the face's vertices and in its space.
    edited: gives the transferred keys that were fixed by hand, each with the objects on which it was.
    """

    own: Sequence[Sequence[str]] = ((),)
    clips: Mapping[str, Sequence[Bind]] = field(default_factory=dict)
    read: Callable[[int, str], Motion] = _no_motion
    edited: Callable[[], Mapping[str, Sequence[int]]] = dict

    def motion(self, binds: Iterable[Bind]) -> Motion:
        played = list(binds)
        return Motion.sum((self.read(bind.piece, bind.key) for bind in played), (bind.weight for bind in played))


def claims(keys: ArtistKeys, chosen: Mapping[str, str]) -> dict[str, list[Bind]]:
    """Each meaning, with the own keys that are said to play it: by the artist's choice, a VRM's clip or their names."""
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
    """Teeth may have a vowel under a name of their own, while a head may have it twice."""
    found: dict[str, dict[int, Bind]] = {}
    for meaning, bind in meant:
        if meaning and meaning != LEFT_OUT:
            taken = found.setdefault(meaning, {})
            if bind.piece not in taken or bind.key == next(iter(taken.values())).key:
                taken[bind.piece] = bind
    return {meaning: list(taken.values()) for meaning, taken in found.items()}


def with_key_evidence(face: Face, keys: ArtistKeys) -> Face:
    """The face, knowing which of its own keys are said to shut its eyes and to open its jaw."""
    claimed, found = claims(keys, {}), {}
    for shown, choices in _EVIDENCE.items():
        motions = (keys.motion(bind for one in meanings for bind in claimed.get(one, ())) for meanings in choices)
        if (motion := next((motion for motion in motions if len(motion.vertices)), None)) is not None:
            found[shown] = motion.dense(len(face.vertices))
    return replace(face, evidence=replace(face.evidence, own_keys=found)) if found else face

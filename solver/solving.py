"""The solver's entry points, which remember by content whatever a second run would repeat."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from .anatomy.anatomy import Anatomy
from .anatomy.head import Cutout, Head
from .anatomy.inspection import listed_parts
from .anatomy.proportions import Proportions
from .anatomy.twins import parted_twins
from .deform.companions import COMPANION_WEIGHTS, find_companions
from .examples.reshaping import Reshaping
from .matching.alignment import aligned_copy
from .matching.correspondence import Correspondence
from .matching.fitting import correspond
from .matching.proxy import Proxy
from .matching.symmetry import mirror_images
from .model.arrays import Floats, Ints
from .model.checksums import checksum
from .model.errors import MarkError, TransferError
from .model.face import Face, lid_lines
from .model.limits import check_size
from .model.mixes import Mix, checked_mixes
from .model.result import KeyQuality, Motion, Progress, Result
from .model.settings import Settings
from .model.stepping import finished
from .model.validation import check_key_shape, checked, checked_key
from .review.quality import Reviewer
from .review.reference import Reference
from .review.verdict import HIDES_A_PART, MOVES_NOTHING, contact_warnings, empty_keys_note, fit_warnings, loss
from .rig.batches import batches
from .rig.binding import Binding
from .rig.gaze import eye_turns

T = TypeVar("T")
_DEFAULTS = Settings()
_BINDING_SHARE = 0.4  # of the progress bar


def transfer(
    source: Face,
    target: Face,
    settings: Settings = _DEFAULTS,
    keys: Iterable[str] | None = None,
    mixes: Iterable[Mix] = (),
) -> Result:
    """Carry the source's keys, or those named in `keys`, onto the target. Contacts hold in the `mixes` too."""
    return Solver().transfer(source, target, settings, keys, mixes)


@dataclass(frozen=True, eq=False)
class _Made:
    """A finished key, with the digests of the batch that it was solved in and of what its motion came from."""

    batch: object
    state: object
    motion: Motion
    loss: str
    unresolved: tuple[str, ...] = ()


class Solver:
    """Transfers faster the second time: it keeps the last source, the last binding and their keys."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Any, Any]] = {}

    def transfer(
        self,
        source: Face,
        target: Face,
        settings: Settings = _DEFAULTS,
        keys: Iterable[str] | None = None,
        mixes: Iterable[Mix] = (),
    ) -> Result:
        """As the function `transfer`, with the very same result."""
        return finished(self.steps(source, target, settings, keys, mixes))

    def steps(
        self,
        source: Face,
        target: Face,
        settings: Settings = _DEFAULTS,
        keys: Iterable[str] | None = None,
        mixes: Iterable[Mix] = (),
    ) -> Generator[Progress, None, Result]:
        """`transfer` in short steps. To cancel it, stop iterating."""
        names = _chosen(source, keys)
        check_size(len(target.vertices), len(names), "The target")
        given, sums = _Keys(source), checked_mixes(mixes, source)
        binding = yield from self._bound(source, target, settings, given)
        made: dict[str, _Made] = self._keep("keys", binding, dict)
        for name in made.keys() - source.keys.keys():
            del made[name]

        sums, companions = _with_companions(sums, binding, source)
        images, done = self._mirror_images(binding, given), 0
        for batch in batches(list(given), names, [*sums, *images.items()]):
            yield Progress(_BINDING_SHARE + (1 - _BINDING_SHARE) * done / len(names), "Solving")
            for name in _solve(binding, given, batch, set(names), sums, companions, images, made):
                done += 1
                yield Progress(_BINDING_SHARE + (1 - _BINDING_SHARE) * done / len(names), name)

        ours = binding.target
        heads = {"Source": binding.source.head, "Target": ours.head}
        mended = tuple(f"{what}: {note}" for what, head in heads.items() for note in head.notes)
        return Result(
            keys={name: made[name].motion for name in names if made[name].loss != HIDES_A_PART},
            parts=self._keep("parts", ours, lambda: listed_parts(ours.head, ours.parts, ours.count)),
            same_topology=binding.fit.same_topology,
            fit_error=binding.fit.error,
            warnings=fit_warnings(binding.fit) + contact_warnings({name: made[name].unresolved for name in names}),
            notes=mended + empty_keys_note([name for name in names if made[name].loss == MOVES_NOTHING]),
            skipped={name: HIDES_A_PART for name in names if made[name].loss == HIDES_A_PART},
        )

    def reshaping(self, source: Face, solved: Mapping[str, Motion], mixes: Iterable[Mix] = ()) -> Reshaping:
        """The keys that were `solved` last, from this source and in these mixes, ready to be shaped by examples."""
        binding: Binding = self._kept["binding"][1]
        return Reshaping(binding, solved, source, *_with_companions(checked_mixes(mixes, source), binding, source))

    def eye_turns(self, source: Face, target: Face) -> dict[str, Motion]:
        """What the source's keys do to the target's eyeballs alone. The last transfer's source is kept."""
        theirs, ours, keys = (
            self._anatomy(checked(source, "source"), "eyes' source", None),
            self._target(target),
            _Keys(source),
        )
        made_from = theirs, ours, [(name, keys.digest(name)) for name in keys]
        return dict(self._keep("eye turns", made_from, lambda: eye_turns(theirs, ours, source.keys)))

    def proportions(self, target: Face) -> Proportions:
        return Proportions.of(self._anatomy(checked(target, "target"), "target", None).head.skin)

    def measure(
        self, source: Face, target: Face, keys: Mapping[str, Motion], settings: Settings = _DEFAULTS
    ) -> dict[str, KeyQuality]:
        """What a viewer sees under each of `keys`. The source's key of that name tells what it is meant to do."""
        return self.reviewer(source, target, settings).measure({name: keys[name] for name in _chosen(source, keys)})

    def reviewer(self, source: Face, target: Face, settings: Settings = _DEFAULTS) -> Reviewer:
        """Reviews keys of the target, however they were made."""
        source, target, given = checked(source, "source"), checked(target, "target"), _Keys(source)
        reference = Reference(self._anatomy(source, "source", given).head, given.offsets)
        return Reviewer(target, self._anatomy(target, "target", None), settings, reference)

    def _bound(self, source: Face, target: Face, settings: Settings, keys: _Keys) -> Generator[Progress, None, Binding]:
        yield Progress(0, "Reading the source")
        source, target = checked(source, "source"), checked(target, "target")
        theirs = self._anatomy(source, "source", keys)
        yield Progress(0.2 * _BINDING_SHARE, "Reading the target")
        ours = self._anatomy(target, "target", None)
        yield Progress(0.4 * _BINDING_SHARE, "Fitting the faces")
        ours, fit = self._keep("fit", (theirs, ours), lambda: _fitted(theirs, ours))
        yield Progress(0.7 * _BINDING_SHARE, "Preparing the solve")
        protect = None if target.protect is None else checksum(target.protect)
        return self._keep(
            "binding", (fit, settings, protect), lambda: Binding(source, theirs, target, ours, fit, settings)
        )

    def _target(self, face: Face) -> Anatomy:
        """In the frame of the last transfer, if that was to this face, since its parts are known in that one."""
        ours = self._anatomy(checked(face, "target"), "target", None)
        (_, before), (aligned, _) = self._kept.get("fit", ((None, None), (None, None)))
        return aligned if before is ours else ours

    def _mirror_images(self, binding: Binding, keys: _Keys) -> dict[str, str]:
        if (symmetry := binding.symmetry) is None:
            return {}
        known: dict[str, tuple[int, Floats]] = self._keep("signatures", binding, dict)
        return mirror_images(keys.each(symmetry.signature, known))

    def _anatomy(self, face: Face, what: str, keys: _Keys | None) -> Anatomy:
        marks = sorted((name, checksum(mark)) for name, mark in face.marks.items())
        content = checksum(face.vertices), checksum(face.triangles), marks, [*map(checksum, face.evidence.gist())]
        try:
            cutout = self._keep(f"{what} cutout", content, lambda: Cutout.of(face))
            parted = self._parted_twins(cutout, keys) if keys and len(cutout.twins) else np.empty(0, int)
            return self._keep(
                what,
                (cutout, checksum(parted)),
                lambda: Anatomy(Head.of(cutout, np.delete(cutout.twins, parted, axis=0)), len(face.vertices)),
            )
        except MarkError as error:
            raise MarkError(f"On the {what}: {error}", error.mark, error.vertices, what) from None

    def _parted_twins(self, cutout: Cutout, keys: _Keys) -> Ints:
        known: dict[str, tuple[int, Ints]] = self._keep("parted twins", cutout, dict)
        twins = cutout.vertices[cutout.twins]
        parted = keys.each(lambda offsets: parted_twins(offsets, twins, cutout.size), known)
        return np.unique(np.concatenate(list(parted.values())))

    def _keep(self, slot: str, made_from: object, make: Callable[[], T]) -> T:
        """What is in `slot`, made anew unless it was made from the same things."""
        if slot not in self._kept or self._kept[slot][0] != made_from:
            self._kept.pop(slot, None)
            self._kept[slot] = made_from, make()
        kept: T = self._kept[slot][1]
        return kept


def _fitted(source: Anatomy, target: Anatomy) -> tuple[Anatomy, Correspondence]:
    if not source.head.skin.eyes.keys() & target.head.skin.eyes.keys():
        raise TransferError("The faces have one eye each, marked as different sides: mark them as the same side")
    copy = aligned_copy(source, target)
    target = copy or target
    return target, correspond(source, target, Proxy.of(target.head.skin, is_copy=copy is not None))


def _with_companions(mixes: list[Mix], binding: Binding, source: Face) -> tuple[list[Mix], dict[str, str | None]]:
    companions = find_companions(binding.source.head, source.keys)
    pairs = [(name, companion) for name, companion in companions.items() if companion]
    return mixes + [dict.fromkeys(pair, weight) for pair in pairs for weight in COMPANION_WEIGHTS], companions


def _solve(
    binding: Binding,
    given: _Keys,
    batch: Sequence[str],
    wanted: set[str],
    mixes: Sequence[Mix],
    added: Mapping[str, object],
    images: Mapping[str, str],
    made: dict[str, _Made],
) -> Iterator[str]:
    """Bring the batch's wanted keys in `made` up to date, naming each that had to be made anew."""
    mixes = [mix for mix in mixes if mix.keys() <= set(batch)]
    content = [(name, given.digest(name), given.source.lid_lines.get(name), images.get(name)) for name in batch], mixes
    if all(name in made and made[name].batch == content for name in wanted.intersection(batch)):
        return
    weights = np.array([[mix.get(name, 0) for mix in mixes] for name in batch], np.float32)
    image = np.array([batch.index(images[name]) if name in images else -1 for name in batch])
    offsets, lines = [given.offsets(name) for name in batch], lid_lines(given.source, batch)
    rig = binding.solve(offsets, weights, np.isin(batch, list(added)), lines, image)
    states = {}
    for key, name in enumerate(batch):
        if name in wanted:
            state = (
                given.digest(name),
                given.digest(images.get(name, name)),
                [checksum(part) for part in rig.state(key)],
            )
            if name in made and made[name].state == state:
                made[name] = replace(made[name], batch=content, unresolved=rig.unresolved(key))
            else:
                states[key] = state
    for key, motion in binding.motions(rig, np.array(list(states))) if states else ():
        made[batch[key]] = _Made(
            content,
            states[key],
            motion,
            loss(binding.source, binding.target, rig.given[key], motion),
            rig.unresolved(key),
        )
        yield batch[key]


def _chosen(source: Face, keys: Iterable[str] | None) -> list[str]:
    if not source.keys:
        raise TransferError("The source has no keys to transfer")
    wanted = set(source.keys if keys is None else keys)
    if unknown := sorted(wanted - source.keys.keys()):
        raise TransferError(f"The source has no key named {unknown[0]!r}")
    return [name for name in source.keys if name in wanted]


class _Keys:
    """A source's keys as they are now, each read and digested at most once."""

    def __init__(self, source: Face) -> None:
        self.source, self._keys, self._count = source, source.keys, len(source.vertices)
        self.offsets, self.digest = cache(self._checked), cache(lambda name: checksum(self.offsets(name)))
        for name, offsets in self._keys.items():
            check_key_shape(name, offsets, self._count)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def _checked(self, name: str) -> Floats:
        return checked_key(name, self._keys[name])

    def each(self, read: Callable[[Floats], T], known: dict[str, tuple[int, T]]) -> dict[str, T]:
        """What `read` makes of each key's offsets. `known` keeps that for the next run, with their digests."""
        for name in known.keys() - self._keys.keys():
            del known[name]
        for name in self:
            if name not in known or known[name][0] != self.digest(name):
                known[name] = self.digest(name), read(self.offsets(name))
        return {name: known[name][1] for name in self}

"""The solver's entry points. A solve analyses both faces, fits one to the other, and solves the keys in batches."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .anatomy.anatomy import Anatomy
from .anatomy.bare_mouth import is_bare_slit
from .anatomy.inspection import listed_parts
from .anatomy.probe import Probe
from .anatomy.proportions import Proportions
from .deform.companions import COMPANION_WEIGHTS, find_companions
from .examples.reshaping import Reshaping
from .matching.alignment import aligned_copy
from .matching.correspondence import Correspondence
from .matching.fitting import correspond
from .matching.proxy import Proxy
from .matching.symmetry import mirror_images
from .memo import CheckedKeys, Memo
from .model.arrays import Floats
from .model.checksums import checksum
from .model.errors import TransferError
from .model.face import Face, lid_lines
from .model.limits import check_size
from .model.mixes import Mix, checked_mixes
from .model.names import Role
from .model.result import KeyQuality, Motion, Progress, Result
from .model.settings import Settings
from .model.stepping import finished
from .model.validation import checked
from .review.quality import Reviewer
from .review.reference import Reference
from .review.verdict import (
    LACKS_A_MOUTH,
    MOVES_NOTHING,
    NOT_CARRIED,
    contact_warnings,
    empty_keys_note,
    fit_warnings,
    lip_warnings,
    loss,
    mouth_warnings,
    role_warnings,
)
from .rig.batches import batches
from .rig.binding import Binding
from .rig.gaze import eye_turns

_DEFAULTS = Settings()
_BINDING_PROGRESS = 0.4  # Binding the faces takes this fraction of the progress bar.
_UNSEEN_CHANGE = 4e-4  # In face sizes along an axis, at a node. That keeps each vertex within about 0.001.


def transfer(
    source: Face,
    target: Face,
    settings: Settings = _DEFAULTS,
    keys: Iterable[str] | None = None,
    mixes: Iterable[Mix] = (),
) -> BoundResult:
    """Carry the source's keys, or those named in `keys`, onto the target. Contacts hold in the `mixes` too."""
    return Solver().transfer(source, target, settings, keys, mixes)


@dataclass(frozen=True, eq=False)
class _SolveInputs:
    """One solve's inputs, and the binding between its faces.

    mixes:      the caller's, and one for each key in `companions` with its jaw key.
    companions: as from `find_companions`.
    images:     each key whose mirror image is a key too, and that key.
    """

    keys: CheckedKeys
    binding: Binding
    mixes: list[Mix]
    companions: dict[str, str | None]
    images: dict[str, str]


@dataclass(frozen=True, eq=False)
class BoundResult(Result):
    """A result that keeps the binding of its two faces, for the steps that follow a solve.

    Its methods give the same answers whatever its solver has done since.
    """

    _job: _SolveInputs = field(repr=False)
    _memo: Memo = field(repr=False)

    def reshaping(self) -> Reshaping:
        """Return the solved keys, ready to be shaped by an artist's examples."""
        job = self._job
        return Reshaping(job.binding, self.keys, job.keys.source, job.mixes, job.companions)

    def moving_source_eyes(self, keys: Iterable[str]) -> set[str]:
        """Return those of the source's keys that move its own eyeballs, by more than rounding."""
        source = self._job.binding.source
        eyeballs = Probe(source.head, np.flatnonzero(source.parts.having(Role.EYEBALL)))
        return {name for name in keys if eyeballs.read(self._job.keys.offsets(name)) is not None}

    def eye_turns(self, donor: Face) -> dict[str, Motion]:
        """Return what each key of another source, the `donor`, does to the target's eyeballs alone."""
        theirs, keys = self._memo.anatomy(checked(donor, "source"), "eye donor"), CheckedKeys(donor)
        binding = self._job.binding
        inputs = theirs, binding, [(name, keys.digest(name)) for name in keys]
        turns = self._memo.get("turns", inputs, lambda: eye_turns(theirs, binding.target, donor.keys, binding.freedom))
        return dict(turns)


@dataclass(frozen=True, eq=False)
class _FinishedKey:
    """A key's motion, with what tells a later run whether it can be reused."""

    batch_inputs: object  # If these are equal, the batch need not be solved.
    digests: tuple[int, int]  # Those of the source's key and of its mirror image.
    state: Floats  # `SolvedBatch.state` when the motion was carried to the mesh.
    motion: Motion
    loss: str
    unresolved: tuple[str, ...]

    def still_holds(self, digests: tuple[int, int], state: Floats) -> bool:
        """Tell whether the key was not edited, and the edits of others have moved it too little to be seen."""
        is_same_key = digests == self.digests and state.shape == self.state.shape
        return is_same_key and bool(np.abs(state - self.state).max() < _UNSEEN_CHANGE)


class Solver:
    """A memo that makes a second run on the same faces quick.

    A new `Solver` gives the same answers, to within a thousandth of the face's size.
    """

    def __init__(self) -> None:
        self._memo = Memo()

    def transfer(
        self,
        source: Face,
        target: Face,
        settings: Settings = _DEFAULTS,
        keys: Iterable[str] | None = None,
        mixes: Iterable[Mix] = (),
    ) -> BoundResult:
        """Do what the function `transfer` does."""
        return finished(self.steps(source, target, settings, keys, mixes))

    def steps(
        self,
        source: Face,
        target: Face,
        settings: Settings = _DEFAULTS,
        keys: Iterable[str] | None = None,
        mixes: Iterable[Mix] = (),
    ) -> Generator[Progress, None, BoundResult]:
        """Run `transfer` in short steps. To cancel it, stop iterating."""
        names = _chosen(source, keys)
        check_size(len(target.vertices), len(names), "The target")
        job = yield from self._job(CheckedKeys(source), target, settings, checked_mixes(mixes, source))
        binding = job.binding
        known: dict[str, _FinishedKey] = self._memo.get("keys", binding, dict)
        for name in known.keys() - source.keys.keys():
            del known[name]

        made, done = dict(known), 0  # This is a copy, since another run may use the memo between two steps.
        for batch in batches(list(source.keys), names, [*job.mixes, *job.images.items()]):
            yield Progress(_BINDING_PROGRESS + (1 - _BINDING_PROGRESS) * done / len(names), "Solving")
            for name in _solve(job, batch, set(names), made):
                done += 1
                yield Progress(_BINDING_PROGRESS + (1 - _BINDING_PROGRESS) * done / len(names), name)
            known |= made

        ours = binding.target
        heads = {"Source": binding.source.head, "Target": ours.head}
        mended = tuple(f"{role}: {note}" for role, head in heads.items() for note in head.notes)
        broken = contact_warnings({name: made[name].unresolved for name in names})
        return BoundResult(
            keys={name: made[name].motion for name in names if made[name].loss not in NOT_CARRIED},
            parts=self._memo.get("parts", ours, lambda: listed_parts(ours.head, ours.parts, ours.count)),
            same_topology=binding.fit.same_topology,
            fit_error=binding.fit.error,
            warnings=fit_warnings(binding.fit)
            + role_warnings(ours)
            + mouth_warnings(ours)
            + lip_warnings(ours)
            + broken,
            notes=mended + empty_keys_note([name for name in names if made[name].loss == MOVES_NOTHING]),
            skipped={name: made[name].loss for name in names if made[name].loss in NOT_CARRIED},
            _job=job,
            _memo=self._memo,
        )

    def proportions(self, target: Face) -> Proportions:
        return Proportions.of(self._memo.anatomy(checked(target, "target"), "target").head.skin)

    def has_bare_mouth(self, target: Face) -> bool:
        """Tell whether the target's lips are a slit in a hollow head, with nothing behind them."""
        return is_bare_slit(self._memo.anatomy(checked(target, "target"), "target"))

    def measure(
        self, source: Face, target: Face, keys: Mapping[str, Motion], settings: Settings = _DEFAULTS
    ) -> dict[str, KeyQuality]:
        """Review each of `keys`. The source's key of the same name tells what it is meant to do."""
        return self.reviewer(source, target, settings).measure({name: keys[name] for name in _chosen(source, keys)})

    def reviewer(self, source: Face, target: Face, settings: Settings = _DEFAULTS) -> Reviewer:
        """Return a reviewer for any keys of the target. It needs no solve, and uses nothing that one has found."""
        source, target, keys = checked(source, "source"), checked(target, "target"), CheckedKeys(source)
        reference = Reference(self._memo.anatomy(source, "source", keys).head, keys.offsets)
        return Reviewer(target, self._memo.anatomy(target, "target"), settings, reference)

    def _job(
        self, keys: CheckedKeys, target: Face, settings: Settings, mixes: list[Mix]
    ) -> Generator[Progress, None, _SolveInputs]:
        yield Progress(0, "Reading the source")
        memo, source, target = self._memo, checked(keys.source, "source"), checked(target, "target")
        theirs = memo.anatomy(source, "source", keys)
        yield Progress(0.2 * _BINDING_PROGRESS, "Reading the target")
        ours = memo.anatomy(target, "target")
        yield Progress(0.4 * _BINDING_PROGRESS, "Fitting the faces")
        ours, fit = memo.get("fit", (theirs, ours), lambda: _fitted(theirs, ours))
        yield Progress(0.7 * _BINDING_PROGRESS, "Preparing the solve")
        inputs = fit, settings, None if target.protect is None else checksum(target.protect)
        binding = memo.get("binding", inputs, lambda: Binding(source, theirs, target, ours, fit, settings))

        companions = find_companions(theirs.head, keys.source.keys)
        pairs = [(name, companion) for name, companion in companions.items() if companion]
        mixes = mixes + [dict.fromkeys(pair, weight) for pair in pairs for weight in COMPANION_WEIGHTS]
        symmetry = binding.symmetry
        images = mirror_images(memo.per_key("signatures", binding, keys, symmetry.signature)) if symmetry else {}
        return _SolveInputs(keys, binding, mixes, companions, images)


def _fitted(source: Anatomy, target: Anatomy) -> tuple[Anatomy, Correspondence]:
    if not source.head.skin.eyes.keys() & target.head.skin.eyes.keys():
        raise TransferError("The faces have one eye each, marked as different sides: mark them as the same side")
    copy = aligned_copy(source, target)
    target = copy.anatomy if copy else target
    return target, correspond(source, target, Proxy.of(target.head.skin, is_copy=copy is not None), copy)


def _solve(job: _SolveInputs, batch: Sequence[str], wanted: set[str], made: dict[str, _FinishedKey]) -> Iterator[str]:
    """Bring the batch's `wanted` keys in `made` up to date, and yield the name of each whose motion is new."""
    keys, binding, images = job.keys, job.binding, job.images
    mixes = [mix for mix in job.mixes if mix.keys() <= set(batch)]
    inputs = [(name, keys.digest(name), keys.source.lid_lines.get(name), images.get(name)) for name in batch], mixes
    if all(name in made and made[name].batch_inputs == inputs for name in wanted.intersection(batch)):
        return
    weights = np.array([[mix.get(name, 0) for mix in mixes] for name in batch], np.float32)
    image = np.array([batch.index(images[name]) if name in images else -1 for name in batch])
    offsets, lines = [keys.offsets(name) for name in batch], lid_lines(keys.source, batch)
    solved = binding.solve(offsets, weights, np.isin(batch, list(job.companions)), lines, image)
    stale = {}
    for key, name in enumerate(batch):
        if name in wanted:
            own = (keys.digest(name), keys.digest(images.get(name, name))), solved.state(key)
            if name in made and made[name].still_holds(*own):
                made[name] = replace(made[name], batch_inputs=inputs, unresolved=solved.unresolved(key))
            else:
                stale[key] = own
    for key, motion in binding.motions(solved, np.array(list(stale))) if stale else ():
        lost = loss(binding.source, binding.target, offsets[key], motion)
        if lost and binding.missing_mouth and not binding.missing_mouth.without(offsets[key]).any():
            lost = LACKS_A_MOUTH
        made[batch[key]] = _FinishedKey(inputs, *stale[key], motion, lost, solved.unresolved(key))
        yield batch[key]


def _chosen(source: Face, keys: Iterable[str] | None) -> list[str]:
    if not source.keys:
        raise TransferError("The source has no keys to transfer")
    wanted = set(source.keys if keys is None else keys)
    if unknown := sorted(wanted - source.keys.keys()):
        raise TransferError(f"The source has no key named {unknown[0]!r}")
    return [name for name in source.keys if name in wanted]

"""Reshapes the new keys after the artist's: first those that the character came with, and then those fixed by hand."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...solver.examples.reshaping import Reshaping
from ...solver.model.errors import TransferError
from ...solver.model.result import Motion
from ..names.meanings import LEFT_OUT, SMILING_EYES, meaning_of, usual_mixes
from ..names.own_keys import Bind, OwnKey
from ..names.platforms import Recipe, by_plain_spelling, ingredients
from ..names.spellings import arkit_name, other_side, plain_spelling
from ..options import Options
from ..report import Report, listed
from ..stores.faces import LoadedFace
from .keys import KeyPlan
from .mixing import KeyMasks
from .recognition import Example, Recognition, completed, has_candidates, unused_keys

# Artists mix these keys into emotions and vowels in very different amounts, or not at all.
_MAY_BE_IN_ANY = ("jawOpen", "eyeBlink", "mouthSmile", "mouthFrown", "browDown", "browInnerUp", "browOuterUp")
_FIX = OwnKey(None, "fixed by hand")


class Examples:
    """The artist's keys on a target, except for those that a transfer with these options replaces."""

    def __init__(self, options: Options, plan: KeyPlan, target: LoadedFace) -> None:
        self._options, self._plan, self._target, self._chosen = options, plan, target, options.own_keys
        keys, replaced = target.artist_keys, set(plan.names if options.overwrite else ())
        _check_choices(self._chosen)
        self._keys = replace(keys, own=[[name for name in own if name not in replaced] for own in keys.own])
        staying = plan.source.face.keys.keys() - replaced - set(options.reset).intersection(plan.names)
        self._edited = {name: places for name, places in keys.edited().items() if name in staying}
        is_on = options.settings.match_own_keys
        self.fixes = [name for name in self._edited if is_on and self._chosen.get(name) != LEFT_OUT]
        self._has_own = is_on and has_candidates(self._keys, self._chosen)

    def __bool__(self) -> bool:
        return self._has_own or bool(self.fixes)

    def keys_to_solve(self) -> list[str]:
        """Return all source keys if there are examples, so that no key depends on which others are asked for."""
        plan, asked = self._plan, {*self._plan.names, *self.fixes}
        return [name for name in plan.source.face.keys if name in asked or (self and name not in plan.recipes)]

    def list_unused(self, report: Report) -> None:
        """List all of the artist's keys in the report as unused. `shape` then replaces the entries of those it uses."""
        report.own_keys = unused_keys(self._keys, self._chosen) | dict.fromkeys(self._edited, OwnKey(None, "left out"))
        if not self._options.settings.match_own_keys:
            report.own_keys = dict.fromkeys(report.own_keys, OwnKey(None, "matching is off"))
        elif absent := [name for name in self._chosen if name not in report.own_keys and name not in self._plan.names]:
            report.notes.append(f"The target has no key of its own named {listed(absent)}")

    def shape(self, rig: Reshaping, report: Report) -> dict[str, Motion]:
        """Return the requested keys, reshaped. Report what each example was taken for, and which keys it changed."""
        if self._has_own:
            own = Recognition(rig, self._target, self._keys, self._chosen)
            report.own_keys |= own.listed
            causes = _ExampleFit(rig, self._plan, ()).apply(list(own.examples.values()), estimate=True)
            if shaped := self._report_causes(causes, report):
                names = [example.name for example in own.examples.values()]
                report.notes.append(f"The character's own {listed(names)} shaped {listed(shaped)}")
        if self.fixes:
            report.own_keys |= {name: replace(_FIX, taken_for=name) for name in self.fixes}
            kept = [name for name in self._keys.own[0] if name in rig]
            fit = _ExampleFit(rig, self._plan, [*kept, *self._edited])
            causes = fit.apply([self._fix(rig, name) for name in self.fixes if name in rig], estimate=False)
            self._report_causes(causes, report)
            for fix in self.fixes:
                if followed := self._written(name for name, why in causes.items() if fix in why):
                    report.notes.append(f"Your fix of {fix} also changed {listed(followed, 12)}")
        motions = rig.motions()
        return {name: motions[name] for name in self._plan.names if name in motions}

    def _fix(self, rig: Reshaping, name: str) -> Example:
        motion = self._keys.motion(Bind(place, name) for place in self._edited[name])
        motion = Motion(motion.vertices, motion.offsets / np.float32(self._plan.strengths.get(name) or 1))
        is_masked = bool(self._plan.masks.get(name))
        mix = {name: 1.0} if is_masked or name not in self._plan.recipes else self._plan.at_strength(name)
        return Example(name, meaning_of(name), completed(rig, self._target, motion, rig[name], self._edited[name]), mix)

    def _written(self, names: Iterable[str]) -> list[str]:
        new = set(names) - {*self._keys.own[0], *self._edited}
        return [name for name in self._plan.names if name in new]

    def _report_causes(self, causes: Mapping[str, list[str]], report: Report) -> list[str]:
        written = self._written(causes)
        for name in written:
            report.shaped_by[name] = [*report.shaped_by.get(name, ()), *causes[name]]
        return written


def _check_choices(chosen: Mapping[str, str]) -> None:
    for name, meaning in chosen.items():
        if not isinstance(meaning, str) or (meaning != LEFT_OUT and meaning not in usual_mixes()):
            known = ", ".join(one for one in usual_mixes() if not arkit_name(one))
            raise TransferError(
                f'{name} cannot be taken for {meaning!r}. Choose "{LEFT_OUT}", an ARKit name, or {known}'
            )


class _ExampleFit:
    """Fits a rig to one set of examples. The `kept` keys are the artist's, and only their own example changes them."""

    def __init__(self, rig: Reshaping, plan: KeyPlan, kept: Collection[str]) -> None:
        self._rig, self._plan, self._kept = rig, plan, set(kept)
        self._copied: set[str] = set()
        self._causes: dict[str, list[str]] = {}

    def apply(self, examples: Sequence[Example], *, estimate: bool) -> dict[str, list[str]]:
        """Return each changed key with the examples that changed it. With `estimate`, the mixes are fitted too."""
        rig = self._rig
        shapes = [example for example in examples if _is_whole_keys(example.mix, example.meaning)]
        # Blinks go before winks, so that the two sides add up to the blink even if the winks have another shape.
        for example in sorted(shapes, key=lambda one: (not arkit_name(one.meaning or ""), -len(one.mix))):
            self._copy(example)
        for name in sorted(self._copied):
            self._mirror(name)
        if mixes := [example for example in examples if example.is_like_mix and example not in shapes]:
            self._fit_mixes(mixes, estimate)
        for name, jaw in rig.reseal().items():
            self._add_causes(name, self._causes[jaw])
        self._derive(examples)
        before, by_region = set(rig.changed), [example.name for example in examples]
        adjusted = rig.settle()
        causes = {name: why for name, why in self._causes.items() if name in before}
        return dict.fromkeys(adjusted, by_region) | causes

    def _add_causes(self, name: str, examples: Iterable[str]) -> None:
        self._causes[name] = list(dict.fromkeys([*self._causes.get(name, ()), *examples]))

    def _copy(self, example: Example) -> None:
        names = list(example.mix)
        parts = self._rig.halves(example.offsets, *names) if len(names) == 2 else {names[0]: example.offsets}
        for name, offsets in parts.items():
            if name not in self._copied and (name == example.name or name not in self._kept):
                self._rig.put(name, offsets, pinned=True)
                self._copied.add(name)
                self._add_causes(name, [example.name])

    def _mirror(self, name: str) -> None:
        rig = self._rig
        twin = other_side(name, [one for one in rig.names if one not in self._plan.recipes])
        if twin and twin not in self._copied | self._kept and name in rig.changed and rig[twin].any():
            rig.put(twin, rig[twin] + rig.mirrored(rig.change(name)), pinned=True)
            self._add_causes(twin, self._causes[name])

    def _fit_mixes(self, examples: Sequence[Example], estimate: bool) -> None:
        rig, by_spelling = self._rig, by_plain_spelling(list(self._rig.names))
        if estimate:
            extras = {key: 0.0 for name in _MAY_BE_IN_ANY for key in ingredients(name, by_spelling)}
            # The artist's examples are at full strength, whatever the source's keys were scaled to.
            scales = self._plan.regional
            mixes = [extras | {k: w / max(scales.get(k, 1), 0.01) for k, w in one.mix.items()} for one in examples]
            shapes = [example.offsets for example in examples]
        else:  # A platform key differs from its mix by the contacts that were solved for it.
            mixes = [dict(example.mix) for example in examples]
            shapes = [rig.mixed(one.mix) + one.offsets - rig[one.name] - rig.mixed_change(one.mix) for one in examples]
        # Eyes that are shut in a smile are no example of a blink.
        held = rig.pinned.union(ingredients("eyeBlink", by_spelling))
        for example, weights in zip(examples, rig.learn(shapes, mixes, held, estimate=estimate), strict=True):
            for name in (weights.keys() & example.mix.keys()) - held:
                self._add_causes(name, [example.name])

    def _derive(self, examples: Sequence[Example]) -> None:
        """Give each platform key the example that has its meaning, or else the changes of the keys that it mixes."""
        rig, plan = self._rig, self._plan
        same = {example.meaning: example for example in examples if example.meaning}
        named = {example.name: example for example in examples}
        recipes = {}
        for name in (name for name in plan.recipes if name in rig):
            if example := named.get(name) or same.get(meaning_of(name) or ""):
                # The example replaces the source's mix, which had the keys' strengths in it, so they are put back.
                weaker = {k: w - plan.recipes[name][k] for k, w in plan.at_strength(name).items()}
                is_fix = example.name in self._kept
                rig.put(name, example.offsets + (0 if is_fix else rig.mixed(weaker)), pinned=True)
                self._add_causes(name, [example.name])
            elif changed := {key: weight for key, weight in plan.at_strength(name).items() if key in rig.changed}:
                recipes[name] = changed
        key_masks = KeyMasks(rig.points, [name for name in rig.names if name not in plan.recipes], rig.__getitem__)
        for name, recipe in recipes.items():
            mix, masks = plan.at_strength(name), plan.masks[name]
            is_artists = rig.pinned.issuperset(mix)
            if is_artists and not masks and name not in rig.pinned and _is_whole_keys(mix, meaning_of(name)):
                rig.put(name, rig.mixed(mix), pinned=True)
            else:
                change = key_masks.apply(rig.mixed_change(recipe), masks)
                rig.put(name, rig[name] + change, pinned=is_artists or name in rig.pinned)
            self._add_causes(name, (cause for key in recipe for cause in self._causes.get(key, ())))


def _is_whole_keys(mix: Recipe, meaning: str | None) -> bool:
    """Tell whether the mix is one key or a left and right pair at full weight, which an example can simply replace."""
    sides = sorted(plain_spelling(name).endswith("left") for name in mix if other_side(name))
    is_whole = len(mix) == 1 or (len(mix) == 2 and sides == [False, True])
    return is_whole and all(weight == 1 for weight in mix.values()) and meaning not in SMILING_EYES

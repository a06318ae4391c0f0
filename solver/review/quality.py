"""Reviews a finished rig as a viewer would: key by key, and then in mixes."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.head import Cutout, Head
from ..geometry.vectors import mask_of
from ..model.arrays import Floats
from ..model.evidence import SHUTS_EYES
from ..model.face import Face
from ..model.result import KeyQuality, Motion, Progress
from ..model.settings import Settings
from ..model.stepping import finished
from ..model.validation import checked
from .body import BodyCheck
from .cards import CardCheck
from .creases import Creases
from .eyes import EyeCheck, stray_eyeballs
from .faults import Fault
from .liner import LinerCheck
from .mixes import BLINKS, MIXES, SHOWN_WITH, Mix
from .mouth import MouthCheck
from .poses import Metric, Pose
from .reference import Intent, Reference
from .rig import Rig
from .stage import Stage
from .tongue import inspect_tongue

MIX_PREFIX = "Mix: "
_MOST_FOLDS = 100.0  # In % of the mouth's width.
_LIKE_OWN = 0.1  # A blink is the artist's own if its lids differ from that by less than this fraction.
_NEARLY_SHUT = 0.3  # An eye is nearly shut if less than this fraction of it is uncovered.


class Reviewer:
    """Looks at one face. It knows where the lids and lips are, and nothing of how the keys were made."""

    def __init__(self, face: Face, anatomy: Anatomy, settings: Settings, reference: Reference | None = None) -> None:
        self._face, self._anatomy, self._settings, self._reference = face, anatomy, settings, reference

    @cached_property
    def stage(self) -> Stage:
        return Stage(self._face, self._anatomy)

    def full_stage(self) -> Stage:
        """Return a stage with all of the head's triangles, for pictures that a person looks at."""
        return Stage(self._face, self._anatomy, in_full=True)

    def _prepare(self) -> Iterator[Progress]:
        """Set up the checks in several steps, since each takes a while on a dense head."""
        stage, progress = self.stage, Progress(0, "Looking at the face")
        yield progress
        self._eyes = [EyeCheck(stage, side) for side in stage.head.skin.eyes]
        self._stray_eyeballs = np.empty(0, int) if any(eye.is_separate for eye in self._eyes) else stray_eyeballs(stage)
        yield progress
        self._mouth = MouthCheck(stage)
        hidden = np.logical_or.reduce([self._mouth.contents, *(eye.triangles for eye in self._eyes)])
        yield progress
        self._cards, self._liners = CardCheck(stage, hidden), [LinerCheck(stage, e.side, hidden) for e in self._eyes]
        yield progress
        self._body, self._creases = BodyCheck(stage, self._anatomy.head, hidden), Creases(self._anatomy.head)

    @classmethod
    def of(cls, face: Face) -> Reviewer:
        """Return a reviewer for a marked face that has no source. It raises `MarkError` if the marks are wrong."""
        face = checked(face, "face")
        cutout = Cutout.of(face)
        return cls(face, Anatomy(Head.of(cutout, cutout.twins), len(face.vertices)), Settings())

    def measure(self, keys: Mapping[str, Motion]) -> dict[str, KeyQuality]:
        """Review each key on its own. Only ARKit's own spelling of a name is recognised."""
        return finished(self.steps(keys.__getitem__, list(keys), {name: name for name in keys}, ()))[0]

    def steps(
        self,
        read: Callable[[str], Motion],
        names: Sequence[str],
        arkit: Mapping[str, str],
        mixes: Sequence[Mix] = MIXES,
    ) -> Generator[Progress, None, tuple[dict[str, KeyQuality], dict[str, dict[str, float]]]]:
        """Review the named keys and the `mixes`. `arkit` maps ARKit's names to the rig's own.

        It returns the quality of each key and of the worst mix for each new fault, and all mixes' weights, worst first.
        """
        rig, total = Rig(self.stage.head, read, arkit), len(names) + len(mixes)
        # Folds are looked for on the head in full, since a reduced one hides small folds and has slivers.
        whole = rig if self.stage.head is self._anatomy.head else Rig(self._anatomy.head, rig.key, arkit)
        yield from self._prepare()
        quality: dict[str, KeyQuality] = {}
        for done, name in enumerate(sorted(names, key=lambda name: rig.meanings.get(name) in SHOWN_WITH)):
            yield Progress(done / total, "Checking the keys")
            quality[name] = self._key(rig, whole, name)
        quality = {name: quality[name] for name in names}
        overlaps = {eye.side: eye.overlap(rig.motion(rig.own({BLINKS[eye.side]: 1}))) for eye in self._eyes if mixes}
        worst: dict[Fault, tuple[Mix, float]] = {}
        faulty: dict[Mix, tuple[Pose, list[Metric]]] = {}
        severity: dict[Mix, float] = {}
        for done, mix in enumerate(mixes, len(names)):
            yield Progress(done / total, "Checking mixes")
            if pose := rig.pose(mix):
                findings = list(self._inspect(pose, overlaps))
                findings += (found for liner in self._liners for found in liner.inspect(pose))
                severity[mix] = max((found.severity for found in findings), default=0)
                faulty[mix] = pose, rig.unexplained(findings, rig.own(mix.weights))
                for found in faulty[mix][1]:
                    if found.fault not in worst or found.severity > worst[found.fault][1]:
                        worst[found.fault] = mix, found.severity
                faulty = {mix: faulty[mix] for mix, _ in worst.values()}
        for mix, (pose, findings) in faulty.items():
            findings = [self._on_face(found) for found in findings]
            quality[MIX_PREFIX + mix.name] = self._quality(pose, findings, rig.own(mix.weights))
        ranked = sorted(severity, key=lambda mix: (MIX_PREFIX + mix.name not in quality, -severity[mix]))
        return quality, {MIX_PREFIX + mix.name: rig.own(mix.weights) for mix in ranked}

    def _key(self, rig: Rig, whole: Rig, name: str) -> KeyQuality:
        meaning = rig.meanings.get(name, "")
        intent = self._reference.intent(name) if self._reference else None
        shuts = {side for side, blink in BLINKS.items() if blink == meaning} or (intent.shuts if intent else ())
        weights = {name: 1.0} | rig.own(SHOWN_WITH.get(meaning, {}))
        alone = rig.motion({name: 1})
        pose = Pose(rig.motion(weights) if len(weights) > 1 else alone, tuple(shuts), opens_jaw=meaning == "jawOpen")
        lacks_its_jaw = len(weights) == 1 and (meaning in SHOWN_WITH or bool(intent and intent.crosses_lips))
        findings = [] if lacks_its_jaw else list(self._inspect(pose, {}))
        if meaning == "tongueOut":
            findings += inspect_tongue(self.stage, self._mouth.contents, alone)
        all_folds, creased, showing = self._creases.folded(whole.motion({} if lacks_its_jaw else weights))
        creased = self.stage.point_of[self._anatomy.head.originals[creased]]
        folds = all_folds
        if folds and self._reference and intent and len(weights) == 1:
            folds = max(folds - self._reference.creases.folded(intent.motion)[0], 0)
        if folds > _MOST_FOLDS:  # A fold that is hidden, such as on the throat behind the chin, does not count.
            seen = self.stage.seen_from_front(pose.motion)[creased]
            figure = folds / all_folds * float(seen.mean(axis=0) @ showing)
            findings.append(Metric(Fault.FOLDS, figure, _MOST_FOLDS, creased[seen]))
        if len(weights) > 1:
            findings = rig.unexplained(findings, weights)
        findings = [self._on_face(found) for found in findings]
        findings += self._body.inspect(rig.key(name), bool(intent and intent.reaches_far))
        if is_own_blink := self._is_own_blink(pose):
            findings += (found for liner in self._liners for found in liner.inspect(pose))
        rig.faults[name] = {found.fault for found in findings if found.severity > 1}
        if is_own_blink:  # The artist's own blink is not faulted, but its faults still excuse the same ones in a mix.
            findings = [replace(found, limit=np.inf) for found in findings]
        return replace(self._quality(pose, findings, weights), folds=folds, lip_error=self._lip_error(intent, alone))

    def _is_own_blink(self, pose: Pose) -> bool:
        """Tell whether a transferred key shuts its lids as the artist's own blink does."""
        head, own = self.stage.head, self.stage.evidence.own_keys.get(SHUTS_EYES)
        rims = [self.stage.rim(eye) for side, eye in head.skin.eyes.items() if side in pose.shuts]
        if own is None or not self._reference or not rims:
            return False
        theirs = own[head.originals[rim := np.concatenate(rims)]] @ head.frame.inward
        return bool(np.linalg.norm(pose.motion[rim] - theirs) < _LIKE_OWN * np.linalg.norm(theirs))

    def _inspect(self, pose: Pose, plain_overlaps: Mapping[str, float]) -> Iterator[Metric]:
        for eye in self._eyes:
            for found in eye.inspect(pose, plain_overlaps.get(eye.side), self._settings.lid_gap):
                others = (other for other in self._eyes if other.side not in pose.shuts)
                others_shut = (other.left_open(pose.motion) < _NEARLY_SHUT for other in others)
                swapped = found.fault is Fault.EYE_OPEN and any(others_shut)
                yield replace(found, fault=Fault.OTHER_EYE) if swapped else found
        if pose.shuts and len(self._stray_eyeballs):
            yield Metric(Fault.EYE_ELSEWHERE, 100, 1, self._stray_eyeballs)
        yield from self._mouth.inspect(pose)
        yield from self._cards.inspect(pose)

    def _on_face(self, found: Metric) -> Metric:
        """If the finding is a fault, convert its points from the welded head's to the face's vertices."""
        head = self.stage.head
        if found.severity <= 1:
            return found
        return replace(found, points=head.vertices[mask_of(found.points, len(head.points))[head.welded]])

    def _lip_error(self, intent: Intent | None, motion: Floats) -> float:
        if not self._reference or not intent:
            return 0.0
        mouth = self.stage.head.skin.mouth
        return self._reference.lip_error(intent, mouth, mouth.gap_rows @ motion[self.stage.rim(mouth)])

    def _quality(self, pose: Pose, findings: Sequence[Metric], weights: dict[str, float]) -> KeyQuality:
        faults = [found for fault in Fault for found in findings if found.fault is fault and found.severity > 1]
        of_open_eyes = Fault.EYE_OPEN, Fault.EYE_SHOWS, Fault.OTHER_EYE
        showing = (found.figure for found in findings if found.fault in of_open_eyes)
        return KeyQuality(
            lid_gap=max((eye.lid_gap(pose.motion) for eye in self._eyes if eye.side in pose.shuts), default=None),
            eye_showing=max(showing, default=None),
            lip_error=0.0,
            folds=0.0,
            problems=tuple(dict.fromkeys(found.fault.text for found in faults)),
            trouble=np.unique(np.concatenate([np.empty(0, int), *(found.points for found in faults)])),
            weights=weights,
        )

"""What a transfer did. Objects are given by name, so a report outlives undo and the file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..solver.model.arrays import Ints
from ..solver.model.errors import MarkError
from ..solver.model.names import GROUP_PREFIX, Role
from ..solver.model.result import Part
from .names.own_keys import OwnKey
from .options import Options
from .stores.faces import Detected, LoadedFace


class SceneMarkError(MarkError):
    """A wrong or missing mark, traced to one object. `vertices` are that object's own.

    `object_name` is empty for a face that is not in the scene. `found_on` has, by object name, the marks that were
    detected although this one was not, and `found` those of this object. `may_be_sealed` is set if no openings were
    found, so that Open Face may help.
    """

    def __init__(self, message: str, mark: str, vertices: Sequence[int], face: str, object_name: str) -> None:
        super().__init__(message, mark, vertices, face)
        self.object_name = object_name
        self.group = GROUP_PREFIX + mark
        self.found_on: dict[str, dict[str, list[int]]] = {}
        self.may_be_sealed = False


@dataclass(frozen=True)
class KeptKey:
    """A key of the artist's that the transfer left as it was."""

    object_name: str
    key: str
    reason: str

    def to_dict(self) -> dict[str, str]:
        return {"object": self.object_name, "key": self.key, "reason": self.reason}


@dataclass(frozen=True, eq=False)
class ObjectPart:
    """The vertices of one object that were taken for one role."""

    object_name: str
    role: Role
    vertices: Ints


def parts_by_object(loaded: LoadedFace, parts: Sequence[Part]) -> list[ObjectPart]:
    return [
        ObjectPart(name, part.role, vertices)
        for part in parts
        for name, vertices in loaded.by_object(part.vertices).items()
    ]


@dataclass(frozen=True, eq=False)
class Quality:
    """The figures of `solver.KeyQuality`, with the trouble spots as vertices by object name."""

    lid_gap: float | None
    eye_showing: float | None
    lip_error: float
    folds: float
    problems: tuple[str, ...]
    trouble: dict[str, Ints]
    weights: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in ("lid_gap", "eye_showing", "lip_error", "folds")}
        rounded = {name: None if value is None else round(float(value), 3) for name, value in figures.items()}
        return {**rounded, "problems": list(self.problems), "weights": self.weights}


def listed(names: Sequence[str], most: int = 6) -> str:
    """Join names for a message, and cut a long list short."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def quoted(names: Iterable[str]) -> str:
    """Join names for a message, each in quotes."""
    return listed([f'"{name}"' for name in names])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@dataclass(eq=False)
class Report:
    """The outcome of a transfer.

    job:       the request, kept to measure or repeat it. Only this field holds objects, so it goes stale with them.
    source_parts, target_parts: the objects besides the heads that took part.
    keys:      the keys that the head now has from this transfer, whether or not they had to change.
    created:   those of them that are new. `refreshed`: those that were changed in place.
    kept:      the artist's keys that were left alone, on the head or a part.
    skipped:   each key that cannot be transferred, with the reason.
    detected:  the marks that were missing and have been found, under "source" or "target".
    parts:     what the target's parts were taken for.
    fit_error: RMS distance between the fitted faces, in % of the face's height.
    style:     that of the built-in face, if it was the source.
    own_keys:  what each key of the artist's was taken for.
    shaped_by: each key that the artist's keys changed, with their names.
    warnings:  what may have gone wrong. `notes`: what was mended or decided on the way.
    """

    job: Options
    source: str
    target: str
    source_parts: list[str]
    target_parts: list[str]
    same_topology: bool
    fit_error: float
    keys: list[str] = field(default_factory=list)
    created: list[str] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    kept: list[KeptKey] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    detected: dict[str, list[str]] = field(default_factory=dict)
    parts: list[ObjectPart] = field(default_factory=list)
    style: str | None = None
    own_keys: dict[str, OwnKey] = field(default_factory=dict)
    shaped_by: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_detection(self, role: str, detected: Detected) -> None:
        """Say which marks were detected on the source or the target, if any."""
        self.warnings += detected.warnings
        if detected.marks:
            self.detected[role] = list(detected.marks)
            features = dict.fromkeys("lips" if mark.startswith("lip_") else "lids" for mark in detected.marks)
            self.notes.append(f"Detected the {' and '.join(features)} on {quoted(detected.owners)}")

    def on_head(self) -> list[str]:
        """Return the keys that were asked for and that the head has, whether it got them or kept its own."""
        return [*self.keys, *(kept.key for kept in self.kept if kept.object_name == self.target)]

    def summary(self) -> str:
        """Return one line for a status bar or a log."""
        text = f'Transferred {counted(len(self.keys), "key")} to "{self.target}"'
        if self.target_parts:
            text += f" and {counted(len(self.target_parts), 'part')}"
        if self.kept:
            text += f"; kept your {listed(list(dict.fromkeys(kept.key for kept in self.kept)))}"
        if self.skipped:
            text += f"; could not transfer {listed(list(self.skipped))}"
        if self.detected:
            text += f"; detected marks on the {' and the '.join(self.detected)}"
        return text + (f"; {counted(len(self.warnings), 'warning')}" if self.warnings else "")

    def to_dict(self) -> dict[str, Any]:
        """Return plain data for JSON."""
        return {name: value for name, value in vars(self).items() if name != "job"} | {
            "fit_error": round(float(self.fit_error), 3),
            "own_keys": {name: vars(own) for name, own in self.own_keys.items()},
            "kept": [kept.to_dict() for kept in self.kept],
            "parts": [
                {"object": part.object_name, "role": part.role.value, "vertices": len(part.vertices)}
                for part in self.parts
            ],
        }

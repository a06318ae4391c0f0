"""The quality of the keys in the open scene."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..pipeline import measuring
from ..pipeline.report import Quality
from ..solver.model.limits import MAX_KEYS
from . import checks
from .faces import key_names, read_face, read_motion
from .inputs import face_objects, read_source
from .job import Job


def measure_steps(job: Job, keys: Sequence[str] | None = None, at_once: int = 8) -> Iterator[tuple[str, Quality]]:
    """The quality of the job's keys, or of `keys`, one by one and as they are on the target now."""
    sources, targets = face_objects(job)
    source, target = read_source(job, sources), read_face(targets[0], targets[1:])
    options = job if keys is None else replace(job, keys=keys)
    with checks.objects_still_there():
        present = set(key_names(targets))
        yield from measuring.measure_steps(options, source, target, present, partial(read_motion, target), at_once)


def measure_keys(job: Job, keys: Sequence[str] | None = None) -> dict[str, Quality]:
    """All of `measure_steps` at once."""
    return dict(measure_steps(job, keys, at_once=MAX_KEYS))

"""The review of keys in the open scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..pipeline import measuring
from ..pipeline.report import Quality
from ..solver.model.stepping import finished
from ..solver.review.mixes import MIXES, Mix
from . import checks
from .faces import key_names, read_face, read_motion
from .inputs import face_objects, read_faces
from .job import Job


def measure_steps(job: Job, keys: Sequence[str] | None = None, mixes: Sequence[Mix] = MIXES) -> measuring.Steps:
    """Reviews the job's keys, or `keys`, as they are on the target now."""
    sources, targets = face_objects(job)
    source, target = read_faces(job, sources, targets)
    options = job if keys is None else replace(job, keys=keys)
    with checks.objects_still_there():
        read = partial(read_motion, target)
        return (yield from measuring.measure_steps(options, source, target, key_names(targets), read, mixes))


def measure_keys(job: Job, keys: Sequence[str] | None = None, mixes: Sequence[Mix] = MIXES) -> dict[str, Quality]:
    """All of `measure_steps` at once. Named `keys` are measured without mixes."""
    return finished(measure_steps(job, keys, mixes if keys is None else ())).quality


def check_rig(job: Job, mixes: Sequence[Mix] = MIXES) -> measuring.Review:
    """Reviews the ARKit keys of the job's target, whoever made them."""
    targets = face_objects(job)[1]
    target = read_face(targets[0], targets[1:])
    return finished(measuring.check_steps(target, key_names(targets), partial(read_motion, target), mixes))

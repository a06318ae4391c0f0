"""The whole pipeline on plain arrays, for tests that need no file and no Blender."""

from dataclasses import replace

import numpy as np

from expression_transfer.pipeline import measuring, transfer
from expression_transfer.pipeline.built_in import built_in_face
from expression_transfer.pipeline.faces import LoadedFace, Piece
from expression_transfer.pipeline.options import Options
from expression_transfer.pipeline.own_keys import ArtistKeys
from expression_transfer.pipeline.settings import Settings
from expression_transfer.solver import Motion
from expression_transfer.solver.model.stepping import finished


def loaded(head, own=None):
    """A test head as one object, with the keys `own`."""
    own, face = own or {}, replace(head.face(), keys={})
    artist_keys = ArtistKeys([list(own)], read=lambda _, name: Motion.of(own[name]))
    return LoadedFace(
        "Head", face, (Piece("Head", 0, len(face.vertices)),), own_keys=list(own), artist_keys=artist_keys
    )


def rigged(head, own=None, source=None, settings=None, **options):
    """Each key's offsets, and the report."""
    options = Options(settings=Settings(**settings or {}), **options)
    solved = finished(transfer.steps(options, source or built_in_face(), loaded(head, own)))
    count = len(head.vertices)
    return {name: key.strength * key.motion.dense(count) for name, key in solved.keys.items()}, solved.report


def problems(head, keys):
    """What the review finds in these keys and their mixes, knowing nothing of how they were made."""
    review = finished(measuring.check_steps(loaded(head), list(keys), lambda name: Motion.of(keys[name])))
    return {name: review.quality[name].problems for name in review.needs_a_look}


def mix(keys, recipe):
    return sum(weight * keys[name] for name, weight in recipe.items())


def middle(head, mark, offsets=0):
    """The height of the middle of a lid or a lip."""
    points = (head.vertices + offsets)[head.marks[mark]]
    return float(np.interp(points[[0, -1], 0].mean(), points[:, 0], points[:, 2]))


def parting(head, offsets):
    """What a pose adds to the gap between the lips."""
    upper, lower = (middle(head, lip, offsets) - middle(head, lip) for lip in ("lip_upper", "lip_lower"))
    return upper - lower

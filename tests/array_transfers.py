"""The whole pipeline on plain arrays, for tests that need no file and no Blender."""

from dataclasses import replace

import numpy as np

from expression_transfer.pipeline import transfer
from expression_transfer.pipeline.built_in import built_in_face
from expression_transfer.pipeline.options import Options
from expression_transfer.pipeline.review import measuring
from expression_transfer.pipeline.settings import TransferSettings
from expression_transfer.pipeline.stores.reading import read_face
from expression_transfer.pipeline.stores.store import Appearance, KeyState, Store, StoredMesh, full_weight
from expression_transfer.solver import Solver
from expression_transfer.solver.model.evidence import Material
from expression_transfer.solver.model.names import PROTECT
from expression_transfer.solver.model.stepping import finished

SOLVER = Solver()


class ArrayMesh(StoredMesh):
    """A test head as one mesh that is only read, with the keys `own` at their `values`."""

    store, name, matrix, lineage, skeleton = Store(), "Head", np.eye(4), ("Head",), None
    rest = triangles = appearance = bones = None
    edges = material_slots = corner_colours = add_marks = replace_marks = write_key = write_record = None

    def __init__(self, head, own=None, values=None):
        self.face, self._own, self._values = head.face(), own or {}, values or {}
        self.rest, self.triangles = self.face.vertices.astype(np.float32), self.face.triangles
        self.vertex_count, self.triangle_count = len(self.rest), len(self.triangles)
        evidence = self.face.evidence
        self.bones, self.appearance = evidence.bones, Appearance(evidence.materials, evidence.material_of, evidence.uvs)
        if evidence.material_of is None:
            self.appearance = Appearance([Material("")], np.zeros(self.triangle_count, int), None)

    def marks(self):
        held = np.zeros(0) if self.face.protect is None else self.face.protect
        return full_weight({**self.face.marks, PROTECT: np.flatnonzero(held)})

    def key_names(self):
        return list(self._own)

    def key_state(self, name):
        return KeyState(self._values.get(name, 0)) if name in self._own else None

    def key_offsets(self, name):
        return self._own[name].astype(np.float32)

    def read_record(self):
        return None


def rigged(head, own=None, source=None, settings=None, values=None, **options):
    """Each key's offsets, and the report."""
    options = Options(settings=TransferSettings(**settings or {}), **options)
    source = source or built_in_face()
    target = transfer.read_target(options, source, [ArrayMesh(head, own, values)])
    setup = transfer.set_up(options, source, target, SOLVER)
    solved, count = finished(transfer.solve_steps(setup, SOLVER)), len(head.vertices)
    return {name: key.strength * key.motion.dense(count) for name, key in solved.keys.items()}, solved.report


def problems(head, keys):
    """What the review finds in these keys and their mixes, knowing nothing of how they were made."""
    face = replace(read_face([ArrayMesh(head, keys)]), face=replace(head.face(), keys={}))
    review = finished(measuring.check_steps(face))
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

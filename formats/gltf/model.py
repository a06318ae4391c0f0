"""A glTF or VRM file as the pipeline's adapter: it gives faces, and takes their keys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...pipeline.faces import LoadedFace, Marks, Piece, gather_marks
from ...pipeline.mark_names import is_head_mark
from ...pipeline.placement import Placed, parts_of_heads
from ...pipeline.report import KeptKey, counted
from ...pipeline.topology import Topology
from ...pipeline.transfer import Solved
from ...solver.model.arrays import Floats, Ints
from ...solver.model.face import Face
from ...solver.model.limits import check_size
from ...solver.model.result import Motion
from .document import Document
from .evidence import read_evidence
from .instances import Instance, read_instances
from .materials import Materials
from .morphs import add_morphs
from .structure import field
from .vrm import bind_clips


@dataclass(frozen=True, eq=False)
class MeshPiece(Piece):
    instance: Instance


class InstanceTopology(Topology):
    def __init__(self, instance: Instance) -> None:
        self.instance, self.name = instance, instance.name
        self.vertex_count, self.triangle_count = len(instance.stored), len(instance.triangles)

    def positions(self) -> Floats:
        return self.instance.stored

    def edges(self) -> Ints:
        ends = np.sort(self.instance.triangles[:, (0, 1, 1, 2, 2, 0)].reshape(-1, 2), axis=1)
        return np.stack(np.divmod(np.unique(ends @ np.array([self.vertex_count, 1])), self.vertex_count), axis=1)

    def corner_vertices(self) -> Ints:
        slots: dict[int | None, int] = {}
        slot_of = [slots.setdefault(field(one.entry, "material"), len(slots)) for one in self.instance.primitives]
        order = np.argsort(np.array(slot_of)[self.instance.primitive_of], kind="stable")
        return np.asarray(self.instance.triangles[order].ravel())


class Model:
    """An opened file. glTF has no place for `marks`, so they last only as long as this does."""

    def __init__(self, path: Path) -> None:
        self.document = Document(path)
        self.instances = read_instances(self.document)
        self.marks: dict[Instance, Marks] = {}
        self._materials = Materials(self.document)
        self._written: dict[Instance, dict[str, Motion]] = {}

    def is_marked_head(self, instance: Instance) -> bool:
        return any(is_head_mark(mark) and len(group[0]) for mark, group in self.marks.get(instance, {}).items())

    def assign_parts(self, heads: Sequence[Instance], candidates: Sequence[Instance]) -> list[list[Instance]]:
        def placed(instance: Instance) -> Placed[Instance]:
            # A skin is to a mesh what its armature, as its parent, is to an object.
            lineage = [*instance.nodes.lineage(instance.node), *instance.joints[:1, :1].ravel().tolist()]
            is_rival = instance not in heads and self.is_marked_head(instance)
            keys = set(instance.key_names)
            return Placed(instance, instance.positions, np.eye(4), lineage, lambda: keys, is_marked_head=is_rival)

        others = [one for one in candidates if one not in heads and one.inverse.any()]
        return parts_of_heads(
            list(map(placed, heads)), [placed(one) for one in sorted(others, key=lambda one: one.name)]
        )

    def read_face(self, head: Instance, parts: Sequence[Instance], *, keys: bool = False) -> LoadedFace[MeshPiece]:
        """The face as a viewer shows it. `keys` reads its morphs too."""
        instances = [head, *sorted(set(parts) - {head}, key=lambda one: one.name)]
        bounds = np.cumsum([0, *(len(instance.stored) for instance in instances)]).tolist()
        pieces = tuple(MeshPiece(one.name, bounds[at], bounds[at + 1], one) for at, one in enumerate(instances))
        names = list(dict.fromkeys(name for instance in instances for name in instance.key_names)) if keys else []
        check_size(bounds[-1], len(names), f'"{head.name}"')
        origin = head.positions.mean(axis=0)  # far from the world's, 32 bits would lose the detail
        marks, protect = gather_marks(pieces, [self.marks.get(instance, {}) for instance in instances])
        face = Face(
            np.concatenate([instance.positions - origin for instance in instances]).astype(np.float32),
            np.concatenate([piece.instance.outward_triangles + np.int32(piece.start) for piece in pieces]),
            marks,
            {name: self.read_motion(pieces, name).dense(bounds[-1]) for name in names},
            protect,
            read_evidence(instances, origin, self._materials),
        )
        return LoadedFace(head.name, face, pieces, own_keys=head.key_names)

    def read_motion(self, pieces: Sequence[MeshPiece], name: str) -> Motion:
        """One key as it is on the face now."""
        vertices, offsets = [np.empty(0, np.intp)], [np.empty((0, 3), np.float32)]
        for piece in pieces:
            instance, motion = piece.instance, self._written.get(piece.instance, {}).get(name)
            if motion is None and name in instance.key_names:
                motion = Motion.of(instance.offsets(instance.key_names.index(name)))
            if motion is not None:
                vertices.append(motion.vertices + piece.start)
                offsets.append(motion.offsets)
        return Motion(np.concatenate(vertices), np.concatenate(offsets))

    def write_keys(self, solved: Solved[MeshPiece], overwrite: bool) -> None:
        """Add the keys and a VRM's clips to the document, and say in the report what was done."""
        report, keys = solved.report, solved.keys
        head = solved.target.loaded.pieces[0]
        for piece in solved.target.loaded.pieces:
            own = piece.instance.key_names
            kept = [] if overwrite else [name for name in keys if name in own]
            report.kept += [KeptKey(piece.name, name, "not made by a transfer") for name in kept]
            self._written[piece.instance] = {
                name: key.motion_of(piece)
                for name, key in keys.items()
                if name not in kept and (piece is head or name in own or key.moves(piece))
            }
            if piece is head:  # a key that the head keeps was made to go with the parts as they are
                keys = {name: key for name, key in keys.items() if name not in kept}
        report.keys = list(keys)
        report.refreshed = [name for name in keys if name in head.instance.key_names]
        report.created = [name for name in keys if name not in report.refreshed]
        add_morphs(self.document, self._written)
        if bound := bind_clips(list(self._written)):
            report.notes.append(f"Bound {counted(len(bound), 'VRM clip')}")

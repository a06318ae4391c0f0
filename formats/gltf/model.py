"""A glTF or VRM file as the pipeline's adapter: it gives faces, and takes their keys."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...pipeline.clips import WeightsClip
from ...pipeline.faces import LoadedFace, Marks, Piece, gather_marks
from ...pipeline.mark_names import is_head_mark
from ...pipeline.outlines import SavedOutlines
from ...pipeline.own_keys import ArtistKeys, with_key_evidence
from ...pipeline.placement import Placed, parts_of_heads
from ...pipeline.report import KeptKey
from ...pipeline.standing import can_stand
from ...pipeline.topology import Topology
from ...pipeline.transfer import Solved
from ...solver.model.arrays import Floats, Ints
from ...solver.model.errors import TransferError
from ...solver.model.face import Face
from ...solver.model.limits import check_size
from ...solver.model.names import PROTECT
from ...solver.model.result import Motion
from ..atomic import Approval
from .animations import read_clips
from .document import Document
from .evidence import read_evidence
from .instances import Instance, read_instances
from .materials import Materials
from .patching import save_with_keys
from .structure import field
from .vrm import read_vrm_clips

_FAR = 20  # times the head's size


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


def _origin(head: Instance) -> Floats:
    """The world's, which keeps a symmetric face exactly so, unless 32 bits would lose the detail that far from it."""
    middle = head.positions.mean(axis=0)
    return np.asarray(middle * (np.abs(middle) > _FAR * np.ptp(head.positions, axis=0).max()))


def _standing(instance: Instance, expressions: Collection[str]) -> dict[str, float]:
    """The morphs whose weights are up and stay so, such as those of a character generator."""
    values = zip(instance.key_names, instance.key_values, strict=True)
    raised = {name: value for name, value in values if value and can_stand(name) and name not in expressions}
    for clip in read_clips([instance]) if raised else ():
        raised = {name: value for name, value in raised.items() if np.allclose(clip.values[name], float(value))}
    return raised


def _shaped(instance: Instance, values: Mapping[str, float]) -> Floats:
    moves = (
        float(value) * instance.offsets(instance.key_names.index(name)).astype(float) for name, value in values.items()
    )
    positions = sum(moves, instance.positions)
    instance.check_reach(positions)
    return positions


def _read_key(pieces: Sequence[MeshPiece], place: int, name: str) -> Motion:
    instance = pieces[place].instance
    motion = Motion.of(instance.offsets(instance.key_names.index(name)))
    return Motion(motion.vertices + pieces[place].start, motion.offsets)


class Model:
    """An opened file. glTF has no place for `marks` or `outlines`, so they last only as long as this does."""

    def __init__(self, path: Path) -> None:
        self.document = Document(path)
        self.instances = read_instances(self.document)
        self.marks: dict[Instance, Marks] = {}
        self.outlines: dict[Instance, SavedOutlines] = {}
        self._materials = Materials(self.document)
        self._written: dict[Instance, dict[str, Motion]] = {}
        self._clips: list[tuple[Sequence[Instance], WeightsClip]] = []

    def is_marked_head(self, instance: Instance) -> bool:
        return any(is_head_mark(mark) and len(group[0]) for mark, group in self.marks.get(instance, {}).items())

    def key_names(self, instances: Sequence[Instance]) -> list[str]:
        """Those that they came with and those that were written, the first one's first."""
        return list(dict.fromkeys(name for one in instances for name in (*one.key_names, *self._written.get(one, ()))))

    def placed(self, instance: Instance, is_rival: bool) -> Placed[Instance]:
        lineage, keys = list(instance.nodes.lineage(instance.node)), set(instance.key_names)
        return Placed(
            instance,
            instance.positions,
            np.eye(4),
            lineage,
            lambda: keys,
            is_marked_head=is_rival,
            skeleton=instance.skeleton,
        )

    def assign_parts(self, heads: Sequence[Instance], candidates: Sequence[Instance]) -> list[list[Instance]]:
        others = sorted((one for one in candidates if one not in heads), key=lambda one: one.name)
        return parts_of_heads(
            [self.placed(one, False) for one in heads], [self.placed(one, self.is_marked_head(one)) for one in others]
        )

    def read_face(
        self, head: Instance, parts: Sequence[Instance], *, keys: bool = False, expressions: Collection[str] = ()
    ) -> LoadedFace[MeshPiece]:
        """The face as a viewer shows it.

        With `keys` it is a source, whose morphs are read too. Otherwise it has the shape that its standing morphs give
        it, of which `expressions` are none.
        """
        instances = [head, *parts]
        bounds = np.cumsum([0, *(len(instance.stored) for instance in instances)]).tolist()
        pieces = tuple(MeshPiece(one.name, bounds[at], bounds[at + 1], one) for at, one in enumerate(instances))
        names = self.key_names(instances) if keys else []
        if keys and not names:
            raise TransferError(f'The source "{head.name}" has no shape keys to transfer')
        if not any(len(instance.triangles) for instance in instances):
            raise TransferError(f'"{head.name}" has no faces')
        check_size(bounds[-1], len(names), f'"{head.name}"')
        origin = _origin(head)
        marks, protect = gather_marks(pieces, [self.marks.get(instance, {}) for instance in instances])
        standing = [{} if keys else _standing(instance, expressions) for instance in instances]
        face = Face(
            np.concatenate(
                [_shaped(one, values) - origin for one, values in zip(instances, standing, strict=True)]
            ).astype(np.float32),
            np.concatenate([piece.instance.outward_triangles + np.int32(piece.start) for piece in pieces]),
            marks,
            {name: self.read_motion(pieces, name).dense(bounds[-1]) for name in names},
            protect,
            read_evidence(instances, origin, self._materials),
        )
        own = [
            [name for name in instance.key_names if name not in raised]
            for instance, raised in zip(instances, standing, strict=True)
        ]
        artist_keys = ArtistKeys(own, read_vrm_clips(instances), partial(_read_key, pieces))
        return LoadedFace(
            head.name,
            face if keys else with_key_evidence(face, artist_keys),
            pieces,
            own_keys=head.key_names,
            standing=list(dict.fromkeys(name for values in standing for name in values)),
            artist_keys=artist_keys,
        )

    def open_face(self, head: Instance, parts: Sequence[Instance], saved: SavedOutlines | None, teeth: bool) -> str:
        """Open a sealed head, whose instance is then replaced by a new one of its name. Says what was made."""
        from ...pipeline.opening import open_head
        from .remeshing import corner_colours, rewrite_mesh

        loaded, origin = self.read_face(head, parts), _origin(head)
        given = {name: points - origin for name, points in saved.placed_on(head.positions).items()} if saved else {}
        has_colours = any(primitive.has("COLOR_0") for primitive in head.primitives)
        colours = np.concatenate([corner_colours(piece.instance) for piece in loaded.pieces]) if has_colours else None
        result = open_head(loaded, given, teeth, colours)
        vertices = rewrite_mesh(head, result.head, loaded.face.vertices[: len(head.stored)])

        opened = self.instances[self.instances.index(head)] = Instance(self.document, head.nodes, head.node, head.name)
        marks: dict[str, Ints] = {
            name: np.flatnonzero(np.isin(vertices, mark)) for name, mark in result.head.face.marks.items()
        }
        for instance, gained in [(opened, marks), *((one.instance, own) for one, own in result.part_marks.items())]:
            weighted = {name: (mark, np.ones(len(mark), np.float32)) for name, mark in gained.items()}
            self.marks[instance] = {**self.marks.get(instance, {}), **weighted}
        if (protect := result.head.face.protect) is not None and protect.any():
            self.marks[opened] = {
                **self.marks[opened],
                PROTECT: (np.flatnonzero(own := protect[vertices]), own[own != 0]),
            }
        if cut := {name: points + origin for name, points in result.head.outlines.items()}:
            self.outlines[opened] = SavedOutlines.on(head.positions, cut)
        return result.summary

    def read_motion(self, pieces: Sequence[MeshPiece], name: str) -> Motion:
        """One key as it is on the face now."""
        vertices: list[Ints] = [np.empty(0, np.intp)]
        offsets = [np.empty((0, 3), np.float32)]
        for piece in pieces:
            instance, motion = piece.instance, self._written.get(piece.instance, {}).get(name)
            if motion is None and name in instance.key_names:
                motion = Motion.of(instance.offsets(instance.key_names.index(name)))
            if motion is not None:
                vertices.append(motion.vertices + piece.start)
                offsets.append(motion.offsets)
        return Motion(np.concatenate(vertices), np.concatenate(offsets))

    def write_keys(self, solved: Solved[MeshPiece], overwrite: bool) -> None:
        """Take a face's keys, and say in the report what was done."""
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

    def add_clip(self, instances: Sequence[Instance], clip: WeightsClip) -> None:
        self._clips.append((instances, clip))

    def save(self, path: Path, approve: Approval | None = None) -> list[str]:
        """The last thing to do. Returns the names of the clips that a VRM has gained."""
        return save_with_keys(self.document, self._written, self._clips, path, approve)

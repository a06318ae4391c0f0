"""A glTF or VRM file, read and patched without Blender."""

from __future__ import annotations

from collections.abc import Collection, Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.atomic import Approval
from ..formats.gltf.animations import clip_name, read_clips
from ..formats.gltf.instances import Instance
from ..formats.gltf.model import InstanceTopology, Model
from ..formats.gltf.saving import missing_textures
from ..formats.gltf.vrm import licence_warnings, turns_eyes_by_bones
from ..pipeline import transfer
from ..pipeline.characters import Cast, find_heads, left_out_notes
from ..pipeline.clips import WeightsClip
from ..pipeline.faces import LoadedFace, Marks
from ..pipeline.marking import MarkedFace
from ..pipeline.outlines import SavedOutlines
from ..pipeline.report import Report, counted, listed
from ..pipeline.takes import ImportedTake, Take
from ..pipeline.topology import Topology
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from ..solver.model.result import Motion, Progress
from .opened import Opened, Source, Work

_TAKE_RATE = 30  # keyframes a second, as a glTF has no rate of its own


class OpenedFile(Opened[Instance]):
    def __init__(self, path: Path) -> None:
        self._model = Model(path)

    def meshes(self) -> list[Instance]:
        return [instance for instance in self._model.instances if instance.inverse.any()]

    def gaze(self) -> str:
        return "BONES" if turns_eyes_by_bones(self._model.instances) else super().gaze()

    def find_cast(self, meshes: Sequence[Instance], role: str) -> Cast[Instance, Any]:
        placed = [self._model.placed(mesh, self.is_marked_head(mesh)) for mesh in meshes if len(mesh.triangles)]
        if not placed:
            raise TransferError(f"There is no mesh to take as the {role}")
        return find_heads(placed, lambda heap: self.read_face(heap, keys=role == "source"), role)

    def left_out_notes(self, taken: Collection[Instance]) -> Sequence[str]:
        skeletons = {mesh.skeleton for mesh in taken} - {None}
        return left_out_notes(
            mesh.name for mesh in self.meshes() if mesh not in taken and mesh.skeleton not in skeletons
        )

    def find(self, name: str) -> Instance:
        by_name = {instance.name: instance for instance in self._model.instances}
        if name not in by_name:
            raise TransferError(f'There is no object named "{name}". The meshes are: {listed(list(by_name)) or "none"}')
        return by_name[name]

    def topology(self, mesh: Instance) -> Topology:
        return InstanceTopology(mesh)

    def key_names(self, meshes: Sequence[Instance]) -> list[str]:
        return self._model.key_names(meshes)

    def marks(self, mesh: Instance) -> Marks:
        return self._model.marks.get(mesh, {})

    def set_marks(self, mesh: Instance, marks: Marks) -> None:
        self._model.marks[mesh] = marks

    def keep_found_marks(self, marked: MarkedFace[Any]) -> None:
        for piece in marked.loaded.pieces:
            found = {mark: piece.own(np.unique(vertices)) for mark, vertices in marked.found.items()}
            weighted = {mark: (own, np.ones(len(own), np.float32)) for mark, own in found.items() if len(own)}
            self.set_marks(piece.instance, {**self.marks(piece.instance), **weighted})

    def is_marked_head(self, mesh: Instance) -> bool:
        return self._model.is_marked_head(mesh)

    def parts_of(self, head: Instance, candidates: Sequence[Instance], rivals: Sequence[Instance]) -> list[Instance]:
        return self._model.assign_parts([head, *rivals], candidates)[0]

    def read_face(
        self, meshes: Sequence[Instance], *, keys: bool = False, expressions: Collection[str] = ()
    ) -> LoadedFace[Any]:
        return self._model.read_face(meshes[0], meshes[1:], keys=keys, expressions=expressions)

    def read_motion(self, face: LoadedFace[Any], name: str) -> Motion:
        return self._model.read_motion(face.pieces, name)

    def read_clips(self, meshes: Sequence[Instance]) -> list[WeightsClip]:
        return list(read_clips(meshes))

    def in_world(self, mesh: Instance) -> Floats:
        return mesh.positions

    def outlines(self, mesh: Instance) -> SavedOutlines | None:
        return self._model.outlines.get(mesh)

    def open_face(self, meshes: Sequence[Instance], saved: SavedOutlines | None, teeth: bool) -> str:
        return self._model.open_face(meshes[0], meshes[1:], saved, teeth)

    def transfer(self, work: Work[Instance]) -> Generator[Progress, None, Report]:
        source = work.source
        if not isinstance(source, Source):
            if both := [mesh.name for mesh in source if mesh in work.targets]:
                raise TransferError(f'"{both[0]}" is both source and target. Choose two different objects')
            source = Source(self.read_face(source, keys=True), clips=self.read_clips(source) if work.animation else ())
        solved = yield from transfer.steps(
            work, source.face, self.read_face(work.targets, expressions=source.face.face.keys)
        )
        self._model.write_keys(solved, work.overwrite)
        self.keep_found_marks(solved.target)
        for clip in source.clips:
            self._model.add_clip(work.targets, clip.on_keys(solved.report.keys))
        solved.report.warnings += licence_warnings(self._model.document.json)
        return solved.report

    def add_take(self, meshes: Sequence[Instance], take: Take) -> ImportedTake:
        clip, notes = take.as_clip([self.key_names([mesh]) for mesh in meshes], meshes[0].name, _TAKE_RATE)
        self._model.add_clip(meshes, clip)
        return ImportedTake(clip_name(meshes, clip), (0, len(clip.times) - 1), list(clip.values), [], notes)

    def save(self, targets: Sequence[Instance], path: Path, approve: Approval) -> list[str]:
        bound = self._model.save(path, approve)
        return [f"Bound {counted(len(bound), 'VRM clip')}"] if bound else []

    def reads(self) -> list[Path]:
        return self._model.document.side_files()

    def missing_textures(self) -> list[str]:
        return missing_textures(self._model.document)

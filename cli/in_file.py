"""A glTF or VRM file, read and patched without Blender."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..formats.atomic import Approval
from ..formats.gltf.animations import clip_name, read_clips
from ..formats.gltf.instances import meshes_of_other_scenes
from ..formats.gltf.saving import missing_textures
from ..formats.gltf.store import GltfStore, instances_of
from ..pipeline.fitting import FitReport, fit_meshes
from ..pipeline.options import Options
from ..pipeline.performances.clips import WeightsClip
from ..pipeline.performances.takes import ImportedTake, Take
from ..pipeline.performances.turning import bone_turns
from ..pipeline.report import counted, listed
from ..pipeline.stores.outlines import SavedOutlines
from ..pipeline.stores.store import StoredMesh
from ..pipeline.transfer import Solved
from ..pipeline.writing import write_keys
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .opened import Opened, Source

_TAKE_RATE = 30  # A take gets this many keyframes a second, as a glTF has no rate of its own.


class OpenedFile(Opened):
    def __init__(self, path: Path) -> None:
        self._store = GltfStore(path)
        self._rigged: list[StoredMesh] = []
        self._clips: list[tuple[Sequence[StoredMesh], WeightsClip]] = []
        self._outlines: dict[str, SavedOutlines | None] = {}

    def meshes(self) -> list[StoredMesh]:
        return [mesh for mesh in self._store.shown.values() if mesh.instance.inverse.any()]

    def in_other_scenes(self) -> list[str]:
        return meshes_of_other_scenes(self._store.document)

    def find(self, name: str) -> StoredMesh:
        if name not in (shown := self._store.shown):
            raise TransferError(f'There is no object named "{name}". The meshes are: {listed(list(shown)) or "none"}')
        return shown[name]

    def read_clips(self, meshes: Sequence[StoredMesh]) -> list[WeightsClip]:
        return list(read_clips(instances_of(meshes)))

    def outlines(self, mesh: StoredMesh) -> SavedOutlines | None:
        return self._outlines.get(mesh.name)

    def open_face(self, meshes: Sequence[StoredMesh], saved: SavedOutlines | None, teeth: bool | str) -> str:
        from ..formats.gltf.opening import open_face  # This loads the surgery, which most runs do not need.

        summary, self._outlines[meshes[0].name] = open_face(self._store, meshes, saved, teeth)
        return summary

    def write(self, solved: Solved, source: Source) -> None:
        write_keys(solved)
        self._rigged += solved.setup.target.meshes
        self._clips += [(solved.setup.target.meshes, clip.on_keys(solved.report.keys)) for clip in source.clips]

    def fit(self, head: StoredMesh, meshes: Sequence[StoredMesh], options: Options) -> FitReport:
        self._rigged += [head, *meshes]
        return fit_meshes(head, meshes, options)

    def add_take(self, meshes: Sequence[StoredMesh], take: Take) -> ImportedTake:
        take, turns = take.at_rate(_TAKE_RATE), dict[str, Floats]()
        if take.angles:
            turns, take = bone_turns(meshes, take, {bone.name for mesh in meshes for bone in mesh.bones})
        clip, notes = take.as_clip([mesh.key_names() for mesh in meshes], meshes[0].name, _TAKE_RATE)
        clip = replace(clip, turns=turns)
        self._clips.append((meshes, clip))
        name = clip_name(instances_of(meshes), clip)
        return ImportedTake(name, (0, len(clip.times) - 1), list(clip.values), [*take.warnings], notes)

    def save(self, targets: Sequence[StoredMesh], path: Path, approve: Approval) -> list[str]:
        bound = self._store.write_file(path, self._rigged, self._clips, approve)
        return [f"Bound {counted(len(bound), 'VRM clip')}"] if bound else []

    def reads(self) -> list[Path]:
        return self._store.document.side_files()

    def missing_textures(self) -> list[str]:
        return missing_textures(self._store.document)

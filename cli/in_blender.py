"""The batch inside Blender, which adds the open scene, .blend, FBX and OBJ files, and conversions."""

from __future__ import annotations

from collections.abc import Collection, Generator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import bpy

from ..formats.atomic import Approval
from ..formats.fbx.tree import Tree
from ..formats.gltf.vrm import file_licence_warnings
from ..formats.kinds import can_patch, check_readable, is_gltf
from ..formats.losses import conversion_losses
from ..pipeline.characters import Cast
from ..pipeline.clips import WeightsClip
from ..pipeline.faces import LoadedFace, Marks
from ..pipeline.marking import MarkedFace
from ..pipeline.options import Options
from ..pipeline.outlines import SavedOutlines
from ..pipeline.report import Report
from ..pipeline.takes import ImportedTake, Take
from ..pipeline.topology import Topology
from ..scene import characters, checks, contact_sheet, faces, files, outlines
from ..scene.clips import sampled_clips
from ..scene.commit import write_found_marks
from ..scene.exporting import export_objects, objects_in_use
from ..scene.inputs import read_source_objects
from ..scene.job import Job
from ..scene.library import save_library, visiting
from ..scene.mark_transfer import ObjectTopology, replace_marks
from ..scene.marks import is_marked_head, read_mark_groups
from ..scene.meshes import active_scene, ensure_object_mode
from ..scene.placement import assign_parts
from ..scene.saving_back import save_keys_back
from ..scene.takes import add_take, frame_rate
from ..scene.transfer import transfer_steps
from ..solver.model.arrays import Floats
from ..solver.model.result import Motion, Progress
from ..state.settings import PRESET_FOLDER
from .host import Host
from .opened import Opened, Source, Work

Object = bpy.types.Object


class OpenedScene(Opened[Object]):
    """The open scene, which was read from `file` if that is given."""

    def __init__(self, file: Path | None = None, join_parts: bool = False) -> None:
        self._file, self._join_parts = file, join_parts
        self._clips: list[WeightsClip] = []
        self._is_reshaped = False  # so that its keys no longer fit its file

    def meshes(self) -> list[Object]:
        """But for the shapes that bones are drawn with."""
        objects = active_scene().objects
        widgets = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
        meshes = [obj for obj in objects if obj.type == "MESH" and obj not in widgets]
        ensure_object_mode(meshes)
        return meshes

    def in_use(self, meshes: Sequence[Object]) -> list[Object]:
        """Those live in collections that are switched off."""
        in_use = set(objects_in_use())
        return [obj for obj in meshes if obj in in_use]

    def find_cast(self, meshes: Sequence[Object], role: str) -> Cast[Object, Any]:
        return characters.find_cast(meshes, role)

    def left_out_notes(self, taken: Collection[Object]) -> Sequence[str]:
        return characters.left_out_notes(self.in_use(self.meshes()), taken)

    def find(self, name: str) -> Object:
        checks.check_mesh(obj := checks.find_object(name))
        return obj

    def topology(self, mesh: Object) -> Topology:
        return ObjectTopology(mesh)

    def key_names(self, meshes: Sequence[Object]) -> list[str]:
        return faces.key_names(meshes)

    def marks(self, mesh: Object) -> Marks:
        return read_mark_groups(mesh)

    def set_marks(self, mesh: Object, marks: Marks) -> None:
        if marks:
            checks.check_editable(mesh)
        replace_marks(mesh, marks)

    def keep_found_marks(self, marked: MarkedFace[Any]) -> None:
        write_found_marks(marked)

    def is_marked_head(self, mesh: Object) -> bool:
        return is_marked_head(mesh)

    def parts_of(self, head: Object, candidates: Sequence[Object], rivals: Sequence[Object]) -> list[Object]:
        for obj in (head, *rivals):
            checks.check_head(obj)
        return assign_parts([head, *rivals], candidates)[0]

    def read_face(
        self, meshes: Sequence[Object], *, keys: bool = False, expressions: Collection[str] = ()
    ) -> LoadedFace[Any]:
        return read_source_objects(meshes) if keys else faces.read_face(meshes[0], meshes[1:], expressions=expressions)

    def read_motion(self, face: LoadedFace[Any], name: str) -> Motion:
        return faces.read_motion(face, name)

    def read_clips(self, meshes: Sequence[Object]) -> list[WeightsClip]:
        return sampled_clips(meshes)

    def in_world(self, mesh: Object) -> Floats:
        return outlines.in_world(mesh)

    def outlines(self, mesh: Object) -> SavedOutlines | None:
        return outlines.saved_outlines(mesh)

    def open_face(self, meshes: Sequence[Object], saved: SavedOutlines | None, teeth: bool) -> str:
        from ..scene.opening import open_face

        summary = open_face(meshes[0], meshes[1:], teeth, outlines.from_saved(meshes[0], saved) if saved else None)
        self._is_reshaped = True
        return summary

    def transfer(self, work: Work[Object]) -> Generator[Progress, None, Report]:
        names = [*(field.name for field in fields(Options)), "animation", "link_parts", "correctives"]
        job = Job(work.targets[0], None, work.targets[1:], **{name: getattr(work, name) for name in names})
        if not isinstance(work.source, Source):
            report = yield from transfer_steps(replace(job, source=work.source[0], source_parts=work.source[1:]))
            clips: Sequence[WeightsClip] = self.read_clips(work.source) if work.animation else ()
        else:
            with visiting(work.source.library, work.source.objects) as guests:
                report = yield from transfer_steps(replace(job, source=work.source.face, animation_from=guests))
            clips = work.source.clips
        self._clips += [clip.on_keys(report.keys) for clip in clips]
        report.warnings += file_licence_warnings(self._file) if self._file else []
        return report

    def add_take(self, meshes: Sequence[Object], take: Take) -> ImportedTake:
        added = add_take(meshes, take)
        self._clips.append(take.as_clip([self.key_names([mesh]) for mesh in meshes], meshes[0].name, frame_rate())[0])
        return added

    def save(self, targets: Sequence[Object], path: Path, approve: Approval) -> list[str]:
        if self._file and can_patch(self._file, path) and not (self._join_parts or self._is_reshaped):
            save_keys_back(targets, self._file, path, self._clips, approve)
            return []
        losses = conversion_losses(self._file, path) if self._file else []
        notes = [f"Converted by Blender, which does not keep {'; '.join(losses)}"] if losses else []
        if self._join_parts:
            return notes + export_objects(path, objects_in_use(), approve, joined=targets)
        return notes + files.save_file(path, approve)

    def reads(self) -> list[Path]:
        return files.external_files()

    def missing_textures(self) -> list[str]:
        return files.missing_textures()


class Blender(Host):
    def __init__(self) -> None:
        self.scene_file = Path(bpy.data.filepath) if bpy.data.filepath else None

    def scene_reads(self) -> list[Path]:
        return files.external_files()

    def has_object(self, name: str) -> bool:
        return name in bpy.data.objects

    def copy_scene(self, path: Path) -> None:
        files.save_file(path)

    def check_can_do(self, file: Path | None, output: Path | None) -> None:
        """Blender does them all."""

    def open_target(self, file: Path | None, output: Path | None, join_parts: bool = False) -> Opened[Any]:
        if file and is_gltf(file) and (output is None or is_gltf(output)):
            return super().open_target(file, output)
        if file:
            check_readable(file)
            if file.suffix.lower() == ".fbx":
                Tree(file)  # which names a fault better than the importer does
            files.open_file(file)
        return OpenedScene(file, join_parts)

    def open_source(self, path: Path | None, name: str | None, animated: bool) -> tuple[Opened[Any], str | None]:
        if path and path.is_dir():
            return OpenedScene(), files.open_expression_folder(path, name).name
        if path and animated:  # a target in Blender takes over the very actions
            files.open_file(path)
            return OpenedScene(), name
        return super().open_source(path, name, animated)

    def keep_animation(self, source: Source, meshes: list[Any], scratch: Path) -> Source:
        save_library(library := scratch / "source.blend", meshes)
        return replace(source, library=library, objects=[obj.name for obj in meshes])

    def saved_presets(self) -> dict[str, Path]:
        saved = [file for folder in bpy.utils.preset_paths(PRESET_FOLDER) for file in sorted(Path(folder).glob("*.py"))]
        return {name: file for file in saved for name in (file.stem, bpy.path.display_name(file.name))}

    def lettering(self, text: str, width: int, height: int) -> Floats:
        return contact_sheet.lettering(text, width, height)

    def command(self) -> list[str] | None:
        entry = Path(__file__).parent.parent / "batch.py"
        return [bpy.app.binary_path, "-b", "--python", str(entry), "--"] if bpy.app.binary_path else None

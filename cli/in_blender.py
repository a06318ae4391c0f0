"""The batch inside Blender, which adds the open scene, .blend, FBX and OBJ files, and conversions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy

from ..formats.atomic import Approval
from ..formats.fbx.tree import Tree
from ..formats.gltf.vrm import file_licence_warnings
from ..formats.kinds import can_patch, check_readable, is_gltf
from ..formats.losses import conversion_losses
from ..pipeline.fitting import FitReport
from ..pipeline.options import Options
from ..pipeline.performances.clips import WeightsClip
from ..pipeline.performances.takes import ImportedTake, Take
from ..pipeline.stores.outlines import SavedOutlines
from ..pipeline.stores.store import StoredMesh
from ..pipeline.transfer import Solved
from ..scene import checks, contact_sheet
from ..scene.context import frame_rate
from ..scene.delivery import files
from ..scene.delivery.exporting import export_objects, objects_in_use
from ..scene.delivery.library import appended, save_library
from ..scene.delivery.saving_back import save_keys_back
from ..scene.meshes import active_scene, ensure_object_mode
from ..scene.performances.clips import sampled_clips
from ..scene.performances.sounds import add_sound
from ..scene.performances.takes import add_take
from ..scene.sealed import outlines
from ..scene.store import SceneStore, object_of, objects_of
from ..scene.transfer import fit_to_face, write_to_scene
from ..solver.model.arrays import Floats
from ..state.settings import PRESET_FOLDER
from .host import Host
from .opened import Opened, Source


class OpenedScene(Opened):
    """The open scene, which was read from `file` if that is given."""

    def __init__(self, file: Path | None = None, join_parts: bool = False) -> None:
        self._file, self._join_parts, self._store = file, join_parts, SceneStore()
        self._clips: list[WeightsClip] = []
        self._needs_export = False  # This is set by a change that a patch of its file cannot hold.
        ensure_object_mode(obj for obj in active_scene().objects if obj.type == "MESH")

    def meshes(self) -> list[StoredMesh]:
        """Return the scene's meshes, except for the custom shapes of bones."""
        objects = active_scene().objects
        widgets = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
        return self._store.meshes_among(obj for obj in objects if obj not in widgets)

    def in_use(self, meshes: Sequence[StoredMesh]) -> list[StoredMesh]:
        """Return the meshes that are not in excluded collections."""
        in_use = set(objects_in_use())
        return [mesh for mesh in meshes if object_of(mesh) in in_use]

    def in_other_scenes(self) -> list[str]:
        others = {obj for scene in bpy.data.scenes for obj in scene.objects} - set(active_scene().objects)
        return sorted(obj.name for obj in others if obj.type == "MESH")

    def find(self, name: str) -> StoredMesh:
        return self._store.mesh(checks.find_object(name))

    def read_clips(self, meshes: Sequence[StoredMesh]) -> list[WeightsClip]:
        return sampled_clips(objects_of(meshes))

    def outlines(self, mesh: StoredMesh) -> SavedOutlines | None:
        return outlines.saved_outlines(object_of(mesh))

    def open_face(self, meshes: Sequence[StoredMesh], saved: SavedOutlines | None, teeth: bool | str) -> str:
        from ..scene.sealed.opening import open_face

        head, *parts = objects_of(meshes)
        summary = open_face(head, parts, teeth, outlines.from_saved(head, saved) if saved else None)
        self._store, self._needs_export = SceneStore(), True
        return summary

    def write(self, solved: Solved, source: Source) -> None:
        with appended(source.library, source.objects) as objects:
            write_to_scene(solved, objects or objects_of(source.face.meshes))
        self._clips += [clip.on_keys(solved.report.keys) for clip in source.clips]
        solved.report.warnings += file_licence_warnings(self._file) if self._file else []

    def fit(self, head: StoredMesh, meshes: Sequence[StoredMesh], options: Options) -> FitReport:
        return fit_to_face(object_of(head), objects_of(meshes), options)

    def add_take(self, meshes: Sequence[StoredMesh], take: Take) -> ImportedTake:
        added = add_take(objects_of(meshes), take, active_scene().frame_start, alone=True, bones=bool(take.angles))
        self._needs_export |= bool(take.angles)
        self._clips.append(take.as_clip([mesh.key_names() for mesh in meshes], meshes[0].name, frame_rate())[0])
        return added

    def add_sound(self, path: Path) -> None:
        add_sound(path, active_scene().frame_start)

    def save(self, targets: Sequence[StoredMesh], path: Path, approve: Approval) -> list[str]:
        if self._file and can_patch(self._file, path) and not (self._join_parts or self._needs_export):
            save_keys_back(objects_of(targets), self._file, path, self._clips, approve)
            return []
        losses = conversion_losses(self._file, path) if self._file else []
        notes = [f"Converted by Blender, which does not keep {'; '.join(losses)}"] if losses else []
        if self._join_parts:
            return notes + export_objects(path, objects_in_use(), approve, joined=objects_of(targets))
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
        """Accept every format, since Blender can read and write them all."""

    def open_target(self, file: Path | None, output: Path | None, join_parts: bool = False) -> Opened:
        if file and is_gltf(file) and (output is None or is_gltf(output)):
            return super().open_target(file, output)
        if file:
            check_readable(file)
            if file.suffix.lower() == ".fbx":
                Tree(file)  # Our parser names a fault better than the importer does.
            files.open_file(file)
        return OpenedScene(file, join_parts)

    def open_source(self, path: Path | None, name: str | None, animated: bool) -> tuple[Opened, str | None]:
        if path and path.is_dir():
            return OpenedScene(), files.open_expression_folder(path, name).name
        if path and animated:  # It is opened in Blender, so that a target there can use its actions directly.
            files.open_file(path)
            return OpenedScene(), name
        return super().open_source(path, name, animated)

    def keep_animation(self, source: Source, meshes: list[StoredMesh], scratch: Path) -> Source:
        save_library(library := scratch / "source.blend", objects_of(meshes))
        return replace(source, library=library, objects=[mesh.name for mesh in meshes])

    def saved_presets(self) -> dict[str, Path]:
        saved = [file for folder in bpy.utils.preset_paths(PRESET_FOLDER) for file in sorted(Path(folder).glob("*.py"))]
        return {name: file for file in saved for name in (file.stem, bpy.path.display_name(file.name))}

    def lettering(self, text: str, width: int, height: int) -> Floats:
        return contact_sheet.lettering(text, width, height)

    def command(self) -> list[str] | None:
        entry = Path(__file__).parent.parent / "batch.py"
        return [bpy.app.binary_path, "-b", "--python", str(entry), "--"] if bpy.app.binary_path else None

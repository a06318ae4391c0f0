"""Operators that deliver the finished character: into a copy of its original file, as an export or as a picture."""

from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper

from ..formats.kinds import GLTF
from ..pipeline.names.platforms import platform_sets
from ..scene.context import current
from ..solver.model.errors import TransferError
from ..state.guidance import needs_keys
from ..state.properties import State, is_in_scene
from ..state.session import session
from .base import BaseOperator, Status, chosen_path

_IMPORTERS = ("import_scene.vrm", "import_scene.gltf", "import_scene.fbx", "wm.fbx_import")


def _last_import() -> str:
    """Return the path last given to an importer, which is probably the character's original file, or ""."""
    used: list[Any] = [current().window_manager.operator_properties_last(name) for name in _IMPORTERS]
    return next((last.filepath for last in used if last and Path(last.filepath).is_file()), "")


def _free_name(original: Path) -> Path:
    names = (original.with_stem(f"{original.stem}_rigged{f'_{number}' * (number > 1)}") for number in count(1))
    return next(name for name in names if not name.exists())


class EXPRESSION_TRANSFER_OT_save_back(BaseOperator):
    """Pick the glTF, VRM or FBX that the character came from. A copy of it gets the keys, with all else as it was"""

    bl_idname = "expression_transfer.save_back"
    bl_label = "Add Keys to a Copy"
    bl_options = {"INTERNAL"}

    filepath: StringProperty(name="Original", subtype="FILE_PATH", options={"SKIP_SAVE"})
    output: StringProperty(
        name="Copy",
        description="A name or a path that is not taken. If empty, the copy is NAME_rigged beside the original",
        options={"SKIP_SAVE"},
    )
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in (*GLTF, ".fbx")), options={"HIDDEN"})

    why_not = staticmethod(needs_keys)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        if self.filepath:
            return self.execute(context)
        self.filepath = _last_import()
        current().window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout  # The stubs make the layout optional.
        column = layout.column()
        column.label(text="Pick the file that you imported.")
        column.label(text="It is only read. The keys go into:")
        original = Path(self.filepath)
        column.prop(self, "output", text="", placeholder=_free_name(original).name if original.suffix else "")

    def _copy(self, original: Path) -> Path:
        if not self.output:
            return _free_name(original)
        copy = original.parent / bpy.path.abspath(self.output)
        copy = copy if copy.suffix.lower() in (*GLTF, ".fbx") else copy.with_name(copy.name + original.suffix)
        if copy.exists():
            raise TransferError(f"{copy} is there already. Give the copy another name, or none")
        return copy

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..formats.gltf.vrm import file_licence_warnings
        from ..pipeline.report import counted
        from ..scene.delivery.saving_back import save_keys_back, take_clips
        from ..scene.editing.modes import object_mode
        from ..state.records import target_of

        original = chosen_path(self)
        if not original.is_file():
            raise TransferError("Pick the file that the character was imported from")
        copy = self._copy(original)
        with object_mode(), ExitStack() as undo:
            face = state.face_objects(state.target)
            clips = take_clips(face, target_of(state).take_name, undo)
            keys = save_keys_back(face, original, copy, clips)
        self.report({"INFO"}, f"Saved {copy}, with {counted(len(keys), 'key')} added or changed")
        if original.suffix.lower() == ".fbx" and any(clip.turns for clip in clips):
            self.warn("A copy of an FBX does not get the turns of bones. Use Export for those")
        for warning in file_licence_warnings(original):
            self.warn(warning)


class EXPRESSION_TRANSFER_OT_export(BaseOperator):
    """End the pose, and export the whole character without the source, with its shape keys and animation"""

    bl_idname = "expression_transfer.export"
    bl_label = "Export"

    format: EnumProperty(
        name="Format", items=[("GLTF", "glTF", ""), ("FBX", "FBX", ""), ("VRCHAT", "VRChat", "")], options={"HIDDEN"}
    )
    filepath: StringProperty(
        name="File", description="Export to this file at once", subtype="FILE_PATH", options={"SKIP_SAVE"}
    )
    filter_glob: StringProperty(options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    why_not = staticmethod(needs_keys)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        for_vrchat = (
            "Add VRChat's visemes and eyelid keys if they are missing, and export an FBX with the face as one mesh"
        )
        return for_vrchat if getattr(properties, "format", "") == "VRCHAT" else ""

    def _suffixes(self) -> tuple[str, ...]:
        return (".glb", ".gltf") if self.format == "GLTF" else (".fbx",)

    def check(self, context: bpy.types.Context) -> bool:
        """Add the suffix to the file's name, so that the dialog's overwrite warning checks the right file."""
        if not Path(self.filepath).name or self.filepath.lower().endswith(self._suffixes()):
            return False
        self.filepath += self._suffixes()[0]
        return True

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        if self.filepath:
            return self.execute(context)
        self.filter_glob = ";".join(f"*{suffix}" for suffix in self._suffixes())
        self.filepath = str(Path(bpy.data.filepath or "untitled").with_suffix(self._suffixes()[0]))
        current().window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.delivery.exporting import export_objects
        from ..scene.editing.modes import object_mode
        from ..state import posing

        if not self.filepath:
            raise TransferError("Name the file to export to")
        self.check(context)
        if self.format == "VRCHAT":
            _add_vrchat_keys(state)
        face = state.face_objects(state.target)
        rigs = [rig for obj in face if (rig := obj.find_armature())]
        skinned = [obj for obj in context.visible_objects if obj.find_armature() in rigs]
        roots = [_root(obj) for obj in (*face, *rigs, *skinned)]
        source = state.face_objects(state.source) if is_in_scene(state.source) else []
        family = [obj for root in roots for obj in (root, *root.children_recursive) if obj.visible_get()]
        objects = dict.fromkeys([*face, *rigs, *(obj for obj in family if obj not in source)])
        posing.restore(state)
        with object_mode():
            notes = export_objects(chosen_path(self), objects, joined=face if self.format == "VRCHAT" else ())
        session.tell("\n".join(notes))
        self.report({"INFO"}, f"Exported {chosen_path(self)}")


class EXPRESSION_TRANSFER_OT_save_sheet(BaseOperator, ExportHelper):  # type: ignore[misc]  # mixin stubs
    """Save one picture that shows every expression of the target, and its worst mixes"""

    bl_idname = "expression_transfer.save_sheet"
    bl_label = "Save Contact Sheet"
    bl_options = {"INTERNAL"}

    filename_ext = ".png"
    filter_glob: StringProperty(default="*.png", options={"HIDDEN"})

    why_not = staticmethod(needs_keys)

    def run(self, context: bpy.types.Context, state: State) -> None:
        from ..scene.contact_sheet import save_contact_sheet
        from ..scene.editing.modes import object_mode
        from ..state.records import target_of
        from ..state.reviewing import mixes_of

        head, *parts = state.face_objects(state.target)
        path = chosen_path(self)
        with object_mode():
            save_contact_sheet(head, parts, path, mixes=mixes_of(target_of(state)))
        self.report({"INFO"}, f"Saved {path}")


def _add_vrchat_keys(state: State) -> None:
    from ..pipeline.report import listed
    from ..scene.meshes import key_blocks
    from ..state import records

    if missing := [name for name in platform_sets()["vrchat"].keys if name not in key_blocks(state.target)]:
        state.platforms.vrchat = True
        records.list_keys(state)
        if skipped := records.transfer_now(state, missing).skipped:
            raise TransferError(f"VRChat needs {listed(list(skipped))}, but {next(iter(skipped.values()))}")


def _root(obj: bpy.types.Object) -> bpy.types.Object:
    return _root(obj.parent) if obj.parent else obj

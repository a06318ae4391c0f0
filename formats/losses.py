"""Lists what a file loses when it is converted to another format through Blender's importer."""

from __future__ import annotations

from pathlib import Path

from .gltf.document import Document
from .gltf.structure import array, field
from .gltf.vrm import is_vrm
from .kinds import is_gltf

# Extensions with these prefixes lose nothing in a .blend: they only compress data, or Blender imports them.
_READ_BY_BLENDER = (
    "KHR_materials_",
    "KHR_texture_",
    "KHR_mesh_",
    "KHR_draco_",
    "KHR_lights_",
    "EXT_texture_",
    "EXT_mesh",
)


def conversion_losses(original: Path, output: Path) -> list[str]:
    """Return a phrase for each thing that the conversion loses. None are listed for a .blend or OBJ original."""
    is_exported = output.suffix.lower() != ".blend"
    if original.suffix.lower() == ".fbx":
        kept_in_blend = ["its units and axes", "its clips' own keyframes, which are sampled anew"]
        return ["its header", "its bones' own axes and pivots", "in-between shapes", *kept_in_blend * is_exported]
    if not is_gltf(original):
        return []
    root = Document(original).json
    primitives = [primitive for mesh in array(root, "meshes") for primitive in mesh["primitives"]]
    used = root["extensionsUsed"] if isinstance(root.get("extensionsUsed"), list) else []
    known = (*(("KHR_mesh_", "KHR_draco_", "EXT_mesh") if is_exported else _READ_BY_BLENDER), "VRM")
    found = {
        "the VRM's licence, humanoid, clips, springs and toon shading": is_vrm(root),
        **{f"the extension {name}": True for name in map(str, used) if not name.startswith(known)},
        "its copyright notice": field(root, "asset", "copyright"),
        "its tangents": any("TANGENT" in primitive["attributes"] for primitive in primitives),
        "the normals of its own morphs": any(
            "NORMAL" in one for entry in primitives for one in array(entry, "targets")
        ),
        "its clips' own keyframes, which are sampled anew": is_exported and array(root, "animations"),
        "a pose that is not the bind pose": is_exported and array(root, "skins"),
        "material settings that FBX has no place for": is_exported and array(root, "materials"),
    }
    return [loss for loss, applies in found.items() if applies]

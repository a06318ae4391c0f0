"""Writes an opened head into its mesh, keeping attributes, groups and keys. Uncut polygons stay as they are."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import bmesh
import bpy
import numpy as np
from scipy import sparse

from ...solver.geometry.vectors import mask_of
from ...solver.model.arrays import Bools, Floats, Ints
from ...solver.surgery.opened import OpenedFace, holds_ids, main_sources, picks
from ...solver.surgery.pieces import (
    GLOSSY_ROUGHNESS,
    GLOSSY_SUFFIX,
    OWN_PAINT,
    PALETTE_NAME,
    PALETTE_ROUGHNESS,
    palette,
    palette_uvs,
)
from ..meshes import (
    keys_of,
    mesh_of,
    polygon_slots,
    read_array,
    read_key,
    read_triangles,
    triangle_polygons,
    vertex_positions,
    write_key,
)

# Each type of attribute has the field that holds its value, the number of components, and their dtype.
_FIELDS: dict[str, tuple[str, int, Any]] = {
    "FLOAT": ("value", 1, np.float32),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color", 4, np.float32),
    "QUATERNION": ("value", 4, np.float32),
    "INT": ("value", 1, np.int32),
    "INT8": ("value", 1, np.int32),
    "INT32_2D": ("value", 2, np.int32),
    "BOOLEAN": ("value", 1, bool),
}
_WRITTEN_SEPARATELY = ("position", "custom_normal", "material_index")


@dataclass(frozen=True, eq=False)
class _Polygons:
    """The polygons of the opened mesh: first the old ones that were not cut, then the new ones.

    kept:    (old polygons,) whether each is kept.
    sizes:   (new polygons,) 3, or 4 where two added triangles are joined into a quad.
    corners: (sizes.sum(),) the new polygons' corners, as indices into the opened triangles' 3m corners.
    """

    kept: Bools
    sizes: Ints
    corners: Ints

    @classmethod
    def of(cls, opened: OpenedFace, polygon_of: Ints, count: int) -> _Polygons:
        kept = ~mask_of(polygon_of[~mask_of(opened.parents[opened.is_intact], len(polygon_of))], count)
        triangles, rows = opened.face.triangles, np.flatnonzero(~(opened.is_intact & kept[polygon_of[opened.parents]]))
        first, second = triangles[rows[:-1]], triangles[rows[1:]]
        pairs = (first[:, 0] == second[:, 0]) & (first[:, 2] == second[:, 1]) & opened.is_added[rows[:-1]]
        pairs &= ~np.r_[False, pairs[:-1]]
        is_second = np.r_[False, pairs]
        corners = 3 * rows[:, None] + np.arange(3)
        return cls(kept, 3 + np.r_[pairs, False][~is_second], corners[~is_second[:, None] | (np.arange(3) == 2)])

    @property
    def triangles(self) -> Ints:
        """Return the index of each new polygon's first opened triangle."""
        return np.asarray(self.corners[np.cumsum(self.sizes) - self.sizes] // 3)


def rewrite_mesh(obj: bpy.types.Object, opened: OpenedFace, seen: Floats) -> None:
    """Replace the object's mesh by `opened`, which was cut from it with its vertices at the (N, 3) positions `seen`.

    `seen` differs from the Basis where keys that are always on are part of the rest shape.
    """
    mesh: Any = mesh_of(obj)
    loops = read_array(mesh.loop_triangles, "loops", 3, np.uint32).astype(np.intp)
    polygon_of = triangle_polygons(mesh)
    polygons = _Polygons.of(opened, polygon_of, len(mesh.polygons))
    kept_loops = np.flatnonzero(np.repeat(polygons.kept, read_array(mesh.polygons, "loop_total", 1, np.int32).ravel()))
    new_loops = opened.corner_map[polygons.corners] @ picks(loops.ravel(), len(mesh.loops))
    faces = np.r_[np.flatnonzero(polygons.kept), polygon_of[opened.parents[polygons.triangles]]]
    maps = {
        "POINT": opened.vertex_map,
        "CORNER": sparse.vstack([picks(kept_loops, len(mesh.loops)), new_loops], "csr"),
        "FACE": picks(faces, len(mesh.polygons)),
    }
    attributes = list(_interpolated_attributes(mesh, maps, opened, read_triangles(obj)))
    normals = read_array(mesh.corner_normals, "vector", 3, np.float32)
    normals = np.r_[normals[kept_loops], opened.corner_normals(normals[loops]).reshape(-1, 3)[polygons.corners]]
    slots = polygon_slots(mesh)[faces]
    shapes = [vertex_positions(mesh), *map(read_key, keys_of(obj).key_blocks if mesh.shape_keys else ())]

    _rebuild(mesh, opened, polygons)
    is_same = opened.originals >= 0
    is_same[is_same] = (opened.face.vertices[is_same] == seen[opened.originals[is_same]]).all(axis=1)
    for number, old in enumerate(shapes):
        new = np.where(is_same[:, None], old[opened.originals], opened.face.vertices + opened.vertex_map @ (old - seen))
        if number:
            write_key(keys_of(obj).key_blocks[number - 1], new)
        else:
            mesh.vertices.foreach_set("co", new.astype(np.float32).ravel())
    for name, field, values in attributes:
        if name in mesh.attributes:
            mesh.attributes[name].data.foreach_set(field, values.ravel())
    materials, is_glossy = opened.materials[polygons.triangles], opened.is_glossy[polygons.triangles]
    _assign_materials(mesh, slots, materials, is_glossy, polygons.sizes)
    is_smooth = read_array(mesh.polygons, "use_smooth", 1, bool).ravel()
    is_smooth[polygons.kept.sum() :] |= opened.is_added[polygons.triangles]
    mesh.polygons.foreach_set("use_smooth", is_smooth)
    mesh.update()
    # Smaller faces, and the walls behind lids and lips, would change how the skin is shaded.
    mesh.normals_split_custom_set(normals.tolist())


def _interpolated_attributes(
    mesh: Any, maps: dict[str, sparse.csr_matrix], opened: OpenedFace, triangles: Ints
) -> Iterator[tuple[str, str, Floats]]:
    for layer in mesh.attributes:
        is_built_in = layer.name.startswith(".") or layer.name in _WRITTEN_SEPARATELY
        if is_built_in or layer.domain not in maps or layer.data_type not in _FIELDS:
            continue
        field, width, kind = _FIELDS[layer.data_type]
        values, mapping = read_array(layer.data, field, width, kind), maps[layer.domain]
        if kind is not np.float32 or holds_ids(layer.name, values):
            values = values[main_sources(mapping)]
        elif field == "color" and layer.domain == "POINT":
            values = opened.vertex_colours(values, triangles)
        else:
            values = mapping @ values + (field == "color") * (mapping.getnnz(axis=1) == 0)[:, None]
        yield layer.name, field, np.ascontiguousarray(values, kind)


def _rebuild(mesh: Any, opened: OpenedFace, polygons: _Polygons) -> None:
    """Rewrite the topology and the vertex groups. BMesh keeps the shape key datablock, and so its drivers."""
    edited: Any = bmesh.new()
    try:
        edited.from_mesh(mesh)
        old, layer = list(edited.verts), edited.verts.layers.deform.active
        mapping, count = opened.vertex_map, len(old)
        is_blended = (opened.originals < 0) | (mapping.getnnz(axis=1) > 1)
        sources = np.unique(mapping[is_blended].indices).tolist() if layer else []
        weights = {source: old[source][layer].items() for source in sources}
        vertices = [old[source] if source >= 0 else edited.verts.new() for source in opened.originals.tolist()]
        for row in np.flatnonzero(is_blended).tolist() if layer else ():
            own, entries = vertices[row][layer], slice(mapping.indptr[row], mapping.indptr[row + 1])
            own.clear()
            for source, factor in zip(mapping.indices[entries].tolist(), mapping.data[entries].tolist(), strict=True):
                for group, weight in weights[source]:
                    own[group] = own.get(group, 0) + factor * weight

        faces = list(edited.faces)
        gone = [faces[number] for number in np.flatnonzero(~polygons.kept)]
        loosened = {edge for face in gone for edge in face.edges}
        bmesh.ops.delete(edited, geom=gone, context="FACES_ONLY")
        corners = opened.face.triangles.ravel()[polygons.corners].tolist()
        for number, (start, end) in enumerate(pairwise([0, *np.cumsum(polygons.sizes).tolist()])):
            edited.faces.new([vertices[vertex] for vertex in corners[start:end]]).index = len(faces) + number
        _copy_edge_data(edited, opened, vertices, old, np.flatnonzero(is_blended))
        for edge in loosened:
            if edge.is_wire:
                edited.edges.remove(edge)
        for source in np.flatnonzero(~mask_of(opened.originals[opened.originals >= 0], count)).tolist():
            edited.verts.remove(old[source])
        for number in np.flatnonzero(opened.originals < 0).tolist():
            vertices[number].index = count + number
        edited.verts.sort()
        edited.faces.sort()
        edited.to_mesh(mesh)
    finally:
        edited.free()


def _copy_edge_data(edited: Any, opened: OpenedFace, vertices: list[Any], old: list[Any], blended: Ints) -> None:
    """Give the pieces of each split edge its seam, sharpness and crease."""
    mapping = opened.vertex_map
    on_skin = mask_of(opened.face.triangles[~opened.is_added], len(vertices))
    along: dict[tuple[int, ...], set[Any]] = {}
    for row in blended[on_skin[blended] & (mapping.getnnz(axis=1)[blended] == 2)].tolist():
        ends = sorted(mapping.indices[mapping.indptr[row] : mapping.indptr[row + 1]].tolist())
        along.setdefault(tuple(ends), {old[end] for end in ends}).add(vertices[row])
    for (one, other), members in along.items():
        if whole := edited.edges.get((old[one], old[other])):
            for edge in {edge for member in members for edge in member.link_edges if members.issuperset(edge.verts)}:
                if edge is not whole:
                    edge.copy_from(whole)


def _assign_materials(mesh: Any, slots: Ints, materials: Ints, is_glossy: Bools, sizes: Ints) -> None:
    """Write all polygons' `slots`. The last ones are new, and have `sizes` corners and one of the `materials` each."""
    if not mesh.materials:
        mesh.materials.append(None)
    slots = np.minimum(slots, len(mesh.materials) - 1)
    new = slots[len(slots) - len(materials) :]
    for slot in np.unique(new[is_glossy]).tolist():
        if glossy := _glossy_copy(mesh.materials[slot]):
            new[is_glossy & (new == slot)] = len(mesh.materials)
            mesh.materials.append(glossy)
    if (materials != OWN_PAINT).any():
        new[materials != OWN_PAINT] = len(mesh.materials)
        mesh.materials.append(_palette_material())
        at_corners = np.repeat(materials, sizes)
        for layer in mesh.uv_layers or [mesh.uv_layers.new()]:
            uvs = read_array(layer.uv, "vector", 2, np.float32)
            uvs[-len(at_corners) :][at_corners != OWN_PAINT] = palette_uvs(at_corners[at_corners != OWN_PAINT])
            layer.uv.foreach_set("vector", uvs.ravel())
    mesh.polygons.foreach_set("material_index", slots.astype(np.int32))


def _glossy_copy(material: Any) -> Any:
    """Return a copy of the material that shines, or None if it has no Principled BSDF, as an unlit or a toon one."""
    if not (material and material.node_tree and any(n.type == "BSDF_PRINCIPLED" for n in material.node_tree.nodes)):
        return None
    copy = material.copy()
    copy.name, copy.roughness = material.name + GLOSSY_SUFFIX, GLOSSY_ROUGHNESS
    for shader in (node for node in copy.node_tree.nodes if node.type == "BSDF_PRINCIPLED"):
        for link in shader.inputs["Roughness"].links:
            copy.node_tree.links.remove(link)
        shader.inputs["Roughness"].default_value = GLOSSY_ROUGHNESS
    return copy


def _palette_material() -> bpy.types.Material:
    pixels = palette()
    image: Any = bpy.data.images.new(PALETTE_NAME, pixels.shape[1], pixels.shape[0])
    image.pixels.foreach_set(pixels.ravel() / np.float32(255))
    image.pack()
    material: Any = bpy.data.materials.new(PALETTE_NAME)
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    shader = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")
    material.roughness = shader.inputs["Roughness"].default_value = PALETTE_ROUGHNESS
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image, texture.location = image, (-shader.width - texture.width, shader.location.y)
    tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    return material  # type: ignore[no-any-return]  # the stubs' nodes have no inputs

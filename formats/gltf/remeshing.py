"""Writes an opened head into its mesh. Primitives that were not cut stay as they are, as does the rest of the file."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace

import numpy as np
from scipy import sparse

from ...solver.geometry.vectors import apply, dot, unit
from ...solver.model.arrays import Floats, Ints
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
from ..pictures import png_bytes
from .accessors import as_floats, read_stored
from .additions import INDEX_DATA, Additions
from .instances import Instance
from .morphs import give_own_mesh
from .primitives import TRIANGLES, Primitive
from .structure import COMPONENT_TYPES, DRACO, Json, array, drop_extension, field
from .vrm import VRM0, is_vrm0

_SKINNING = ("JOINTS_", "WEIGHTS_")
_ANY_WIDTH = (1, 2, 3, 4)


def rewrite_mesh(instance: Instance, opened: OpenedFace, seen: Floats) -> Ints:
    """Replace the instance's mesh by `opened`, which was cut from it with its vertices at the (N, 3) positions `seen`.

    Return the index in `opened` of each vertex of the new mesh, in the order in which the file will be read.
    """
    root, original = instance.document.json, instance.mesh_index
    places = [[entry is one.entry for entry in instance.mesh["primitives"]].index(True) for one in instance.primitives]
    if sum(node.get("mesh") == original for node in root["nodes"]) > 1:  # Other instances keep the sealed mesh.
        give_own_mesh(instance)
    writer, entries = _Writer(instance, opened, seen), instance.mesh["primitives"]
    owners, before = instance.primitive_of[opened.parents], np.bincount(instance.primitive_of, minlength=len(places))
    renumbered = np.zeros(len(seen), int)
    renumbered[opened.originals[opened.originals >= 0]] = np.flatnonzero(opened.originals >= 0)
    vertices, eyes = [], []
    for number, place in enumerate(places):
        rows = np.flatnonzero((owners == number) & (opened.materials == OWN_PAINT))
        if len(rows) == before[number] and opened.is_intact[rows].all():
            vertices.append(renumbered[instance.starts[number] : instance.starts[number + 1]])
            continue
        if opened.is_glossy[rows].any() and (glossy := _add_glossy_copy(root, entries[place])) is not None:
            eyes.append((rows[opened.is_glossy[rows]], entries[place] | {"material": glossy}))
            rows = rows[~opened.is_glossy[rows]]
        writer.release(entries[place])
        entries[place], own = writer.primitive(rows, entries[place], list(entries[place]["attributes"]))
        vertices.append(own)
    entries[:] = [entry for entry in entries if entry]
    for rows, like in eyes:
        entry, own = writer.primitive(rows, like, list(like["attributes"]))
        entries.append(entry)
        vertices.append(own)
    if len(rows := np.flatnonzero(opened.materials != OWN_PAINT)):
        like = {"material": writer.palette_material(), "targets": [{"POSITION": 0}] * len(instance.key_names)}
        entry, own = writer.primitive(rows, like, ["POSITION", "NORMAL", "TEXCOORD_0"])
        entries.append(entry)
        vertices.append(own)
    if not any(field(entry, "extensions", DRACO) for mesh in root["meshes"] for entry in mesh["primitives"]):
        drop_extension(root, DRACO)
    return np.concatenate(vertices)


class _Writer:
    """Builds glTF primitives from subsets of an opened head's triangles."""

    def __init__(self, instance: Instance, opened: OpenedFace, seen: Floats) -> None:
        self._instance, self._opened, self._additions = instance, opened, Additions(instance.document)
        self._old: dict[tuple[str, int | None], Floats] = {}
        for one in instance.primitives:  # Everything is read first, since new accessors reuse the old ones' indices.
            for target, names in [(None, one.entry["attributes"]), *enumerate(array(one.entry, "targets"))]:
                for name in names:
                    if (name, target) not in self._old and not name.startswith(_SKINNING):
                        self._old[name, target] = self._gathered(name, target)
        self._id_types = {
            name: self._stored_type(name)
            for (name, target), values in self._old.items()
            if target is None and holds_ids(name, values)
        }
        vertex_map, triangles = opened.vertex_map, instance.outward_triangles
        inverse = (vertex_map @ instance.inverse.reshape(-1, 9)).reshape(-1, 3, 3)
        self._stored = vertex_map @ instance.stored + apply(inverse, opened.face.vertices - vertex_map @ seen)
        self._corner_map = opened.corner_map @ picks(triangles.ravel(), len(seen))
        as_stored = replace(opened, face=replace(opened.face, vertices=self._stored))
        normals = as_stored.corner_normals(instance.stored_normals[triangles])
        normals[opened.is_added] *= -1 if instance.is_mirrored else 1
        self._normals = np.where(normals.any(axis=2, keepdims=True), normals, (0, 0, 1)).reshape(-1, 3)
        self._weights = self._skin_weights()

    def _gathered(self, name: str, target: int | None) -> Floats:
        """Return (N, k) values of a mesh's or morph's attribute. Primitives that lack it give zero, or white."""
        document = self._instance.document

        def read(one: Primitive) -> Floats:
            if target is None:
                return one.floats(name, *_ANY_WIDTH) if one.has(name) else np.zeros((len(one.used), 0))
            index = field(one.entry["targets"][target], name) if target < len(array(one.entry, "targets")) else None
            if index is None:
                return np.zeros((len(one.used), 0))
            return one.of_vertices(index, as_floats(document, index, read_stored(document, index), _ANY_WIDTH))

        found = list(map(read, self._instance.primitives))
        width, fill = max(values.shape[1] for values in found), target is None and name.startswith("COLOR_")
        return np.concatenate(
            [np.pad(rows, ((0, 0), (0, width - rows.shape[1])), constant_values=fill) for rows in found]
        )

    def _stored_type(self, name: str) -> str:
        """Return an attribute's stored dtype, or float32 if it is normalised or differs between primitives."""
        accessors = self._instance.document.json["accessors"]
        used = [accessors[one.entry["attributes"][name]] for one in self._instance.primitives if one.has(name)]
        types = {"<f4" if one.get("normalized") else COMPONENT_TYPES[one["componentType"]] for one in used}
        return types.pop() if len(types) == 1 else "<f4"

    def _skin_weights(self) -> sparse.csr_matrix:
        """Return the (n, joints) skin weights of the opened vertices."""
        instance, root = self._instance, self._instance.document.json
        if not instance.joints.size:
            return sparse.csr_matrix((0, 0))
        joints = np.array(root["skins"][root["nodes"][instance.node]["skin"]]["joints"])
        place = np.zeros(joints.max() + 1, int)
        place[joints] = np.arange(len(joints))
        rows = np.repeat(np.arange(len(instance.joints)), instance.joints.shape[1])
        shape = len(instance.joints), len(joints)
        return self._opened.vertex_map @ sparse.csr_matrix(
            (instance.weights.ravel(), (rows, place[instance.joints].ravel())), shape
        )

    def release(self, entry: Json) -> None:
        for names in (entry["attributes"], *array(entry, "targets"), {"indices": field(entry, "indices")}):
            for index in names.values():
                if index is not None:
                    self._additions.release(index)

    def primitive(self, rows: Ints, like: Json, names: list[str]) -> tuple[Json, Ints]:
        """Return a primitive for the triangles `rows`, and the opened vertices that it uses.

        It has the attributes `names`, and copies its material and other fields from `like`.
        """
        if not len(rows):
            return {}, rows
        opened, add = self._opened, self._additions
        corners = (3 * rows[:, None] + np.arange(3)[:: -1 if self._instance.is_mirrored else 1]).ravel()
        vertices, is_added = opened.face.triangles.ravel()[corners], opened.is_added[corners // 3]
        # On added surfaces, the corners of one vertex may sample different points of the texture, so it is split.
        source, is_painted = np.zeros(len(corners), np.int64), opened.materials[rows[0]] == OWN_PAINT
        # Two sides of a UV seam are at one place on the mesh, so the paint is compared too.
        paint = [self._old[name, None] for name in names if name.startswith(("TEXCOORD_", "COLOR_")) and is_painted]
        places = (self._corner_map[corners[is_added]] @ np.hstack([self._instance.stored, *paint])).astype(np.float32)
        source[is_added] = 1 + np.unique(places, axis=0, return_inverse=True)[1].ravel()
        source += (opened.materials[corners // 3] - OWN_PAINT) * (source.max() + 1)
        _, first, indices = np.unique(source << 32 | vertices, return_index=True, return_inverse=True)
        corners, vertices = corners[first], vertices[first]

        attributes = {"POSITION": add.vectors(self._stored[vertices].astype("<f4"), bounded=True)}
        for name in names:
            if name != "POSITION" and not name.startswith(_SKINNING):
                attributes[name] = add.vectors(self._values(name, corners).astype(self._id_types.get(name, "<f4")))
        if self._instance.joints.size:
            attributes |= self._influences(vertices)
        targets = [
            {name: self._target(name, number, vertices) for name in target}
            for number, target in enumerate(array(like, "targets"))
        ]
        extensions = {name: value for name, value in field(like, "extensions", default={}).items() if name != DRACO}
        kind = "<u2" if len(vertices) < 0xFFFF else "<u4"
        entry = like | {
            "attributes": attributes,
            "indices": add.vectors(indices.astype(kind).reshape(-1, 1), target=INDEX_DATA),
        }
        entry |= {"mode": TRIANGLES, "targets": targets, "extensions": extensions}
        return {name: value for name, value in entry.items() if value not in ([], {})}, vertices

    def _values(self, name: str, corners: Ints) -> Floats:
        normals = self._normals[corners]
        if name == "NORMAL":
            return normals
        if ((materials := self._opened.materials[corners // 3]) != OWN_PAINT).all():
            return palette_uvs(materials)
        if name in self._id_types:
            return np.asarray(self._old[name, None][main_sources(self._corner_map[corners])])
        values = self._corner_map[corners] @ self._old[name, None]
        if name == "TANGENT" and values.shape[1] == 4:
            in_plane = values[:, :3] - normals * dot(values[:, :3], normals)[:, None]
            tangents = in_plane + 1e-6 * np.cross(normals, (0.3, 0.5, 0.8))  # This keeps a tangent from being zero.
            return np.asarray(np.c_[unit(tangents), np.where(values[:, 3] < 0, -1, 1)])
        return np.asarray(values.clip(0, 1) if name.startswith("COLOR_") else values)

    def _influences(self, vertices: Ints) -> Json:
        """Write each vertex's strongest joints, as many as the mesh had per vertex, and renormalise their weights."""
        room, weights = self._instance.joints.shape[1], self._weights[vertices]
        rows = np.repeat(np.arange(len(vertices)), np.diff(weights.indptr))
        order = np.lexsort((-weights.data, rows))
        rank = np.arange(len(rows)) - weights.indptr[rows]
        kept = (rank < room) & (weights.data[order] > 0)
        joints, kept_weights = np.zeros((len(vertices), room), "<u2"), np.zeros((len(vertices), room), "<f4")
        joints[rows[kept], rank[kept]] = weights.indices[order][kept]
        kept_weights[rows[kept], rank[kept]] = weights.data[order][kept]
        kept_weights /= kept_weights.sum(axis=1, keepdims=True)
        return {
            f"{stem}{start // 4}": self._additions.vectors(values[:, start : start + 4])
            for start in range(0, room, 4)
            for stem, values in zip(_SKINNING, (joints, kept_weights), strict=True)
        }

    def _target(self, name: str, number: int, vertices: Ints) -> int:
        old = self._old.get((name, number), np.zeros(self._instance.stored.shape))
        values = self._opened.vertex_map[vertices] @ old
        if values.shape[1] != 3:
            return self._additions.vectors(values.astype("<f4"))
        moving = np.flatnonzero(values.any(axis=1))
        return self._additions.sparse_vectors(len(values), moving, values[moving], bounded=name == "POSITION")

    def palette_material(self) -> int:
        """Add the material of the mouth's new parts, and return its index."""
        root, view = self._instance.document.json, self._additions.view(png_bytes(palette()))
        image = _appended(root, "images", {"bufferView": view, "mimeType": "image/png"})
        texture = {"index": _appended(root, "textures", {"source": image})}
        factors = {"baseColorTexture": texture, "metallicFactor": 0, "roughnessFactor": PALETTE_ROUGHNESS}
        if is_vrm0(root) and (listed := array(root, *VRM0, "materialProperties")):  # It must parallel the materials.
            tables = ("floatProperties", "vectorProperties", "textureProperties", "keywordMap", "tagMap")
            shader = {"name": PALETTE_NAME, "shader": "VRM_USE_GLTFSHADER", "renderQueue": 2000}
            listed.append(shader | {table: {} for table in tables})
        return _appended(root, "materials", {"name": PALETTE_NAME, "pbrMetallicRoughness": factors})


def _add_glossy_copy(root: Json, primitive: Json) -> int | None:
    """Add a copy of the primitive's material that shines. Return its index, or None for an unlit or a toon one."""
    if "material" not in primitive or is_vrm0(root):
        return None
    material = deepcopy(root["materials"][primitive["material"]])
    if field(material, "extensions", "KHR_materials_unlit") is not None:
        return None
    material["name"] = f"{material.get('name', 'Material')}{GLOSSY_SUFFIX}"
    material.setdefault("pbrMetallicRoughness", {})["roughnessFactor"] = GLOSSY_ROUGHNESS
    return _appended(root, "materials", material)


def _appended(root: Json, kind: str, entry: Json) -> int:
    root[kind] = [*array(root, kind), entry]
    return len(root[kind]) - 1

"""A file's meshes at rest: placed by their nodes or by their skins' bind pose, and with Z up.

Names and the order of vertices and triangles are those that Blender's importer gives, so that a mark file, or a name on
the command line, means the same with Blender and without.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import compress

import numpy as np

from ...solver.geometry.vectors import apply, cross, dot, unit
from ...solver.model.arrays import Floats, Ints
from ...solver.model.limits import MAX_KEYS, MAX_VERTICES
from ..limits import MAX_MESHES, MAX_ROWS, MAX_TRIANGLES, check_limit
from .accessors import check_extents, read_floats
from .document import Document
from .primitives import Primitive
from .structure import Json, array, field, parents_first

Z_UP = np.array([(1, 0, 0, 0), (0, 0, -1, 0), (0, 1, 0, 0), (0, 0, 0, 1)], float)
# This limit, in metres, is far beyond any scene, and small enough that areas still fit a 32-bit float.
_FARTHEST = 1e15
_MOST_ATTRIBUTES = 64
# A primitive takes as long to read as this many vertices, however few it has.
_LEAST_ROWS = 2000


def _local_matrix(node: Json) -> Floats:
    if field(node, "matrix"):
        return np.array(node["matrix"], float).reshape(4, 4).T
    x, y, z, w = unit(np.array(field(node, "rotation", default=(0, 0, 0, 1)), float))
    turn = np.array([(0, -z, y), (z, 0, -x), (-y, x, 0)])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * turn + 2 * turn @ turn) * np.array(field(node, "scale", default=1), float)
    matrix[:3, 3] = field(node, "translation", default=0)
    return matrix


def _inverse_binds(document: Document, skin: Json) -> Floats:
    """Return the (k, 4, 4) inverse bind matrices of a skin's joints."""
    count, index = len(skin["joints"]), field(skin, "inverseBindMatrices")
    if index is None:
        return np.broadcast_to(np.eye(4), (count, 4, 4))
    inverses = read_floats(document, index, 16)
    if len(inverses) < count:
        raise document.error(f"accessors[{index}] has {len(inverses)} matrices for {count} joints")
    return inverses[:count].reshape(-1, 4, 4).transpose(0, 2, 1).astype(float)


def _bind_pose(document: Document, parents: Mapping[int, int | None]) -> dict[int, Floats]:
    """Return each joint's (4, 4) matrix at rest, relative to its parent, where one skin binds both.

    A file's nodes often hold one frame of an animation, and a face is rigged at rest, as it is in Blender.
    """
    at_rest: dict[int, Floats] = {}
    for skin in array(document.json, "skins"):
        inverses = _inverse_binds(document, skin)
        usable = np.linalg.matrix_rank(inverses[:, :3, :3]) == 3 if len(inverses) else []
        by_joint = dict(compress(zip(skin["joints"], inverses, strict=True), usable))
        for joint, inverse in by_joint.items():
            if parents[joint] in by_joint and joint not in at_rest:
                at_rest[joint] = by_joint[parents[joint]] @ np.linalg.pinv(inverse)
    return at_rest


class Nodes:
    """The tree of nodes: each one's parent and `world` matrix, and those that are `joints` of a skin."""

    def __init__(self, document: Document) -> None:
        self.entries: list[Json] = array(document.json, "nodes")
        self.parents = parents_first(document.json)
        self.joints = {joint for skin in array(document.json, "skins") for joint in skin["joints"]}
        self.world, at_rest = np.empty((len(self.entries), 4, 4)), _bind_pose(document, self.parents)
        for index, parent in self.parents.items():
            local = at_rest[index] if index in at_rest else _local_matrix(self.entries[index])
            self.world[index] = (Z_UP if parent is None else self.world[parent]) @ local
            if not np.abs(self.world[index]).max() <= _FARTHEST:
                raise document.error(f"the transform of nodes[{index}] is too large")

    def lineage(self, index: int | None) -> Iterator[int]:
        while index is not None:
            yield index
            index = self.parents[index]

    def name(self, index: int) -> str:
        return str(self.entries[index].get("name") or f"Node_{index}")


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name as Blender does: `shape`, `shape.001`, `shape.002`."""
    found: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in names:
        stem = re.sub(r"\.\d+$", "", name)
        while name in found:
            copies[stem] += 1
            name = f"{stem}.{copies[stem]:03}"
        found[name] = None
    return list(found)


def target_names(root: Json, mesh: Json) -> list[str]:
    """Return a distinct name for each of a mesh's morph targets, even where the file repeats one."""
    return distinct_names(stored_target_names(root, mesh))


def stored_target_names(root: Json, mesh: Json) -> list[str]:
    """Return the morph targets' names as stored. glTF has no field for them, so exporters use several places."""
    primitives = mesh["primitives"]
    targets = max((array(primitive, "targets") for primitive in primitives), key=len, default=[])
    lists = [names for entry in (mesh, *primitives) if (names := listed_names(entry))]
    found = []
    for number, target in enumerate(targets):
        index = field(target, "POSITION")
        names = [*(names[number] for names in lists if number < len(names))]
        names.append(None if index is None else root["accessors"][index].get("name"))
        found.append(str(next(filter(None, names), f"target_{number}")))
    return found


def listed_names(entry: Json) -> list[object] | None:
    """Return the `targetNames` of a mesh or a primitive, if it has them."""
    names = entry["extras"].get("targetNames") if isinstance(entry.get("extras"), dict) else None
    return names if isinstance(names, list) else None


def drawn_primitives(mesh: Json) -> list[Json]:
    return [entry for entry in mesh["primitives"] if field(entry["attributes"], "POSITION") is not None]


class Instance:
    """A node with a mesh. Its n vertices are those of its primitives, concatenated at the indices `starts`.

    stored:    (n, 3) positions as the file has them.
    positions: (n, 3) in the world with no morph on, in double precision.
    linear:    (n, 3, 3) matrices that take a stored offset to world space.
    joints:    (n, k) nodes that move each vertex, with their `weights`. k is 0 without a skin.
    """

    def __init__(self, document: Document, nodes: Nodes, node: int, name: str) -> None:
        self.document, self.nodes, self.node, self.name = document, nodes, node, name
        self.primitives = [Primitive(document, entry) for entry in drawn_primitives(self.mesh)]
        self.starts = np.cumsum([0, *(len(primitive.used) for primitive in self.primitives)])
        self.stored = np.concatenate([primitive.floats("POSITION", 3) for primitive in self.primitives])
        self.joints, self.weights = np.zeros((len(self.stored), 0), int), np.zeros((len(self.stored), 0))
        skin = field(nodes.entries[node], "skin")
        matrices: Floats = np.broadcast_to(nodes.world[node, :3], (len(self.stored), 3, 4))
        if skin is not None and (entry := document.json["skins"][skin])["joints"]:
            matrices = self._skinned(entry, matrices)
        self.linear = matrices[:, :, :3]
        self.positions = apply(self.linear, self.stored) + matrices[:, :, 3]
        self.check_reach(self.positions)

    def check_reach(self, vectors: Floats) -> None:
        if np.abs(vectors).max(initial=0) > _FARTHEST:
            raise self.document.error(f'"{self.name}" has a vertex or a morph that reaches too far from the origin')

    @property
    def mesh_index(self) -> int:
        return int(self.nodes.entries[self.node]["mesh"])

    @property
    def mesh(self) -> Json:
        mesh: Json = self.document.json["meshes"][self.mesh_index]
        return mesh

    def _skinned(self, skin: Json, unskinned: Floats) -> Floats:
        nodes = np.array(skin["joints"])
        matrices = self.nodes.world[nodes] @ _inverse_binds(self.document, skin)
        influences = [primitive.influences(len(nodes)) for primitive in self.primitives]
        width = max(joints.shape[1] for joints, _ in influences)
        if not width:
            return unskinned
        joints, weights = (
            np.concatenate([np.pad(rows, ((0, 0), (0, width - rows.shape[1]))) for rows in column])
            for column in zip(*influences, strict=True)
        )
        weights = weights.astype(float)
        weights[~weights.any(axis=1), 0] = 1  # Viewers give a vertex with no weights to its first joint.
        self.joints, self.weights = nodes[joints], weights / weights.sum(axis=1, keepdims=True)
        blended = np.zeros(unskinned.shape)
        for column in range(width):
            blended += self.weights[:, column, None, None] * matrices[:, :3][joints[:, column]]
        return blended

    @cached_property
    def _drawn_triangles(self) -> tuple[Ints, Ints]:
        """The (m, 3) triangles and their (m,) primitives. Degenerate and repeated ones are dropped, as in Blender."""
        lists = [one.triangles + np.int32(start) for one, start in zip(self.primitives, self.starts, strict=False)]
        triangles, owners = np.concatenate(lists), np.repeat(np.arange(len(lists)), list(map(len, lists)))
        corners = np.sort(triangles, axis=1)
        order = np.lexsort(corners.T)
        is_kept = np.asarray(np.diff(corners, axis=1).all(axis=1))
        is_kept[order[1:]] &= np.diff(corners[order], axis=0).any(axis=1)
        return triangles[is_kept], owners[is_kept]

    @property
    def triangles(self) -> Ints:
        """(m, 3), wound as stored."""
        return self._drawn_triangles[0]

    @property
    def primitive_of(self) -> Ints:
        """(m,) the index of each triangle's primitive."""
        return self._drawn_triangles[1]

    @cached_property
    def skeleton(self) -> int | None:
        """The topmost joint above its node or its skin. Skins cannot identify a character, which often has several."""
        start = int(self.joints[0, self.weights[0].argmax()]) if self.joints.size else self.node
        return next((node for node in reversed(list(self.nodes.lineage(start))) if node in self.nodes.joints), None)

    @cached_property
    def is_mirrored(self) -> bool:
        return bool(len(self.linear) and np.linalg.det(self.linear[0]) < 0)

    @property
    def outward_triangles(self) -> Ints:
        """(m, 3) triangles, with their winding reversed if the instance is mirrored."""
        return self.triangles[:, ::-1] if self.is_mirrored else self.triangles

    @cached_property
    def inverse(self) -> Floats:
        """(n, 3, 3) inverses of `linear`. They are zero where a scale of zero hides the vertex."""
        a, b, c = self.linear.transpose(2, 0, 1)
        adjugate = np.stack([cross(b, c), cross(c, a), cross(a, b)], axis=1)
        determinant = dot(a, adjugate[:, 0])[:, None, None]
        return np.asarray(adjugate / np.where(np.abs(determinant) > 1e-60, determinant, np.inf))

    @cached_property
    def stored_normals(self) -> Floats:
        """(n, 3), and zero on a primitive that has none."""
        return np.concatenate(
            [one.floats("NORMAL", 3) if one.has("NORMAL") else np.zeros((len(one.used), 3)) for one in self.primitives]
        )

    @cached_property
    def key_names(self) -> list[str]:
        """The names of the morphs that the file came with."""
        return target_names(self.document.json, self.mesh)

    @property
    def key_values(self) -> list[float]:
        """The default weight of each of `key_names`."""
        values = array(self.nodes.entries[self.node], "weights") or array(self.mesh, "weights")
        return [*values, *[0.0] * len(self.key_names)][: len(self.key_names)]

    def gpu_instance_places(self) -> Floats:
        """Return the (k, 3) places of the copies that `EXT_mesh_gpu_instancing` draws, which all share its morphs."""
        index = field(
            self.nodes.entries[self.node], "extensions", "EXT_mesh_gpu_instancing", "attributes", "TRANSLATION"
        )
        shifts = np.zeros((0, 3)) if index is None else read_floats(self.document, index, 3)
        return np.asarray(self.positions.mean(axis=0) + shifts @ self.nodes.world[self.node, :3, :3].T)

    def offsets(self, number: int) -> Floats:
        """Return the (n, 3) world-space offsets of the morph at this index of `key_names`."""
        stored = np.concatenate([primitive.morph(number) for primitive in self.primitives])
        moving = np.flatnonzero(stored.any(axis=1))
        seen = apply(self.linear[moving], stored[moving])
        self.check_reach(seen)
        stored[moving] = seen
        return stored


def meshes_of_other_scenes(document: Document) -> list[str]:
    """Return the names of the meshes that are in other scenes but not in the default scene."""
    root, nodes = document.json, Nodes(document)
    others = {node for scene in array(root, "scenes") if array(scene, "nodes") for node in _shown_nodes(nodes, scene)}
    hidden = sorted(others.difference(_shown_nodes(nodes, _default_scene(root))))
    return [nodes.name(node) for node in hidden if field(nodes.entries[node], "mesh") is not None]


def _default_scene(root: Json) -> Json:
    return array(root, "scenes")[field(root, "scene", default=0)] if array(root, "scenes") else {}


def _shown_nodes(nodes: Nodes, scene: Json) -> list[int]:
    tops = set(array(scene, "nodes"))
    shown: set[int] = set()
    for index, parent in nodes.parents.items():
        if not tops or index in tops or parent in shown:
            shown.add(index)
    levels = (level for index in shown for level in array(nodes.entries[index], "extensions", "MSFT_lod", "ids"))
    return sorted(shown.union(levels))


def _check_counts(document: Document, meshes: list[Json]) -> None:
    """Refuse a file that exceeds the size limits. This uses the JSON alone, before any buffer is read."""
    check_limit(document.path, len(meshes), MAX_MESHES, "meshes")
    accessors = array(document.json, "accessors")
    uses = Counter(map(id, meshes))
    vertices = triangles = all_rows = 0
    for mesh in {id(mesh): mesh for mesh in meshes}.values():
        for entry in drawn_primitives(mesh):
            rows = accessors[entry["attributes"]["POSITION"]]["count"]
            corners = accessors[field(entry, "indices", default=entry["attributes"]["POSITION"])]["count"]
            check_limit(document.path, rows, MAX_VERTICES, "vertices")
            check_limit(document.path, len(array(entry, "targets")), MAX_KEYS, "morphs on one mesh")
            check_limit(document.path, len(entry["attributes"]), _MOST_ATTRIBUTES, "attributes on one mesh")
            vertices += uses[id(mesh)] * min(rows, corners)
            triangles += uses[id(mesh)] * (corners // 3 if field(entry, "mode", default=4) == 4 else corners)
            all_rows += uses[id(mesh)] * max(rows, _LEAST_ROWS)
    check_limit(document.path, vertices, MAX_VERTICES, "vertices")
    check_limit(document.path, triangles, MAX_TRIANGLES, "triangles")
    check_limit(document.path, all_rows, MAX_ROWS, "vertices, counted once for each primitive that lists them")


def read_instances(document: Document) -> list[Instance]:
    """Return the meshes of the default scene, with their levels of detail."""
    root, nodes = document.json, Nodes(document)
    meshes = {
        index: mesh
        for index in _shown_nodes(nodes, _default_scene(root))
        if (number := field(nodes.entries[index], "mesh")) is not None
        and drawn_primitives(mesh := root["meshes"][number])
    }
    _check_counts(document, list(meshes.values()))
    check_extents(document)
    names = distinct_names(
        str(nodes.entries[index].get("name") or mesh.get("name") or f"Mesh_{nodes.entries[index]['mesh']}")
        for index, mesh in meshes.items()
    )
    instances = (Instance(document, nodes, index, name) for index, name in zip(meshes, names, strict=True))
    return [instance for instance in instances if len(instance.stored)]

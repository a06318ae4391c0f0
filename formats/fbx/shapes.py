"""The meshes of an FBX tree, and their blend shapes.

A mesh's geometry has a BlendShape deformer, which has a channel for each key, which has a Shape geometry.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError
from ...solver.model.result import Motion
from .objects import Objects, name_of, rename
from .tree import Node, Tree


def _cuts_names(deformer: str, keys: Collection[str]) -> bool:
    """Whether Unreal would shorten one of the keys' names under a deformer of this name.

    Maya writes `deformer.key`, so Unreal removes the deformer's name and one more letter from each channel that starts
    with it, ignoring case and namespaces. Under `tongue`, `tongueOut` becomes `ut`.
    """
    return any(key.lower().startswith(deformer.rpartition(":")[2].lower()) for key in keys)


def _safe_deformer_name(name: str, keys: Collection[str]) -> str:
    while _cuts_names(name, keys):
        name += "_shapes"
    return name


def protect_key_names(path: Path) -> None:
    """Rename the deformers under which Unreal would shorten a key's name. Blender names each for its mesh."""
    objects = Objects(Tree(path))
    for deformer in objects.all(b"Deformer"):
        keys = [name_of(channel) for channel in objects.members(deformer, b"BlendShapeChannel")]
        if _cuts_names(name_of(deformer), keys):
            rename(deformer, _safe_deformer_name(name_of(deformer), keys))
    objects.tree.save(path)


class FbxMesh:
    """One model and its geometry. Blender's importer keeps the order of its vertices."""

    def __init__(self, objects: Objects, geometry: Node, model: Node) -> None:
        self._objects, self.geometry, self._model, self.name = objects, geometry, model, name_of(model)
        self._added: dict[str, Node] = {}

    def separate(self) -> None:
        """Give the model its own copy of a shared geometry, since two instanced eyeballs need different keys."""
        objects, shared = self._objects, self.geometry
        if objects.members(shared, b"Skin") or self._shapes:
            raise TransferError(f'"{self.name}" shares a rigged mesh with another model, and needs keys of its own')
        self.geometry = objects.add(b"Geometry", name_of(shared), b"Geometry", b"Mesh")
        self.geometry.children, self.geometry.is_closed = [replace(child) for child in shared.children], True
        objects.reconnect(shared, self.geometry, self._model)

    def channel(self, key: str) -> Node | None:
        """Return the blend shape channel of this key, to which animation curves connect, or None."""
        shape = self._shapes.get(key)
        return self._objects.owner(shape) if shape else self._added.get(key)

    def _vectors(self, node: Node) -> Floats:
        numbers = self._objects.tree.array(node, b"Vertices")
        if len(numbers) % 3 or not np.isfinite(numbers).all():
            raise self._objects.tree.error(f'the vertices of "{self.name}" are not all three finite numbers')
        return np.asarray(numbers.reshape(-1, 3), float)

    @cached_property
    def stored(self) -> Floats:
        return self._vectors(self.geometry)

    @cached_property
    def _shapes(self) -> dict[str, Node]:
        """Map key names to shapes. Blender's two FBX importers name keys differently, so both names are listed.

        A channel with in-between shapes maps to its last shape, which is the one at full weight.
        """
        deformers = self._objects.members(self.geometry, b"BlendShape")
        channels = [one for deformer in deformers for one in self._objects.members(deformer, b"BlendShapeChannel")]
        full = {channel: shapes[-1] for channel in channels if (shapes := self._objects.members(channel, b"Shape"))}
        names = {name_of(channel).rpartition(".")[2]: shape for channel, shape in full.items()}
        names |= {name_of(shape): shape for channel in channels for shape in self._objects.members(channel, b"Shape")}
        return names | {name_of(channel): shape for channel, shape in full.items()}

    def offsets(self, key: str) -> Floats | None:
        """Return the (n, 3) offsets that the file stores for this key, or None if the mesh lacks it."""
        if key not in self._shapes:
            return None
        vertices, moves = self._objects.tree.array(self._shapes[key], b"Indexes"), self._vectors(self._shapes[key])
        are_indices = vertices.dtype.kind == "i" and ((vertices >= 0) & (vertices < len(self.stored))).all()
        if len(vertices) != len(moves) or not are_indices:
            raise self._objects.tree.error(f'the blend shape "{key}" does not fit the vertices of "{self.name}"')
        offsets = np.zeros_like(self.stored)
        offsets[vertices] = moves
        return offsets

    def set_text(self, name: str, text: str) -> None:
        """Store a text as a user property of the geometry, which Blender imports as a custom property of the mesh."""
        if not self.geometry.all(b"Properties70"):
            self.geometry.children = [Node(b"Properties70"), *self.geometry.children]
        table = self.geometry.all(b"Properties70")[0]
        table.children = [entry for entry in table.children if entry.value(0) != name.encode()]
        table.add(b"P", name.encode(), b"KString", b"", b"U", text.encode())

    def add_shapes(self, keys: Mapping[str, Motion]) -> None:
        """Append the keys to the mesh's own. An existing key gets the new offsets and keeps its animation."""
        objects, deformer = self._objects, None
        for name, motion in keys.items():
            shape = self._shapes.get(name)
            if shape is None:
                deformer = deformer or self._deformer_for(keys.keys() - self._shapes.keys())
                channel = objects.add(b"Deformer", name, b"SubDeformer", b"BlendShapeChannel", deformer)
                self._added[name] = channel
                channel.add(b"Version", 100)
                channel.add(b"DeformPercent", 0.0)
                channel.add(b"FullWeights", np.array([100.0]))
                shape = objects.add(b"Geometry", name, b"Geometry", b"Shape", channel)
                shape.add(b"Version", 100)
            # Some importers drop a shape that lists no vertex.
            vertices, offsets = (motion.vertices, motion.offsets) if len(motion.vertices) else ([0], np.zeros((1, 3)))
            arrays = {
                b"Indexes": np.array(vertices, "<i4"),
                b"Vertices": offsets.astype("<f8"),
                b"Normals": np.zeros(offsets.shape),
            }
            shape.children = [child for child in shape.children if child.name not in arrays]
            for label, values in arrays.items():
                shape.add(label, values)

    def _deformer_for(self, keys: Collection[str]) -> Node:
        """Return the mesh's last deformer, or a new one if it has none under which these keys keep their names."""
        own = self._objects.members(self.geometry, b"BlendShape")
        if own and not _cuts_names(name_of(own[-1]), keys):
            return own[-1]
        name = _safe_deformer_name(self.name, keys)
        deformer = self._objects.add(b"Deformer", name, b"Deformer", b"BlendShape", self.geometry)
        deformer.add(b"Version", 100)
        return deformer

"""What the pipeline needs of a character's container, which is a Blender scene or a glTF file.

A store moves arrays in and out, and decides nothing. `reading` turns its meshes into a face, and `writing` decides
which keys they get. A store caches what it has read, so each run makes a new one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence, Set
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...solver.model.arrays import Floats, Ints
from ...solver.model.errors import TransferError
from ...solver.model.evidence import Bone, Material
from ...solver.model.result import Motion
from ..names.mark_names import is_head_mark
from ..names.own_keys import Bind

SliderRange = tuple[float, float]
DEFAULT_SLIDERS = (0.0, 1.0)
# Marks map each name to its (k,) ascending vertices and their (k,) weights.
Marks = Mapping[str, tuple[Ints, Floats]]


@dataclass(frozen=True)
class KeyState:
    """How one key is set up.

    value:      where its slider stands, or 0 if it is muted.
    lock:       why it must not be written, if there is a reason.
    is_on_rest: whether it is relative to the rest shape, rather than to another key.
    """

    value: float = 0.0
    sliders: SliderRange = DEFAULT_SLIDERS
    lock: str = ""
    is_on_rest: bool = True


class Appearance(NamedTuple):
    """A mesh's `materials`, the (m,) index of each triangle's material, and the (m, 3, 2) UVs if it has any."""

    materials: Sequence[Material]
    material_of: Ints
    uvs: Floats | None


class StoredMesh(ABC):
    """One mesh of n vertices and m triangles. Its arrays are in its own space, and are read only when asked for.

    A method that takes `undo` pushes a callback that reverses it. A store that is discarded on failure need not.
    """

    store: Store
    name: str
    vertex_count: int
    triangle_count: int
    is_editable = True

    @property
    @abstractmethod
    def rest(self) -> Floats:
        """(n, 3) float32 positions with every key at 0."""

    @property
    @abstractmethod
    def triangles(self) -> Ints:
        """(m, 3) vertex indices."""

    @abstractmethod
    def edges(self) -> Ints:
        """(k, 2) vertex indices, each edge once."""

    @abstractmethod
    def material_slots(self) -> Ints:
        """(m,) numbers that sort the triangles by material, in the order in which exporters write them."""

    @property
    @abstractmethod
    def appearance(self) -> Appearance: ...

    @abstractmethod
    def corner_colours(self) -> Floats | None:
        """Return the (m, 3, 3) sRGB vertex colours at the triangles' corners, if it has any."""

    @property
    @abstractmethod
    def matrix(self) -> Floats:
        """(4, 4) from its own space to the world's, in which Z is up, with every skeleton at rest."""

    def matrix_beside(self, head: StoredMesh) -> Floats:
        """Return `matrix`, times the affine fit of any deformer that acts on this mesh but not on the head."""
        return self.matrix

    def in_world(self) -> Floats:
        return self.rest @ self.matrix[:3, :3].T + self.matrix[:3, 3]

    @property
    @abstractmethod
    def lineage(self) -> Sequence[Hashable]:
        """Its own node, and then that node's ancestors."""

    @property
    @abstractmethod
    def skeleton(self) -> Hashable:
        """The node of the skeleton that it is skinned to, or None."""

    @property
    def collections(self) -> Set[Hashable]:
        return frozenset()

    @property
    @abstractmethod
    def bones(self) -> list[Bone]:
        """The bones that move it, with their heads in the world's space."""

    @abstractmethod
    def marks(self) -> Marks:
        """Return the marks that hold any vertices."""

    @abstractmethod
    def add_marks(self, marks: Marks, /, undo: ExitStack) -> None:
        """Store these marks, in place of any of the same names."""

    @abstractmethod
    def replace_marks(self, marks: Marks, /) -> None:
        """Replace all of its marks, since a leftover lip pair would contradict the new lips."""

    def is_marked_head(self) -> bool:
        return any(map(is_head_mark, self.marks()))

    @abstractmethod
    def key_names(self) -> list[str]: ...

    @abstractmethod
    def key_state(self, name: str) -> KeyState | None:
        """Return None if the name is free for a new key."""

    @abstractmethod
    def key_offsets(self, name: str) -> Floats:
        """Return the (n, 3) float32 offsets that the key adds to a mix."""

    def key_positions(self, name: str) -> Floats:
        """Return the key's (n, 3) float32 positions, before any mask or relative key is applied."""
        return self.rest + self.key_offsets(name)

    def is_animated(self, name: str) -> bool:
        """Tell whether keyframes or a bone change the key's value."""
        return False

    def driving_keys(self, name: str) -> list[str]:
        """Return the keys whose values decide this one's."""
        return []

    def shares_keys_with(self, other: StoredMesh) -> bool:
        return False

    def check_whole(self) -> None:  # noqa: B027
        """Raise `TransferError` if its arrays are only part of what is drawn, as under a Mirror modifier."""

    def check_keys_mix(self) -> None:  # noqa: B027
        """Raise `TransferError` if its keys cannot be added together."""

    def prepare_for_keys(self, names: Collection[str], others: Collection[StoredMesh], undo: ExitStack) -> list[str]:
        """Prepare for new keys, which the `others` must not share, or raise `TransferError`. Return any notes."""
        return []

    @abstractmethod
    def write_key(self, name: str, motion: Motion, sliders: SliderRange, undo: ExitStack) -> int | None:
        """Add or replace a key. Return the checksum of its `key_positions`, if they will be read back bit for bit."""

    def detach_key(self, name: str, undo: ExitStack) -> None:  # noqa: B027
        """Make a key relative to the rest shape, with no mask."""

    def remove_key(self, name: str) -> None:  # noqa: B027
        """Remove a key that moves nothing, unless something else refers to it. This cannot be undone."""

    def follow(self, head: StoredMesh, names: Collection[str], undo: ExitStack) -> None:  # noqa: B027
        """Let the head's sliders drive these keys, if the store has drivers."""

    def drive_by_product(self, name: str, sliders: Sequence[str], undo: ExitStack) -> None:
        """Make a key's value the product of two others'. It is only called if the store has drivers."""
        raise NotImplementedError

    @abstractmethod
    def read_record(self) -> object:
        """Return the text that `write_record` stored. In a damaged file it may be anything."""

    @abstractmethod
    def write_record(self, text: str, undo: ExitStack) -> None:
        """Store the text of a `ledger.Ledger` with the keys."""


class Store:
    """What a store knows of a face as a whole. Each list of `meshes` is a head and then its parts."""

    has_drivers = False

    def vrm_clips(self, meshes: Sequence[StoredMesh]) -> Mapping[str, Sequence[Bind]]:
        """Return what each of a VRM's expressions plays. A preset has its name of VRM 1.0."""
        return {}

    def looks_by_bones(self, meshes: Sequence[StoredMesh]) -> bool:
        """Tell whether the character is a VRM whose players turn its eyes with bones."""
        return False

    def licence_warnings(self, meshes: Sequence[StoredMesh]) -> list[str]:
        return []

    def keys_moving_bones(self, meshes: Sequence[StoredMesh]) -> list[str]:
        """Return the keys whose sliders drive bones or whole objects as well."""
        return []

    def seen_offsets(self, meshes: Sequence[StoredMesh], names: Sequence[str]) -> dict[str, Floats]:
        """Return the offsets of all vertices under those keys, bones included, in the head's space."""
        return {}

    def pose_names(self, meshes: Sequence[StoredMesh]) -> list[str]:
        """Return the names of the poses of the face's armature."""
        raise TransferError("Poses are read by Blender. Name the source with --source-file there, or write a .blend")

    def pose_offsets(self, meshes: Sequence[StoredMesh]) -> dict[str, Floats]:
        """Return the offsets of all vertices in each of those poses, in the head's space."""
        raise NotImplementedError

    def instanced_meshes(self, meshes: Sequence[StoredMesh], is_near: Callable[[Floats], bool]) -> list[str]:
        """Name the instanced meshes, which cannot take keys, whose (k, 3) world positions pass `is_near`."""
        return []


def full_weight(marks: Mapping[str, Ints]) -> Marks:
    """Return those of the marks that hold any vertices, with a weight of 1 on each."""
    return {name: (vertices, np.ones(len(vertices), np.float32)) for name, vertices in marks.items() if len(vertices)}


def key_names(meshes: Sequence[StoredMesh]) -> list[str]:
    """Return the keys of a head, and then those that only its parts have."""
    return list(dict.fromkeys(name for mesh in meshes for name in mesh.key_names()))

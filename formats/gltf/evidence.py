"""What a file says about a face besides its shape: names, materials, textures, bones and its own keys."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...solver.model.arrays import Floats, Ints
from ...solver.model.evidence import Bone, Evidence, Material
from .instances import Instance
from .materials import Materials, read_uvs
from .vrm import humanoid_names


def read_evidence(instances: Sequence[Instance], origin: Floats, materials: Materials) -> Evidence:
    """For the instances as one face, whose vertices are measured from `origin`."""
    counts = [len(instance.stored) for instance in instances]
    numbers: dict[Material, int] = {}
    material_of = []
    for instance in instances:
        slots = [numbers.setdefault(materials.of(primitive), len(numbers)) for primitive in instance.primitives]
        material_of.append(np.array(slots, np.int32)[instance.primitive_of])
    return Evidence(
        up=np.array((0.0, 0.0, 1.0)),
        objects=tuple(instance.name for instance in instances),
        object_of=np.repeat(np.arange(len(instances), dtype=np.int32), counts),
        materials=tuple(numbers),
        material_of=np.concatenate(material_of),
        uvs=_uvs(instances),
        bones=tuple(_bones(instances, np.cumsum(counts) - counts, origin)),
    )


def _uvs(instances: Sequence[Instance]) -> Floats | None:
    found = {primitive: read_uvs(primitive) for instance in instances for primitive in instance.primitives}
    if all(uvs is None for uvs in found.values()):
        return None
    filled = {one: np.zeros((len(one.used), 2), np.float32) if uvs is None else uvs for one, uvs in found.items()}
    corners = [np.concatenate([filled[one] for one in mesh.primitives])[mesh.outward_triangles] for mesh in instances]
    return np.asarray(np.concatenate(corners))


def _influences(instance: Instance, joints: set[int]) -> tuple[Ints, Ints, Floats]:
    """Joints, vertices and weights in step. A mesh with no skin goes wholly with the joint that it hangs from."""
    if instance.joints.size:
        vertices, columns = np.nonzero(instance.weights)
        return instance.joints[vertices, columns], vertices, instance.weights[vertices, columns]
    parent = next((node for node in instance.nodes.lineage(instance.node) if node in joints), None)
    count = 0 if parent is None else len(instance.stored)
    return np.full(count, parent or 0), np.arange(count), np.ones(count)


def _bones(instances: Sequence[Instance], starts: Ints, origin: Floats) -> Iterator[Bone]:
    root, nodes = instances[0].document.json, instances[0].nodes
    names = humanoid_names(root)
    known = nodes.joints | names.keys()
    found = [_influences(instance, known) for instance in instances]
    joints, weights = (np.concatenate([one[column] for one in found]) for column in (0, 2))
    vertices = np.concatenate([one[1] + start for one, start in zip(found, starts, strict=True)])
    order = np.argsort(joints, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(joints[order])) + 1) if len(order) else ():
        joint = int(joints[rows[0]])
        head = nodes.world[joint, :3, 3] - origin
        yield Bone(names.get(joint) or nodes.name(joint), head, vertices[rows], weights[rows].astype(np.float32))

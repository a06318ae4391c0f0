"""A file is read as a viewer shows it, and a bad one is refused with its cause."""

import json
import random
import struct
import tracemalloc
from copy import deepcopy

import numpy as np
import pytest
from gltf_files import FUZZ_ROUNDS, File, Opened, as_glb, packed_copy, sampler_file, tube, y_up

from expression_transfer.formats.gltf.animations import read_clips
from expression_transfer.formats.gltf.morphs import add_morphs
from expression_transfer.formats.gltf.saving import save_document
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.formats.gltf.vrm import bind_clips
from expression_transfer.pipeline.stores.placement import parts_of_heads
from expression_transfer.pipeline.stores.reading import read_face, read_source
from expression_transfer.solver import Motion, TransferError


def test_a_skin_places_the_vertices_at_rest_and_the_nodes_own_transform_does_not(tmp_path):
    file = sampler_file()
    file.json["nodes"][-2]["translation"] = [5, 5, 5]
    file.json["nodes"][0]["scale"] = [2, 2, 2]
    assert "rotation" in file.json["nodes"][file.bones["head"]], "the head is posed"
    head = GltfStore(file.save(tmp_path / "a.glb")).instances[0]
    assert y_up(head.positions) == pytest.approx(2 * head.stored, abs=1e-6)


def test_the_face_comes_with_its_colours_bones_and_names(tmp_path):
    file = sampler_file()
    file.make_vrm(1)
    model = GltfStore(file.save(tmp_path / "a.vrm"))
    face = read_face([*model.shown.values()]).face
    evidence = face.evidence
    assert evidence.objects == ("Head", "Collar") and [material.name for material in evidence.materials] == ["Skin"]
    assert evidence.materials[0].image[0, 0].tolist() == [192, 196, 200, 204], "the lowest row comes first"
    bones = {bone.name: bone for bone in evidence.bones}
    assert set(bones) == {"head", "neck"} and bones["head"].head[2] == pytest.approx(face.vertices[0, 2], abs=1e-6)
    assert sum(bone.weights.sum() for bone in bones.values()) == pytest.approx(len(face.vertices))


def test_the_absent_fields_of_old_unity_exports_and_a_byte_order_mark_are_no_fault(tmp_path):
    file = File()
    file.node(mesh=file.mesh(*tube(), {"own": tube()[0]}), skin=-1, children=None)
    file.json["meshes"][0]["primitives"][0]["targets"][0]["TANGENT"] = -1
    file.json["bufferViews"][0]["byteStride"] = 0
    path = file.save(tmp_path / "a.gltf")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    assert GltfStore(path).instances[0].offsets(0).any()


def test_a_face_far_from_the_origin_keeps_its_detail(tmp_path):
    file, (positions, triangles) = File(), tube()
    file.node(mesh=file.mesh(positions, triangles), translation=[1e5, 0, 0])
    model = GltfStore(file.save(tmp_path / "a.glb"))
    vertices = y_up(read_face([*model.shown.values()][:1]).face.vertices)
    assert vertices - vertices[0] == pytest.approx(positions - positions[0], abs=1e-6)


def test_whole_numbers_may_be_written_as_decimals(tmp_path):
    path = sampler_file().save(tmp_path / "a.gltf")
    plain = GltfStore(path).instances[0].positions
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert np.array_equal(GltfStore(path).instances[0].positions, plain)


def test_levels_of_detail_are_read_and_other_scenes_are_not(tmp_path):
    file = File()
    low, other = (file.add("nodes", {"name": name, "mesh": file.mesh(*tube(4))}) for name in ("Low", "Other"))
    file.node(name="High", mesh=file.mesh(*tube()), extensions={"MSFT_lod": {"ids": [low]}})
    file.add("scenes", {"nodes": [other]})
    assert [one.name for one in GltfStore(file.save(tmp_path / "a.glb")).instances] == ["Low", "High"]


def change(*steps):
    def apply(root):
        for step in steps[:-2]:
            root = root[step]
        root[steps[-2]] = steps[-1]

    return apply


def vast(root):
    root["accessors"][1] = {"componentType": 5126, "type": "VEC3", "count": 2_000_000_000}


def many_instances(root):
    root["accessors"][1] = {"componentType": 5126, "type": "VEC3", "count": 9_000_000}
    del root["meshes"][0]["primitives"][0]["indices"], root["scenes"], root["scene"]
    root["nodes"] += [{"mesh": 0}] * 100


def many_primitives(root):
    root["accessors"][1] = {"componentType": 5126, "type": "VEC3", "count": 9_000_000}
    root["meshes"][0]["primitives"] *= 50


def many_meshes(root):
    del root["scenes"], root["scene"]
    root["nodes"] += [{"mesh": 0}] * 10_001


def meshopt_bomb(root):
    packed = {"buffer": 0, "byteLength": 64, "byteStride": 256, "count": 2**30, "mode": "ATTRIBUTES"}
    root["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": packed}


FAULTS = {
    r"accessors\[1\] reaches past the end of bufferViews\[1\]": change("accessors", 1, "byteOffset", 64),
    r"accessors\[0\] reaches past the end": change("accessors", 0, "count", 1000),
    r"bufferViews\[2\] reaches past the end of buffers\[0\]": change("bufferViews", 2, "byteLength", 10**6),
    r"buffers\[0\] is cut short": change("buffers", 0, "byteLength", 10**6),
    "cycle of nodes": change("nodes", 5, "children", [0]),
    "two parents": change("nodes", 5, "children", [2]),
    "outside the file's folder": change("buffers", 0, "uri", "%2E%2E/private.bin"),
    "is outside the file's": change("buffers", 0, "uri", "link.bin"),
    "at a URL, and nothing is downloaded": change("buffers", 0, "uri", "https://example.invalid/scene.bin"),
    "there is no file .*gone.bin": change("buffers", 0, "uri", "gone.bin"),
    r"nodes\[18\].mesh is 7, where the index of one of its 2 meshes belongs": change("nodes", 18, "mesh", 7),
    r"nodes\[1\].scale is \[1, nan, 1\]": change("nodes", 1, "scale", [1, float("nan"), 1]),
    "holds the index 4, and there are 2 joints": change("skins", 0, "joints", [1, 2]),
    "it is glTF 1.0": change("asset", "version", "1.0"),
    "2,000,000,000 vertices; the limit is 10,000,000": vast,
    "vertices; the limit is": many_instances,
    "counted once for each primitive": many_primitives,
    "10,003 meshes; the limit is 10,000": many_meshes,
    "bytes once unpacked; the limit is": meshopt_bomb,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_file_is_refused_with_its_cause_before_memory_is_taken(tmp_path, cause):
    path = sampler_file(textured=False).save(tmp_path / "in" / "a.gltf")
    (tmp_path / "private.bin").write_bytes((path.parent / "scene data.bin").read_bytes())
    (path.parent / "link.bin").symlink_to(tmp_path / "private.bin")
    FAULTS[cause](root := json.loads(path.read_text()))
    path.write_text(json.dumps(root))
    tracemalloc.start()
    try:
        with pytest.raises(TransferError, match=f"Cannot read .*a.gltf: .*{cause}"):
            GltfStore(path)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


DAMAGE = {
    "a.glb is empty": lambda content: b"",
    "Git LFS pointer": lambda content: b"version https://git-lfs.github.com/spec/v1\n",
    "cut short within its header": lambda content: content[:8],
    "it is cut short: it has 5,000 of": lambda content: content[:5000],
    "chunk 2 is cut short": lambda content: content[:8] + struct.pack("<I", len(content) - 40) + content[12:-40],
    "its JSON is damaged": lambda content: content[:20] + b"}" + content[21:],
    "values in its JSON; the limit is": lambda content: b"[" + b"0," * 11_000_000,
    "it is not glTF": lambda content: b"[" * 100_000,
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_container_is_refused_with_its_cause(tmp_path, cause):
    path = sampler_file().save(tmp_path / "a.glb")
    path.write_bytes(DAMAGE[cause](path.read_bytes()))
    with pytest.raises(TransferError, match=cause):
        GltfStore(path)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


def mutated(opened, chance):
    root, binary = deepcopy(opened.json), bytearray(opened.binary)
    for _ in range(chance.choice([0, 1, 1, 1, 2, 4])):
        owner, key = chance.choice(list(places(root)))
        other, its_key = chance.choice(list(places(root)))
        odd = [None, -1, 0, 1, 2, 3, 2**31, 10**40, 0.5, 1e38, float("inf"), True, "", "x", "\0", [], {}, [0], [{}]]
        if chance.random() < 0.2:
            del owner[key]
        else:
            owner[key] = deepcopy(chance.choice([*odd, *[other[its_key]] * 5]))
    for _ in range(chance.choice([0, 0, 1, 8])):
        binary[chance.randrange(len(binary))] = chance.choice([0, 0x7F, 0xFF, chance.randrange(256)])
    content = bytearray(as_glb(root, binary))
    if chance.random() < 0.05:
        content[chance.randrange(28)] = chance.randrange(256)
    return content


def use_all_of(path, output):
    model = GltfStore(path)
    if not model.instances:
        return
    head, *others = model.shown.values()
    read_source([head, *(parts_of_heads([head], others)[0] or others)])
    list(read_clips(model.instances))
    motion = Motion(np.arange(1), np.full((1, 3), 0.01))
    add_morphs(model.document, {one: {"eyeBlinkLeft": motion, "wide": motion} for one in model.instances})
    bind_clips(model.instances)
    save_document(model.document, output)


@pytest.mark.parametrize("kind", ["vrm0", "vrm1", "meshopt", "draco"])
def test_fuzzed_files_are_patched_or_refused_and_nothing_is_half_written(tmp_path, kind):
    file = sampler_file()
    if kind == "vrm0":
        file.make_vrm(
            0, blendShapeGroups=[{"name": "A", "presetName": "a", "binds": [{"mesh": 0, "index": 1, "weight": 100}]}]
        )
    if kind == "vrm1":
        file.make_vrm(1, preset={"blink": {"morphTargetBinds": [{"node": 18, "index": 0, "weight": 1}]}, "happy": {}})
    path = file.save(tmp_path / "seed.glb")
    opened, refused = Opened(path if kind.startswith("vrm") else packed_copy(path, kind)), 0
    for seed in range(FUZZ_ROUNDS):
        path.write_bytes(mutated(opened, random.Random(seed)))
        output = tmp_path / "out" / ("a.gltf" if seed % 4 == 0 else "a.glb")
        try:
            use_all_of(path, output)
        except TransferError:
            refused += 1
            assert not list(tmp_path.glob("out/*")), seed
        except Exception as error:
            error.add_note(f"with the seed {seed}")
            raise
        if output.exists():
            GltfStore(output)
        for written in tmp_path.glob("out/*"):
            written.unlink()
    assert 0.1 * FUZZ_ROUNDS < refused < 0.9 * FUZZ_ROUNDS

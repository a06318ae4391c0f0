"""Writes glTF files by hand and compares them, sharing no code with what is tested."""

import base64
import io
import json
import os
import struct
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from urllib.parse import unquote

import numpy as np

from tools import heads, javascript
from tools.heads import joined
from tools.heads.accessories import shell_over

FUZZ_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
KINDS = {5120: "i1", 5121: "u1", 5122: "i2", 5123: "u2", 5125: "u4", 5126: "f4"}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
HUMAN_BONES = ["hips", "spine", "chest", "neck", "head"] + [
    side + bone
    for side in ("left", "right")
    for bone in ["UpperLeg", "LowerLeg", "Foot", "UpperArm", "LowerArm", "Hand"]
]


def y_up(vectors):
    return np.asarray(vectors)[:, [0, 2, 1]] * (1, 1, -1)


def vertex_normals(positions, triangles):
    """Smooth across vertices that share a place."""
    place = np.unique(positions.round(7), axis=0, return_inverse=True)[1].ravel()
    a, b, c = positions[triangles].transpose(1, 0, 2)
    sums = np.zeros(positions.shape)
    np.add.at(sums, place[triangles], np.cross(b - a, c - a)[:, None])
    sums[~sums.any(axis=1)] = (0, 1, 0)
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True))[place]


def tube(around=16, along=6):
    """An open tube whose first and last columns are twins, as at a UV seam."""
    angle, height = np.meshgrid(np.arange(around + 1) % around * 2 * np.pi / around, np.linspace(0, 1, along))
    positions = np.c_[np.sin(angle).ravel(), height.ravel(), np.cos(angle).ravel()] * 0.1
    corner = (np.arange(along - 1)[:, None] * (around + 1) + np.arange(around)).ravel()
    above = corner + around + 1
    return positions, np.r_[np.c_[corner, corner + 1, above + 1], np.c_[corner, above + 1, above]]


class File:
    """A glTF file's JSON and its one buffer."""

    def __init__(self):
        self.json = {"asset": {"version": "2.0", "copyright": "© 作者"}, "scene": 0, "scenes": [{"nodes": []}]}
        self.binary = bytearray()

    def add(self, kind, entry):
        self.json.setdefault(kind, []).append(entry)
        return len(self.json[kind]) - 1

    def view(self, content, **more):
        self.binary += bytes(-len(self.binary) % 4)
        index = self.add(
            "bufferViews", {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(content), **more}
        )
        self.binary += content
        return index

    def accessor(self, values, kind=5126, target=None, **more):
        values = np.asarray(values).astype(KINDS[kind]).reshape(len(values), -1)
        entry = {"componentType": kind, "count": len(values), "type": TYPES[values.shape[1]], **more}
        entry |= {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
        view = self.view(values.tobytes(), **{"target": target} if target else {})
        return self.add("accessors", entry | {"bufferView": view})

    def node(self, parent=None, **entry):
        index = self.add("nodes", entry)
        owner = (
            self.json["scenes"][0]["nodes"] if parent is None else self.json["nodes"][parent].setdefault("children", [])
        )
        owner.append(index)
        return index

    def mesh(self, positions, triangles, morphs=None, pieces=1, joints=None, material=None):
        """`pieces` primitives that share their vertices. `joints` has two joints and the first one's weight."""
        arrays = {"POSITION": positions, "NORMAL": vertex_normals(positions, triangles)}
        if material is not None:
            arrays["TEXCOORD_0"] = positions[:, :2] * 5 + 0.5
        attributes = {name: self.accessor(values, target=34962) for name, values in arrays.items()}
        if joints:
            first, second, weights = joints
            weights = np.broadcast_to(weights, len(positions)).astype("f4")
            weights = np.c_[weights, 1 - weights, np.zeros((len(weights), 2))]
            attributes["JOINTS_0"] = self.accessor((first, second, 0, 0) * (weights > 0), 5123, 34962)
            attributes["WEIGHTS_0"] = self.accessor(weights, target=34962)
        shared = {"attributes": attributes} | ({} if material is None else {"material": material})
        entry = {}
        if morphs:
            shared["targets"] = [{"POSITION": self.accessor(offsets, target=34962)} for offsets in morphs.values()]
            entry = {"weights": [0.0] * len(morphs), "extras": {"targetNames": list(morphs), "note": "mine"}}
        parts = np.array_split(triangles, pieces)
        primitives = [deepcopy(shared) | {"indices": self.accessor(part.ravel(), 5125, 34963)} for part in parts]
        return self.add("meshes", entry | {"primitives": primitives})

    def textured_material(self, pixels, name="Skin", **more):
        from PIL import Image

        Image.fromarray(np.asarray(pixels, np.uint8)).save(png := io.BytesIO(), "PNG")
        image = self.add("images", {"bufferView": self.view(png.getvalue()), "mimeType": "image/png"})
        colour = {"baseColorTexture": {"index": self.add("textures", {"source": image})}}
        return self.add("materials", {"name": name, "pbrMetallicRoughness": colour, **more})

    def clip(self, name, nodes, values, interpolation="LINEAR", **output):
        times = np.arange(len(values) // (3 if interpolation == "CUBICSPLINE" else 1))
        sampler = {"input": self.accessor(times), "output": self.accessor(np.ravel(values), **output)}
        channels = [{"sampler": 0, "target": {"node": node, "path": "weights"}} for node in nodes]
        self.add(
            "animations", {"name": name, "channels": channels, "samplers": [sampler | {"interpolation": interpolation}]}
        )

    def skeleton(self):
        """A skin of a humanoid's bones, with `head` turned away from its bind pose."""
        parents, nodes = [0, 1, 2, 3, 4, 1, 6, 7, 3, 9, 10, 1, 12, 13, 3, 15, 16], [self.node(name="Root")]
        inverses = np.tile(np.eye(4), (len(HUMAN_BONES) + 1, 1, 1))
        for bone, parent in zip(HUMAN_BONES, parents, strict=True):
            turn = {"rotation": [0.0, 0.28, 0.0, 0.96]} if bone == "head" else {}
            inverses[len(nodes), 3, 1] = inverses[parent, 3, 1] - 0.25
            nodes.append(self.node(nodes[parent], name=f"J_{len(nodes)}", translation=[0, 0.25, 0], **turn))
        self.bones = dict(zip(HUMAN_BONES, nodes[1:], strict=True))
        return self.add("skins", {"joints": nodes[1:], "inverseBindMatrices": self.accessor(inverses[1:])})

    def make_vrm(self, version, **own):
        """`own` are its clips: a list of groups in 0.x, and the table of expressions in 1.0."""
        if version == 0:
            humanoid = {"humanBones": [{"bone": bone, "node": node} for bone, node in self.bones.items()]}
            meta = {"title": "Test", "author": "Nobody", "licenseName": "CC0"}
            name, entry = "VRM", {"specVersion": "0.0", "blendShapeMaster": own, "materialProperties": []}
        else:
            humanoid = {"humanBones": {bone: {"node": node} for bone, node in self.bones.items()}}
            meta = {"name": "Test", "authors": ["Nobody"], "licenseUrl": "https://vrm.dev/licenses/1.0/"}
            meta["modification"] = "allowModification"
            name, entry = "VRMC_vrm", {"specVersion": "1.0", "expressions": own}
        self.json.setdefault("extensions", {})[name] = entry | {"meta": meta, "humanoid": humanoid}
        self.json.setdefault("extensionsUsed", []).append(name)

    def save(self, path, embedded=False):
        root = self.json | {"buffers": [{"byteLength": len(self.binary)}]}
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix != ".gltf":
            path.write_bytes(as_glb(root, self.binary))
            return path
        if embedded:
            root["buffers"][0]["uri"] = "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        else:
            root["buffers"][0]["uri"] = "scene%20data.bin"
            (path.parent / "scene data.bin").write_bytes(self.binary)
        path.write_text(json.dumps(root))
        return path


def as_glb(root, binary):
    text = json.dumps(root).encode()
    text, binary = text + b" " * (-len(text) % 4), bytes(binary) + bytes(-len(binary) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN\0") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def sampler_file(textured=True):
    """Two skinned tubes with a little of everything: own morphs, clips of them, extras, an unknown extension."""
    file, (positions, triangles) = File(), tube()
    skin = file.skeleton()
    material = file.textured_material(np.arange(64).reshape(4, 4, 4) * 4, alphaMode="BLEND") if textured else None
    own = {"own": positions * (positions[:, 1:2] > 0.05) / 4, "wide": positions * (1, 0, 0)}
    for name, lift in (("Head", 1.25), ("Collar", 1.1)):
        joints = (4, 3, np.clip(positions[:, 1] * 20, 0, 1))
        mesh = file.mesh(positions + (0, lift, 0), triangles, own, pieces=2, joints=joints, material=material)
        file.node(name=name, mesh=mesh, skin=skin, weights=[0.0, 0.0], extensions={"ACME_tag": {"level": 3}})
    head, collar = range(len(file.json["nodes"]))[-2:]
    file.clip("shared", [head, collar], [(0, 1), (0.5, 0.25), (1, 0)])
    file.clip("spline", [head], np.arange(12).reshape(6, 2) * 20, "CUBICSPLINE", kind=5121, normalized=True)
    file.json |= {"extensionsUsed": ["ACME_tag"], "extras": {"studio": ["any", 1.5, None]}}
    return file


def character_file(head, morphs=()):
    """A test head as a skinned character, with a mesh for each of its objects. `morphs` names its keys to keep."""
    file = File()
    skin = file.skeleton()
    for name in dict.fromkeys(head.objects.tolist()):
        part = head.only_object(name)
        own = {key: y_up(part.keys[key]) for key in morphs if part.keys[key].any()}
        mesh = file.mesh(y_up(part.vertices) + (0, 1.25, 0), part.triangles, own, joints=(4, 3, 1.0))
        file.node(name=name, mesh=mesh, skin=skin)
    return file


class Opened:
    """Any glTF file, without unpacking anything."""

    def __init__(self, path):
        self.path, content = path, path.read_bytes()
        end = 20 + struct.unpack_from("<I", content, 12)[0] if content.startswith(b"glTF") else None
        self.json, self.binary = json.loads(content[20:end] if end else content), content[end + 8 :] if end else None

    def linked(self, uri):
        return (
            base64.b64decode(uri.split(",")[1])
            if uri.startswith("data:")
            else (self.path.parent / unquote(uri)).read_bytes()
        )

    def view(self, index):
        view = self.json["bufferViews"][index]
        view = next(iter(view.get("extensions", {}).values()), view)
        uri, start = self.json["buffers"][view["buffer"]].get("uri"), view.get("byteOffset", 0)
        return (self.linked(uri) if uri else self.binary)[start : start + view["byteLength"]]

    def values(self, index):
        accessor = self.json["accessors"][index]
        width, kind = {name: width for width, name in TYPES.items()}[accessor["type"]], KINDS[accessor["componentType"]]

        def read(place, kind, count):
            return np.frombuffer(self.view(place["bufferView"]), kind, count, place.get("byteOffset", 0))

        count, sparse = accessor["count"], accessor.get("sparse")
        values = read(accessor, kind, count * width) if "bufferView" in accessor else np.zeros(count * width, kind)
        values = values.reshape(count, width).copy()
        if sparse:
            rows = read(sparse["indices"], KINDS[sparse["indices"]["componentType"]], sparse["count"])
            values[rows] = read(sparse["values"], kind, len(rows) * width).reshape(-1, width)
        return values

    def mesh(self, name):
        return self.json["meshes"][next(node["mesh"] for node in self.json["nodes"] if node.get("name") == name)]

    def keys(self, name):
        return self.mesh(name).get("extras", {}).get("targetNames", [])

    def morph(self, name, key, attribute="POSITION"):
        return self.values(self.mesh(name)["primitives"][0]["targets"][self.keys(name).index(key)][attribute])


def _morph_count(root, mesh):
    return len(root["meshes"][mesh]["primitives"][0].get("targets", []))


def _take_back_morphs(after, old, new):
    for index, (before, mesh) in enumerate(zip(old["meshes"], new["meshes"], strict=True)):
        count, grown = _morph_count(old, index), _morph_count(new, index)
        if grown == count:
            continue
        assert len(mesh["extras"]["targetNames"]) == grown
        mesh["extras"].pop("expression_transfer", None)
        for entry, original in zip((mesh, *mesh["primitives"]), (before, *before["primitives"]), strict=True):
            if entry is not mesh:
                assert len(entry["targets"]) == grown
                entry["targets"] = entry["targets"][:count]
                for target, own in zip(entry["targets"], original.get("targets", []), strict=True):
                    for attribute in set(target) - set(own):
                        assert not after.values(target.pop(attribute)).any(), "only zeros may be added to a morph"
            names, own = entry.get("extras", {}).pop("targetNames", []), original.get("extras", {}).get("targetNames")
            if own is not None:
                entry["extras"]["targetNames"] = names[:count]
            for name in {"targets", "extras"} - set(original):
                assert not entry.pop(name, None)
        for entry in (mesh, *(node for node in new["nodes"] if node.get("mesh") == index)):
            if "weights" in entry:
                assert entry["weights"][count:] == [0] * (grown - count)
                del entry["weights"][count:]


def _take_back_widening(before, after, old, new):
    """Returns the accessors that were replaced."""
    replaced = set()
    for original, clip in zip(old.get("animations", []), new.get("animations", []), strict=True):
        for own, channel in zip(original["channels"], clip["channels"], strict=True):
            mesh = old["nodes"][own["target"]["node"]].get("mesh") if own["target"]["path"] == "weights" else None
            if mesh is None or (count := _morph_count(old, mesh)) == (grown := _morph_count(after.json, mesh)):
                continue
            was, now = original["samplers"][own["sampler"]], clip["samplers"][channel["sampler"]]
            assert now | {"output": was["output"]} == was
            if "EXT_meshopt_compression" not in old.get("extensionsUsed", ()):
                frames = after.values(now["output"]).reshape(-1, grown)
                assert np.array_equal(frames[:, :count].ravel(), before.values(was["output"]).ravel())
                assert not frames[:, count:].any()
            replaced.add(was["output"])
            channel["sampler"], clip["samplers"][own["sampler"]] = own["sampler"], was
        del clip["samplers"][len(original["samplers"]) :]
    return replaced


def _take_back_clips(old, new):
    """A VRM's clips that played anything must be as they were. One with no settings for gaze may gain them."""
    for extension, gaze in (("VRM", "firstPerson"), ("VRMC_vrm", "lookAt")):
        if extension in old.get("extensions", {}) and gaze not in old["extensions"][extension]:
            new["extensions"][extension].pop(gaze, None)
    if "VRM" in old.get("extensions", {}):
        before, after = (root["extensions"]["VRM"].pop("blendShapeMaster", {}) for root in (old, new))
        for own, group in zip(before.get("blendShapeGroups", []), after["blendShapeGroups"], strict=False):
            assert group == own or (not own.get("binds") and group == own | {"binds": group["binds"]})
    if "VRMC_vrm" in old.get("extensions", {}):
        before, after = (root["extensions"]["VRMC_vrm"].pop("expressions", {}) for root in (old, new))
        for kind, clips in before.items():
            assert all(after[kind][name] == clip for name, clip in clips.items() if clip.get("morphTargetBinds"))


def assert_only_morphs_added(original, patched):
    """Takes the new morphs out of the JSON again, and then wants all of it equal, and every old byte."""
    before, after = Opened(original), Opened(patched)
    old, new = deepcopy(before.json), deepcopy(after.json)
    replaced = _take_back_widening(before, after, old, new)
    _take_back_morphs(after, old, new)
    _take_back_clips(old, new)
    freed = {old["accessors"][index].get("bufferView") for index in replaced}
    for kind, changed in (("accessors", replaced), ("bufferViews", freed)):
        entries, added = old.pop(kind), new.pop(kind)
        assert all(entry == added[index] for index, entry in enumerate(entries) if index not in changed)
    assert all(before.view(i) == after.view(i) for i in range(len(before.json["bufferViews"])) if i not in freed)
    for own, image in zip(old.get("images", []), new.get("images", []), strict=True):
        assert "uri" not in own or before.linked(own.pop("uri")) == after.linked(image.pop("uri"))
    del old["buffers"], new["buffers"]
    assert new == old


def new_findings(*pairs):
    """What Khronos's validator finds in the second file of each pair more often than in the first."""
    found = list(map(Counter, json.loads(javascript.run("validate.mjs", *(path for pair in pairs for path in pair)))))
    return [dict(after - before) for before, after in zip(found[::2], found[1::2], strict=True)]


def packed_copy(path, packer):
    """As gltfpack packs it with meshopt and quantisation, or glTF Transform with Draco, or the two together."""
    copy = path.with_name(f"{path.stem}_{packer}.glb")
    if packer == "draco":
        javascript.run("draco.mjs", path, copy)
    elif packer == "quantised_draco":
        javascript.run("node_modules/gltfpack/cli.js", "-i", path, "-o", copy, "-kn", "-vpn")
        javascript.run("draco.mjs", copy, copy)
    else:
        javascript.run("node_modules/gltfpack/cli.js", "-i", path, "-o", copy, "-cc", "-kn", "-ke", "-ac")
    return copy


def generated_file(head, painted_by="texture", skinned=False, seam_at=None):
    """The head with a tint or a texture and a morph of its own, and a hat beside it.

    Above the height `seam_at`, the UVs lie on the next repeat of the texture.
    """
    split = heads.topology.chart_split if seam_at is None else heads.flat_split
    file, head = File(), split(heads.triangulated(head))
    skin = {"skin": file.skeleton()} if skinned else {}
    positions = y_up(head.vertices) + (0, 1.25 * skinned, 0)
    joints = (4, 3, np.interp(head.vertices[:, 2], (-0.15, -0.05), (0, 1))) if skinned else None
    mesh = file.mesh(positions, head.triangles, {"taller": y_up(head.vertices) * (0, 0.1, 0)}, pieces=2, joints=joints)
    uvs = np.zeros((len(positions), 2))
    uvs[head.face_vertices] = head.baked.uvs * (1, -1) + (0, 1)
    if seam_at is not None:
        uvs[head.triangles[head.vertices[head.triangles, 2].mean(axis=1) > seam_at], 0] += 1
    if painted_by == "texture":
        more = {"TEXCOORD_0": file.accessor(uvs, target=34962)}
        material = {"material": file.textured_material(head.baked.materials[0].image[::-1])}
    else:
        colours = head.texturing.colours(head.texturing.chart_of, head.texturing.uvs, head.colours)
        more, material = {"COLOR_0": file.accessor(colours * 255, 5121, 34962, normalized=True)}, {}
    for primitive in file.json["meshes"][mesh]["primitives"]:
        primitive["attributes"] |= more
        primitive |= material
    file.node(name="Scan", mesh=mesh, **skin)
    file.node(name="Hat", mesh=file.mesh(np.eye(3) * 0.05 + positions[positions[:, 1].argmax()], np.array([(0, 1, 2)])))
    return file


def bearded_vrm(built_in, version):
    """A VRM whose head has the key "A", which a clip and an animation play, and whose beard has no keys."""
    head = replace(built_in, keys={"A": built_in.keys["jawOpen"] * (built_in.objects == "head")[:, None]})
    near = (np.linalg.norm(head.keys["A"], axis=1) > 0.02) & (head.objects == "head")
    beard = replace(shell_over(head, near, 0.002), keys={})
    file = character_file(joined(head, beard), ["A"])
    node = next(number for number, node in enumerate(file.json["nodes"]) if node.get("name") == "head")
    file.clip("Talk", [node], [0.0, 1.0])
    old = {"blendShapeGroups": [{"name": "A", "presetName": "a", "binds": [{"mesh": 0, "index": 0, "weight": 80}]}]}
    new = {"preset": {"aa": {"morphTargetBinds": [{"node": node, "index": 0, "weight": 0.8}]}}}
    file.make_vrm(version, **(new if version else old))
    return file

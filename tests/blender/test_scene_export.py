"""The result in other formats, and all that a transfer must not touch."""

import bpy
import numpy as np
import pytest
from scene_helpers import KEYS, add_pair, add_rig, assert_same_shapes, weights, world_shapes

from expression_transfer import api
from expression_transfer.scene.delivery.files import open_file, save_file


def test_a_skinned_target_keeps_its_weights_uvs_normals_and_modifiers():
    source, target = add_pair()
    add_rig("Rig", target)
    mesh, random = target.data, np.random.default_rng(0)
    mesh.uv_layers.new().data.foreach_set("uv", random.random(2 * len(mesh.loops), np.float32))
    mesh.normals_split_custom_set_from_vertices([(0, -1, 0)] * len(mesh.vertices))

    def state():
        corners = [
            (*uv.vector, *normal.vector) for uv, normal in zip(mesh.uv_layers[0].uv, mesh.corner_normals, strict=True)
        ]
        return weights(target), corners, target.modifiers.keys(), target.vertex_groups.active_index

    before = state()
    api.transfer(source, target)
    assert state() == before


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".fbx"])
def test_an_export_has_the_same_keys_exact_zeros_and_skin(tmp_path, suffix):
    source, target = add_pair()
    add_rig("Rig", target)
    api.transfer(source, target)
    bpy.data.meshes.remove(source.data)
    shapes, skin = world_shapes(target), weights(target)
    save_file(path := tmp_path / f"head{suffix}")
    assert path.read_bytes().replace(bytes(tmp_path), b"").count(b"expression_transfer") == 1, "only the key record"
    open_file(path)
    imported = bpy.data.objects["Target"]
    found = world_shapes(imported)
    twins = assert_same_shapes(found, shapes)
    for name in KEYS:
        still = ~shapes[1][name].any(axis=1)[twins]
        assert still.mean() > 0.3 and not found[1][name][still].any()
    assert sorted(imported.vertex_groups.keys()) == ["Head", "Neck"]
    assert weights(imported) == pytest.approx(
        {(index, bone): skin[twin, bone] for index, twin in enumerate(twins) for bone in ("Head", "Neck")}, abs=1e-4
    )


def test_fbx_clips_keep_their_names_and_frames(tmp_path):
    rig = add_rig("Rig", add_pair()[1])
    for frame in (1, 9):
        rig.pose.bones["Head"].keyframe_insert("location", frame=frame)
    rig.animation_data.action.name = "Nod"
    for _ in range(2):
        save_file(tmp_path / "head.fbx")
        open_file(tmp_path / "head.fbx")
    action = bpy.data.objects["Rig"].animation_data.action
    assert action.name == "Nod" and action.frame_range[1] - action.frame_range[0] == 8


def test_a_failed_export_leaves_the_old_file(tmp_path):
    (tmp_path / "head.glb").mkdir()
    add_pair()
    with pytest.raises(api.TransferError, match="not a regular file"):
        save_file(tmp_path / "head.glb")
    assert [path.name for path in tmp_path.iterdir()] == ["head.glb"]

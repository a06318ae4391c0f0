"""Morphs are added to a glTF file, and nothing else in it changes."""

import json
from unittest import mock

import numpy as np
import pytest
from gltf_files import (
    File,
    Opened,
    assert_only_morphs_added,
    new_findings,
    packed_copy,
    sampler_file,
    tube,
    vertex_normals,
    y_up,
)

from expression_transfer.formats.gltf.animations import add_weights_clip, read_clips
from expression_transfer.formats.gltf.morphs import add_morphs
from expression_transfer.formats.gltf.saving import missing_textures, save_document
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.pipeline.performances.clips import WeightsClip
from expression_transfer.solver import Motion, TransferError


def bulge(positions):
    """Pushes out the upper front of a tube that stands along Z, where its seam is, and leaves the rest alone."""
    x, y, z = (positions - (positions.min(axis=0) + positions.max(axis=0)) / 2).T
    return np.outer(np.maximum(-y + x / 2, 0) * np.maximum(z, 0), (2, -8, 1))


def patched(path, output, names=("new",)):
    """With keys added to its highest mesh."""
    model = GltfStore(path)
    instance = max(model.instances, key=lambda one: one.positions[:, 2].max())
    add_morphs(model.document, {instance: dict.fromkeys(names, Motion.of(bulge(instance.positions)))})
    save_document(model.document, output)
    return output


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_the_morphs_are_added_and_the_validator_finds_nothing_new(tmp_path):
    file = sampler_file()
    originals = [file.save(tmp_path / "a.glb"), file.save(tmp_path / "b.gltf"), file.save(tmp_path / "c.gltf", True)]
    originals += [packed_copy(originals[0], packer) for packer in ("meshopt", "draco")]
    pairs = [(path, patched(path, tmp_path / "out" / path.name, names=["new", "まばたき"])) for path in originals]
    for original, output in pairs:
        assert_only_morphs_added(original, output)
        head = next(one for one in GltfStore(output).instances if len(one.key_names) > 2)
        assert head.key_names == ["own", "wide", "new", "まばたき"]
        assert head.offsets(2) == pytest.approx(bulge(head.positions), abs=1e-7)
    assert new_findings(*pairs) == [{}] * len(pairs)
    assert not (tmp_path / "out" / "c.keys.bin").exists(), "a file that stood alone still does"


def test_the_comparison_notices_a_change(tmp_path):
    original = sampler_file().save(tmp_path / "a.glb")
    output = patched(original, tmp_path / "b.glb")
    output.write_bytes(output.read_bytes().replace(b'"level":3', b'"level":4'))
    with pytest.raises(AssertionError):
        assert_only_morphs_added(original, output)


def test_morphs_are_sparse_and_primitives_that_share_vertices_share_them(tmp_path):
    output = Opened(patched(sampler_file().save(tmp_path / "a.glb"), tmp_path / "b.glb"))
    first, second = output.mesh("Head")["primitives"]
    assert first["targets"] == second["targets"]
    for attribute, index in first["targets"][2].items():
        accessor = output.json["accessors"][index]
        assert "bufferView" not in accessor and accessor["sparse"]["count"] < 0.5 * accessor["count"], attribute


def test_normals_follow_the_surface_and_stay_smooth_across_a_seam(tmp_path):
    file, (positions, triangles) = File(), tube(48, 16)
    file.node(name="Head", mesh=file.mesh(positions, triangles), scale=[1, 2, 3])
    output = Opened(patched(file.save(tmp_path / "a.glb"), tmp_path / "b.glb"))
    rest, posed = (
        vertex_normals(positions, triangles),
        vertex_normals(positions + output.morph("Head", "new"), triangles),
    )
    normals = rest + output.morph("Head", "new", "NORMAL")
    assert np.abs(posed - rest).max() > 0.3
    assert normals == pytest.approx(posed, abs=0.01)
    assert np.array_equal(normals[::49], normals[48::49])


def test_a_hard_edge_stays_hard(tmp_path):
    file = File()
    floor, wall = [(0, 0, 0), (0, 0, 1), (1, 0, 0)], [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
    mesh = file.mesh(np.array(floor + wall, float), np.arange(6).reshape(2, 3))
    file.json["meshes"][mesh]["primitives"][0]["attributes"]["NORMAL"] = file.accessor(
        [(0, 1, 0)] * 3 + [(0, 0, 1)] * 3
    )
    file.node(name="Head", mesh=mesh)
    model = GltfStore(file.save(tmp_path / "a.glb"))
    add_morphs(model.document, {model.instances[0]: {"tilt": Motion(np.array([5]), np.array([(0, 0.5, 0)]))}})
    save_document(model.document, tmp_path / "b.glb")
    turns = Opened(tmp_path / "b.glb").morph("Head", "tilt", "NORMAL")
    assert not turns[:3].any() and np.abs(turns[3:]).max(axis=1).min() > 0.3


def test_a_key_of_the_same_name_is_replaced_in_its_place(tmp_path):
    original = sampler_file().save(tmp_path / "a.glb")
    output = patched(original, tmp_path / "b.glb", names=["own"])
    head = GltfStore(output).instances[0]
    assert head.key_names == ["own", "wide"] and head.offsets(0) == pytest.approx(bulge(head.positions), abs=1e-7)
    assert np.array_equal(Opened(output).morph("Head", "wide"), Opened(original).morph("Head", "wide"))
    assert new_findings((original, output)) == [{}]


def test_two_nodes_of_one_mesh_each_get_their_own_keys(tmp_path):
    file = File()
    mesh = file.mesh(*tube())
    file.node(name="Left", mesh=mesh, translation=[1, 0, 0])
    file.node(name="Right", mesh=mesh, scale=[-2, 1, 1])
    model = GltfStore(file.save(tmp_path / "a.glb"))
    motions = {one: {one.name: Motion.of(bulge(one.positions))} for one in model.instances}
    add_morphs(model.document, motions)
    save_document(model.document, tmp_path / "b.glb")
    output = Opened(tmp_path / "b.glb")
    assert (output.keys("Left"), output.keys("Right")) == (["Left"], ["Right"])
    assert output.morph("Right", "Right") * (-2, 1, 1) == pytest.approx(
        y_up(bulge(model.instances[1].positions)), abs=1e-7
    )
    assert new_findings((tmp_path / "a.glb", tmp_path / "b.glb")) == [{}]


def test_an_animation_pointer_at_all_weights_is_widened_too(tmp_path):
    file = sampler_file()
    target = file.json["animations"][1]["channels"][0]["target"]
    pointer = {"pointer": f"/nodes/{target.pop('node')}/weights"}
    target |= {"path": "pointer", "extensions": {"KHR_animation_pointer": pointer}}
    output = Opened(patched(file.save(tmp_path / "a.glb"), tmp_path / "b.glb"))
    assert output.values(output.json["animations"][1]["samplers"][0]["output"]).size == 6 * 3


def test_a_clip_is_added_for_every_mesh_that_has_its_keys(tmp_path):
    original = sampler_file().save(tmp_path / "a.glb")
    model = GltfStore(patched(original, tmp_path / "b.glb"))
    add_weights_clip(
        model.instances, WeightsClip("take", np.array([0, 0.5]), {"new": [0, 1], "wide": [1, 0.5], "x": [1, 1]})
    )
    save_document(model.document, tmp_path / "c.glb")
    assert len(Opened(tmp_path / "c.glb").json["animations"][-1]["channels"]) == 2
    clips = {clip.name: clip for clip in read_clips(GltfStore(tmp_path / "c.glb").instances)}
    assert {key: values.tolist() for key, values in clips["take"].values.items()} == {
        "own": [0, 0],
        "wide": [1, 0.5],
        "new": [0, 1],
    }
    assert np.interp(0.5, clips["spline"].times, clips["spline"].values["own"]) * 255 == pytest.approx(
        (40 + 160) / 2 + (80 - 120) / 8
    )
    assert new_findings((original, tmp_path / "c.glb")) == [{}]


def linked_texture(folder, content=b"first"):
    file = sampler_file(textured=False)
    file.json["images"] = [{"uri": "textures/skin.png"}]
    path = file.save(folder / "scene.gltf")
    (folder / "textures").mkdir()
    (folder / "textures" / "skin.png").write_bytes(content)
    return path


def test_side_files_keep_their_names_and_never_replace_anything(tmp_path):
    first, second = linked_texture(tmp_path / "a"), linked_texture(tmp_path / "b", b"second")
    patched(first, tmp_path / "out" / "a.gltf")
    before = files_in(tmp_path)
    assert set(files_in(tmp_path / "out")) == {"a.gltf", "a.keys.bin", "scene data.bin", "textures/skin.png"}
    assert_only_morphs_added(second, patched(second, tmp_path / "out" / "b.gltf"))
    assert_only_morphs_added(first, patched(first, tmp_path / "b" / "other.gltf"))
    assert before.items() <= files_in(tmp_path).items()


def test_a_gltf_can_be_patched_in_place_twice(tmp_path):
    path = linked_texture(tmp_path)
    (tmp_path / "original.gltf").write_bytes(path.read_bytes())
    patched(patched(path, path), path, names=["more"])
    assert Opened(path).keys("Head") == ["own", "wide", "new", "more"]
    assert_only_morphs_added(tmp_path / "original.gltf", path)


def test_a_file_outside_the_folder_that_is_no_image_is_never_copied(tmp_path):
    path = linked_texture(tmp_path / "in")
    root = json.loads(path.read_text())
    root["images"] = [{"uri": "../private.png"}, {"uri": "gone.png"}, {"uri": "https://example.invalid/a.png"}]
    path.write_text(json.dumps(root))
    (tmp_path / "private.png").write_bytes(b"secret")
    assert missing_textures(GltfStore(path).document) == ["gone.png"]
    images = Opened(patched(path, tmp_path / "out" / "deep" / "b.gltf")).json["images"]
    assert images == [{"uri": "../../private.png"}, *root["images"][1:]]
    with pytest.raises(TransferError, match="cannot hold the texture ../private.png"):
        patched(path, tmp_path / "out" / "b.glb")
    assert not any(b"secret" in content for content in files_in(tmp_path / "out").values())


def test_a_glb_holds_the_images_of_a_neighbouring_folder_but_of_none_further_off(tmp_path):
    path, image = linked_texture(tmp_path / "project" / "models"), b"\x89PNG skin"
    text = path.read_text()
    for folder in (tmp_path, tmp_path / "project"):
        (folder / "textures").mkdir()
        (folder / "textures" / "skin.png").write_bytes(image)
    path.write_text(text.replace('"textures/', '"../textures/'))
    binary = Opened(patched(path, tmp_path / "out" / "a.glb"))
    assert binary.view(binary.json["images"][0]["bufferView"]) == image
    path.write_text(text.replace('"textures/', '"../../textures/'))
    with pytest.raises(TransferError, match="Put the textures beside the file"):
        patched(path, tmp_path / "out" / "b.glb")


def test_the_container_can_change_and_nothing_is_lost(tmp_path):
    original = packed_copy(sampler_file().save(tmp_path / "a.glb"), "meshopt")
    text = patched(original, tmp_path / "b.gltf")
    save_document(GltfStore(text).document, tmp_path / "c.glb")
    assert_only_morphs_added(original, tmp_path / "c.glb")
    assert new_findings((original, text), (original, tmp_path / "c.glb")) == [{}, {}]
    binary = Opened(patched(linked_texture(tmp_path / "in"), tmp_path / "alone" / "d.glb"))
    assert binary.view(binary.json["images"][0]["bufferView"]) == b"first"
    assert set(files_in(tmp_path / "alone")) == {"d.glb"}
    with pytest.raises(TransferError, match="not a VRM"):
        patched(original, tmp_path / "e.vrm")


def test_a_full_disk_leaves_nothing_behind(tmp_path):
    path = linked_texture(tmp_path / "in")
    full = mock.patch("pathlib.Path.replace", side_effect=OSError(28, "No space left on device"))
    with full, pytest.raises(TransferError, match="No space left"):
        patched(path, tmp_path / "out" / "b.gltf")
    assert files_in(tmp_path / "out") == {}
